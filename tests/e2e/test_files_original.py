"""Runs the same calls on the files plugin and on the reference server that it replaces."""

import json
import shutil

import pytest
from harness import ROOT, text
from harness.images import image
from harness.isolation import connect_to_original

SERVER = ROOT / "tests/clients/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
CONTENTS = {
    "a.txt": "".join(f"line {number}\n" for number in range(30)),
    "B é.md": "x" * 2500,
    "bare": "a\nb\nc",
    "sub/c.txt": "c",
    ".h": "",
    "p.png": image("PNG"),
    "s.mp3": b"ID3\x04\0",
    "x.bin": b"\xff\x00",
}


def edit(path, *edits, **more):
    return "edit_file", {"path": path, "edits": [{"oldText": old, "newText": new} for old, new in edits], **more}


CALLS = [
    *[("read_text_file", {"path": path}) for path in ("a.txt", "~/work/B é.md", "sub", "absent", "../outside")],
    *[
        ("read_text_file", {"path": "bare", **part})
        for part in ({"head": 2}, {"tail": 2}, {"head": 9}, {"tail": 9}, {"head": 1, "tail": 1})
    ],
    ("read_file", {"path": "a.txt", "head": 3}),
    *[("read_media_file", {"path": path}) for path in ("p.png", "s.mp3", "x.bin")],
    ("read_multiple_files", {"paths": ["bare", "sub/c.txt"]}),
    *[("write_file", {"path": path, "content": "é\r\n"}) for path in ("new.txt", "p.png", "absent/new.txt", "sub")],
    edit("a.txt", ("line 2\n", ""), ("line 25", "```$&"), dryRun=True),
    edit("a.txt", ("line 3\nline 4", "three"), ("three", "3\n4\n5")),
    edit("a.txt", ("line 9", "nine"), ("absent", "")),
    edit("bare", ("c", "d\n")),
    edit("bare", (" a ", "z")),
    edit("sub/c.txt", ("c", "c")),
    *[("create_directory", {"path": path}) for path in ("e/f", "sub", "bare")],
    *[
        ("move_file", {"source": old, "destination": new})
        for old, new in [("new.txt", "e/n.txt"), ("bare", "a.txt"), ("absent", "b"), ("e", "g")]
    ],
    *[("list_directory", {"path": path}) for path in (".", "sub/deep", "bare")],
    *[
        ("list_directory_with_sizes", {"path": path, "sortBy": order})
        for path, order in [(".", "name"), ("sub", "size"), ("sub/deep", "name")]
    ],
    *[("directory_tree", {"path": ".", "excludePatterns": globs}) for globs in ([], ["a*.txt", "deep", "**/*.m*"])],
    *[("search_files", {"path": ".", "pattern": glob}) for glob in ("*.txt", "**/*.{txt,md}", "c.txt", "*h")],
    ("search_files", {"path": ".", "pattern": "**/*", "excludePatterns": ["sub", "**/*.*"]}),
    ("list_allowed_directories", {}),
]


@pytest.fixture
def theirs(bay, files):
    return connect_to_original(bay, ["node", SERVER, files.root], HOME=bay.home, TZ="UTC")


def test_each_tool_of_the_original_takes_its_arguments(files, theirs):
    our_tools = files.client.tools()
    assert our_tools.keys() == theirs.tools().keys() | {"grep", "delete_file"}
    for name, their_tool in theirs.tools().items():
        assert our_tools[name]["annotations"] == their_tool["annotations"]
        our_schema, their_schema = our_tools[name]["inputSchema"], their_tool["inputSchema"]
        assert set(our_schema.get("required", [])) == set(their_schema.get("required", []))
        for argument, field in their_schema["properties"].items():
            assert our_schema["properties"][argument].get("default") == field.get("default")


def outcome(client, tool, arguments):
    """Errors are compared only as errors. The plugin's notes follow the first block, and its tree is more compact."""
    result = client.call(tool, **arguments)
    if result.get("isError"):
        return "error"
    return json.loads(text(result)) if tool == "directory_tree" else result["content"][0]


def test_the_same_calls_give_the_same_results_and_files(files, theirs):
    def run(client):
        shutil.rmtree(files.root)
        (files.root / "sub/deep").mkdir(parents=True)
        files.plant(CONTENTS)
        outcomes = [outcome(client, tool, arguments) for tool, arguments in CALLS]
        return outcomes, {path: path.read_bytes() for path in files.root.rglob("*") if path.is_file()}

    our_outcomes, our_files = run(files.client)
    their_outcomes, their_files = run(theirs)
    for call, our_outcome, their_outcome in zip(CALLS, our_outcomes, their_outcomes, strict=True):
        assert our_outcome == their_outcome, call
    assert our_files == their_files

    ours, original = (
        set(text(each.call("get_file_info", path="a.txt")).splitlines()) for each in (files.client, theirs)
    )
    assert {line.split(":")[0] for line in ours ^ original} == {"created", "permissions"}
