"""`files` where a model's call, or a file, is not quite what it seems."""

import base64
import json
import unicodedata

import pytest
from harness.images import image
from PIL import Image

METHOD = "class A:\n    def f(self):\n        x = 1\n        return x\n"


@pytest.mark.parametrize(
    ("old", "new", "body"),
    [
        ("    x = 1", "    x = 1\n    y = 2", "        x = 1\n        y = 2\n"),
        ("    x = 1\n", "    if a:\n        x = 1\n", "        if a:\n            x = 1\n"),
        ("    x = 1\n", "", ""),
        ("    x =", "    y = 2\n    x =", "        y = 2\n        x = 1\n"),
        ("    x = 1", "    x = 2", "        x = 2\n"),
        ("x = 1", "x = 1\n        y = 2", "        x = 1\n        y = 2\n"),
        (" = 1", " = (\n            1)", "        x = (\n            1)\n"),
    ],
)
def test_an_edit_that_begins_inside_the_indentation_is_indented_to_fit(files, old, new, body):
    files.plant({"a.py": METHOD})
    files.text("edit_file", path="a.py", edits=[{"oldText": old, "newText": new}])
    assert (files.root / "a.py").read_text() == METHOD.replace("        x = 1\n", body)


def test_each_of_several_places_gets_its_own_depth(files):
    files.plant({"a": "\tx\n\t\t\tx\n", "b": "x x\n"})
    files.text("edit_file", path="a", edits=[{"oldText": "\tx", "newText": "\tx\n\ty", "replaceAll": True}])
    assert (files.root / "a").read_text() == "\tx\n\ty\n\t\t\tx\n\t\t\ty\n"
    assert "at line 1. " in files.failure("edit_file", path="b", edits=[{"oldText": "x", "newText": "y"}])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("JPEG", {"progressive": True}),
        ("JPEG", {"comment": b"a thumbnail ends in \xff\xd9"}),
        ("GIF", {"save_all": True, "append_images": [Image.new("L", (40, 30))], "duration": 50}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
    ],
)
def test_only_an_image_that_a_model_takes_goes_out(files, kind, options):
    whole = image(kind, (8000, 2), **options)
    files.plant({"whole": whole, "cut": whole[:-20], "half": whole[: len(whole) // 2], "high": image(kind, (2, 8001))})
    [block] = files.client.call("read_media_file", path="whole")["content"]
    assert (block["mimeType"], base64.b64decode(block["data"])) == (f"image/{kind.lower()}", whole)
    for name in ("cut", "half"):
        assert "cut short or damaged" in files.failure("read_media_file", path=name)
    assert "2 by 8001 pixels" in files.failure("read_media_file", path="high")


def test_a_text_that_begins_like_an_image_is_text(files):
    for content in ("GIF89a is the name of a format\n", "RIFF or WEBP, which is it?\n"):
        files.plant({"a": content})
        assert files.call("read_media_file", path="a")[0] == content


@pytest.mark.parametrize("setting", ["MAX_MEDIA_BYTES", "MAX_RESULT_BYTES"])
def test_images_have_a_setting_of_their_own(bay, setting):
    (bay.home / "work").mkdir()
    (bay.home / "work/a").write_bytes(image("JPEG").ljust(5_500_000, b"\0"))
    config = f'[plugins.files]\nprefix = false\nread = ["~/work"]\nenv.{setting} = "6000000"\n'
    [block] = bay.install("files", config=config).connect().call("read_media_file", path="a")["content"]
    if setting == "MAX_MEDIA_BYTES":
        assert block["type"] == "image"
    else:
        assert block["text"].endswith("the limit is 5.00 MB. Ask the user for a smaller copy.")


def test_an_exclusion_without_a_slash_holds_at_any_depth(files):
    files.plant({"a.ts": "", "src/b.ts": "", "src/c.js": "", "src/lib/d.js": ""})
    for excluded, left in [(["*.ts", "lib"], ["src/c.js"]), (["./*.ts", "l*/"], ["src/b.ts", "src/c.js"])]:
        assert files.relative(files.text("search_files", path=".", pattern="**/*.*", excludePatterns=excluded)) == left
        [source] = json.loads(files.text("directory_tree", path=".", excludePatterns=excluded))
        assert [f"src/{child['name']}" for child in source["children"]] == left


def test_the_note_on_ignored_files_does_not_speak_for_git(files):
    files.plant({".gitignore": "*.log", "a.log": "hit"})
    assert "matching a .gitignore rule: a.log. Git may track" in files.call("grep", path=".", pattern="hit")[1]


def test_a_symlink_is_listed_as_one(files):
    files.plant({"real/a": "12345", "b": "123"})
    (files.root / "ui").symlink_to("real")
    assert files.text("list_directory", path=".") == "[FILE] b\n[DIR] real\n[LINK] ui"
    sized = files.text("list_directory_with_sizes", path=".")
    assert "[LINK] ui" in sized and sized.endswith("Total: 1 files, 1 directories, 1 symlink\nCombined size: 3 B")
    assert {"name": "ui", "type": "symlink"} in json.loads(files.call("directory_tree", path=".")[0])
    assert files.text("read_text_file", path="ui/a") == "12345"


def test_a_symlink_that_is_not_followed_is_named(files):
    files.plant({"real/a": "x"})
    (files.root / "absolute").symlink_to(files.root / "real")
    (files.root / "out").symlink_to("../elsewhere")
    for tool, arguments in [
        ("list_directory", {"path": "absolute"}),
        ("read_text_file", {"path": "absolute/a"}),
        ("write_file", {"path": "absolute/b", "content": ""}),
    ]:
        assert f"{files.root}/absolute is a symlink to an absolute path" in files.failure(tool, **arguments)
    assert 'is a symlink to "../elsewhere"' in files.failure("read_text_file", path="out")


def test_a_list_of_globs_matches_what_each_does(files):
    files.plant(dict.fromkeys(["s/a.ts", "s/b.tsx", "s/c.js", "d,e"], "hit"))
    for glob, paths in [
        ("*.ts,*.tsx", ["s/a.ts", "s/b.tsx"]),
        ("*.{ts,tsx}, s/*.js", ["s/a.ts", "s/b.tsx", "s/c.js"]),
        ("*,*", ["d,e"]),
    ]:
        assert files.relative(files.text("grep", path=".", pattern="hit", glob=glob, output="files")) == paths
    assert "The glob matched no file" in files.call("grep", path=".", pattern="hit", glob="ts tsx")[1]


def test_an_operator_of_the_grep_command_gets_a_hint(files):
    files.plant({"a": "one\nx|y\n"})
    for path in (".", "a"):
        assert "as in a|b" in files.call("grep", path=path, pattern=r"one\|two")[1]
    assert files.text("grep", path="a", pattern=r"x\|y").endswith("2:x|y")


def test_accents_match_however_they_are_stored(files):
    files.plant(
        {form: unicodedata.normalize(form, "Café crème 한글\n") for form in ("NFC", "NFD")} | {"z": "Cafe creme"}
    )
    for pattern in ("café", "CAFÉ CRÈME", r"fé+\s(crè|x)me", "한글$", unicodedata.normalize("NFD", "crème")):
        found = files.text("grep", path=".", pattern=pattern, ignoreCase=True, output="files")
        assert files.relative(found) == ["NFC", "NFD"], pattern
    assert files.relative(files.text("grep", path=".", pattern="f[éx]", output="files")) == ["NFC"]


def test_iso_2022_jp_is_pointed_out(files):
    files.plant({"a": "to 日本語\n".encode("iso-2022-jp")})
    assert "encoding=iso-2022-jp" in files.call("read_text_file", path="a")[1]
    assert "encoding=iso-2022-jp" in files.call("grep", path=".", pattern="日本")[1]
    assert "encoding=iso-2022-jp" in files.failure("edit_file", path="a", edits=[{"oldText": "to", "newText": "へ"}])
    assert files.text("read_text_file", path="a", encoding="iso-2022-jp") == "to 日本語\n"


def test_an_encoding_can_be_spelled_as_python_does(files):
    for text, labels in [
        ("é", ["latin-1", "Latin_1", "iso8859_15", "utf_8", "utf-8-sig", "utf_16_le", "mac_roman"]),
        ("日本", ["cp932", "shiftjis", "euc_jp", "iso2022_jp", "cp936", "cp949", "cp950"]),
    ]:
        for label in labels:
            files.plant({"a": text.encode(label)})
            assert files.text("read_text_file", path="a", encoding=label) == text, label
    assert "is not known" in files.failure("read_text_file", path="a", encoding="cp437")


def test_errors_and_blanks_are_put_in_words(files):
    (files.root / "a/b").mkdir(parents=True)
    assert "cannot be moved into itself" in files.failure("move_file", source="a", destination="a/b/c")
    assert "os error" not in files.failure("create_directory", path="x" * 300)
    assert files.call("list_directory", path="a/b") == ("", "[The folder is empty.]")
    assert "what is in 1 folder, marked" in files.call("directory_tree", path=".", maxDepth=1)[1]


def test_a_new_relative_path_says_which_granted_folder_it_is_in(bay):
    for name in ("one", "two/sub"):
        (bay.home / name).mkdir(parents=True)
    client = bay.install("files", config='[plugins.files]\nprefix = false\nwrite = ["~/one", "~/two"]\n').connect()
    for tool, arguments, place in [
        ("write_file", {"path": "sub/a", "content": ""}, "two/sub/a"),
        ("create_directory", {"path": "new"}, "one/new"),
        ("move_file", {"source": str(bay.home / "two/sub/a"), "destination": "b"}, "one/b"),
    ]:
        assert client.call(tool, **arguments)["content"][1]["text"] == f'[Its whole path is "{bay.home / place}".]'
        assert (bay.home / place).exists()
