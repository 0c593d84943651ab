"""`files` changes exactly what it was asked to, and reports what landed."""

import contextlib
import os
import threading
import time

import pytest
from harness import tenant
from harness.files import BUDGET, advised_arguments


def edit(old, new, **more):
    return {"oldText": old, "newText": new, **more}


def test_an_edit_keeps_endings_mode_and_symlinks_and_leaves_no_litter(files):
    file = files.root / "a"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    file.chmod(0o750)
    (files.root / "link").symlink_to("a")
    files.text("edit_file", path="link", edits=[edit("one\ntwo", "1\n2\n3")])
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"\xef\xbb\xbf1\r\n2\r\n3\r\n", 0o750)
    assert (sorted(os.listdir(files.root)), (files.root / "link").is_symlink()) == (["a", "link"], True)


def test_old_text_that_matches_twice_changes_nothing_unless_all_are_wanted(files):
    files.plant({"a": "first\nx = 1\ny\nx = 1\n"})
    said = files.failure("edit_file", path="a", edits=[edit("first", "1st"), edit("x = 1", "x = 2")])
    assert "Edit 2 of 2" in said and "at lines 2, 4" in said and "replaceAll" in said
    assert (files.root / "a").read_text() == "first\nx = 1\ny\nx = 1\n"
    files.text("edit_file", path="a", edits=[edit("x = 1", "x = 2", replaceAll=True)])
    assert (files.root / "a").read_text() == "first\nx = 2\ny\nx = 2\n"


def test_an_edit_keeps_a_files_encoding_or_is_refused(files):
    files.plant({"latin": b"caf\xe9 x", "wide": "café x\r\n".encode("utf-16")})
    assert "not UTF-8" in files.failure("edit_file", path="latin", edits=[edit("x", "y")])
    assert "lacks" in files.failure("edit_file", path="latin", edits=[edit("x", "日")], encoding="latin1")
    assert (files.root / "latin").read_bytes() == b"caf\xe9 x"
    files.text("edit_file", path="latin", edits=[edit("é x", "é €")], encoding="latin1")
    assert (files.root / "latin").read_bytes() == "café €".encode("cp1252")
    files.text("edit_file", path="wide", edits=[edit("x", "日\ny")])
    assert (files.root / "wide").read_bytes() == "café 日\r\ny\r\n".encode("utf-16")


def test_an_edit_would_not_respell_the_rest_of_a_file(files):
    # Shift_JIS has these bytes for a sign that it usually writes as 81 E0.
    files.plant({"a": b"\x87\x90 x"})
    assert "would damage" in files.failure("edit_file", path="a", edits=[edit("x", "y")], encoding="shift_jis")


def test_a_long_diff_is_cut_and_the_edit_is_still_a_success(files):
    files.plant({"a": "".join(f"{'old' if number % 20 == 0 else 'same'} {number}\n" for number in range(1, 5001))})
    diff, notes = files.call("edit_file", path="a", edits=[edit("old", "new", replaceAll=True)])
    assert len(diff.encode()) < BUDGET + 100 and diff.endswith("```\n\n") and "Every edit was made" in notes
    first_unshown = 20 * (diff.count("\n+new") + 1)
    assert first_unshown - 20 < advised_arguments(notes)["startLine"] <= first_unshown
    assert (files.root / "a").read_text().count("new") == 250


def test_the_diff_of_a_huge_line_shows_the_change(files):
    files.plant({"a": "x" * 3_000_000 + '"v":1,' + "x" * 3_000_000})
    diff = files.text("edit_file", path="a", edits=[edit('"v":1', '"v":10')])
    assert 'x"v":1,x' in diff and 'x"v":10,x' in diff and "Only columns" in diff


def test_concurrent_edits_of_one_file_all_land(files):
    files.plant({"a": "".join(f"<{number}>" for number in range(20))})
    calls = [{"path": "a", "edits": [edit(f"<{number}>", ".")]} for number in range(20)]
    ids = [files.client.send("tools/call", name="edit_file", arguments=arguments) for arguments in calls]
    assert not any(files.client.result(id).get("isError") for id in ids)
    assert (files.root / "a").read_text() == "." * 20


def test_deleting_takes_one_entry_and_never_what_it_leads_to(files):
    files.plant({"folder/a": "", "target": "kept"})
    (files.root / "link").symlink_to("target")
    assert files.client.tools()["delete_file"]["annotations"]["destructiveHint"]
    assert "not empty" in files.failure("delete_file", path="folder")
    for path in ("folder/a", "folder", "link"):
        files.text("delete_file", path=path)
    assert os.listdir(files.root) == ["target"]
    assert "ENOENT" in files.failure("delete_file", path="link")
    assert "granted folder" in files.failure("delete_file", path=".")


def test_deleting_needs_a_write_grant(bay):
    (bay.home / "notes").mkdir()
    (bay.home / "notes/a").touch()
    client = bay.install("files", config='plugins.files.read = ["~/notes"]').connect()
    assert "may not write" in client.failure("files_delete_file", path="a")
    assert (bay.home / "notes/a").exists()


@pytest.mark.parametrize("size", [16384, 500_000], ids=["full", "far over"])
def test_a_tenant_at_its_quota_makes_room_by_deleting(bay, size):
    (bay.home / "data").mkdir()
    (bay.home / "data/large").write_bytes(bytes(size))
    settings = 'quota.disk = "16KiB"\nplugins.files.write = [{ path = "~/data", at = "/data" }]'
    client = bay.install("files", config=tenant("a", settings, "ann")).connect("http", key="a-ann")
    assert "quota.disk" in client.failure("files_write_file", path="new", content="x")
    client.ok("files_delete_file", path="large")
    client.ok("files_write_file", path="new", content="x")


def test_an_edit_does_not_mix_two_encodings(files):
    contents = {"modern": "café x".encode(), "wide": "cafe x".encode("utf-16-le"), "yen": b"x"}
    files.plant(contents)
    said = files.failure("edit_file", path="modern", edits=[edit("x", "é")], encoding="windows-1252")
    assert "is UTF-8" in said and "Leave `encoding` out" in said
    assert "utf-16le" in files.failure("edit_file", path="wide", edits=[edit("x", "yy")])
    # The library would write this sign as a backslash.
    assert "lacks" in files.failure("edit_file", path="yen", edits=[edit("x", "¥")], encoding="shift_jis")
    assert {name: (files.root / name).read_bytes() for name in contents} == contents

    files.plant({"with NUL": b"a\0b"})
    files.text("edit_file", path="with NUL", edits=[edit("b", "c")], encoding="utf-8")
    files.text("edit_file", path="wide", edits=[edit("x", "yy")], encoding="utf-16le")
    assert (files.root / "with NUL").read_bytes() == b"a\0c"
    assert (files.root / "wide").read_bytes() == "cafe yy".encode("utf-16-le")


@pytest.mark.parametrize(
    "old, advised",
    [
        ("é".encode("cp1252") + b" ", "edit_file"),
        ("é".encode("utf-16"), "edit_file"),
        ("é".encode("utf-8-sig"), "FEFF"),
    ],
)
def test_a_write_says_so_if_it_changes_a_files_encoding(files, old, advised):
    files.plant({"a": old})
    assert advised in files.call("write_file", path="a", content="é")[1]
    assert (files.root / "a").read_bytes() == "é".encode()
    files.text("write_file", path="a", content="\ufeffé")
    files.text("write_file", path="a", content="\ufeffé")


def test_an_edit_that_changes_nothing_says_so(files):
    files.plant({"a": "one\r\ntwo\r\n"})
    _, notes = files.call("edit_file", path="a", edits=[edit("\r\n", "\n", replaceAll=True)])
    assert "change nothing" in notes and "write_file" in notes
    assert (files.root / "a").read_bytes() == b"one\r\ntwo\r\n"


def test_replacing_all_of_a_long_run_takes_no_more_work_than_its_length(files):
    files.plant({"a": "=" * 20_000_000})
    files.call("edit_file", path="a", edits=[edit("=" * 100_000, "x", replaceAll=True)])
    assert (files.root / "a").read_text() == "x" * 200


def test_a_path_that_ends_in_a_slash_is_never_taken_for_a_file(files):
    files.plant({"a": "kept", "folder/b": ""})
    (files.root / "link").symlink_to("folder")
    for tool, arguments in [
        ("write_file", {"path": "new/", "content": ""}),
        ("write_file", {"path": "a/", "content": ""}),
        ("move_file", {"source": "a", "destination": "archive/"}),
        ("delete_file", {"path": "a/"}),
        ("delete_file", {"path": "link/"}),
    ]:
        assert "names a folder" in files.failure(tool, **arguments)
    assert (sorted(os.listdir(files.root)), (files.root / "a").read_text()) == (["a", "folder", "link"], "kept")
    files.text("move_file", source="folder/", destination="other/")
    files.text("delete_file", path="other/b")
    files.text("delete_file", path="other/")


def test_an_edit_whose_lock_was_taken_over_undoes_no_other(files):
    files.plant({"a": "slow 0\nquick 0\n" + "filler\n" * 1_000_000})
    slow_edits = [edit(f"slow {number}\n", f"slow {number + 1}\n") for number in range(1500)]
    slow = files.client.send("tools/call", name="edit_file", arguments={"path": "a", "edits": slow_edits})
    while not (drafts := drafts_in(files.root)) and b"slow 1500" not in start_of(files.root / "a"):
        time.sleep(0.002)
    # The lock now seems to be a cancelled call's, as it does when an edit takes very long.
    with contextlib.suppress(FileNotFoundError, IndexError):
        os.utime(drafts[0], (0, 0))
    files.call("edit_file", path="a", edits=[edit("quick 0", "quick 1")])
    slow_count = 0 if files.client.result(slow).get("isError") else 1500
    assert (files.root / "a").read_text() == f"slow {slow_count}\nquick 1\n" + "filler\n" * 1_000_000
    assert os.listdir(files.root) == ["a"]


def test_edits_whose_locks_are_taken_over_at_any_moment_land_exactly_if_they_say_so(files):
    files.plant({"a": "".join(f"line {number} is old\n" for number in range(120))})
    is_over = threading.Event()

    def age_the_drafts():
        while not is_over.wait(0.001):
            for draft in drafts_in(files.root):
                with contextlib.suppress(FileNotFoundError):
                    os.utime(draft, (0, 0))

    ager = threading.Thread(target=age_the_drafts)
    ager.start()
    calls = []
    for number in range(120):
        edits = [edit(f"line {number} is old", f"line {number} is new")]
        calls.append(files.client.send("tools/call", name="edit_file", arguments={"path": "a", "edits": edits}))
    results = [files.client.result(call) for call in calls]
    is_over.set()
    ager.join()

    expected = [
        f"line {number} is {'old' if result.get('isError') else 'new'}" for number, result in enumerate(results)
    ]
    assert (files.root / "a").read_text().splitlines() == expected
    assert all("Nothing was changed" in str(result) for result in results if result.get("isError"))
    assert os.listdir(files.root) == ["a"]


def test_a_lock_that_a_killed_call_left_is_cleared_and_anything_else_of_that_name_is_kept(files):
    files.plant({".a.toolbay-lock/1.draft": "", ".b.toolbay-lock/mine": "kept", ".c.toolbay-lock": "kept"})
    for path in files.root.rglob("*"):
        os.utime(path, (0, 0))
    files.text("write_file", path="a", content="new")
    for name in "bc":
        assert f".{name}.toolbay-lock is in the way" in files.failure("write_file", path=name, content="new")
    assert sorted(os.listdir(files.root)) == [".b.toolbay-lock", ".c.toolbay-lock", "a"]
    assert (files.root / ".b.toolbay-lock/mine").read_text() == "kept"


def drafts_in(folder):
    with contextlib.suppress(FileNotFoundError):
        return list((folder / ".a.toolbay-lock").iterdir())
    return []


def start_of(file):
    with file.open("rb") as opened:
        return opened.read(20)
