"""What a TypeScript plugin has beyond the suite of every language: Node, the official SDK's results, and its start."""

import hashlib
import json
import os
import shutil
import threading

import pytest
from harness import ROOT, author, text

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("typescript-node")]
SOURCE = ROOT / "tests/languages/typescript-node"
REPLACED = "\ufffd"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = author.new(tmp_path_factory.mktemp("é (projects)"), "suite", "typescript")
    author.overlay(SOURCE, project)
    (project / "plugin.test.ts").unlink()
    author.toolbay(project, "build")
    shutil.copy(project / "suite.wasm", project.parent)
    return project


@pytest.fixture
def serve(bay, project):
    """Serves the plugin in `SOURCE`, or with `rebuilt` the one that the test has built."""

    def start(config="", rebuilt=False):
        shutil.copy((project if rebuilt else project.parent) / "suite.wasm", bay.plugins)
        return bay.configure(f'[plugins.suite]\nprefix = false\nstorage = "1MiB"\n{config}').connect()

    return start


@pytest.fixture
def rebuild(project):
    """Builds other code in the project, with more files if any are given, and gives what the build printed."""
    written = []

    def build(code, files=None, status=0):
        for name, contents in (files or {}).items():
            written.append(project / name)
            written[-1].parent.mkdir(parents=True, exist_ok=True)
            written[-1].write_text(contents)
        (project / "plugin.ts").write_text(f'import {{ storage, tool }} from "toolbay";\n{code}')
        return author.toolbay(project, "build", status=status)

    yield build
    for file in written:
        file.unlink(missing_ok=True)
    shutil.copy(SOURCE / "plugin.ts", project)


def test_the_types_of_node_and_of_the_sdk_resolve(project):
    author.run(project, "tsc")


def test_the_top_level_runs_once_for_all_calls(bay, serve):
    client = serve('env.COLOR = "red"')
    calls = [client.ok("fresh") for _ in range(4)]
    assert [(call["color"], call["calls"]) for call in calls] == [("red", 1)] * 4
    assert len({call["random"] for call in calls}) == len({call["id"] for call in calls}) == 4
    assert len({call["loadedAt"] for call in calls}) == 1
    bay.logged("the top level ran")


def test_nodes_modules_and_a_dependency_that_uses_them(bay, serve, mock):
    work = bay.home / "work"
    work.mkdir()
    (work / "a.txt").write_text("é")
    server = mock({"/": (200, {"content-type": "application/json"}, '{"answer": 42}')})
    client = serve(f'write = ["~/work"]\nnetwork = ["{server.url}"]\nenv.TZ = "Asia/Tokyo"')
    assert client.ok("hash", text="a") == hashlib.sha256(b"a/b").hexdigest()
    assert client.ok("copy", source=f"{work}/a.txt", target="b.txt") == (work / "b.txt").read_text() == "é"
    refusal = client.failure("copy", source=f"{work}/a.txt", target=f"{bay.home}/other/b.txt")
    assert f"toolbay grant suite --write '{bay.home}/other'" in refusal
    assert client.ok("local") == {"hour": 21, "text": "21:00"}
    assert client.ok("axios", url=server.url) == {"answer": 42}
    assert "The sandbox cannot" in client.failure("spawn")


def test_requests_overlap_and_a_key_does_not_follow_a_redirect(serve, mock):
    all_four = threading.Barrier(4, timeout=60)
    other = mock({"/": (200, {}, "moved")})
    server = mock({"/": lambda _: (200, {}, str(all_four.wait())), "/away": (302, {"location": other.url}, "")})
    client = serve(f'network = ["{server.url}", "{other.url}"]')
    assert sorted(client.ok("fetch", urls=[server.url] * 4)["texts"]) == list("0123")
    assert client.ok("fetch", urls=[f"{server.url}/away"]) == {"texts": ["moved"]}
    assert server.requests[-1]["headers"]["x-api-key"] == "mine"
    assert "x-api-key" not in other.requests[-1]["headers"]


def line_of(file, phrase):
    return 1 + (SOURCE / file).read_text().split(phrase)[0].count("\n")


def test_failures_name_their_place_and_work_that_nobody_awaits_is_done(bay, serve):
    client = serve()
    assert client.failure("library").splitlines() == [
        "Error: in a library",
        f"    at fail (lib/texts.ts:{line_of('lib/texts.ts', 'in a library')})",
        f"    at viaLibrary (plugin.ts:{line_of('plugin.ts', 'return fail()')})",
        "Caused by: RangeError: the reason",
    ]
    assert "a promise that can never settle" in client.failure("stuck")
    assert (client.ok("careless"), client.ok("stored")) == ("done", {"tick": True})
    bay.logged("Unhandled rejection: Error: nobody waits")


def test_the_official_sdks_results(serve):
    client = serve()
    words = {"type": "text", "text": "it failed"}
    image = {"type": "image", "mimeType": "image/png", "data": "AQID"}
    for result in [
        {"content": [words], "isError": True},
        {"content": [words, image, words | {"annotations": {"priority": 1}}]},
        {"content": [words], "structuredContent": {"a": 1}},
        {"content": [], "isError": True},
    ]:
        given = client.call("give", result=result)
        assert given["content"] == result["content"]
        assert given.get("isError", False) == result.get("isError", False)
        assert given.get("structuredContent") == result.get("structuredContent")
    assert client.call("give", result={"content": [words], "_meta": {"a/b": 1}})["_meta"]["a/b"] == 1
    assert client.ok("give", result={"structuredContent": {"a": 1}}) == {"a": 1}

    assert client.failure("give", result={"content": "it failed", "isError": True}) == "it failed"

    assert client.failure("typed", fails=True) == "it failed"
    typed = client.call("typed", fails=False)
    assert (text(typed), typed["structuredContent"]) == ("one", {"count": 1})

    prompt = client.request("prompts/get", name="official", arguments={"name": "Ada"})
    assert prompt["description"] == "A greeting."
    assert prompt["messages"] == [{"role": "assistant", "content": {"type": "text", "text": f"Hello, Ada{REPLACED}"}}]
    assert client.request("resources/read", uri="official://note")["contents"] == [
        {"uri": "official://note", "mimeType": "text/plain", "text": REPLACED},
        {"uri": "official://logo", "mimeType": "image/png", "blob": "AQID"},
    ]


def test_an_ordinary_result_may_have_a_field_named_content(serve):
    client = serve()
    words = {"type": "text", "text": "Hi"}
    for result in [
        {"content": "Hi"},
        {"content": []},
        {"content": ["Hi"], "isError": False},
        {"content": [{"type": "paragraph", "text": "Hi"}]},
        {"content": [words], "role": "assistant"},
    ]:
        assert client.call("give", result=result)["structuredContent"] == result
    assert client.call("message")["structuredContent"] == {"content": [words]}


def test_a_shape_stands_for_an_object(serve):
    client = serve()
    assert client.tools()["hash"]["inputSchema"] == {
        "type": "object",
        "properties": {"text": {"type": "string"}, "times": {"type": "integer", "default": 1}},
        "required": ["text"],
        "additionalProperties": False,
    }
    assert client.ok("hash", text="a", times=2) == hashlib.sha256(b"aa/b").hexdigest()
    assert "`times`" in client.failure("hash", text="a", times=2**53)


def test_half_an_emoji_fails_nothing(bay, serve):
    client = serve()
    client.log_level("info")
    assert client.tools()["half"]["description"] == f"Half {REPLACED}"
    assert client.request("resources/list")["resources"][0]["name"] == f"note{REPLACED}"
    assert client.ok("half", how="text") == client.failure("half", how="refuse") == REPLACED
    assert client.failure("half", how="crash").startswith(f"Error: {REPLACED}\n")
    result = client.request("tools/call", name="half", arguments={"how": "all"}, _meta={"progressToken": 1})
    assert result["structuredContent"] == {REPLACED: [REPLACED, "😀", "\\ud83d"], "isKept": True, "read": REPLACED}
    assert client.notices("message")[0]["data"] == client.notices("progress")[0]["message"] == REPLACED
    bay.logged(f"printed {REPLACED}")


def test_the_files_that_the_source_names_are_bundled(serve):
    client = serve()
    assert client.ok("bundled") == "color: green\nHej\n"
    assert client.ok("beside", name="data/note.txt") == "from data\n"
    assert "Move the file to data/" in client.failure("beside", name="unnamed.txt")


def test_a_secret_beside_the_source_is_not_bundled(project, rebuild, serve):
    (project.parent / "outside.txt").write_text("mine")
    (project / "link.txt").symlink_to(project.parent / "outside.txt")
    files = {
        ".env": "TOKEN=1",
        "credentials.json": "{}",
        "data/signing.pem": "-----BEGIN PRIVATE KEY-----",
        "data/google-token.json": "{}",
        "local.json": "{}",
        "lib/.gitignore": "mine.txt",
        "lib/mine.txt": "mine",
        "templates/.npmrc": "",
        "templates/index.js": "",
        ".gitignore": "local.json\r\n",
    }
    withheld = [".env", "credentials.json", "data/google-token.json", "data/signing.pem", "lib/mine.txt"]
    withheld += ["link.txt", "local.json"]
    named = [*withheld, "config.yaml", "templates"]
    paths = ", ".join(f"path.join(__dirname, {json.dumps(name)})" for name in named)
    code = f"""
        import fs from "node:fs";
        import path from "node:path";
        tool({{ name: "found" }}, () => ({{ found: [{paths}].filter(fs.existsSync) }}));
        tool({{ name: "templates" }}, () => fs.readdirSync(path.join(__dirname, "templates")).join());
        tool({{ name: "relative" }}, () => fs.readFileSync("unnamed.txt", "utf8"));"""
    printed = rebuild(code, files)
    os.unlink(project / "link.txt")
    warned_of = [line.split()[1] for line in printed.splitlines() if "is not bundled" in line]
    assert warned_of == [*withheld, "templates/.npmrc"]
    assert "start its path with import.meta.dirname" in printed
    client = serve(rebuilt=True)
    assert client.ok("found") == {"found": ["/toolbay/config.yaml", "/toolbay/templates"]}
    assert client.ok("templates") == "index.js"


def package(name, code):
    return {f"node_modules/{name}/package.json": "{}", f"node_modules/{name}/index.js": code}


# The uptime, in nanoseconds, tells one loading from another. A copy may keep it, since its clock goes on from there.
STEADY = package("steady", "globalThis.loadedAt = process.hrtime.bigint(); exports.mode = process.env.MODE;")


@pytest.mark.parametrize(
    "value",
    [
        "Date.now() + Number(process.hrtime.bigint() % 1000000n) / 1e6",
        "performance.now()",
        "Math.random()",
        "crypto.randomUUID()",
        'storage.increment("starts")',
        "unsteady.seed",
    ],
)
def test_a_top_level_that_calls_cannot_share_runs_in_each_with_its_dependencies_loaded(rebuild, serve, value):
    unsteady = 'import unsteady from "unsteady";' if "unsteady" in value else ""
    code = f"""
        {unsteady}
        import steady from "steady";
        const top = {value};
        tool({{ name: "top" }}, () => ({{ top, mode: steady.mode, loadedAt }}));"""
    rebuild(code, STEADY | package("unsteady", "exports.seed = Math.random();"))
    client = serve('env.MODE = "odd"', rebuilt=True)
    calls = [client.ok("top") for _ in range(3)]
    assert len({call["top"] for call in calls}) == 3 and calls[0]["mode"] == "odd"
    assert len({call["loadedAt"] for call in calls}) == 1


def test_common_packages_leave_the_top_level_to_run_once(bay, rebuild, serve):
    (bay.home / "work").mkdir()
    (bay.home / "work/.env").write_text("COLOR=granted")
    code = """
        import "dotenv/config";
        import "node:perf_hooks";
        import axios from "axios";
        import lodash from "lodash";
        import pino from "pino";
        const client = axios.create();
        const log = pino({ timestamp: pino.stdTimeFunctions.isoTime });
        const loadedAt = String(process.hrtime.bigint());
        tool({ name: "top" }, () => {
          const before = Date.now();
          const times = [lodash.now(), performance.timeOrigin + performance.now()];
          times.push(Date.parse(pino.stdTimeFunctions.isoTimeNano().slice(9, 32) + "Z"));
          const isCurrent = times.every((time) => time >= before - 1000 && time <= Date.now() + 1000);
          log.info("logged");
          return { loadedAt, isCurrent, random: lodash.random(1, true), color: process.env.COLOR ?? null };
        });"""
    assert "dotenv will find nothing" in rebuild(code, {".env": "COLOR=mine"})
    client = serve('write = ["~/work"]', rebuilt=True)
    calls = [client.ok("top") for _ in range(3)]
    assert len({call["loadedAt"] for call in calls}) == 1 and len({call["random"] for call in calls}) == 3
    assert [(call["isCurrent"], call["color"]) for call in calls] == [(True, None)] * 3
    bay.logged("logged")


def test_a_top_level_that_uses_storage_is_not_said_to_lack_a_variable(bay, rebuild, serve):
    rebuild("""
        const starts = storage.increment(process.env.COUNTER ?? "starts");
        tool({ name: "starts" }, () => ({ starts }));""")
    assert serve(rebuilt=True).ok("starts")["starts"] > 0
    bay.stop()
    assert "COUNTER" not in bay.log


def test_a_package_reads_its_own_file_and_one_that_is_not_imported_does_not_load(rebuild, serve):
    reader = package("reader", 'module.exports = require("fs").readFileSync(`${__dirname}/words.txt`, "utf8");')
    code = """
        import words from "reader";
        if (Date.now() < 0) await import("steady");
        if (import.meta.url === `file://${process.argv[1]}`) {
          tool({ name: "words" }, () => ({ words, hasLoaded: "loadedAt" in globalThis }));
        }"""
    rebuild(code, STEADY | reader | {"node_modules/reader/words.txt": "its own"})
    assert serve(rebuilt=True).ok("words") == {"words": "its own", "hasLoaded": False}


def test_a_timer_of_the_top_level_starts_anew_in_each_call(rebuild, serve):
    rebuild("""
        const ready = new Promise((resolve) => setTimeout(() => resolve("rang"), 20));
        tool({ name: "wait" }, () => ready);""")
    client = serve(rebuilt=True)
    assert [client.ok("wait"), client.ok("wait")] == ["rang", "rang"]


@pytest.mark.parametrize(
    "code, advice",
    [
        ("new URL(process.env.BASE!);", "BASE"),
        ('import { z } from "zod"; z.object({ TOKEN: z.string() }).parse({ ...process.env });', "TOKEN"),
        ('if (!process.env.KEY) { console.error("no key"); process.exit(1); }', "KEY"),
        ('import fs from "node:fs"; fs.readFileSync("/srv/notes/index.json");', "--read /srv/notes"),
        ('import fs from "node:fs"; fs.readFileSync("index.json");', "--read DIR"),
    ],
)
def test_a_top_level_that_lacks_a_grant_still_builds(rebuild, code, advice):
    printed = rebuild(code)
    assert "warning: with no grants" in printed and advice in printed


@pytest.mark.parametrize(
    "code, cause",
    [
        ('import "steady";\nthrow new Error("at the top");', "Error: at the top\n    at plugin.ts:3"),
        ("process.env.BASE; misspelt;", "misspelt is not defined"),
        (
            'import fs from "node:fs"; process.env.BASE; fs.readFileSync(`${__dirname}/absent`);',
            "Move the file to data/",
        ),
        ('process.env.BASE; tool({ name: "a", inputSchema: {} }, () => "");', "no option `inputSchema`; use `input`"),
        ('import fs from "node:fs"; fs.readFileSync("config.yaml");', "start its path with import.meta.dirname"),
        ('import { z } from "zod/v3"; tool({ name: "a", input: { a: z.string() } }, () => "");', "npm install zod@4"),
        ("await new Promise(() => {});", "a promise that can never settle"),
    ],
)
def test_a_top_level_that_no_grant_would_mend_fails_the_build(rebuild, code, cause):
    assert cause in rebuild(code, STEADY, status=2)
