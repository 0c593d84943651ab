"""What the models of real agents are sent. Each agent runs once, and makes all the calls in that run."""

import base64
import json
import random
import re
import struct
import zlib

import pytest
import trustme
from harness import BUILD, Bay
from harness.agents import AGENTS, converse
from harness.agents.model import ECHO_PATH, URL
from harness.openapi import add_api, api_settings, document, fields, operation, parameter, request_body
from harness.parrot import record, slow_to_compile
from harness.puppet import FILTER_SCHEMA, nested_filter, schema_setting

STANDARD_PLUGINS = ["fetch", "files", "git", "http", "jq", "memory", "python", "sql", "time"]
CONFIG = f"""
plugins.files.write = ["~/project"]
plugins.http.network = ["{URL}"]
plugins.memory.storage = "1MiB"
plugins.parrot.read = ["~/recordings"]
plugins.puppet.{schema_setting(FILTER_SCHEMA)}
plugins.puppet.secrets.TOKEN = {{ env = "SERVICE_TOKEN", hosts = ["service.test"] }}
{api_settings(URL + ECHO_PATH, "small", network=[URL])}
{api_settings(URL + ECHO_PATH, "large", network=[URL])}
"""
VARIABLES = {
    # No request of Toolbay's uses it, and an agent's own can reach nothing in its namespace.
    "HTTPS_PROXY": "http://ann:dummy@127.0.0.1:9",
    "NO_PROXY": "127.0.0.1",
    "TZ": "Asia/Kathmandu",
    "SERVICE_TOKEN": "dummy-token",
}

TEXT = 'first line\nsay "hi" \\ there\n\tthird line, café\n'
ROWS = [f"row {number:06} of a large file" for number in range(1, 12_001)]
SHORT_ROWS = [f"r{number}" for number in range(1, 12_001)]
BIG_INTEGER = 20_000_000_000_000_000_001
LONE_VALUES = {"number": "6", "string": '"six"', "array": "[6,7]", "null": "null", "false": "false"}
# No schema lists what `details` holds.
ORDER = {"item": "tea", "details": {"sizes": [1, 2], "gift": {"wrapped": True, "note": None}}}


def noisy_png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(1)
    pixels = b"".join(b"\0" + noise.randbytes(side * 3) for _ in range(side))
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b"")


PNG = noisy_png(174)
PNG_BASE64 = base64.b64encode(PNG).decode()
IMAGE = {"type": "image", "data": PNG_BASE64, "mimeType": "image/png"}


def standard_steps(project):
    def file(name, contents):
        (project / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return {"path": str(project / name)}

    edits = [{"oldText": "first line", "newText": 'line "one"'}]
    steps = {
        "file": ("files_read_text_file", file("a.txt", TEXT)),
        "diff": ("files_edit_file", file("b.txt", TEXT) | {"edits": edits}),
        "image": ("files_read_media_file", file("noise.png", PNG)),
        "large file": ("files_read_text_file", file("rows.txt", "\n".join(ROWS))),
        "many lines": ("files_read_text_file", file("short.txt", "\n".join(SHORT_ROWS))),
        "unknown argument": ("files_edit_file", file("c.txt", TEXT) | {"edits": edits, "dry_run": True}),
        "after the unknown argument": ("files_read_text_file", {"path": str(project / "c.txt")}),
        "unknown key": ("files_edit_file", file("d.txt", TEXT) | {"edits": [edits[0] | {"new_text": "x"}]}),
        "agent's argument": ("files_read_text_file", file("e.txt", TEXT) | {"wait_for_previous": True}),
        "denial": ("fetch", {"url": "http://127.0.0.1:1/page"}),
        "big integer": ("jq", {"filter": f"{{wei: {BIG_INTEGER}}}", "input": {}}),
    }
    for kind, value in LONE_VALUES.items():
        steps[f"jq's {kind}"] = ("jq", {"filter": value, "input": {}})
    return steps


def third_party_steps(folder):
    """The results of plugins that send both content and structured output, as the reference servers do."""

    def typed(name, *content, **more):
        return "parrot_typed", record(folder, name, *content, **more)

    steps = {
        "text twice": typed("text", TEXT, structured={"content": TEXT}),
        "image twice": typed("image", IMAGE, structured={"content": [IMAGE]}),
        "summary": typed("summary", "Found one.", structured={"id": BIG_INTEGER, "name": "Ada"}),
        "only structured": typed("only", structured={"id": BIG_INTEGER}),
        "denial beside structured": typed("denial", structured={"saved": False}, trespass=True),
        "wrapped number": typed("wrapped", "6", structured={"result": 6}),
        "failing number": typed("failing", "404", is_error=True),
        "big argument": ("parrot_plain", record(folder, "done", "Done.") | {"number": 9_007_199_254_740_993}),
        "recursive schema": ("puppet_checked", {"filter": nested_filter(2, "x")}),
    }
    for kind, value in LONE_VALUES.items():
        steps[f"parrot's {kind}"] = ("parrot_plain", record(folder, kind, value))
    return steps


def api_with(count):
    """A document with this many operations, which are all alike."""
    parameters = [parameter("id", "path", "integer"), parameter("tag", "query", {"type": "array", "items": {}})]
    body = request_body(fields("item", item="string", details="object"), required=True)
    paths = {}
    for number in range(count):
        paths[f"/shop{number}/{{id}}"] = {"post": operation(f"order{number}", *parameters, requestBody=body)}
    return document(paths)


def api_steps():
    """The last three all send the same request."""
    query = {"tag": ["a", "b"]}
    arguments = {"id": 7} | query | ORDER
    request = {"method": "POST", "url": f"{URL}{ECHO_PATH}/shop0/7", "query": query, "json": ORDER}
    return {
        "search": ("large_search_operations", {"query": "shop7"}),
        "operation as a tool": ("small_order0", arguments),
        "operation of a large API": ("large_change_operation", {"operation": "order0", "arguments": arguments}),
        "http": ("http_change", request),
    }


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in AGENTS])
def agent(request):
    return request.param


@pytest.fixture(scope="module")
def conversation(agent, tmp_path_factory):
    bay = Bay(tmp_path_factory.mktemp(agent), BUILD / "test-cache")
    project = bay.home / "project"
    recordings = bay.home / "recordings"
    project.mkdir()
    recordings.mkdir()
    trustme.CA().cert_pem.write_to_path(bay.home / "own-ca.pem")
    bay.env |= VARIABLES | {"SSL_CERT_FILE": str(bay.home / "own-ca.pem")}
    add_api(bay, api_with(1), "small")
    add_api(bay, api_with(41), "large")
    bay.install(*STANDARD_PLUGINS, "parrot", "puppet", config=CONFIG)
    # This compiles all but the last plugin, which is still compiling when the agent has finished.
    bay.run("list")
    bay.replace_plugin("slow", slow_to_compile())
    return converse(bay, AGENTS[agent], standard_steps(project) | third_party_steps(recordings) | api_steps())


@pytest.fixture
def results(conversation):
    return conversation.results


@pytest.mark.parametrize("step", ["file", "text twice"])
def test_text_arrives_once_as_text(results, step):
    assert TEXT.strip() in results[step].text
    assert results[step].text.count("first line") == 1


def test_a_diff_arrives_once_as_text(results):
    assert '\n-first line\n+line "one"\n' in results["diff"].text
    assert results["diff"].text.count("first line") == 1


@pytest.mark.parametrize("step", ["image", "image twice"])
def test_an_image_arrives_once_as_an_image(results, step):
    assert results[step].images == [PNG_BASE64]
    assert len(results[step].text) < 500


@pytest.mark.parametrize("plugin", ["jq", "parrot"])
def test_a_lone_json_value_arrives(results, plugin):
    for kind, value in LONE_VALUES.items():
        assert value in results[f"{plugin}'s {kind}"].text.splitlines()


def test_a_number_arrives_from_a_tool_with_an_output_schema(results):
    assert "6" in results["wrapped number"].text.splitlines()
    assert "result" not in results["wrapped number"].text
    assert "404" in results["failing number"].text
    assert "schema" not in results["failing number"].text


def test_what_only_the_structured_output_holds_arrives_too(results):
    lines = results["summary"].text.splitlines()
    assert "Found one." in lines
    assert f'{{"id":{BIG_INTEGER},"name":"Ada"}}' in lines


@pytest.mark.parametrize("step", ["big integer", "only structured"])
def test_a_big_integer_in_a_result_keeps_its_digits(results, step):
    assert re.findall(r"\d{16,}", results[step].text) == [str(BIG_INTEGER)]


def test_a_big_integer_in_an_argument_is_not_rounded_in_silence(agent, results):
    text = results["big argument"].text
    assert "Done." in text
    # Only this one does not pass arguments through JavaScript.
    if agent == "codex":
        assert "rounds" not in text
    else:
        assert "the tool was given the number 9007199254740992. This client rounds" in text


@pytest.mark.parametrize(("step", "rows"), [("large file", ROWS), ("many lines", SHORT_ROWS)])
def test_the_first_part_of_a_large_file_arrives_whole_with_its_note(results, step, rows):
    text = results[step].text
    known = set(rows)
    arrived = [line for line in text.splitlines() if line in known]
    assert len(arrived) > 500
    assert arrived == rows[: len(arrived)]
    note = text.partition(f"\n{arrived[-1]}\n")[2]
    assert str(len(arrived) + 1) in note
    assert "truncated" not in text


def test_an_unknown_argument_is_refused_with_the_nearest_name(results):
    assert "dry_run" in results["unknown argument"].text
    assert "dryRun" in results["unknown argument"].text
    assert TEXT.strip() in results["after the unknown argument"].text


def test_an_unknown_key_inside_an_argument_is_refused_too(results):
    assert "new_text" in results["unknown key"].text
    assert "newText" in results["unknown key"].text


def test_the_argument_that_gemini_cli_adds_to_every_tool_is_not_refused(results):
    assert TEXT.strip() in results["agent's argument"].text


def test_a_denial_arrives_with_its_remedy(results):
    assert "toolbay grant fetch --network http://127.0.0.1:1" in results["denial"].text
    assert "user" in results["denial"].text
    assert '{"saved":false}' in results["denial beside structured"].text
    assert "toolbay grant parrot --storage" in results["denial beside structured"].text


@pytest.mark.parametrize("step", ["operation as a tool", "operation of a large API", "http"])
def test_an_object_with_no_listed_properties_reaches_the_api_whole(results, step):
    target, body = re.search(rf"{ECHO_PATH}(\S+) (.*)", results[step].text).groups()
    assert target == "/shop0/7?tag=a&tag=b"
    assert json.loads(body) == ORDER


def test_a_large_api_is_searched(results):
    assert "order7(id: integer, item" in results["search"].text


def test_a_model_is_not_told_that_an_operation_has_no_arguments(agent, conversation):
    if agent == "codex-code-mode":
        pytest.skip("its model is sent no schemas")
    (tool,) = [tool for name, tool in conversation.tools.items() if name.endswith("large_change_operation")]
    schema = tool.get("input_schema") or tool.get("parameters") or tool["parametersJsonSchema"]
    assert schema["properties"]["arguments"]["additionalProperties"] is True


def test_the_instructions_name_every_plugin(conversation):
    # Codex shows only a line that lists the names, and the others a line for each plugin.
    named = " ".join(re.findall(r"Plugins: .*|^ *Plugin \w+", conversation.briefing, re.MULTILINE)).split()
    assert {*STANDARD_PLUGINS, "parrot", "puppet", "slow"} <= set(named)


def test_a_plugin_that_is_still_compiling_hides_no_other(conversation):
    assert "Done." in conversation.results["big argument"].text
    assert "slow_plain" not in json.dumps(conversation.tools)


def test_a_recursive_schema_is_usable(agent, conversation):
    assert "checked ran" in conversation.results["recursive schema"].text
    if agent == "gemini":
        sent = conversation.tools["mcp_toolbay_puppet_checked"]["parametersJsonSchema"]
        assert sent["$defs"] == FILTER_SCHEMA["$defs"]


def test_toolbay_gets_the_variables_that_it_reads(conversation):
    assert {name: conversation.server_env.get(name) for name in VARIABLES} == VARIABLES
    assert conversation.server_env["SSL_CERT_FILE"].endswith("/own-ca.pem")
    assert conversation.server_env["XDG_CACHE_HOME"] == str(BUILD / "test-cache")
