"""The reference servers that work on files give the same results in the runtime as under Node."""

import json
import shutil

from harness import TOOLBAY
from harness.graphs import entity
from harness.isolation import connect_to_original
from harness.node import files_below, pack
from harness.node_scripts import CLIENT_PACKAGES
from test_files_original import CALLS, CONTENTS

SDK = "@modelcontextprotocol/sdk zod zod-to-json-schema ajv ajv-formats fast-deep-equal fast-uri json-schema-traverse"


def program_of(server):
    return f"@modelcontextprotocol/server-{server}/dist/index.js"


def connect_in_runtime(bay, server, settings, libraries=""):
    files = {"index.mjs": f'import "{program_of(server)}";'}
    for package in [f"@modelcontextprotocol/server-{server}", *SDK.split(), *libraries.split()]:
        files |= files_below(CLIENT_PACKAGES / package, f"node_modules/{package}/")
    shutil.copy(pack(files, "index.mjs"), bay.plugins / "s.wasm")
    bay.configure(f"[plugins.s]\nprefix = false\n{settings}\n")
    return connect_to_original(bay, [TOOLBAY, "serve"], **bay.env)


def test_the_filesystem_server_gives_the_same_results_and_files(bay, files):
    def run(client):
        for path in files.root.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        (files.root / "sub/deep").mkdir(parents=True)
        files.plant(CONTENTS)
        results = [client.call(tool, **arguments) for tool, arguments in CALLS]
        outcomes = ["error" if result.get("isError") else result["content"] for result in results]
        return outcomes, {path: path.read_bytes() for path in files.root.rglob("*") if path.is_file()}

    folders = json.dumps([str(files.root)], ensure_ascii=False)
    libraries = "diff minimatch brace-expansion balanced-match"
    ours = run(connect_in_runtime(bay, "filesystem", f"write = {folders}\nargs = {folders}", libraries))
    theirs = run(
        connect_to_original(bay, ["node", CLIENT_PACKAGES / program_of("filesystem"), files.root], HOME=bay.home)
    )
    for call, our_outcome, their_outcome in zip(CALLS, ours[0], theirs[0], strict=True):
        assert our_outcome == their_outcome, call
    assert ours[1] == theirs[1]


def test_the_memory_server_saves_in_a_granted_folder(bay):
    folder = bay.home / "memory"
    folder.mkdir()
    client = connect_in_runtime(bay, "memory", f'write = ["{folder}"]\nenv.MEMORY_FILE_PATH = "{folder}/graph.jsonl"')
    client.ok("create_entities", entities=[entity("Zoë")])
    assert [each["name"] for each in client.ok("read_graph")["entities"]] == ["Zoë"]
    assert json.loads((folder / "graph.jsonl").read_text())["name"] == "Zoë"


def test_the_memory_server_without_a_folder_fails_and_says_what_to_grant(bay):
    result = connect_in_runtime(bay, "memory", "").call("create_entities", entities=[entity("Zoë")])
    assert result["isError"]
    assert "toolbay grant s --write DIR" in "".join(block["text"] for block in result["content"])
