"""`files` takes names as people type them, and never changes another file than was meant."""

import os

import pytest

SCREENSHOT = "Screenshot 2026-01-02 at 9.41.00\u202fAM.txt"
STORED_AND_TYPED = [
    (SCREENSHOT, SCREENSHOT.replace("\u202f", " ")),
    ("Ann’s “notes”/a.txt", 'Ann\'s "notes"/a.txt'),
    ("re\u0301sume\u0301.txt", "résumé.txt"),
    ("résumé.txt", "re\u0301sume\u0301.txt"),
    ("app/[id]/[...slug].tsx", "app/[id]/[...slug].tsx"),
]


@pytest.mark.parametrize("stored, typed", STORED_AND_TYPED)
def test_a_name_is_found_as_it_is_typed(files, stored, typed):
    files.plant({stored: "text", "other.txt": "text"})
    for path in (typed, f"~/work/{typed}", f"./x/../{typed}", (files.root / typed).as_uri()):
        assert files.call("read_text_file", path=path)[0] == "text"
    for pattern in (typed, f"./{typed}", f"**/{typed[:-3]}*", f"{files.root}/{typed}", f"~/work/{typed}"):
        assert files.relative(files.text("search_files", path=".", pattern=pattern)) == [stored]
    assert files.relative(files.text("grep", path=".", pattern="t", glob=typed, output="files")) == [stored]
    files.call("edit_file", path=typed, edits=[{"oldText": "text", "newText": "new"}])
    assert (files.root / stored).read_text() == "new"


def test_a_granted_folder_is_found_by_any_of_its_names(bay):
    (bay.folder / "real").mkdir()
    (bay.folder / "real/é b.md").write_text("text")
    (bay.home / "Ann’s").symlink_to(bay.folder / "real")
    client = bay.install("files", config='plugins.files.write = ["~/Ann’s"]').connect()
    for path in ("~/Ann’s/é b.md", "~/Ann's/é b.md", "é b.md", str(bay.folder / "real/é b.md")):
        assert client.ok("files_read_text_file", path=path).splitlines()[0] == "text"
    client.ok("files_write_file", path="é b.md", content="new")
    assert (bay.folder / "real/é b.md").read_text() == "new"


def test_a_miss_names_what_is_near(files):
    files.plant({"Docs/README.md": "", "Docs/unrelated.md": ""})
    assert files.failure("read_text_file", path="Docs/readme.md").endswith(': "README.md"')
    assert files.failure("read_text_file", path="docs/README.md").endswith(': "Docs"')
    assert '"Docs"' in files.failure("write_file", path="docs/new.md", content="")
    assert "nearest" not in files.failure("read_text_file", path="Docs/absent.md")


def test_a_name_that_could_be_two_is_refused(files):
    files.plant({"a\u202fb": "narrow", "a\u00a0b": "wide"})
    assert '"a\\u00a0b", "a\\u202fb"' in files.failure("read_text_file", path="a b")
    assert files.text("read_text_file", path="a\u202fb") == "narrow"


def test_a_look_alike_is_not_replaced_or_deleted(files):
    files.plant({"it’s": "kept", "other": "other"})
    for tool, arguments in [
        ("write_file", {"path": "it's", "content": "new"}),
        ("delete_file", {"path": "it's"}),
        ("move_file", {"source": "other", "destination": "it's"}),
    ]:
        assert "it\\u2019s" in files.failure(tool, **arguments)
    assert sorted(os.listdir(files.root)) == ["it’s", "other"]
    files.text("move_file", source="it’s", destination="it's")
    assert (files.root / "it's").read_text() == "kept"


def test_a_write_goes_to_the_same_name_with_its_accents_stored_otherwise(files):
    files.plant({"cafe\u0301/\u00e9.txt": "old"})
    files.text("write_file", path="caf\u00e9/e\u0301.txt", content="new")
    assert [file.read_text() for file in files.root.glob("*/*")] == ["new"]


def test_a_relative_path_in_two_granted_folders_changes_neither(bay):
    for folder in ("one", "two"):
        (bay.home / folder).mkdir()
        (bay.home / folder / "both").write_text(folder)
    (bay.home / "two/it’s").write_text("only here")
    client = bay.install("files", config='plugins.files = { read = ["~/one"], write = ["~/two"] }').connect()
    assert "Give the whole path" in client.failure("files_write_file", path="both", content="new")
    assert [(bay.home / folder / "both").read_text() for folder in ("one", "two")] == ["one", "two"]
    assert client.ok("files_read_text_file", path="it's").startswith("only here")


def test_an_odd_name_hides_no_other_and_forges_none(files):
    files.plant({f"note-{number}": "x" for number in range(40)} | {"a\n[FILE] b": ""})
    for number in range(3):
        (files.root / os.fsdecode(b"caf\xe9-%d" % number)).touch()
    for tool, arguments in [
        ("list_directory", {}),
        ("list_directory_with_sizes", {}),
        ("directory_tree", {}),
        ("search_files", {"pattern": "*"}),
        ("grep", {"pattern": "x"}),
    ]:
        assert "".join(files.pages(tool, path=".", **arguments)).count("note-") == 40
        assert files.call(tool, path=".", **arguments)[1]
    assert files.call("list_directory", path=".")[0].splitlines()[0] == '[FILE] "a\\n[FILE] b"'


def test_an_error_does_not_repeat_a_large_input(files):
    files.plant({"a": "text"})
    large = "(x" * 4000
    for tool, arguments in [
        ("read_text_file", {"path": large}),
        ("read_text_file", {"path": "a", "encoding": large}),
        ("search_files", {"path": ".", "pattern": f"!{large[:4000]}"}),
        ("grep", {"path": ".", "pattern": large}),
        ("edit_file", {"path": "a", "edits": [{"oldText": large, "newText": ""}]}),
    ]:
        assert len(files.failure(tool, **arguments)) < 600


@pytest.mark.parametrize("folder", ["~/.config", "~/.config/toolbay", "~/.local/share", "/proc/self", "~"])
def test_a_denial_offers_no_grant_that_would_be_refused(bay, files, folder):
    bay.run("grant", "files", "--read", folder, status=2)
    denial = files.failure("read_text_file", path=f"{folder}/file")
    assert "be granted" in denial and "--read" not in denial


def test_a_read_folder_inside_a_write_folder_says_how_to_write_there(bay):
    (bay.home / "notes/sub").mkdir(parents=True)
    client = bay.install("files", config='plugins.files = { write = ["~/notes"], read = ["~/notes/sub"] }').connect()
    assert "toolbay grant files --write" in client.failure("files_write_file", path="~/notes/sub/a", content="")
    bay.run("grant", "files", "--write", "~/notes/sub")
    bay.connect().ok("files_write_file", path="~/notes/sub/a", content="a")
    assert (bay.home / "notes/sub/a").read_text() == "a"


def test_a_loosely_typed_path_in_two_granted_folders_changes_neither(bay):
    stored = [bay.home / folder / "it’s" for folder in ("one", "two")]
    for file in stored:
        file.parent.mkdir()
        file.write_text("old")
    client = bay.install("files", config='plugins.files.write = ["~/one", "~/two"]').connect()
    said = client.failure("files_edit_file", path="it's", edits=[{"oldText": "old", "newText": "new"}])
    assert "Give the whole path" in said
    assert [file.read_text() for file in stored] == ["old", "old"]


def test_a_new_entry_goes_into_the_granted_folder_that_has_its_loosely_typed_folder(bay):
    (bay.home / "one").mkdir()
    (bay.home / "two/re\u0301sume\u0301").mkdir(parents=True)
    client = bay.install("files", config='plugins.files.write = ["~/one", "~/two"]').connect()
    client.ok("files_create_directory", path="résumé/old")
    client.ok("files_write_file", path="résumé/new.txt", content="")
    assert os.listdir(bay.home / "one") == []
    assert sorted(os.listdir(bay.home / "two/re\u0301sume\u0301")) == ["new.txt", "old"]
