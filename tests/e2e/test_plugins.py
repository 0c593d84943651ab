"""What the standard plugins do beyond their originals."""

import json
import os

import pytest


@pytest.fixture
def notes(bay):
    (bay.folder / "real").mkdir()
    (bay.home / "notes").symlink_to(bay.folder / "real")
    return bay.folder / "real"


@pytest.fixture
def files(bay, notes):
    return bay.install("files", config='plugins.files.write = ["~/notes"]').connect()


def test_jq(bay):
    client = bay.install("jq").connect()
    assert client.ok("jq", filter="map(.a) | add", input=[{"a": 1}, {"a": 2}]) == "3"
    assert (
        client.ok("jq", filter='.[] | test("^é") and (0 | todate == "1970-01-01T00:00:00Z")', input='["éa"]') == "true"
    )
    assert client.ok("jq", filter='gsub(" "; "_")', input=json.dumps("a " * 100_000), raw=True) == "a_" * 100_000
    assert client.ok("jq", filter="[range(1000000)] | del(.[0]) | first, length") == "1\n999999"
    assert "cannot" in client.failure("jq", filter=".a", input=[1])


def test_paths_work_as_people_give_them(bay, notes, files):
    (notes / "é b.md").write_text("text")
    for path in ("~/notes/é b.md", "é b.md", "./x/../é b.md", str(notes / "é b.md"), str(bay.home / "notes/é b.md")):
        assert files.ok("files_read_text_file", path=path)["content"] == "text"


def test_an_edit_keeps_endings_mode_and_symlinks_and_leaves_no_litter(notes, files):
    (notes / "a").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    (notes / "a").chmod(0o750)
    (notes / "link").symlink_to("a")
    files.ok("files_edit_file", path="link", edits=[{"oldText": "one\ntwo", "newText": "1\n2\n3"}])
    assert ((notes / "a").read_bytes(), (notes / "a").stat().st_mode & 0o777) == (b"\xef\xbb\xbf1\r\n2\r\n3\r\n", 0o750)
    assert (sorted(os.listdir(notes)), (notes / "link").is_symlink()) == (["a", "link"], True)


def test_an_edit_refuses_to_damage_another_encoding(notes, files):
    (notes / "a").write_bytes(b"caf\xe9 x")
    assert "not UTF-8" in files.failure("files_edit_file", path="a", edits=[{"oldText": "x", "newText": "y"}])
    assert (notes / "a").read_bytes() == b"caf\xe9 x"


def test_an_edit_with_a_huge_diff_still_reports_its_success(notes, files):
    (notes / "a").write_text('{"v":1,' + "x" * 5_000_000)
    diff = files.ok("files_edit_file", path="a", edits=[{"oldText": '"v":1', "newText": '"v":10'}])["content"]
    assert '+{"v":10,' in diff and "more bytes of this line are left out" in diff


def test_files_as_other_systems_save_them(notes, files):
    (notes / "cafe\u0301").mkdir()
    (notes / "cafe\u0301/\u00e9.txt").write_text("one\r\ntwo é", "utf-16")
    path = "caf\u00e9/e\u0301.txt"
    assert files.ok("files_read_text_file", path=path)["content"] == "one\r\ntwo é"
    assert files.ok("files_read_text_file", path=path, tail=1)["content"] == "two é"
    files.ok("files_write_file", path=path, content="new")
    assert [file.read_text() for file in notes.glob("*/*")] == ["new"]
    assert files.ok("files_search_files", path=".", pattern="*/?.txt")["content"].endswith("/\u00e9.txt")
    assert "excludePatterns" in files.failure("files_search_files", path=".", pattern="*.@(md|txt)")


def test_a_read_folder_inside_a_write_folder_says_how_to_write_there(bay, notes):
    (notes / "sub").mkdir()
    client = bay.install("files", config='plugins.files = { write = ["~/notes"], read = ["~/notes/sub"] }').connect()
    assert "toolbay grant files --write" in client.failure("files_write_file", path="~/notes/sub/a", content="")
    bay.run("grant", "files", "--write", "~/notes/sub")
    bay.connect().ok("files_write_file", path="~/notes/sub/a", content="a")
    assert (notes / "sub/a").read_text() == "a"


def test_concurrent_edits_of_one_file_all_land(notes, files):
    (notes / "a").write_text("".join(f"<{n}>" for n in range(20)))
    ids = [
        files.send(
            "tools/call",
            name="files_edit_file",
            arguments={"path": "a", "edits": [{"oldText": f"<{n}>", "newText": "."}]},
        )
        for n in range(20)
    ]
    assert not any(files.result(id).get("isError") for id in ids)
    assert (notes / "a").read_text() == "." * 20


def test_head_and_tail_read_a_file_too_large_to_read_whole(notes, files):
    (notes / "log").write_bytes(b"first\n" + b"filler\n" * 5_000_000 + b"last but one\nlast\n")
    assert "read a part with `head` or `tail`" in files.failure("files_read_text_file", path="log")
    assert files.ok("files_read_text_file", path="log", head=1)["content"] == "first"
    assert files.ok("files_read_text_file", path="log", tail=2)["content"] == "last but one\nlast\n"


def test_concurrent_writes_to_memory_lose_nothing(bay):
    bay.install("memory", config='plugins.memory.storage = "1MiB"')
    clients = [bay.connect(), bay.connect()] * 20
    entities = [{"name": str(n), "entityType": "t", "observations": []} for n in range(40)]
    ids = [
        client.send("tools/call", name="memory_create_entities", arguments={"entities": [entity]})
        for client, entity in zip(clients, entities, strict=True)
    ]
    assert not any(client.result(id).get("isError") for client, id in zip(clients, ids, strict=True))
    assert sorted(clients[0].ok("memory_read_graph")["entities"], key=lambda entity: int(entity["name"])) == entities


def test_a_bad_line_imports_nothing(bay, notes):
    (notes / "m.jsonl").write_text(
        '\ufeff{"type":"entity","name":"a","entityType":"t","observations":[]}\r\n{"type":"entity"}'
    )
    client = bay.install("memory", config='plugins.memory = { storage = "1MiB", read = ["~/notes"] }').connect()
    assert "line 2 is no entity or relation" in client.failure("memory_import_graph", path="m.jsonl")
    assert client.ok("memory_read_graph")["entities"] == []
