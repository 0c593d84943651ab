"""The four tools that stand for the operations of a large API."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from harness.api_documents import GITHUB
from harness.bay import BUILD, Bay
from harness.echo_server import EchoServer
from harness.openapi import add_api, api_settings, document, operation, parameter
from harness.sources import install_runtimes

QUERIES = tomllib.loads((Path(__file__).parent / "data/operation-queries.toml").read_text())
FOUR = ["api_search_operations", "api_describe_operation", "api_read_operation", "api_change_operation"]
THING = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "size": {"type": "integer"}},
    "required": ["name"],
}


def shop(**more_paths):
    """A document with three operations for each of 50 kinds of thing, and more for pets."""
    identifier = parameter("id", "path", "integer")
    body = {"required": True, "content": {"application/json": {"schema": THING}}}
    answer = {"200": {"description": "ok", "content": {"application/json": {"schema": THING}}}}
    paths = {}
    for kind in ["pet", *(f"kind{number}" for number in range(49))]:
        tags = ["Animals" if kind == "pet" else "Stock"]
        paths[f"/{kind}s"] = {
            "post": operation(f"{kind}_create", summary=f"Create a {kind}", tags=tags, requestBody=body)
        }
        paths[f"/{kind}s/{{id}}"] = {
            "get": operation(f"{kind}_get", identifier, summary=f"Get a {kind}", tags=tags, responses=answer),
            "delete": operation(f"{kind}_delete", identifier, summary=f"Delete a {kind}", tags=tags),
        }
    return document(paths | more_paths, info={"title": "Pet Shop", "version": "1"})


def names_in(found):
    return re.findall(r"^([\w-]+)\(", found, re.MULTILINE)


def search(client, query="", **more):
    return names_in(client.ok("api_search_operations", query=query, **more))


def misses(client, packed, source, queries):
    """The queries that have no right operation among their first five results."""
    paths = json.loads(source.read_text())["paths"]
    ids = {each["name"]: paths[each["path"]][each["method"].lower()]["operationId"] for each in packed["operations"]}
    assert {answer for answers in queries.values() for answer in answers} <= set(ids.values())
    found = {query: [ids[name] for name in search(client, query)[:5]] for query in queries}
    return {query: first for query, first in found.items() if not set(first) & set(queries[query])}


@pytest.fixture
def server():
    with EchoServer() as server:
        yield server


@pytest.fixture(scope="module")
def packed_shop(tmp_path_factory):
    bay = Bay(tmp_path_factory.mktemp("shop"), BUILD / "test-cache")
    add_api(bay, shop())
    return (bay.plugins / "api.wasm").read_bytes()


@pytest.fixture
def connect(bay, server, packed_shop):
    def start(config="", **env):
        bay.replace_plugin("api", packed_shop)
        return bay.configure(api_settings(server.url, **env) + config).connect()

    return start


def test_github_costs_few_tokens_and_its_operations_are_found(bay):
    packed = add_api(bay, GITHUB)
    client = bay.connect()
    tools = client.tools()
    assert list(tools) == FOUR
    # Such text has about four bytes to a token, so this is under 2,000 tokens even at half of that.
    assert len(json.dumps(list(tools.values()), separators=(",", ":")) + client.welcome["instructions"]) < 4000
    for word in ["GitHub", "repos", "issues", "pulls"]:
        assert word in tools["api_search_operations"]["description"]
    missed = misses(client, packed, GITHUB, QUERIES["tuning-github"])
    assert len(QUERIES["tuning-github"]) == 65 and len(missed) <= 4, missed
    for each in packed["operations"][::40]:
        assert search(client, each["name"])[0] == each["name"]


def test_the_four_tools_begin_above_40_served_operations(connect):
    names = [f"kind{number}_get" for number in range(40)]
    assert list(connect(f"plugins.api.tools = {names}").tools()) == [f"api_{name}" for name in names]
    tools = connect(f"plugins.api.tools = {[*names, 'pet_delete']}").tools()
    assert list(tools) == FOUR
    assert [tool["annotations"]["readOnlyHint"] for tool in tools.values()] == [True, True, True, False]
    assert '41 operations of "Pet Shop"' in tools["api_search_operations"]["description"]
    assert tools["api_search_operations"]["description"].endswith("Tags: Stock, Animals.")


def test_a_pinned_api_serves_whichever_form_its_filter_calls_for(bay):
    file = bay.folder / "shop.json"
    file.write_text(json.dumps(shop()))
    install_runtimes(bay, names=["openapi"])
    bay.run("add", f"openapi:{file}", "--name", "api", "--base-url", "https://api.invalid", "--yes")
    added = bay.config.read_text()
    for patterns, tools in [(["pet_*"], ["api_pet_create", "api_pet_get", "api_pet_delete"]), (["*_get"], FOUR[:3])]:
        bay.configure(added.replace("[plugins.api]", f"[plugins.api]\ntools = {patterns}"))
        assert list(bay.connect().tools()) == tools
    assert "left out" not in bay.log


def test_check_finds_no_fault_in_the_four_tools(bay, connect):
    connect()
    assert "problems: 0, warnings: 0" in bay.run("check").stdout


def test_a_search_gives_enough_for_a_call(connect, server):
    client = connect()
    found = client.ok("api_search_operations", query="add a new pet")
    assert found.splitlines()[0] == "pet_create(name, size?) POST /pets - Create a pet"
    client.ok("api_change_operation", operation="pet_create", arguments={"name": "Rex", "size": 2**70 + 1})
    server.answer = (200, {"content-type": "application/json"}, b'{"name": "Rex", "size": 3}')
    narrowed = client.ok("api_read_operation", operation="pet_get", arguments='{"id": 7}', answer_jq=".size")
    assert narrowed.splitlines()[0] == "3"
    assert [(request.method, request.target) for request in server.requests] == [("POST", "/pets"), ("GET", "/pets/7")]
    assert json.loads(server.requests[0].body) == {"name": "Rex", "size": 2**70 + 1}


@pytest.mark.parametrize(
    "query, first", [("remove my pets", "pet_delete"), ("showPet", "pet_get"), ("DELETE /pets/{id}", "pet_delete")]
)
def test_a_query_need_not_have_the_document_s_words(connect, query, first):
    assert search(connect(), query)[0] == first


def test_a_mistaken_call_sends_nothing_and_says_what_to_do(connect, server):
    client = connect()
    wrong_tool = client.failure("api_read_operation", operation="pet_delete", arguments={"id": 1})
    assert wrong_tool.endswith("call it with the tool api_change_operation")
    for tool in FOUR[1:]:
        assert 'did you mean "pet_delete"' in client.failure(tool, operation="pets/delete")
    assert "inside `arguments`" in client.failure("api_change_operation", operation="pet_delete", id=1)
    assert "needs `id`" in client.failure("api_change_operation", operation="pet_delete")
    twice = {"arguments": {"id": 1, "answer_jq": ".a"}, "answer_jq": ".b"}
    assert "given twice" in client.failure("api_read_operation", operation="pet_get", **twice)
    assert "takes `query`" in client.failure("api_search_operations", q="pet")
    assert "longer than 1000 bytes" in client.failure("api_search_operations", query="pet " * 300)
    assert server.requests == []


def test_what_n8n_adds_is_passed_over(connect, server):
    client = connect()
    added = {"toolCallId": "c", "sessionId": "s", "action": "sendMessage", "chatInput": "hi"}
    assert search(client, "get pet", tag=None, offset=None, **added)[0] == "pet_get"
    client.ok("api_read_operation", operation="pet_get", arguments={"id": 1}, answer_jq=None, **added)
    assert [request.target for request in server.requests] == ["/pets/1"]


@pytest.mark.parametrize("config, env", [("", {"READ_ONLY": "true"}), ('plugins.api.tools = ["*_get"]', {})])
def test_what_is_not_served_is_hidden(connect, server, config, env):
    client = connect(config, **env)
    assert list(client.tools()) == FOUR[:3]
    assert search(client, "pet") == search(client, tag="animals") == ["pet_get"]
    assert "pet_delete" not in search(client, "pet_delete")
    assert client.ok("api_search_operations").splitlines()[:2] == ["Stock (49)", "Animals (1)"]
    for tool in FOUR[1:3]:
        assert 'unknown operation "pet_delete"' in client.failure(tool, operation="pet_delete")
    assert server.requests == []


def test_a_tag_with_no_served_operation_is_not_shown(connect):
    client = connect('plugins.api.tools = ["kind*"]')
    assert "Animals" not in json.dumps(client.tools()) + client.ok("api_search_operations")
    assert "no operation has the tag" in client.failure("api_search_operations", tag="Animals")
    assert client.ok("api_search_operations", query="pet").startswith("No operation matches")


@pytest.mark.parametrize(
    "arguments, env, count",
    [({"tag": "Stock"}, {}, 147), ({"tag": "Stock"}, {"MAX_RESULT_BYTES": "1000"}, 147), ({"query": "delete"}, {}, 50)],
)
def test_pages_give_every_result_once(connect, arguments, env, count):
    client = connect(**env)
    names, offset = [], 0
    while offset is not None:
        found = client.ok("api_search_operations", **arguments, offset=offset)
        assert len(found) < int(env.get("MAX_RESULT_BYTES", 36_000)) + 200
        names += names_in(found)
        more = re.search(r"offset=(\d+)", found)
        offset = int(more[1]) if more else None
    assert len(names) == len(set(names)) == count


def test_a_tag_narrows_a_search(connect):
    assert search(connect(), "delete", tag="Animals") == ["pet_delete"]


def test_a_description_is_whole_or_comes_in_parts(bay):
    many = [parameter(f"größe{number}", "query", description="Wie groß es ist.") for number in range(40)]
    add_api(bay, shop(**{"/big": {"get": operation("big", *many, description="It is large.", deprecated=True)}}))
    client = bay.connect()
    small = client.ok("api_describe_operation", operation="pet_get")
    assert small.startswith("pet_get: GET /pets/{id}\nCall it with read_operation.")
    assert "size" in small.partition("Its answer:")[2]
    whole = client.ok("api_describe_operation", operation="big")
    assert "It is deprecated." in whole and "It is large." in whole
    assert len(json.loads(whole.partition("arguments:\n")[2].splitlines()[0])["properties"]) == 40

    client = bay.configure('plugins.api.env.MAX_RESULT_BYTES = "1000"').connect()
    parts = [client.ok("api_describe_operation", operation="big")]
    while cut := re.search(r"\n\[Cut at .* offset=(\d+)\.\]$", parts[-1]):
        parts[-1] = parts[-1][: cut.start()]
        parts.append(client.ok("api_describe_operation", operation="big", offset=int(cut[1])))
    assert len(parts) > 2 and "".join(parts) == whole


def test_other_languages_and_spellings_are_found(bay):
    cases = {
        "Rechnungen eines Kunden auflisten": "Rechnung vom Kunde",
        "Créer une réservation": "creer des reservations",
        "Удаление счетов": "удалить счета",
        "取消用户的订单": "我要取消订单",
        "請求書をダウンロードする": "請求書のダウンロード",
        "배송지를 변경합니다": "배송지 변경",
        "Restart a virtual machine": "VMs",
        "Re-index the e-mails": "reindex",
        "Archive a conversation": "convresation",
        "Reopen an issue": "tickets",
        "Upload a custom image": "picture",
        "Cancel a pipeline": "CI",
    }
    paths = {f"/x{index}": {"post": operation(f"x{index}", summary=summary)} for index, summary in enumerate(cases)}
    add_api(bay, shop(**paths))
    client = bay.connect()
    assert [search(client, query)[:1] for query in cases.values()] == [[f"x{index}"] for index in range(len(cases))]


def test_a_document_with_only_paths_is_searched_and_browsed_by_those(bay):
    bare = {"responses": {}}
    paths = {f"/v1/area{number}/orderItems": {"get": bare, "delete": bare} for number in range(21)}
    add_api(bay, document(paths))
    client = bay.connect()
    assert (
        "DELETE /v1/area7/orderItems" in client.ok("api_search_operations", query="remove item in area7").split("\n")[0]
    )
    assert len(search(client, tag="area7")) == 2
