"""What an API's plugin lists, and what its settings and secrets do to its requests."""

import base64
import json
import re

import pytest
from harness.echo_server import EchoServer
from harness.openapi import EchoedApi, add_api, api_settings, document, fields, operation, parameter, request_body
from harness.sources import run_advice

METHODS = ["get", "head", "post", "put", "patch", "delete"]
EACH_METHOD = document({"/things": {method: operation(method) for method in METHODS}})
SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "login": {"type": "http", "scheme": "basic"},
    "app_id": {"type": "apiKey", "in": "header", "name": "X-App"},
    "app_key": {"type": "apiKey", "in": "query", "name": "key"},
    "session": {"type": "apiKey", "in": "cookie", "name": "sid"},
}
PLACES = {"APP_ID": "header:X-App", "APP_KEY": "query:key", "SESSION": "header:Cookie"}
VALUES = {
    "TOKEN": "token-value",
    "LOGIN": "ann:pass word",
    "APP_ID": "app-id-value",
    "APP_KEY": "app&key=value",
    "SESSION": "session-value",
}


def secured(name, *choices, **rest):
    """The path item of an operation. Each choice has the names of schemes, with spaces between them."""
    security = [{scheme: [] for scheme in choice.split()} for choice in choices]
    parameters = [parameter("q", "query"), parameter("theme", "cookie")]
    body = request_body(fields(comment="string"))
    return {"post": operation(name, *parameters, security=security, requestBody=body, **rest)}


SECURED = document(
    {
        "/either": secured("either", "", "bearer", "login"),
        "/two": secured("two", "app_id app_key"),
        "/cookie": secured("cookie", "session"),
        "/public": secured("public"),
    },
    components={"securitySchemes": SCHEMES},
)


@pytest.fixture
def server():
    with EchoServer() as server:
        yield server


def granted(bay, server, *names):
    """The lines of a config that grant these secrets for the server."""
    lines = ""
    for name in names:
        bay.env[name] = VALUES[name]
        place = PLACES.get(name, "header:Authorization")
        lines += f'plugins.api.secrets.{name} = {{ env = "{name}", hosts = ["{server.url}"], in = ["{place}"] }}\n'
    return lines


def serve(bay, server, source, *secrets, more="", **env):
    add_api(bay, source)
    bay.configure(api_settings(server.url, **env) + granted(bay, server, *secrets) + more)
    return EchoedApi(bay.connect(), server)


def test_a_tool_has_the_annotations_of_its_method_and_no_output_schema(bay, server):
    tools = serve(bay, server, EACH_METHOD).client.tools()
    hints = {
        name: {hint for hint, value in tool["annotations"].items() if value is True} for name, tool in tools.items()
    }
    assert hints == {
        "api_get": {"readOnlyHint", "idempotentHint", "openWorldHint"},
        "api_head": {"readOnlyHint", "idempotentHint", "openWorldHint"},
        "api_post": {"destructiveHint", "openWorldHint"},
        "api_put": {"destructiveHint", "idempotentHint", "openWorldHint"},
        "api_patch": {"destructiveHint", "openWorldHint"},
        "api_delete": {"destructiveHint", "idempotentHint", "openWorldHint"},
    }
    assert not any("outputSchema" in tool for tool in tools.values())
    assert list(tools["api_get"]["inputSchema"]["properties"]) == ["answer_jq", "answer_offset"]
    assert list(tools["api_post"]["inputSchema"]["properties"]) == ["answer_jq"]


def test_a_tool_is_described_by_its_summary_its_path_and_the_start_of_its_description(bay, server):
    paths = {
        "/a": {"get": operation("plain", summary="List things", description="Newest first.")},
        "/b": {"get": operation("old", summary="List things", description="List things by age.", deprecated=True)},
        "/c": {"get": operation("bare")},
        "/d": {"get": operation("long", summary="Long", description="wörd " * 1000)},
    }
    tools = serve(bay, server, document(paths)).client.tools()
    shown = {name: (tool["title"], tool["description"]) for name, tool in tools.items()}
    assert shown["api_plain"] == ("List things", "List things (GET /a)\nNewest first.")
    assert shown["api_old"] == ("List things", "Deprecated. GET /b\nList things by age.")
    assert shown["api_bare"] == ("GET /c", "GET /c")
    assert shown["api_long"][1].endswith("wörd…") and 1000 < len(shown["api_long"][1].encode()) <= 1024


def test_forty_operations_are_tools_and_one_more_is_too_many(bay, server):
    paths = {f"/{number}": {"get": operation(f"get{number}")} for number in range(40)}
    paths["/new"] = {"post": operation("create")}
    assert "api_search_operations" in serve(bay, server, document(paths)).client.tools()
    bay.configure(api_settings(server.url, READ_ONLY="true"))
    assert set(bay.connect().tools()) == {f"api_get{number}" for number in range(40)}


def test_read_only_leaves_out_what_changes_and_must_be_true_or_false(bay, server):
    assert set(serve(bay, server, EACH_METHOD, READ_ONLY="true").client.tools()) == {"api_get", "api_head"}
    bay.configure(api_settings(server.url, READ_ONLY="false"))
    assert len(bay.connect().tools()) == len(METHODS)
    bay.configure(api_settings(server.url, READ_ONLY="yes"))
    done = bay.run("call", "api_delete", status=None)
    assert done.returncode != 0 and 'READ_ONLY is "yes", and must be true or false' in done.stderr
    assert server.requests == []


def test_read_only_holds_for_a_call_through_the_search(bay, server):
    paths = {f"/{number}": {"get": operation(f"get{number}")} for number in range(41)}
    api = serve(bay, server, document(paths | {"/new": {"post": operation("create")}}), READ_ONLY="true")
    assert "api_change_operation" not in api.client.tools()
    assert "create" in api.refusal("api_read_operation", operation="create")


def test_the_base_url_gets_the_documents_base_path_unless_it_has_a_path(bay, server):
    add_api(bay, document({"/a": {"get": operation("a")}}, servers=[{"url": "/api/v1/"}]))
    for ending, path in [("", "/api/v1/a"), ("/", "/api/v1/a"), ("/other/", "/other/a"), ("/.", "/a")]:
        bay.configure(api_settings(server.url, BASE_URL=server.url + ending))
        bay.run("call", "api_a")
        assert server.requests.pop().target == path


def test_a_missing_or_bad_address_says_what_to_do(bay, server):
    add_api(bay, EACH_METHOD)
    for address, advice in [
        (None, "toolbay grant api --env 'BASE_URL=https://HOST' --network HOST"),
        ("localhost:3000", "must start with https:// or http://"),
        (server.url.replace("//", "//ann:hunter2@"), "must be a secret instead"),
    ]:
        bay.configure(api_settings(server.url, BASE_URL=address))
        done = bay.run("call", "api_get", status=1)
        assert advice in done.stdout + done.stderr and "hunter2" not in done.stdout + done.stderr


def test_each_operation_gets_the_secrets_of_its_own_schemes(bay, server):
    api = serve(bay, server, SECURED, *VALUES)

    def credentials(tool, **arguments):
        request = api.sent(tool, **arguments)
        return [request.header("authorization"), request.header("x-app"), request.query, request.header("cookie")]

    assert credentials("api_either") == ["Bearer token-value", None, "", None]
    assert credentials("api_two", q="a") == [None, "app-id-value", "q=a&key=app%26key%3Dvalue", None]
    assert credentials("api_cookie", theme="dark") == [None, None, "", "theme=dark; sid=session-value"]
    assert credentials("api_public") == [None, None, "", None]


def test_the_first_choice_whose_secrets_are_granted_is_used(bay, server):
    login = serve(bay, server, SECURED, "LOGIN").sent("api_either").header("authorization")
    assert login == "Basic " + base64.b64encode(b"ann:pass word").decode()


@pytest.mark.parametrize("schemes", [{}, {"app_id": SCHEMES["app_id"]}], ids=["no schemes", "other schemes"])
def test_a_secret_that_no_scheme_names_goes_in_its_granted_place(bay, server, schemes):
    source = document({"/a": secured("a", *schemes)}, components={"securitySchemes": schemes})
    request = serve(bay, server, source, "TOKEN", "APP_KEY").sent("api_a")
    assert (request.header("authorization"), request.query) == ("Bearer token-value", "key=app%26key%3Dvalue")


def test_a_header_argument_overrides_the_scheme(bay, server):
    arguments = 'plugins.api.args = ["--header", "Authorization: token ${TOKEN}"]\n'
    api = serve(bay, server, SECURED, "TOKEN", more=arguments)
    assert api.sent("api_either").header("authorization") == "token token-value"


def test_a_parameter_that_the_settings_supply_is_no_argument(bay, server):
    parameters = [parameter("key", "query", required=True), parameter("X-Version", "header", required=True)]
    arguments = 'plugins.api.args = ["--header", "X-Version: 2"]\n'
    api = serve(bay, server, document({"/a": {"post": operation("a", *parameters)}}), "APP_KEY", more=arguments)
    assert list(api.client.tools()["api_a"]["inputSchema"]["properties"]) == ["answer_jq"]
    request = api.sent("api_a")
    assert (request.query, request.header("x-version")) == ("key=app%26key%3Dvalue", "2")
    assert "leave it out" in api.refusal("api_a", key="other")


def test_another_host_gets_only_a_secret_that_is_granted_for_it(bay, server):
    with EchoServer() as other:
        paths = {"/up": secured("upload", "bearer", servers=[{"url": other.url}]), "/a": secured("a", "bearer")}
        add_api(bay, document(paths, servers=[{"url": server.url}], components={"securitySchemes": SCHEMES}))
        common = api_settings(server.url, BASE_URL=None, network=[server.url, other.url])
        common += 'plugins.api.args = ["--header", "X-Key: plain"]\n'
        bay.configure(common + granted(bay, server, "TOKEN", "APP_KEY"))
        bay.run("call", "api_upload")
        bay.run("call", "api_a")
        assert server.requests.pop().header("authorization") == "Bearer token-value"
        request = other.requests.pop()
        assert (request.target, request.header("authorization"), request.header("x-key")) == ("/up", None, None)

        bay.configure(common + granted(bay, other, "TOKEN"))
        bay.run("call", "api_upload")
        assert other.requests.pop().header("authorization") == "Bearer token-value"


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_names_the_secrets_to_grant_and_its_command_grants_them(bay, server, status):
    server.answer = (status, {}, b"who are you?")
    api = serve(bay, server, SECURED)
    assert f"toolbay grant api --secret TOKEN@{server.url}\n" in api.client.failure("api_either").replace("'", "")
    message = api.client.failure("api_two")
    assert "who are you?" in message
    done = run_advice(bay, message, "grant")
    stored_names = sorted(re.findall(r"toolbay secret set (\w+)", done.stdout + done.stderr))
    for stored_name, name in zip(stored_names, ["APP_ID", "APP_KEY"], strict=True):
        bay.run("secret", "set", stored_name, stdin=VALUES[name])

    assert "toolbay grant" not in bay.connect().failure("api_two")
    request = server.requests.pop()
    assert (request.header("x-app"), request.query) == ("app-id-value", "key=app%26key%3Dvalue")


def test_a_refusal_names_token_where_the_document_has_no_scheme(bay, server):
    server.answer = (401, {}, b"")
    assert "--secret TOKEN@" in serve(bay, server, EACH_METHOD).client.failure("api_get").replace("'", "")


def test_a_refusal_advises_no_password_and_nothing_once_a_token_was_sent(bay, server):
    server.answer = (403, {}, b"")
    schemes = {name: SCHEMES[name] for name in ("login", "app_id")}
    source = document({"/a": secured("a", "login", "app_id")}, components={"securitySchemes": schemes})
    assert "No secret APP_ID was sent" in serve(bay, server, source).client.failure("api_a")
    bay.configure(api_settings(server.url) + granted(bay, server, "TOKEN"))
    assert "No secret" not in bay.connect().failure("api_a")


def test_a_secret_with_no_value_stops_only_the_operations_that_need_it(bay, server):
    paths = {"/open": {"get": operation("open")}, "/closed": secured("closed", "bearer")}
    api = serve(bay, server, document(paths, components={"securitySchemes": {"bearer": SCHEMES["bearer"]}}), "TOKEN")
    assert api.sent("api_open").header("authorization") == "Bearer token-value"
    server.answer = (401, {}, b"")
    assert "The secret TOKEN was sent" in api.client.failure("api_open")

    bay.configure(api_settings(server.url) + f'plugins.api.secrets.TOKEN = {{ hosts = ["{server.url}"] }}')
    api = EchoedApi(bay.connect(), server)
    assert "No secret TOKEN was sent, since it has no value" in api.client.failure("api_open")
    server.reset()
    assert api.sent("api_open").header("authorization") is None
    assert "TOKEN cannot be read" in api.refusal("api_closed")


def test_an_address_that_the_api_lacks_is_named_without_its_query(bay, server):
    server.answer = (404, {}, b"")
    message = serve(bay, server, SECURED, "APP_ID", "APP_KEY").client.failure("api_two")
    assert f"[The request was POST {server.url}/two]" in message


def test_an_operation_that_reads_cannot_be_given_another_method(bay, server):
    parameters = [parameter("_method", "query"), parameter("X-HTTP-Method-Override", "header")]
    api = serve(bay, server, document({"/a": {"get": operation("a", *parameters, parameter("method", "query"))}}))
    for name in ("_method", "X-HTTP-Method-Override"):
        assert "could make a change" in api.refusal("api_a", **{name: "DELETE"})
    assert api.sent("api_a", method="DELETE").target == "/a?method=DELETE"


def test_saving_is_offered_with_a_folder_to_write_in(bay, server):
    (bay.home / "work").mkdir()
    api = serve(bay, server, EACH_METHOD, more='plugins.api.write = ["~/work"]\n')
    assert "answer_save" in api.client.tools()["api_get"]["inputSchema"]["properties"]
    server.answer = (200, {"content-type": "application/json"}, b"[ 1 ]")
    api.sent("api_get", answer_save=True)
    assert (bay.home / "work/downloads/1-things").read_text() == "[ 1 ]"


def test_an_argument_cannot_carry_a_secret_into_what_the_api_stores(bay, server):
    api = serve(bay, server, SECURED, *VALUES)
    for name in VALUES:
        placeholder = f"toolbay-secret-{name}-placeholder"
        for argument in ("q", "theme", "comment"):
            for value in (f"see {placeholder}", placeholder.replace("-", "%2D")):
                api.client.call("api_cookie", **{argument: value})
    for request in server.requests:
        assert request.header("cookie") == "sid=session-value"
        assert not any(value in json.dumps([request.target, request.body.decode()]) for value in VALUES.values())
    assert "placeholder" in api.refusal("api_cookie", theme="toolbay-secret-SESSION-placeholder")
    assert "body:comment" in api.refusal("api_either", comment="toolbay-secret-TOKEN-placeholder")
