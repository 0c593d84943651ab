"""The request that a call of an operation sends, byte for byte, and the answer that it gives."""

import base64
import gzip
import json
from urllib.parse import parse_qsl

import pytest
from harness import BUILD, Bay, text
from harness.echo_server import EchoServer
from harness.openapi import EchoedApi, add_api, api_settings, document, fields, operation, parameter, request_body

ANY = {"anyOf": [{"type": "string"}, {"type": "array", "items": {}}, {"type": "object"}]}
TEXTS = {"type": "array", "items": {"type": "string"}}
FILE = {"type": "string", "format": "binary"}
FORM = "application/x-www-form-urlencoded"
DEEP = {"style": "deepObject", "explode": True}
FROM_N8N = {"toolCallId": "c", "sessionId": "s", "action": "sendMessage", "chatInput": "hi"}

# The specification's table of styles, with what each makes of these values. None is a case that it leaves undefined.
COLORS = ["blue", ["blue", "black", "brown"], {"R": 100, "G": 200, "B": 150}]
STYLES = {
    ("path", "matrix", False): [";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"],
    ("path", "matrix", True): [";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"],
    ("path", "label", False): [".blue", ".blue,black,brown", ".R,100,G,200,B,150"],
    ("path", "label", True): [".blue", ".blue.black.brown", ".R=100.G=200.B=150"],
    ("path", "simple", False): ["blue", "blue,black,brown", "R,100,G,200,B,150"],
    ("path", "simple", True): ["blue", "blue,black,brown", "R=100,G=200,B=150"],
    ("header", "simple", False): ["blue", "blue,black,brown", "R,100,G,200,B,150"],
    ("header", "simple", True): ["blue", "blue,black,brown", "R=100,G=200,B=150"],
    ("query", "form", False): ["color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
    ("query", "form", True): ["color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"],
    ("cookie", "form", False): ["color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
    ("cookie", "form", True): ["color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"],
    ("query", "spaceDelimited", False): [None, "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"],
    ("query", "pipeDelimited", False): [None, "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"],
    ("query", "deepObject", True): [None, None, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"],
}


def style_document():
    paths = {}
    for location, style, explode in STYLES:
        name = f"{location}_{style}_{explode}".lower()
        color = parameter("color", location, ANY, style=style, explode=explode)
        paths[f"/{name}/{{color}}" if location == "path" else f"/{name}"] = {"get": operation(name, color)}
    return document(paths)


def in_json(name, location):
    return {"name": name, "in": location, "content": {"application/json": {"schema": {"type": "object"}}}}


def post(name, *body, **options):
    return {"post": operation(name, requestBody=request_body(*body, **options))}


def answering(name, *media_types):
    responses = {"200": {"description": "ok", "content": {media_type: {} for media_type in media_types}}}
    return {"get": operation(name, responses=responses)}


PET = fields("name", name="string", age="integer", weight="number", tags=TEXTS, owner=fields(id="integer"))
UPLOAD = fields(
    note="string", tags=TEXTS, meta="object", page="string", logo=FILE, more={"type": "array", "items": FILE}
)
PATHS = {
    "/users/{id}/": {
        "parameters": [parameter("id", "path")],
        "get": operation("user", parameter("q", "query"), parameter("page", "query", "integer")),
    },
    "/files/{path}/raw": {"get": operation("file", parameter("path", "path", allowReserved=True))},
    "/contents/{path}": {
        "parameters": [parameter("path", "path") | {"x-multi-segment": True}],
        "get": operation("contents"),
        "delete": operation("delete_contents"),
    },
    "/pets/{path}": {"get": operation("below_pets", parameter("path", "path") | {"x-multi-segment": True})},
    "/pairs/{a}{b}": {"get": operation("pair", parameter("a", "path"), parameter("b", "path"))},
    "/reserved": {"get": operation("reserved", parameter("q", "query", allowReserved=True))},
    "/content/{p}": {
        "get": operation("content", in_json("p", "path"), in_json("q", "query"), in_json("h", "header")),
    },
    "/filter": {
        "get": operation("filter", parameter("f", "query", "object", **DEEP), parameter("ids", "query", TEXTS))
    },
    "/own?action=list&acl": {"get": operation("own", parameter("rest", "query", "object"))},
    "/headers": {
        "get": operation(
            "headers",
            parameter("User-Agent", "header", required=True),
            parameter("note", "header"),
            parameter("a", "cookie"),
            parameter("b", "cookie"),
        )
    },
    "/same/{id}": {
        "put": operation(
            "same", parameter("id", "path"), parameter("id", "query"), requestBody=request_body(fields(id="string"))
        )
    },
    "/pets": {
        "post": operation("pet", parameter("dry", "query", "boolean"), requestBody=request_body(PET, required=True)),
        "put": operation("optional", requestBody=request_body(PET)),
        "get": operation("get_with_body", requestBody=request_body(PET)),
        "delete": operation("delete_with_body", requestBody=request_body(PET)),
        "patch": operation("patch", requestBody=request_body(fields(a="string"), "application/merge-patch+json", True)),
        "head": operation("head"),
    },
    "/list": post("list", {"type": "array", "items": {"type": "integer"}}, required=True),
    "/anything": post("anything", {}),
    "/form": post("form", fields(a="string", tags=TEXTS, meta="object", flag="boolean"), FORM),
    "/stripe": post(
        "stripe",
        fields(items={"type": "array", "items": {}}, metadata="object", expand=TEXTS),
        FORM,
        encoding={"items": DEEP, "metadata": DEEP, "expand": DEEP},
    ),
    "/upload": post(
        "upload",
        UPLOAD,
        "multipart/form-data",
        encoding={"logo": {"contentType": "image/png"}, "page": {"contentType": "text/html"}},
    ),
    "/text": post("text", {"type": "string"}, "text/plain; charset=utf-8"),
    "/xml": post("xml", PET, "application/xml"),
    "/bytes": post("bytes", FILE, "application/octet-stream"),
    "/image": post("image", FILE, "image/*"),
    "/both": answering("both", "application/xml", "application/json"),
    "/hal": answering("hal", "text/html", "application/hal+json"),
    "/tables": answering("tables", "text/csv", "application/pdf"),
}


def swagger_document():
    def listed(collection_format, place="query"):
        return {"name": collection_format, "in": place, **TEXTS, "collectionFormat": collection_format}

    in_query = [listed(name) for name in ("csv", "ssv", "tsv", "pipes", "multi")]
    in_form = [listed("csv", "formData"), listed("multi", "formData")]
    paths = {
        "/lists": {"get": operation("lists", *in_query), "post": operation("form", *in_form)},
        "/upload": {"post": operation("upload", {"name": "file", "in": "formData", "type": "file"}, *in_form)},
    }
    return {"swagger": "2.0", "info": {"title": "Old", "version": "1"}, "basePath": "/v2", "paths": paths}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """The plugin `many` has the operations of `api`, and so many more that they are behind the search's tools."""
    bay = Bay(tmp_path_factory.mktemp("requests"), BUILD / "test-cache")
    more = {f"/more/{number}": {"get": operation(f"more{number}")} for number in range(40)}
    documents = {
        "api": document(PATHS),
        "many": document(PATHS | more),
        "styles": style_document(),
        "old": swagger_document(),
    }
    with EchoServer() as server:
        for name, each in documents.items():
            add_api(bay, each, name)
        bay.configure("".join(api_settings(server.url, name) for name in documents))
        yield EchoedApi(bay.connect(), server)
        bay.close()


@pytest.fixture
def api(running):
    running.server.reset()
    return running


@pytest.mark.parametrize("location, style, explode", STYLES)
def test_each_style_is_written_as_the_specification_shows(api, location, style, explode):
    name = f"{location}_{style}_{explode}".lower()
    for color, expected in zip(COLORS, STYLES[location, style, explode], strict=True):
        if expected is not None:
            request = api.sent(f"styles_{name}", color=color)
            written = {
                "path": request.target.removeprefix(f"/{name}/"),
                "query": request.query,
                "header": request.header("color"),
                "cookie": request.header("cookie"),
            }
            assert written[location] == expected


def test_an_empty_string_is_a_value_and_an_empty_list_is_none(api):
    assert api.sent("styles_query_form_true", color="").query == "color="
    assert api.sent("styles_path_matrix_false", color="").path == "/path_matrix_false/;color"
    assert api.sent("styles_query_form_true", color=[]).target == "/query_form_true"
    assert api.sent("styles_query_form_false", color=[]).target == "/query_form_false"


def test_a_delimiter_within_a_value_stays_in_that_value(api):
    assert api.sent("styles_query_form_false", color=["a,b", "c&d=e"]).query == "color=a%2Cb,c%26d%3De"
    assert api.sent("styles_query_form_true", color={"a&b=": "c"}).query == "a%26b%3D=c"
    assert api.sent("styles_path_matrix_true", color=["a;b"]).path == "/path_matrix_true/;color=a%3Bb"
    assert api.sent("api_headers", a="1; b=2\r\n", b="é").header("cookie") == "a=1%3B%20b%3D2%0D%0A; b=%C3%A9"


def test_the_lists_of_swagger_follow_their_collection_format(api):
    request = api.sent("old_lists", **{name: ["a", "b"] for name in ("csv", "ssv", "tsv", "pipes", "multi")})
    assert request.target == "/v2/lists?csv=a,b&ssv=a%20b&tsv=a%09b&pipes=a%7Cb&multi=a&multi=b"
    assert api.sent("old_form", csv=["a", "b"], multi=["c", "d"]).body == b"csv=a,b&multi=c&multi=d"
    assert api.sent("old_upload", file={"text": "x", "filename": "x.txt"}, csv=["a b", "c"]).parts() == [
        ("file", "x.txt", "text/plain", b"x"),
        ("csv", None, None, b"a b,c"),
    ]


def test_a_path_keeps_its_trailing_slash_and_an_argument_stays_in_its_segment(api):
    request = api.sent("api_user", id="a/b?c#d %2F é\\", q="a+b &#/é")
    assert request.target == "/users/a%2Fb%3Fc%23d%20%252F%20%C3%A9%5C/?q=a%2Bb%20%26%23%2F%C3%A9"


def test_allow_reserved_keeps_what_cannot_end_the_value(api):
    assert api.sent("api_file", path="a b/c?d#e%41").target == "/files/a%20b/c%3Fd%23e%2541/raw"
    assert api.sent("api_reserved", q="/a:b,c=d?@%2F%z&e+f#g ").query == "q=/a:b,c=d?@%2F%25z%26e%2Bf%23g%20"


@pytest.mark.parametrize(
    "value",
    [
        "",
        ".",
        "..",
        "/",
        "//",
        "\\",
        "%2F",
        "../admin",
        "a/../../b",
        "a/.",
        "..\\a",
        "%2e%2E",
        "..%2Fa",
        "..%252fa",
        "..;a",
    ],
)
def test_a_path_argument_cannot_lead_to_another_path(api, value):
    assert "`id` is a part of the path" in api.refusal("api_user", id=value)
    assert "`path` is a part of the path" in api.refusal("api_file", path=value)


def test_dots_are_refused_however_they_come_together_and_only_as_a_whole_segment(api):
    assert "part of the path" in api.refusal("api_pair", a=".", b=".")
    for color in ["", ".", [], ["", ""]]:
        assert "part of the path" in api.refusal("styles_path_label_true", color=color)
    assert "part of the path" in api.refusal("styles_path_simple_false", color=[])
    for value in ["...", ".git", "a..b", "main...next"]:
        assert api.sent("api_user", id=value).path == f"/users/{value}/"


def test_a_path_of_many_segments_may_have_none_where_that_reads_and_is_no_other_operation(api):
    for path in ["", "/"]:
        assert api.sent("api_contents", path=path).target == "/contents/"
        assert "cannot be empty" in api.refusal("api_delete_contents", path=path)
        assert "cannot be empty" in api.refusal("api_below_pets", path=path)
    assert "part of the path" in api.refusal("api_contents", path="..")


def test_a_parameter_with_content_is_written_in_its_media_type(api):
    request = api.sent("api_content", p={"a": 1}, q={"b": ["&"]}, h={"c": "\n"})
    assert request.target == "/content/%7B%22a%22%3A1%7D?q=%7B%22b%22%3A%5B%22%26%22%5D%7D"
    assert request.header("h") == '{"c":"\\n"}'


def test_a_deep_object_may_nest(api):
    request = api.sent("api_filter", f={"age": {"gt": 1}, "in": ["a", "b"], "or": [{"x": True}], "unset": None})
    assert parse_qsl(request.query) == [
        ("f[age][gt]", "1"),
        ("f[in][]", "a"),
        ("f[in][]", "b"),
        ("f[or][0][x]", "true"),
    ]


def test_the_query_of_a_path_is_sent_and_cannot_be_replaced(api):
    assert api.sent("api_own").target == "/own?action=list&acl"
    assert api.sent("api_own", rest={"a": 1}).target == "/own?action=list&acl&a=1"
    for rest in [{"action": "delete"}, {"_method": "DELETE"}]:
        assert "could select another operation" in api.refusal("api_own", rest=rest)


def test_a_required_user_agent_is_filled_in_unless_it_is_given(api):
    assert api.sent("api_headers").header("user-agent") == "toolbay"
    assert api.sent("api_headers", **{"User-Agent": "mine/1.0 (a; b)"}).header("user-agent") == "mine/1.0 (a; b)"


@pytest.mark.parametrize("character", ["\r\n", "\n", "\r", "\0", "\x7f", "\x85", "\u2028"])
def test_a_line_break_never_reaches_a_header(api, character):
    assert "`note` is a header" in api.refusal("api_headers", note=f"a{character}X-Other: b")


def test_one_name_in_three_places_is_three_arguments(api):
    names = [name for name in api.client.tools()["api_same"]["inputSchema"]["properties"] if name != "answer_jq"]
    request = api.sent("api_same", **dict(zip(names, ["a", "b", "c"], strict=True)))
    assert (request.method, request.target, request.body) == ("PUT", "/same/a?id=b", b'{"id":"c"}')


def test_numbers_keep_their_digits(api):
    huge = 123456789012345678901234567890
    request = api.sent("api_pet", name="é", age=2**63 + 1, owner={"id": huge})
    assert request.body.decode() == f'{{"name":"é","age":9223372036854775809,"owner":{{"id":{huge}}}}}'
    assert request.header("content-type") == "application/json"
    assert api.sent("api_user", id="a", page=huge).query == f"page={huge}"
    assert api.sent("api_list", body=[huge]).body.decode() == f"[{huge}]"
    exact = '{"name":"a","weight":0.10000000000000000001}'
    assert api.sent("many_change_operation", operation="pet", arguments=exact).body.decode() == exact


def test_null_is_sent_in_json_and_is_absent_elsewhere(api):
    request = api.sent("api_pet", name="a", age=None, owner={"id": None}, dry=None)
    assert (request.target, request.body) == ("/pets", b'{"name":"a","age":null,"owner":{"id":null}}')
    assert api.sent("api_form", a="1", flag=None).body == b"a=1"


def test_what_clients_add_is_passed_over_and_the_nulls_of_n8n_clear_nothing(api):
    assert api.sent("api_pet", name="a", age=None, tags=None, dry=None, **FROM_N8N).body == b'{"name":"a"}'
    assert api.sent("api_optional", name=None, age=None, **FROM_N8N).body == b""
    assert api.sent("api_user", id="a", wait_for_previous=True).target == "/users/a/"
    assert "no argument `action`" in api.refusal("api_user", id="a", action="delete")


def test_a_required_body_is_sent_even_if_it_is_empty_and_an_optional_one_is_not(api):
    request = api.sent("api_patch")
    assert (request.body, request.header("content-type")) == (b"{}", "application/merge-patch+json")
    request = api.sent("api_optional")
    assert (request.body, request.header("content-type"), request.header("content-length")) == (b"", None, "0")
    assert "needs `name`" in api.refusal("api_optional", age=1)


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_any_method_may_have_a_body(api, method):
    request = api.sent(f"api_{method.lower()}_with_body", name="a")
    assert (request.method, request.body) == (method, b'{"name":"a"}')


def test_a_body_of_any_shape_takes_an_object_in_a_string(api):
    assert api.sent("api_anything", body='{"a": [1]}').body == b'{"a":[1]}'
    assert api.sent("api_anything", body="12").body == b'"12"'


def test_a_form_repeats_a_list_and_has_an_object_as_json(api):
    request = api.sent("api_form", a="x y+&é", tags=["1", "2"], meta={"k": 1}, flag=False)
    assert request.header("content-type") == FORM
    assert request.form() == [("a", "x y+&é"), ("tags", "1"), ("tags", "2"), ("meta", '{"k":1}'), ("flag", "false")]


def test_a_form_has_brackets_as_stripe_takes_them(api):
    items = [{"price": "p", "tax": []}, {"data": {"amount": 5}}]
    assert api.sent("api_stripe", items=items, metadata={"order id": "6"}, expand=["a", "b"]).form() == [
        ("items[0][price]", "p"),
        ("items[0][tax]", ""),
        ("items[1][data][amount]", "5"),
        ("metadata[order id]", "6"),
        ("expand[]", "a"),
        ("expand[]", "b"),
    ]
    assert api.sent("api_stripe", metadata={}).body == b"metadata="


def test_a_multipart_body_has_its_files_and_the_types_of_its_parts(api):
    logo = {"base64": base64.b64encode(bytes(range(256))).decode()}
    more = [{"text": "1", "filename": "a.csv"}, {"text": "2", "content_type": "a/b"}]
    request = api.sent("api_upload", note="é\r\n", tags=["a", "b"], meta={"k": 1}, page="<p>", logo=logo, more=more)
    assert request.parts() == [
        ("note", None, None, "é\r\n".encode()),
        ("tags", None, None, b"a"),
        ("tags", None, None, b"b"),
        ("meta", None, "application/json", b'{"k":1}'),
        ("page", None, "text/html", b"<p>"),
        ("logo", "logo", "image/png", bytes(range(256))),
        ("more", "a.csv", "text/csv", b"1"),
        ("more", "more", "a/b", b"2"),
    ]
    assert "`logo`" in api.refusal("api_upload", logo={"base64": "!"})
    assert "/etc/hostname" in api.refusal("api_upload", logo={"path": "/etc/hostname"})


@pytest.mark.parametrize(
    "tool, body, content_type, sent",
    [
        ("text", '"é"\n', "text/plain; charset=utf-8", '"é"\n'.encode()),
        ("text", "", "text/plain; charset=utf-8", b""),
        ("xml", "<pet/>", "application/xml", b"<pet/>"),
        ("bytes", {"base64": "AP8=", "filename": "a.png"}, "application/octet-stream", b"\0\xff"),
        ("image", {"base64": "AP8=", "filename": "a.png"}, "image/png", b"\0\xff"),
    ],
)
def test_text_and_bytes_are_sent_as_they_are(api, tool, body, content_type, sent):
    request = api.sent(f"api_{tool}", body=body)
    assert (request.header("content-type"), request.body) == (content_type, sent)


def test_accept_asks_for_json_where_there_is_a_choice(api):
    accepted = [api.sent(f"api_{tool}").header("accept") for tool in ("both", "hal", "tables", "head")]
    assert accepted == ["application/json", "application/hal+json", "text/csv, application/pdf", "*/*"]


def test_unknown_and_missing_arguments_are_named_at_once(api):
    assert "user has no argument `pge`. It takes `id`, `q`, `page`" in api.refusal("api_user", id="a", pge=2)
    message = api.refusal("many_change_operation", operation="pet", arguments={"body": {"name": "a"}})
    assert "pet needs `name`. pet has no argument `body`. It takes `dry`, `name`, `age`" in message
    assert "needs `id`" in api.refusal("many_read_operation", operation="user", arguments={"id": None})
    assert "needs `body`" in api.refusal("many_change_operation", operation="list")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"name": ["a"]}, '`name` must be a string, and is ["a"]'),
        ({"name": "a", "age": "old"}, '`age` must be a whole number, and is "old"'),
        ({"name": "a", "tags": "x"}, '`tags` must be a list, and is "x"'),
        ({"name": "a", "owner": '{"id": 1.5}'}, "`owner.id` must be a whole number, and is 1.5"),
        ({"name": "a", "dry": "yes"}, '`dry` must be true or false, and is "yes"'),
        ({"name": "a", "tags": "[" * 100_000}, "`tags` must be a list"),
    ],
)
def test_a_value_of_the_wrong_shape_is_refused_where_the_host_checks_nothing(api, arguments, message):
    refusal = api.refusal("many_change_operation", operation="pet", arguments=arguments)
    assert message in refusal and len(refusal) < 1000


def test_a_string_that_holds_json_is_read_where_no_string_is_wanted(api):
    arguments = {"name": "[1]", "age": "3", "tags": '["a"]', "owner": '{"id": "4"}', "dry": "true"}
    for request in [
        api.sent("api_pet", **arguments),
        api.sent("many_change_operation", operation="pet", arguments=arguments),
    ]:
        assert request.target == "/pets?dry=true"
        assert json.loads(request.body) == {"name": "[1]", "age": 3, "tags": ["a"], "owner": {"id": 4}}


@pytest.mark.parametrize(
    "headers, body, shown",
    [
        ({}, b'{"name": null, "extra": 12345678901234567890123}', '{"name":null,"extra":12345678901234567890123}'),
        ({}, b"[1, 2]", "[1,2]"),
        ({}, b"", "no body"),
        ({"content-encoding": "gzip"}, gzip.compress(b'{"a": 1}', mtime=0), '{"a":1}'),
    ],
    ids=["null", "array", "empty", "compressed"],
)
def test_the_caller_gets_an_answer_whatever_the_document_says_of_it(api, headers, body, shown):
    api.server.answer = (200, {"content-type": "application/json", **headers}, body)
    assert shown in api.client.ok("api_both")


def test_the_caller_gets_a_binary_answer_and_the_body_of_an_error(api):
    api.server.answer = (200, {"content-type": "application/zip"}, b"PK\3\4\0\xff")
    assert base64.b64decode(api.client.call("api_tables")["content"][0]["resource"]["blob"]) == b"PK\3\4\0\xff"
    api.server.answer = (422, {}, b'{"message": "the name is taken"}')
    message = api.client.failure("api_pet", name="a")
    assert "422" in message and "the name is taken" in message


def test_an_answer_can_be_narrowed_and_a_bad_filter_sends_nothing(api):
    api.server.answer = (200, {}, json.dumps([{"id": number, "text": "x" * 100} for number in range(1000)]).encode())
    assert "answer_offset" in text(api.client.call("api_both"))
    assert api.client.ok("api_both", answer_offset=999).startswith('[{"id":999,')
    assert api.client.ok("api_both", answer_jq="map(.id) | add").startswith("499500\n")
    assert api.server.requests[-1].target == "/both"
    assert "answer_jq" in api.refusal("api_pet", name="a", answer_jq="[")
