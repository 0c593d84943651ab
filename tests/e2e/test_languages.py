"""One plugin, written in each language in `tests/languages`, and one set of expectations."""

import gzip
import json
import random
import re
import shutil
import time
from decimal import Decimal

import pytest
from harness import ROOT, RpcError, accept, author, eventually, text
from harness.author import ALL, languages

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def serve(bay, built, language):
    shutil.copy(built(language) / "suite.wasm", bay.plugins)
    (bay.home / "work").mkdir()

    def start(config="", color="red", **options):
        bay.configure(
            f'[plugins.suite]\nprefix = false\nstorage = "1MiB"\nwrite = ["~/work"]\nclient = ["sampling"]\nenv.COLOR = "{color}"\n{config}'
        )
        return bay.connect(**options)

    return start


@languages(*ALL)
def test_tools_schemas_and_failures(bay, serve, language):
    client = serve()
    tools = client.tools()
    assert (tools["greet"]["description"], tools["greet"]["annotations"]["readOnlyHint"]) == ("Greet someone.", True)
    name = {"type": "string", "description": "Whom to greet."}
    assert tools["greet"]["inputSchema"] == {
        "type": "object",
        "properties": {"name": name, "excited": {"type": "boolean"}},
        "required": ["name"],
        "additionalProperties": False,
    }
    odd = 'é😀 "\\\n\x01}'
    assert client.ok("greet", name=odd, excited=True) == f"Hello, {odd}!"
    assert client.ok("greet", name="x" * 3_000_000) == f"Hello, {'x' * 3_000_000}."

    assert tools["stats"]["outputSchema"]["properties"]["mean"] == {"type": "number"}
    result = client.call("stats", values=[1, 2])
    assert result["structuredContent"] == json.loads(text(result)) == {"count": 2, "mean": 1.5}
    assert client.failure("stats", values=[]) == "no values"

    crash = client.failure("crash")
    file = {"rust": "src/lib.rs", "python": "plugin.py", "typescript": "plugin.ts", "go": "plugin.go", "c": "plugin.c"}[
        language
    ]
    line = 1 + (ROOT / "tests/languages" / language / file).read_text().split("out of cheese")[0].count("\n")
    place = {"python": f'{file}", line {line}', "c": f"{file}: crash: {line}"}.get(language, f"{file}:{line}")
    assert "out of cheese" in crash and place in crash


@languages(*ALL)
def test_an_unknown_argument_is_refused(serve, language):
    client = serve()
    assert 'did you mean "excited"' in client.failure("greet", name="Ada", exited=True)
    assert "dry_run" in client.failure("fresh", dry_run=True)
    added_by_n8n = {"toolCallId": "1", "sessionId": "2", "action": "sendMessage", "chatInput": "Hi", "absent": None}
    assert client.ok("greet", name="Ada", **added_by_n8n) == "Hello, Ada."
    if language != "c":
        assert "`point`" in client.failure("hold", point={"x": 1, "y": 2})
        assert client.ok("take_any", a=1, b=2) == {"a": 1, "b": 2}


def call_with_text(client, tool, arguments):
    """Sends the arguments as they are written, since Python's floats would round them."""
    message = client.message("tools/call", name=tool, arguments="ARGUMENTS")
    client.wire.send_bytes(json.dumps(message).replace('"ARGUMENTS"', arguments).encode())
    return client.result(message["id"])


def hold(client, name, literal):
    """What comes back of one argument, read with no rounding, or else the error's text."""
    result = call_with_text(client, "hold", f'{{"{name}": {literal}}}')
    return text(result) if result.get("isError") else json.loads(text(result), parse_float=Decimal)[name]


@languages(*ALL)
def test_a_double_holds_a_number_or_refuses_it(serve):
    client = serve()
    typed = ("0.1", "0.10000000000000001", "-1.5e-7", "1e23", "9007199254740992", "100000000000000000000")
    computed = (0.1 + 0.2, 1 / 3, 1e21, 2.0**-44, 2.0**-24, 2.0**64, 5e-324)
    for literal in (*typed, *map(repr, computed)):
        assert float(hold(client, "double", literal)) == float(literal)
    for literal in ("9007199254740993", "20000000000000000001", "0.12345678901234567890123", "1.00000000000000000001"):
        assert f"`double`: {literal} would be rounded to " in hold(client, "double", literal)
    assert "would be rounded to 0; send" in hold(client, "double", "1e-400")
    assert "is too large; send" in hold(client, "double", "1e400")
    assert len(hold(client, "double", "0." + "1" * 900)) < 500


@languages(*ALL[:4])
def test_whole_numbers_are_exact_and_untyped_ones_are_never_rounded(serve, language):
    client = serve()
    for whole in (5, 2**53 + 1, -(10**30) - 1):
        assert client.ok("hold", whole=whole)["whole"] == hold(client, "whole", whole) == whole
    assert hold(client, "anything", '[0.1, "20000000000000000001"]') == [Decimal("0.1"), "20000000000000000001"]
    long = "0.12345678901234567890123"
    assert f"{long} would be rounded" in hold(client, "anything", f'{{"a\\\\": ["\\"", {long}]}}')
    assert "9007199254740993 would be rounded" in hold(client, "point", '{"x": 9007199254740993}')
    wide = hold(client, "anything", 2 * 10**19 + 1)
    assert wide == 2 * 10**19 + 1 if language == "python" else "`anything`: 20000000000000000001 would be" in wide


@languages("rust", "go")
def test_a_32_bit_float_rounds_only_a_short_decimal(serve):
    client = serve()
    assert [hold(client, "single", literal) for literal in ("0.1", "3.14159265")] == [
        Decimal("0.1"),
        Decimal("3.1415927"),
    ]
    for literal in ("16777217", "16777217.0", "3.141592653589793", "1e-50"):
        assert "would be rounded" in hold(client, "single", literal)


@languages(*ALL)
def test_nan_and_infinity_fail_the_call(serve):
    client = serve()
    assert client.ok("divide", a=1, b=2) == {"quotients": [0.5]}
    for a in (0, 1):
        assert re.search("NaN|[Ii]nf|JSON", client.failure("divide", a=a, b=0))


@languages(*ALL[:4])
def test_an_error_does_not_repeat_a_large_argument(serve):
    error = serve().failure("schedule", when="soon é😀" * 50_000)
    assert "soon" in error and len(error) < 500


@languages(*ALL)
def test_randomness_the_clock_and_the_environment_are_each_calls_own(serve):
    seen = []
    for color in ("red", "blue"):
        client = serve(color=color)
        for _ in range(2):
            before, call = time.time() - 0.01, client.ok("fresh")
            for view in filter(None, [call, call.get("top")]):
                assert (view["env"], before <= view["now"] <= time.time() + 0.01) == (color, True)
                seen.append(view["random"])
    assert len(set(seen)) == len(seen)


@languages(*ALL)
def test_the_manifest_declares_its_needs(bay, serve):
    manifest = json.loads(bay.run("inspect", "--json", bay.plugins / "suite.wasm").stdout)["manifest"]
    assert (manifest["instructions"], manifest["needs"]["storage"]) == ("Test me.", "1MiB")
    assert manifest["needs"]["secrets"]["TOKEN"]["hosts"] == ["api.example.com"]


@languages(*ALL[:4])
def test_reports_questions_and_tasks(bay, serve):
    answers = iter(
        [
            accept(name=5),
            accept(name="Ada"),
            {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Roses"}},
            {"action": "decline"},
        ]
    )
    capabilities = {"elicitation": {}, "sampling": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}
    client = serve(capabilities=capabilities, answer=lambda *_: next(answers))
    client.log_level("info")
    result = client.request("tools/call", name="report", _meta={"progressToken": 1})
    assert result["content"] == [{"type": "image", "mimeType": "image/png", "data": "AQID"}]
    assert client.notices("progress") == [{"progressToken": 1, "progress": 1, "total": 2, "message": "half"}]
    assert client.notices("message") == [{"level": "warning", "logger": "suite", "data": "careful"}]
    bay.logged('text="printed"')

    assert client.ok("interview") == "Ada: Roses"
    assert client.failure("interview") == "The user did not accept: Who are you?"
    id = client.call("slow")["taskId"]
    assert text(eventually(lambda: client.request("tasks/get", taskId=id).get("result"))) == "done"


@languages(*ALL[:4])
def test_storage_resources_prompts_and_completion(serve):
    client = serve()
    ids = [client.send("tools/call", name="save", arguments={"name": "a", "text": "é"}) for _ in range(12)]
    assert sorted(int(text(client.result(id))) for id in ids) == list(range(1, 13))
    uris = [each["uri"] for each in client.request("resources/list")["resources"]]
    assert uris == ["skill://suite/greeting/SKILL.md", "suite://logo", "note://a"]
    assert client.request("resources/read", uri="note://%61")["contents"] == [
        {"uri": "note://%61", "mimeType": "text/plain", "text": "é"}
    ]
    assert client.request("resources/read", uri="suite://logo")["contents"] == [
        {"uri": "suite://logo", "mimeType": "image/png", "blob": "AQID"}
    ]
    picked = [
        client.request("resources/read", uri=f"pick://a/b/{last}")["contents"][0]["text"] for last in ("end", "x")
    ]
    assert picked == ["narrow", "wide"]
    with pytest.raises(RpcError, match="unknown resource"):
        client.request("resources/read", uri="note://b")
    assert "--storage 2MiB" in client.failure("save", name="b", text="x" * (1 << 20))

    assert client.request("prompts/list")["prompts"][0]["arguments"] == [{"name": "name", "required": True}]
    messages = client.request("prompts/get", name="hello", arguments={"name": "Ada"})["messages"]
    assert messages == [{"role": "user", "content": {"type": "text", "text": "Say hello to Ada."}}]
    completion = client.request(
        "completion/complete", ref={"type": "ref/prompt", "name": "hello"}, argument={"name": "name", "value": "A"}
    )
    assert completion["completion"]["values"] == ["Ada"]


@languages(*ALL[:4])
def test_files(bay, serve):
    client, work = serve(), bay.home / "work"
    (work / "é.txt").write_text("é" * 700_000)
    assert (
        client.ok("copy", source=f"{work}/é.txt", target=f"{work}/b.txt")
        == (work / "b.txt").read_text()
        == "é" * 700_000
    )
    refusal = client.failure("copy", source=str(bay.config), target=f"{work}/b.txt")
    assert f"Granted folders: {work}" in refusal
    assert "/.tmp" not in refusal
    assert client.ok("copy", source=f"{work}/é.txt", target="/.tmp/é.txt") == "é" * 700_000


@languages(*ALL[:4])
def test_http(bay, serve, mock, language):
    big = "é" * 3_000_000
    other = mock({"/big": (200, {}, big), "/zip": (200, {"content-encoding": "gzip"}, gzip.compress(b"unzipped"))})
    server = mock(
        {"/echo": lambda request: (200, {}, request.body), "/away": (303, {"location": f"{other.url}/big"}, "")}
    )
    bay.env["TOKEN"] = "s3cret-value"
    client = serve(
        f'network = ["{server.url}", "{other.url}"]\nsecrets.TOKEN = {{ env = "TOKEN", hosts = ["{server.url}"] }}'
    )
    for library in ["requests", "urllib", "httpx", "async httpx"] if language == "python" else [None]:
        assert client.ok("post", url=f"{server.url}/echo?a=1", body="é" * 50_000, client=library) == "é" * 50_000
        assert (server.requests[-1]["path"], server.requests[-1]["headers"]["authorization"]) == (
            "/echo?a=1",
            "Bearer s3cret-value",
        )
        assert client.ok("post", url=f"{server.url}/away", body="", client=library) == big
        assert other.requests[-1]["method"] == "GET" and "s3cret" not in str(other.requests[-1]["headers"])
        # These two never ask for compression, here or anywhere.
        if library != "urllib" and language != "rust":
            assert client.ok("post", url=f"{other.url}/zip", body="", client=library) == "unzipped"
        assert "toolbay grant suite --network localhost:1" in client.failure(
            "post", url="https://localhost:1/", body="", client=library
        )


@languages("python")
def test_pythons_library_and_types(bay, serve):
    client = serve()
    for code, result in [
        ("import csv; result = next(csv.reader(['a,\"b,c\"']))", "['a', 'b,c']"),
        ("import datetime; result = datetime.datetime.strptime('2 Jan 2026', '%d %b %Y').date()", "2026-01-02"),
        ("result = '日'.encode('shift_jis').hex(), 'é'.encode('cp1252').hex()", "('93fa', 'e9')"),
        (
            "import datetime, zoneinfo; result = datetime.datetime(2026, 7, 1, tzinfo=zoneinfo.ZoneInfo('Europe/Oslo')).utcoffset()",
            "2:00:00",
        ),
        ("import pathlib; result = (pathlib.Path(__file__).parent / 'data/note.txt').read_text()", "from data\n"),
        (
            "import importlib.resources; result = importlib.resources.files('helpers').joinpath('note.txt').read_text()",
            "from a package\n",
        ),
        ("result = open('data/note.txt').read()", "from data\n"),
        ("import importlib.metadata; result = importlib.metadata.version('python-slugify')", "8.0.4"),
        ("import slugify; result = slugify.slugify('Ünï Cöde')", "uni-code"),
        ("import pathlib; result = pathlib.Path.home()", str(bay.home)),
        ("import sqlite3; result = sqlite3.connect(':memory:').execute('select 1 + 1').fetchone()", "(2,)"),
        ("import concurrent.futures as f; result = list(f.ThreadPoolExecutor().map(abs, [-1, -2]))", "[1, 2]"),
        ("import tempfile\nwith tempfile.NamedTemporaryFile() as file: result = file.write(b'abc')", "3"),
    ]:
        assert client.ok("evaluate", code=code) == result
    assert "ujson cannot run in a plugin" in client.failure("evaluate", code="import ujson")
    connect = "import socket; socket.create_connection(('localhost', 1))"
    assert "toolbay grant suite --network tcp://localhost:1" in client.failure("evaluate", code=connect)

    assert client.tools()["typed"]["inputSchema"]["properties"]["limit"] == {
        "type": "integer",
        "description": "At most.",
        "minimum": 1,
        "default": 3,
    }
    assert (
        client.ok("typed", order={"size": "small", "due": "2026-01-02T03:04"}, pair=[1, "b"])
        == "SMALL 2026 (1, 'b') a 3"
    )
    assert "Invalid isoformat" in client.failure("typed", order={"size": "small", "due": "soon"}, pair=[1, "b"])
    amount = "0.12345678901234567890123456789012"
    assert client.ok("price", amount=amount, x=1.5) == {"amount": amount, "big": 10**40 + 1, "x": 1.5}
    assert client.ok("evaluate", code="result = 10**5000") == "1" + "0" * 5000
    assert client.tools()["corners"]["description"] == "Try the corners.\n\nNever call this twice."
    corners = client.ok("corners", square={"side": 3}, limit=None)
    assert corners == {"2026-01-02": [{"side": 3, "area": 9}, None, "default", 2]}
    assert (
        client.request("prompts/get", name="twice", arguments={"number": "4"})["messages"][0]["content"]["text"] == "8"
    )


@languages("python")
def test_a_python_dependency_keeps_nothing_of_the_build(serve, mock):
    client = serve()
    first, second = client.ok("dependency"), client.ok("dependency")
    assert first[0] != second[0] and first[1:3] == second[1:3] == [random.Random(1).random(), "usual"]
    server = mock({"/": (200, {}, "reached")})
    client = serve(f'env.MODE = "odd"\nenv.TOKEN = ""\nnetwork = ["{server.url}"]')
    assert (client.ok("dependency")[2], client.ok("post", url=server.url, body="", client="httpx")) == (
        "odd",
        "reached",
    )


@languages("python")
def test_a_rebuild_follows_a_local_dependency_and_a_top_level_that_needs_the_host(bay, built, language):
    project = built(language)
    files = {
        file: file.read_bytes()
        for file in map(project.joinpath, ["plugin.py", "my-dependency/nearby.py", "suite.wasm"])
    }
    try:
        (project / "my-dependency/nearby.py").write_text("VERSION = 2")
        (project / "plugin.py").write_text(
            "import nearby\nfrom toolbay import storage, tool\nSEEN = storage.increment('n')\n"
            "@tool\ndef suite(): return [nearby.VERSION, SEEN]"
        )
        assert "warning: with no grants" in author.toolbay(project, "build")
        shutil.copy(project / "suite.wasm", bay.plugins)
    finally:
        for file, content in files.items():
            file.write_bytes(content)
    bay.env["XDG_CACHE_HOME"] = author.ENV["XDG_CACHE_HOME"]
    client = bay.configure('plugins.suite.storage = "1MiB"').connect()
    version, seen = client.ok("suite")
    assert (version, client.ok("suite")) == (2, [2, seen + 1])


@languages("go")
def test_gos_types(serve):
    client, order = serve(), {"name": 1, "tags": ["a"], "when": "2026-01-02T03:04:00Z", "Price": 1.5}
    assert client.ok("typed", **order) == {"Level": "high", "Local": "12:04PM", "Price": 1.5}
    assert "`tags/0`" in client.failure("typed", **order | {"tags": ["c"]})
    assert client.failure("typed", **order | {"name": 2}) == "typed returned nil, and no error"
    assert client.ok("hold", small=2**63 - 1, quoted="0.1") == {"small": 2**63 - 1, "quoted": "0.1"}
    assert f"`small`: {2**63} does not fit" in client.failure("hold", small=2**63)
    assert "would be rounded" in client.failure("hold", quoted="9007199254740993")
    assert client.ok("by_value") == {"N": 2**70}


@languages("typescript")
def test_typescripts_types(serve):
    client = serve()
    assert client.tools()["sum"]["inputSchema"]["properties"]["parts"]["items"] == {"type": "integer"}
    assert client.ok("sum", parts=[2, 2**63 - 1]) == {"sum": 2**63 + 2}
    assert client.ok("sum", parts=[2], start=3) == {"sum": 5}
    assert client.failure("sum", parts=[2**63] * 1000).endswith("; and 990 more")
    assert client.ok("both", both={"a": "1", "b": "2"}) == {"a": "1", "b": "2"}
    assert client.ok("either", kind="price", toolCallId="1") == "$5.00"
    assert "curency" in client.failure("either", kind="price", curency="USD")


@languages("typescript")
def test_a_javascript_dependency_finds_the_calls_mode(serve):
    assert "Invariant failed: in development" in serve().failure("dependency")
    in_production = serve('env.NODE_ENV = "production"')
    assert "Invariant failed\n" in in_production.failure("dependency")
    assert "plugin.ts:" in in_production.failure("crash")


@languages("typescript")
def test_javascripts_platform(bay, serve, mock):
    server = mock({"/": (302, {"location": "/next"}, "")})
    client = serve(f'env.NODE_ENV = "production"\nnetwork = ["{server.url}"]')
    assert client.ok("either", kind="move", url=server.url) == "302"
    assert client.ok("platform", folder=str(bay.home / "work")) == {
        "mode": "production",
        "sorted": "aAbéZ",
        "collections": {"set": [1]},
        "buffer": "w6k=",
        "normalized": 2,
        "letters": ["é", "ж"],
        "listed": [{"name": "g", "isFolder": False}],
    }


@languages("c")
def test_numbers_and_streams_in_c(bay, serve):
    client = serve()
    for whole in (-(2**63), 2**63 - 1, 1e18):
        assert client.ok("hold", other={"whole": ['"]']}, whole=whole)["whole"] == whole
    for unfit in (2**63, -(2**63) - 1, 1e19, 1.5):
        assert "does not fit; send a whole number from" in client.failure("hold", whole=unfit)
    client.ok("leave_open", path=str(bay.home / "work/a"))
    assert (bay.home / "work/a").read_text() == "kept"


@languages("rust")
def test_rusts_types(serve):
    client = serve()
    assert (text(client.call("typed")), client.failure("typed", problem="none")) == ("0.1", "size: none")
    assert "absent" not in client.tools()
    assert hold(client, "text", "[0.12345678901234567890123]") == [Decimal("0.12345678901234567890123")]
    assert text(client.call("size", kb=2)) == "2048"
    assert "overflow" in client.failure("size", kib=5_000_000)


BROKEN = {
    "python": [
        ("import ujson", "ujson cannot run in a plugin"),
        ("def f():\n    import absent", "No module named 'absent'"),
        ("import threading\nthreading.Thread()", "plugin.py, line 2: threading.Thread: a plugin has no threads"),
        ("from toolbay import tool\n@tool\ndef f(a: complex): ...", "f(): <class 'complex'> has no JSON Schema"),
        ("import time\ntime.strftime('%Y')\nmisspelt", "name 'misspelt' is not defined"),
        ("\n1 / 0", 'File "plugin.py", line 2'),
    ],
    "typescript": [
        ('import "absent";', 'Could not resolve "absent"'),
        ('throw new Error("at the top");', "the plugin fails as it loads: Error: at the top"),
    ],
    "go": [("package main\nfunc main() { nope() }", "undefined: nope")],
    "c": [("nope", "unknown type name")],
}


@languages(*BROKEN)
def test_what_cannot_work_stops_the_build_and_keeps_the_last_plugin(built, language):
    project = built(language)
    [main] = [file for file in project.glob("plugin.*") if file.suffix != ".toml" and file.stem == "plugin"]
    good, plugin = main.read_text(), (project / "suite.wasm").read_bytes()
    try:
        for source, message in BROKEN[language]:
            main.write_text(source)
            assert message in author.toolbay(project, "build", status=2)
    finally:
        main.write_text(good)
    assert (project / "suite.wasm").read_bytes() == plugin


@languages("go")
def test_the_go_sdk_passes_vet(built, language):
    # Only a project has the generated bindings, which convert addresses as WebAssembly requires.
    project = built(language)
    (project / "plugin_test.go").unlink()
    assert author.run(project, "go", "vet", "./...", "toolbay", "toolbay/storage") == ""
    everything = ["go", "vet", "-unsafeptr=false", "./...", "toolbay/..."]
    assert author.run(project, *everything, GOOS="wasip1", GOARCH="wasm") == ""
