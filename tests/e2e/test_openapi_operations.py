"""What `pack` makes of an operation's name, path, parameters, servers and security."""

import re

from harness.openapi import document, operation, parameter
from harness.packer import LOCAL_URL, body_of


def swagger(paths, **rest):
    return {"swagger": "2.0", "paths": paths, **rest}


def names_by_path(packer, ids):
    paths = {path: {"get": {"operationId": id} if id else {}} for path, id in ids.items()}
    return {listed["path"]: name for name, listed in packer.pack(document(paths)).listed.items()}


def test_a_name_comes_from_the_operation_id_or_else_from_the_path(packer):
    ids = {
        "/a": "repos/list-for-org",
        "/b": "Pets.get one()",
        "/c": "2fa",
        "/d": "获取v2",
        "/users/{id}/keys": "",
        "/": "",
    }
    assert list(names_by_path(packer, ids).values()) == [
        "repos_list-for-org",
        "Pets_get_one",
        "get_2fa",
        "get_d",
        "get_users_by_id_keys",
        "get",
    ]


def test_a_long_name_keeps_its_start_and_its_last_word(packer):
    id = "actions/get-default-workflow-permissions-for-one-organization"
    packed = packer.pack(document({"/a": {"get": operation(id)}, "/b": {"get": operation("x" * 90)}}))
    worded, unbroken = packed.listed
    assert re.fullmatch("actions_get-default-organization_[0-9a-f]{4}", worded)
    assert re.fullmatch("x{35}_[0-9a-f]{4}", unbroken)
    assert id in packed.documentation(worded)["description"]


def test_a_name_never_passes_to_another_operation(packer):
    ids = {"/a": "same", "/b": "same", "/c": "alone", "/d": "", "/e": "get_d", "/f": "read_operation"}
    before = names_by_path(packer, ids)
    assert len(set(before.values())) == len(ids)
    assert {"same", "read_operation"}.isdisjoint(before.values())
    assert (before["/c"], before["/e"]) == ("alone", "get_d")
    after = names_by_path(packer, {"/first": "same", "/other": "other", **dict(reversed(ids.items()))})
    assert after.items() >= before.items()


def test_thousands_of_equal_ids_get_names_of_their_own(packer):
    assert len(names_by_path(packer, {f"/{number}": "same" for number in range(2000)})) == 2000


def test_an_argument_is_renamed_only_where_it_must_be(packer):
    queries = ["id", "$filter", "ids[]", "ids", "page[size]", "date<", "date>=", "answer_jq", "名", "x" * 70, "a.b-c"]
    parameters = [parameter("id", "path"), *(parameter(name, "query") for name in queries)]
    body = body_of({"properties": {"id": {"type": "string"}}})
    packed = packer.pack(document({"/{id}": {"put": operation("a", *parameters, requestBody=body)}}))
    assert list(packed.arguments("a")) == [
        *["id", "query_id", "filter", "query_ids", "ids", "page_size", "date_lt", "date_gte", "query_answer_jq"],
        *["query", "x" * 52, "a.b-c", "body_id"],
    ]
    assert packed.parameters("a")["$filter"]["argument"] == "filter"
    assert packed.arguments("a")["body_id"]["description"] == "Sent as `id` in the body."


def test_an_operations_parameters_replace_those_of_its_path(packer):
    shared = [parameter("q", "query"), parameter("X-Id", "header"), parameter("page", "query")]
    own = operation("a", parameter("q", "query", "integer", required=True), parameter("x-id", "header", "boolean"))
    packed = packer.pack(document({"/a": {"parameters": shared, "get": own}}))
    types = {name: schema["type"] for name, schema in packed.arguments("a").items()}
    assert types == {"q": "integer", "x-id": "boolean", "page": "string"}
    assert packed.schema("a")["required"] == ["q"]


def test_the_path_decides_which_path_parameters_there_are(packer):
    declared = [parameter("unused", "path"), parameter("userid", "path", "integer", required=False)]
    packed = packer.pack(document({"/{org}/{userId}/{org}/": {"get": operation("a", *declared)}}))
    assert packed.listed["a"]["path"] == "/{org}/{userId}/{org}/"
    assert packed.arguments("a") == {"org": {"type": ["string", "integer"]}, "userId": {"type": "integer"}}
    assert packed.schema("a")["required"] == ["org", "userId"]


def test_a_path_may_be_written_as_frameworks_write_it(packer):
    cases = {
        "a/{id}#other": ("/a/{id}", False),
        "/b/:id/x:run": ("/b/{id}/x:run", False),
        "/c/{id:[0-9]{2}}": ("/c/{id}", False),
        "/d/{id?}": ("/d/{id}", False),
        "/e/{+id}": ("/e/{id}", True),
        "/f/{id+}": ("/f/{id}", True),
        "/g/{id=projects/*}:run": ("/g/{id}:run", True),
    }
    packed = packer.pack(document({path: {"get": {"parameters": [parameter("id", "path")]}} for path in cases}))
    read = [
        (it["path"], packed.parameters(name)["id"]["encoding"]["allow_reserved"]) for name, it in packed.listed.items()
    ]
    assert read == list(cases.values())


def test_a_query_in_the_path_becomes_parameters(packer):
    declared = [parameter("term", "path", "integer"), parameter("type", "query")]
    paths = {
        "/find?type=a%20b&q={term}": {"get": operation("a", *declared)},
        "/list{?page,size}": {"get": operation("b")},
    }
    packed = packer.pack(document(paths))
    assert [listed["path"] for listed in packed.listed.values()] == ["/find", "/list"]
    assert packed.arguments("a") == {"q": {"type": "integer"}}
    assert packed.parameters("a")["type"].items() >= {"argument": "", "location": "Query", "fallback": "a b"}.items()
    assert list(packed.arguments("b")) == ["page", "size"]
    assert "required" not in packed.schema("b")


def test_a_required_value_that_the_document_knows_is_filled_in(packer):
    parameters = [
        parameter("id", "path", {"type": "integer", "default": 1}),
        parameter("version", "query", {"type": "string", "enum": ["v1"]}, required=True),
        parameter("size", "query", {"type": "integer", "default": "20"}, required=True),
        parameter("sort", "query", {"type": "string", "default": "name"}),
        parameter("User-Agent", "header", required=True),
    ]
    packed = packer.pack(document({"/{id}": {"delete": operation("a", *parameters)}}))
    fallbacks = {name: it["fallback"] for name, it in packed.parameters("a").items()}
    assert fallbacks == {"id": None, "version": "v1", "size": 20, "sort": None, "User-Agent": "toolbay"}
    assert packed.schema("a")["required"] == ["id"]


def test_the_model_is_not_asked_for_credentials_or_the_requests_own_headers(packer):
    headers = [parameter(name, "header") for name in ["content-type", "Content-Length", "Host", "x-key"]]
    accept = parameter("Accept", "header", {"enum": ["application/vnd.v2+json"]}, required=True)
    schemes = {
        "h": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "q": {"type": "apiKey", "in": "query", "name": "key"},
    }
    paths = {
        "/a": {"get": operation("a", *headers, accept, parameter("key", "query"), security=[{"h": [], "q": []}])},
        "/b": {"get": operation("b", parameter("key", "query"), security=[])},
        "/c": {"get": operation("c", parameter("Authorization", "header", required=True), security=[])},
    }
    packed = packer.pack(document(paths, components={"securitySchemes": schemes}))
    assert [list(packed.arguments(name)) for name in "abc"] == [[], ["key"], []]
    assert packed.operation("a")["answer_types"] == ["application/vnd.v2+json"]
    assert [packed.listed[name]["security"] for name in "abc"] == [[["h", "q"]], [[]], [["Authorization header"], []]]
    assert packed.api["schemes"][-1].items() >= {"secret": "TOKEN", "kind": {"type": "bearer"}}.items()


def test_swaggers_collection_formats_become_styles(packer):
    def listed(name, place, **rest):
        return {"name": name, "in": place, "type": "array", "items": {"type": "integer"}, **rest}

    parameters = [listed(name, "query", collectionFormat=name) for name in ["csv", "ssv", "tsv", "pipes", "multi"]]
    parameters += [listed("plain", "query"), listed("header", "header")]
    packed = packer.pack(swagger({"/a": {"get": operation("a", *parameters)}}))
    assert {
        name: (it["encoding"]["style"], it["encoding"]["explode"]) for name, it in packed.parameters("a").items()
    } == {
        "csv": ("Form", False),
        "ssv": ("SpaceDelimited", False),
        "tsv": ("TabDelimited", False),
        "pipes": ("PipeDelimited", False),
        "multi": ("Form", True),
        "plain": ("Form", False),
        "header": ("Simple", False),
    }
    assert packed.arguments("a")["csv"] == {"type": "array", "items": {"type": "integer"}}


def test_the_methods_and_whole_queries_of_3_2_are_read(packer):
    form = {"application/x-www-form-urlencoded": {"schema": {"properties": {"q": {"type": "string"}}}}}
    item = {
        "query": operation("find", {"name": "all", "in": "querystring", "content": form}),
        "additionalOperations": {"COPY": operation("copy")},
    }
    packed = packer.pack(document({"/a": item}, "3.2.0"))
    assert [listed["method"] for listed in packed.listed.values()] == ["QUERY", "COPY"]
    assert packed.parameters("find")["all"]["encoding"].items() >= {"explode": True, "media_type": None}.items()


def test_servers_are_made_absolute(packer):
    web = "http://docs.test:8080/specs/api.json"
    variables = {"region": {"default": "eu"}, "v": {"enum": [2, 3]}}
    cases = [
        (
            LOCAL_URL,
            [{"url": "https://{region}.a.test/v{v}/", "variables": variables}],
            ["https://eu.a.test/v2"],
            "/v2",
        ),
        (LOCAL_URL, [{"url": "https://{tenant}.a.test/v1"}, {"url": "https://sandbox.test"}], [], "/v1"),
        (LOCAL_URL, [{"url": "http://a.test"}, {"url": "https://a.test"}], ["https://a.test", "http://a.test"], ""),
        (LOCAL_URL, [{"url": "wss://a.test"}, {"url": "https://me:pw@a.test/x?y"}], ["https://a.test/x"], "/x"),
        (
            LOCAL_URL,
            [{"url": "a.test/v1"}, {"url": "localhost:81"}],
            ["https://a.test/v1", "http://localhost:81"],
            "/v1",
        ),
        (LOCAL_URL, [{"url": "//a.test/v1"}], ["https://a.test/v1"], "/v1"),
        (LOCAL_URL, [{"url": "v1.0"}], [], "/v1.0"),
        (LOCAL_URL, [], [], ""),
        (web, [{"url": "/v1"}, {"url": "v2"}], ["http://docs.test:8080/v1", "http://docs.test:8080/specs/v2"], "/v1"),
        (web, [], ["http://docs.test:8080"], ""),
    ]
    for url, servers, addresses, base_path in cases:
        api = packer.pack(document({"/a": {"get": {}}}, servers=servers), url).api
        assert (api["servers"], api["base_path"]) == (addresses, base_path), servers


def test_swaggers_server_is_made_of_its_host_and_base_path(packer):
    cases = [
        (LOCAL_URL, {"host": "a.test", "basePath": "/v1/", "schemes": ["http", "https"]}, ["https://a.test/v1"]),
        (LOCAL_URL, {"host": "a.test:81", "basePath": "v1", "schemes": ["http"]}, ["http://a.test:81/v1"]),
        (LOCAL_URL, {"host": "a.test"}, ["https://a.test"]),
        (LOCAL_URL, {"basePath": "/v1"}, []),
        ("http://a.test:3000/s.json", {"basePath": "/v1", "schemes": ["https", "http"]}, ["http://a.test:3000/v1"]),
        ("http://a.test/s.json", {"host": "a.test", "schemes": ["https"]}, ["https://a.test"]),
        ("https://a.test/s.json", {"host": "a.test", "schemes": ["http"]}, ["https://a.test"]),
    ]
    for url, fields, addresses in cases:
        assert packer.pack(swagger({"/a": {"get": {}}}, **fields), url).api["servers"] == addresses, fields


def test_an_operation_keeps_a_server_of_its_own(packer):
    def served_at(url):
        return {"servers": [{"url": url}], "get": {}}

    paths = {
        "/a": served_at("https://a.test/v1"),
        "/b": served_at("https://a.test/v2"),
        "/c": served_at("https://b.test"),
    }
    # Without servers for the whole API, the first operation's stand for them.
    for servers in [[{"url": "https://a.test/v1"}], []]:
        packed = packer.pack(document(paths, servers=servers))
        assert packed.api["servers"] == ["https://a.test/v1"]
        assert [listed["server"] for listed in packed.listed.values()] == [None, "/v2", "https://b.test"]


def test_each_scheme_names_its_secret(packer):
    flows = {
        "authorizationCode": {"authorizationUrl": "/authorize", "tokenUrl": "https://id.test/token"},
        "clientCredentials": {"tokenUrl": "https://id.test/token"},
    }
    schemes = {
        "jwt": {"type": "http", "scheme": "Bearer"},
        "oauth": {"type": "oauth2", "flows": flows},
        "oidc": {"type": "openIdConnect", "openIdConnectUrl": "https://id.test/meta"},
        "basicAuth": {"type": "http", "scheme": "basic"},
        "APIKey": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "api-key": {"type": "apiKey", "in": "cookie", "name": "key"},
        "token": {"type": "apiKey", "in": "query", "name": "token"},
        "old": {"type": "http", "scheme": "digest"},
    }
    paths = {"/a": {"get": operation("a")}, "/b": {"get": operation("b", security=[{"old": []}, {"oauth": ["write"]}])}}
    fields = {"servers": [{"url": "https://a.test/v1"}], "security": [{"oauth": ["read"]}, {}]}
    packed = packer.pack(document(paths, components={"securitySchemes": schemes}, **fields))
    secrets = [scheme["secret"] for scheme in packed.api["schemes"]]
    assert secrets == ["TOKEN", "TOKEN", "TOKEN", "BASIC_AUTH", "API_KEY", "API_KEY_COOKIE", "TOKEN_QUERY"]
    assert packed.api["schemes"][1]["kind"] == {
        "type": "oauth",
        "discovery_url": None,
        "authorization_url": "/authorize",
        "token_url": "https://id.test/token",
        "has_client_credentials": True,
        "scopes": ["read", "write"],
    }
    assert packed.api["schemes"][2]["kind"]["discovery_url"] == "https://id.test/meta"
    assert [packed.listed[name]["security"] for name in "ab"] == [[["oauth"], []], [["oauth"]]]
    assert packed.left_out == {"the security scheme old": "Toolbay cannot sign in by digest"}


def test_the_word_before_a_key_is_found_in_its_description(packer):
    prefixes = {
        'API tokens must be prepended with "token" followed by a space.': "token ",
        "Send `Authorization: SSWS YOUR_KEY` with each request.": "SSWS ",
        "It's your key, as in 'Token token=<key>'.": "Token token=",
        'Put it in the "Authorization" header. See "My account".': "",
        "": "",
        "A JWT bearer token.": None,
        'Set `"Bearer <token>"`, or give the client a prefix with `keyPrefix`.': None,
    }
    key = {"type": "apiKey", "in": "header", "name": "Authorization"}
    schemes = {f"key{number}": {**key, "description": text} for number, text in enumerate(prefixes)}
    packed = packer.pack(swagger({"/a": {"get": operation("a")}}, securityDefinitions=schemes))
    assert [scheme["kind"].get("prefix") for scheme in packed.api["schemes"]] == list(prefixes.values())
    assert packed.listed["a"]["security"] == [*([name] for name in schemes), []]
