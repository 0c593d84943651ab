"""The requests that the `http` plugin sends, and their credentials."""

import base64
import email.parser
import email.policy
import json
import random
import shutil
from urllib.parse import parse_qsl

import pytest
from harness import tenant, text, wasm
from harness.http_plugin import JSON, Http

BEARER = 'secrets.FIRST = { env = "FIRST", hosts = [API] }\n'


@pytest.fixture
def http(bay, mock):
    return Http(bay, mock)


def test_add_grants_no_host_and_a_refusal_says_how_to_grant_one(bay, api):
    standard = bay.home / ".local/share/toolbay/standard"
    standard.mkdir()
    shutil.copy(wasm("http"), standard)
    bay.run("add", "http", "--yes")
    refusal = bay.connect().failure("http_read", url=api.url)
    assert f"toolbay grant http --network {api.url}" in refusal
    assert not api.requests
    bay.run("grant", "http", "--network", api.url)
    assert "HTTP 200 OK" in bay.connect().ok("http_read", url=api.url)


def test_the_tools_have_true_annotations_and_can_be_narrowed(http):
    tools = http.start().client.tools()
    assert tools["read"]["annotations"]["readOnlyHint"] is True
    assert tools["change"]["annotations"]["readOnlyHint"] is False
    assert tools["change"]["annotations"]["destructiveHint"] is True
    assert "answer_offset" not in tools["change"]["inputSchema"]["properties"]
    assert list(http.start('tools = ["read"]').client.tools()) == ["read"]


def test_each_tenant_is_told_its_own_hosts_and_where_it_is_signed_in(bay):
    bay.env["FIRST"] = "first-value"
    ann = """plugins.http.network = ["a.example", "b.example"]
        plugins.http.secrets.FIRST = { env = "FIRST", hosts = ["b.example"] }"""
    bay.install("http", config=tenant("ann", ann, "ci") + tenant("bob", 'plugins.http.network = ["c.example"]', "ci"))
    url = bay.listen()
    ann, bob = (bay.connect("http", url=url, key=f"{name}-ci").tools() for name in ("ann", "bob"))
    for name in ("http_read", "http_change"):
        assert ann[name]["description"].endswith("a.example, b.example. Credentials are added for you at b.example.")
        assert bob[name]["description"].endswith(" Granted hosts: c.example.")


def test_the_query_and_the_headers_arrive_as_given(http):
    query = {"q": "a b&c=é+", "id": 20000000000000000001, "tag": ["x", "y"], "on": True, "none": None}
    headers = {"X-Count": 3, "X-List": ["a", "b"], "User-Agent": "mine", "Content-Length": "7"}
    request = http.sent(http.start().read("/?z=%2F", query=query, headers=headers))
    assert request["path"] == "/?z=%2F&q=a%20b%26c%3D%C3%A9%2B&id=20000000000000000001&tag=x&tag=y&on=true"
    sent = request["headers"]
    assert (sent["x-count"], sent["x-list"], sent.get_all("user-agent")) == ("3", "a, b", ["mine"])
    assert "content-length" not in sent


def test_a_mistake_is_named_before_anything_is_sent(http):
    http.start()
    assert '"filter" must be a string' in http.refusal(http.read(query={"filter": {"a": 1}}))
    assert '"x-a" is malformed' in http.refusal(http.read(headers={"X-A": "1\r\nX-B: 2"}))
    assert '"host" is forbidden' in http.refusal(http.read(headers={"Host": "elsewhere.example"}))
    assert "only one of json, text" in http.refusal(http.change(json={}, text="a"))
    assert "method is malformed" in http.refusal(http.change(method="GET /"))
    assert "exactly one of path" in http.refusal(http.change(file={"filename": "a"}))
    assert "begins with https://" in http.refusal(http.client.call("read", url="file:///a"))


def test_the_tool_that_reads_cannot_be_made_to_change(http):
    http.start()
    assert "GET" in http.refusal(http.read(method="DELETE"))
    for name in ("X-HTTP-Method-Override", "x-http-method", "X-Method-Override", "X_HTTP_METHOD_OVERRIDE"):
        assert "could make a change" in http.refusal(http.read(headers={name: "delete"}))
    for path in ("/?_method=PUT", "/?%5Fmethod=purge", "/?a=1;_method=PUT", "/?$httpMethod=POST", "/?method=delete"):
        assert "could make a change" in http.refusal(http.read(path))
    assert "could make a change" in http.refusal(http.read(query={"_method": ["GET", "DELETE"]}))
    http.sent(http.read("/?method=photos.search&payment_method=card"))


def test_any_method_is_sent(http):
    http.start().serving("", {"allow": "GET", "x-other": "1", "connection": "close"})
    for method in ("PUT", "patch", "DELETE", "PROPFIND"):
        assert http.sent(http.change(method=method))["method"] == method.upper()
    for method in ("HEAD", "OPTIONS"):
        result = http.read(method=method)
        assert http.sent(result)["method"] == method
        assert "\nx-other: 1" in text(result)


def test_each_kind_of_body_has_its_type(http):
    def body(**arguments):
        request = http.sent(http.change(**arguments))
        return request["headers"]["content-type"], request["body"]

    http.start()
    assert body(json={"z": 20000000000000000001, "a": None}) == (
        "application/json",
        b'{"z":20000000000000000001,"a":null}',
    )
    assert body(json='{"wrapped": 1}') == ("application/json", b'{"wrapped": 1}')
    assert body(json="word") == ("application/json", b'"word"')
    assert body(json=[], headers={"Content-Type": "application/json-patch+json"}) == (
        "application/json-patch+json",
        b"[]",
    )
    assert body(text="é\r\n") == ("text/plain; charset=utf-8", "é\r\n".encode())
    assert body(form={"a[b]": "c d&", "n": [1, 2]}) == ("application/x-www-form-urlencoded", b"a%5Bb%5D=c+d%26&n=1&n=2")
    assert body(file={"base64": "AP8="}) == ("application/octet-stream", b"\0\xff")
    assert body() == (None, b"")


def test_files_are_uploaded_from_a_granted_folder_only(http, bay):
    (bay.home / "out").mkdir()
    data = random.Random(1).randbytes(3_000_000)
    (bay.home / "out/é.png").write_bytes(data)
    (bay.home / "private.txt").write_text("private")
    http.start('read = ["~/out"]')
    assert "may not read" in http.refusal(http.change(file={"path": "~/private.txt"}))
    assert "Cannot upload" in http.refusal(http.change(file={"path": "missing"}))
    request = http.sent(http.change(method="PUT", file={"path": "~/out/é.png"}))
    assert (request["headers"]["content-type"], request["body"]) == ("image/png", data)

    files = [{"path": "é.png"}, {"text": "--\r\n", "filename": 'a"\r\nX: y.txt'}]
    request = http.sent(http.change(multipart={"title": "é", "meta": {"n": 1}, "files": files}))
    head = f"Content-Type: {request['headers']['content-type']}\r\n\r\n".encode()
    parts = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + request["body"]).get_payload()
    names = [part.get_param("name", header="content-disposition") for part in parts]
    assert names == ["title", "meta", "files", "files"]
    assert [part.get_filename() for part in parts] == [None, None, "é.png", "a%22%0D%0AX: y.txt"]
    assert [part["content-type"] for part in parts] == [None, "application/json", "image/png", "text/plain"]
    assert [part.get_payload(decode=True) for part in parts] == ["é".encode(), b'{"n":1}', data, b"--\r\n"]


def test_a_secret_goes_in_its_granted_place_and_only_to_its_host(http):
    http.start(BEARER + 'secrets.SECOND = { env = "SECOND", hosts = [API], in = ["query:key"] }')
    request = http.sent(http.read("/?a=1"))
    assert request["headers"]["authorization"] == "Bearer first-value"
    assert parse_qsl(request["path"][2:]) == [("a", "1"), ("key", "ann:second-value")]
    http.client.ok("read", url=http.other.url)
    assert (http.other.requests[0]["path"], http.other.requests[0]["headers"]["authorization"]) == ("/", None)

    http.start('secrets.FIRST = { env = "FIRST", hosts = [API], in = ["header:X-Key"] }')
    assert http.sent(http.read())["headers"]["x-key"] == "first-value"


def test_a_link_to_the_next_page_can_be_followed_as_it_is(http):
    http.api.pages["/"] = lambda request: (200, {"link": f"<{request.path}&page=2>"}, "[]")
    http.start('secrets.FIRST = { env = "FIRST", hosts = [API], in = ["query:key"] }')
    link = text(http.read()).partition("link: <")[2].partition(">")[0]
    assert "first-value" not in link
    assert http.sent(http.read(link))["path"] == "/?key=first-value&page=2"


def test_a_secret_for_a_body_is_placed_by_the_model(http):
    http.start('secrets.FIRST = { env = "FIRST", hosts = [API], in = ["body:key"] }')
    placeholder = http.client.tools()["change"]["description"].partition(", send ")[2].split()[0]
    request = http.sent(http.change(json={"key": placeholder}))
    assert (json.loads(request["body"]), request["headers"]["authorization"]) == ({"key": "first-value"}, None)


@pytest.mark.parametrize("reveal", ["false", "true"])
def test_a_header_argument_goes_only_to_the_hosts_of_its_secret(http, reveal):
    http.start(f"""
        secrets.FIRST = {{ env = "FIRST", hosts = [API], reveal = {reveal} }}
        secrets.SECOND = {{ env = "SECOND", hosts = [OTHER] }}
        args = ["--header", "Authorization: token ${{FIRST}}", "--header=Authorization: Basic ${{SECOND}}",
                "--header", "X-Version: 2"]""")
    sent = http.sent(http.read())["headers"]
    assert (sent.get_all("authorization"), sent["x-version"]) == (["token first-value"], "2")
    http.client.ok("read", url=http.other.url)
    login = base64.b64encode(b"ann:second-value").decode()
    assert http.other.requests[0]["headers"].get_all("authorization") == [f"Basic {login}"]


def test_a_host_that_wants_a_credential_and_has_none_says_how_to_grant_one(http):
    http.serving("", status=401)
    assert f"toolbay grant http --secret NAME@{http.api.url}" in text(http.start().read())
    assert "--secret" not in text(http.start(BEARER).read())


def test_two_secrets_for_one_place_are_named(http):
    http.start(BEARER + 'secrets.SECOND = { env = "SECOND", hosts = [API] }')
    assert "secrets FIRST and SECOND would each go in the header authorization" in http.refusal(http.read())


def test_credentials_follow_a_redirect_only_within_their_origin(http):
    http.api.pages["/here"] = (307, {"location": "/away?x=1"}, "")
    http.api.pages["/away"] = lambda request: (307, {"location": http.other.url + request.path[5:]}, "")
    http.other.pages["/"] = (307, {"location": http.api.url}, "")
    http.start("""
        secrets.FIRST = { env = "FIRST", hosts = [API, OTHER] }
        secrets.SECOND = { env = "SECOND", hosts = [API, OTHER], in = ["query:key"] }
        args = ["--header", "X-Plain: 1"]""")
    result = http.change("/here", text="body", headers={"Cookie": "a=1"})
    assert f"This is the answer to POST {http.api.url}/." in text(result)
    _, within, back = http.api.requests
    assert parse_qsl(within["path"].partition("?")[2]) == [("x", "1"), ("key", "ann:second-value")]
    assert within["headers"]["authorization"] == "Bearer first-value"
    for request, path in [(http.other.requests[0], "/?x=1"), (back, "/")]:
        assert (request["path"], request["body"]) == (path, b"body")
        assert not {"authorization", "cookie", "x-plain"} & {name.lower() for name in request["headers"]}


def test_a_post_that_a_redirect_turns_into_a_get_says_so(http):
    http.api.pages["/old"] = (301, {"location": "/"}, "")
    result = http.start().change("/old", json={"a": 1})
    request = http.sent(result)
    assert (request["method"], request["body"], request["headers"]["content-type"]) == ("GET", b"", None)
    assert f"[POST was answered with 301, a redirect. This is the answer to GET {http.api.url}/. " in text(result)


def test_a_redirect_that_cannot_be_followed_is_the_answer(http, mock):
    closed = mock({"/": (200, JSON, "{}")})
    http.api.pages["/made"] = (303, {"location": closed.url}, "")
    http.api.pages["/loop"] = (302, {"location": "/loop"}, "")
    made = http.start().change("/made")
    assert not made.get("isError") and not closed.requests
    assert f"HTTP 303 See Other\nlocation: {closed.url}" in text(made) and "was not followed" in text(made)
    looped = http.read("/loop")
    assert looped["isError"] and "there were 10 before it" in text(looped)


@pytest.mark.parametrize("status, fate", [(301, "likely not made"), (302, "check before"), (303, "not send it again")])
def test_the_get_after_a_change_is_not_taken_for_its_outcome(http, status, fate):
    http.api.pages["/old"] = (status, {"location": "/"}, "")
    assert fate in text(http.start().change("/old"))
    assert fate not in text(http.read("/old"))


def test_a_change_whose_answer_is_lost_is_not_simply_tried_again(http):
    def hang_up(request):
        raise ConnectionError

    def break_off(request):
        request.wfile.write(b"HTTP/1.1 201 Created\r\ncontent-length: 99\r\n\r\n{")
        raise ConnectionError

    http.api.pages.update({"/hang-up": hang_up, "/break-off": break_off})
    http.start()
    assert "may have taken effect" in text(http.change("/hang-up"))
    assert "(status 201)" in text(http.change("/break-off")) and "may have taken" in text(http.change("/break-off"))
    assert "may have taken effect" not in text(http.read("/hang-up"))
    assert "may have taken effect" not in text(http.change("/reset", headers={"host": "a"}))
