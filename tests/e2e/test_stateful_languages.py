"""Each SDK's own code serves many calls in one instance."""

import json

import pytest
from harness import accept, author
from harness.author import ALL, languages
from harness.registry import with_manifest

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def serve(bay, built, language):
    """A later manifest takes the place of the build's. `ok` fails if a call crashes, and a restart adds to a text."""
    bay.replace_plugin("suite", with_manifest((built(language) / "suite.wasm").read_bytes(), stateful=True))
    (bay.home / "work").mkdir()

    def start(config="", **options):
        grants = 'storage = "1MiB"\nwrite = ["~/work"]\nclient = ["sampling"]\nenv.COLOR = "red"'
        return bay.configure(f"[plugins.suite]\nprefix = false\n{grants}\n{config}").connect(**options)

    return start


@languages("c")
def test_plugin_toml_declares_it(bay, tmp_path, language):
    project = author.new(tmp_path, "kept", language)
    description = project / "plugin.toml"
    description.write_text(description.read_text().replace("# stateful = true", "stateful = true"))
    author.toolbay(project, "build")
    assert json.loads(bay.run("inspect", "--json", project / "kept.wasm").stdout)["manifest"]["stateful"] is True


@languages("python", "typescript", "go")
def test_the_top_level_runs_once(serve):
    # With this variable, Python's dependencies load again too.
    client = serve('env.MODE = "odd"')
    first, second = client.ok("fresh"), client.ok("fresh")
    assert first["top"] == second["top"] and first["random"] != second["random"]


@languages(*ALL)
def test_a_calls_memory_is_used_again(serve):
    client = serve('limits.memory = "96MiB"')
    for number in range(120):
        name = f"{number}" + "x" * 1_000_000
        assert client.ok("greet", name=name) == f"Hello, {name}."


@languages(*ALL[:4])
def test_no_handle_is_left_open_by_files_storage_or_requests(bay, serve, mock):
    server = mock({"/echo": lambda request: (200, {}, request.body)})
    client = serve(f'limits.handles = 64\nnetwork = ["{server.url}"]\nenv.TOKEN = ""')
    source = bay.home / "work/a.txt"
    for number in range(1, 81):
        source.write_text(f"file {number}")
        assert client.ok("copy", source=str(source), target=f"{source}.copy") == f"file {number}"
        assert "Granted folders" in client.failure("copy", source=str(bay.config), target=f"{source}.copy")
        assert int(client.ok("save", name="a", text="saved")) == number
        assert client.ok("post", url=f"{server.url}/echo", body=f"body {number}", client=None) == f"body {number}"
    assert "instance ended" not in bay.log


@languages(*ALL[:4])
def test_answers_and_lists_are_each_calls_own(serve):
    names = iter(["Ada", "Bob"])

    def answer(method, _params):
        if method == "elicitation/create":
            return accept(name=next(names))
        return {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Roses"}}

    client = serve(capabilities={"elicitation": {}, "sampling": {}}, answer=answer)
    assert [client.ok("interview") for _ in range(2)] == ["Ada: Roses", "Bob: Roses"]
    tools = client.tools()
    for name in "ab":
        client.ok("save", name=name, text="saved")
    assert client.tools() == tools
    uris = [each["uri"] for each in client.request("resources/list")["resources"]]
    assert uris == ["skill://suite/greeting/SKILL.md", "suite://logo", "note://a", "note://b"]
