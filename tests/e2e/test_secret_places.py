"""Where in a request a secret may go, and what happens to a placeholder that is anywhere else."""

import base64
import json
import shlex
import tomllib
from urllib.parse import quote

import pytest
from harness import FOR_THE_USER, eventually, tenant, text, wasm
from harness.registry import with_manifest

VALUE = 'sk-L1ve/+"va\\lue&=9f3a7c'
IN_URL, IN_JSON = quote(VALUE, safe=""), json.dumps(VALUE)[1:-1]
PLACEHOLDER = "toolbay-secret-TOKEN-placeholder"
ENCODED = "".join(f"%{byte:02X}" for byte in PLACEHOLDER.encode())
JSON, FORM = "application/json", "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=b-1"
MIB = 1 << 20


def read_chunks(handler, count=-1):
    """Adds a chunked body to the request's record, with whether it came to its end."""
    record = handler.server.requests[-1]
    while count and (line := handler.rfile.readline()):
        size = int(line, 16)
        record["body"] += handler.rfile.read(size + 2)[:-2]
        if size == 0:
            record["ended"] = True
            break
        count -= 1
    return 200, {}, ""


def upload_page(handler):
    return (200, {}, "") if "content-length" in handler.headers else read_chunks(handler)


@pytest.fixture
def api(mock):
    return mock({"/": (200, {}, "hello"), "/upload": upload_page})


def install(bay, api, *places, others=()):
    bay.env["SOURCE"] = VALUE
    granted = f", in = {json.dumps(places)}" if places else ""
    network = json.dumps([server.url for server in (api, *others)])
    secret = f'secrets.TOKEN = {{ env = "SOURCE", hosts = ["{api.url}"]{granted} }}'
    return bay.install("probe", config=f"[plugins.probe]\nnetwork = {network}\n{secret}\n")


def post(api, content_type, body, path="/", **headers):
    return {"url": api.url + path, "method": "POST", "headers": {"content-type": content_type, **headers}, "body": body}


def upload(api, content_type, *pieces, ends_after_response=False):
    authority = api.url.removeprefix("http://")
    return {
        "authority": authority,
        "content_type": content_type,
        "pieces": pieces,
        "ends_after_response": ends_after_response,
    }


def advised(message):
    """The words of the one command that a message gives."""
    (command,) = [line.split("run: toolbay ")[1] for line in message.splitlines() if "run: toolbay " in line]
    return shlex.split(command)


def secret_in(bay, *table):
    config = tomllib.loads(bay.config.read_text())
    for key in (*table, "plugins", "probe", "secrets"):
        config = config[key]
    return config.get("TOKEN")


def login(password):
    return "Basic " + base64.b64encode(f"user:{password}".encode()).decode()


def multipart(*parts):
    """Each part is what follows `form-data; ` in its header, and its contents."""
    encoded = [f"--b-1\r\nContent-Disposition: form-data; {about}\r\n\r\n{contents}\r\n" for about, contents in parts]
    return "".join(encoded) + "--b-1--\r\n"


def test_each_granted_place_gets_the_value_in_its_own_spelling(bay, api):
    client = install(bay, api, "header:X-Key", "header:X-Login", "query:auth[key]", "body:api_key").connect()
    headers = {"x-key": f"Key {PLACEHOLDER}", "x-login": login(PLACEHOLDER)}
    form = f"q=a+b%26c&api_key={PLACEHOLDER}&last="
    client.ok(
        "probe_request", **post(api, f"{FORM}; charset=UTF-8", form, f"/?a=%7e&auth%5Bkey%5D={ENCODED}", **headers)
    )
    (request,) = api.requests
    assert (request["headers"]["x-key"], request["headers"]["x-login"]) == (f"Key {VALUE}", login(VALUE))
    assert request["path"] == f"/?a=%7e&auth%5Bkey%5D={IN_URL}"
    assert request["body"].decode() == form.replace(PLACEHOLDER, IN_URL)


def test_json_changes_only_in_the_granted_field(bay, api):
    client = install(bay, api, "body:auth.keys.1.key").connect()
    body = (
        '{ "n": 1.10e400, "é\\"": "\\u00e9 \\ud83d }],", "empty": [{}, []],\r\n'
        f'\t"auth" : {{"k\\u0065ys": [["a", "b"], {{"key": "Bearer {PLACEHOLDER}" }}]}}, "key": "x"}}\n'
    )
    client.ok("probe_request", **post(api, "application/vnd.api+json", body))
    assert api.requests[0]["body"].decode() == body.replace(PLACEHOLDER, IN_JSON)


def test_a_multipart_form_changes_only_in_the_granted_field(bay, api):
    body = multipart(
        ('name="file"; filename="a.txt"', "é\r\n\r\n--"), ('name="key"', PLACEHOLDER), ('name="empty"', "")
    )
    install(bay, api, "body:key").connect().ok("probe_request", **post(api, MULTIPART, body))
    assert api.requests[0]["body"].decode() == body.replace(PLACEHOLDER, VALUE)


def test_a_body_of_no_declared_length_is_filled_in_and_gets_one(bay, api):
    client = install(bay, api, "body:key").connect()
    pieces = ['{"text": "' + "x" * 200_000 + '", "key": "' + PLACEHOLDER[:9], PLACEHOLDER[9:] + '"}']
    assert client.ok("probe_upload", **upload(api, JSON, *pieces)) == 200
    assert json.loads(api.requests[0]["body"]) == {"text": "x" * 200_000, "key": VALUE}
    assert "transfer-encoding" not in api.requests[0]["headers"]


MISPLACED = {
    "header": ("/", {"x-api-key": PLACEHOLDER}, JSON, "{}", ["header:X-Api-Key"]),
    "login": ("/", {"x-login": login(PLACEHOLDER)}, JSON, "{}", ["header:X-Login"]),
    "cookie": ("/", {"cookie": f"key={ENCODED}"}, JSON, "{}", ["header:Cookie"]),
    "query": (f"/?my+key={ENCODED}", {}, JSON, "{}", ["query:my key"]),
    "form": ("/", {}, FORM, f"a=1&auth%5Bkey%5D={ENCODED}", ["body:auth[key]"]),
    "multipart": ("/", {}, MULTIPART, multipart(('name="api key"', PLACEHOLDER)), ["body:api key"]),
    "dotted key": ("/", {}, JSON, json.dumps({"a.b": {"$(c)": PLACEHOLDER}}), ["body:a\\.b.$(c)"]),
    "escaped": ("/", {}, JSON, '{"key": "' + PLACEHOLDER.replace("-", "\\u002d") + '"}', ["body:key"]),
    "several": (
        f"/?key={PLACEHOLDER}",
        {"x-key": PLACEHOLDER},
        JSON,
        json.dumps({"api_key": PLACEHOLDER}),
        ["query:key", "header:X-Key", "body:api_key"],
    ),
}


@pytest.mark.parametrize("case", MISPLACED)
def test_a_misplaced_placeholder_is_refused_with_a_command_that_works(bay, api, case):
    path, headers, content_type, body, places = MISPLACED[case]
    request = post(api, content_type, body, path, authorization=PLACEHOLDER, **headers)
    refusal = install(bay, api).connect().failure("probe_request", **request)
    assert f"probe may not send the secret TOKEN to {api.url} in {', '.join(places)}\n{FOR_THE_USER}" in refusal
    assert api.requests == []

    bay.run(*advised(refusal))
    assert secret_in(bay) == {"env": "SOURCE", "hosts": [api.url], "in": ["header:Authorization", *places]}
    bay.connect().ok("probe_request", **request)
    (sent,) = api.requests
    assert sent["headers"]["authorization"] == VALUE
    parts = [sent["path"], sent["body"].decode(), *sent["headers"].values()]
    spellings = (VALUE, IN_URL, IN_JSON, login(VALUE))
    assert sum(any(spelling in part for spelling in spellings) for part in parts) == 1 + len(places)


def test_no_other_field_can_pass_for_the_granted_one(bay, api):
    client = install(bay, api, "body:key", "body:auth.key").connect()
    other_body = "a body that is neither JSON nor a form"
    in_multipart = "a file, or a multipart field that has other text too"
    for content_type, body, part in [
        (JSON, json.dumps({"key": PLACEHOLDER, "text": PLACEHOLDER}), "body:text"),
        (JSON, json.dumps({"note": {"key": PLACEHOLDER}}), "body:note.key"),
        (JSON, json.dumps({"key": {"text": PLACEHOLDER}}), "body:key.text"),
        (JSON, json.dumps({"auth.key": PLACEHOLDER}), "body:auth\\.key"),
        (JSON, json.dumps({"text": json.dumps({"key": PLACEHOLDER})}), "body:text"),
        (JSON, json.dumps({"key": {PLACEHOLDER: 1}}), "the name of a field"),
        (JSON, json.dumps({"a\nb": PLACEHOLDER}), "a field that no flag can name"),
        (JSON, json.dumps(PLACEHOLDER), "a field that no flag can name"),
        (JSON, "[" * 101 + json.dumps(PLACEHOLDER) + "]" * 101, "JSON that is nested too deeply"),
        (JSON, f'{{"key": "{PLACEHOLDER}"', other_body),
        ("text/plain", json.dumps({"key": PLACEHOLDER}), other_body),
        (FORM, json.dumps({"text": f"&key={PLACEHOLDER}&"}), other_body),
        (MULTIPART, multipart(('name="key"; filename="a"', PLACEHOLDER)), in_multipart),
        (MULTIPART, multipart(('name="key"', f"--{PLACEHOLDER}")), in_multipart),
        (MULTIPART, multipart(('name="text"', "a"), ('name="key"', PLACEHOLDER)).replace("a\r\n", "a\n"), other_body),
        (f"{MULTIPART}; boundary=c", multipart(('name="key"', PLACEHOLDER)), other_body),
        (FORM, f"text=a%26key={PLACEHOLDER}", "body:text"),
        (FORM, f"key=a;text={PLACEHOLDER}", "a field that has a bare semicolon"),
    ]:
        assert f"{api.url} in {part}\n" in client.failure("probe_request", **post(api, content_type, body)), body
    many = json.dumps({"key": PLACEHOLDER * 33})
    assert "more than 32 placeholders" in client.failure("probe_request", **post(api, JSON, many))
    assert api.requests == []


def test_text_beside_a_placeholder_cannot_move_or_change_the_value(bay, api):
    client = install(bay, api, "query:key", "header:Cookie").connect()
    assert "a bare semicolon" in client.failure("probe_request", url=f"{api.url}/?key=a;text={PLACEHOLDER}")
    for start in ["%", "%4"]:
        in_cookie = {"url": api.url, "headers": {"cookie": f"key={start}{PLACEHOLDER}"}}
        for request in [{"url": f"{api.url}/?key={start}{PLACEHOLDER}"}, in_cookie]:
            assert "a % just before its placeholder" in client.failure("probe_request", **request)
    client.ok("probe_request", url=f"{api.url}/?key=a;%25{PLACEHOLDER}")
    assert [request["path"] for request in api.requests] == [f"/?key=a;%25{IN_URL}"]


def test_a_server_that_quotes_the_request_shows_the_plugin_no_value(bay, api):
    def quoted(handler):
        request = handler.server.requests[-1]
        parts = [quote(request["path"], safe=""), request["body"].decode(), request["headers"]["authorization"]]
        return 200, {}, json.dumps(parts)

    api.pages["/"] = api.pages[f"/?key={IN_URL}"] = quoted
    client = install(bay, api, "query:key", "body:key", "header:Authorization").connect()
    request = post(api, JSON, json.dumps({"key": PLACEHOLDER}), f"/?key={PLACEHOLDER}", authorization=login(ENCODED))
    path, body, authorization = json.loads(client.ok("probe_request", **request)["body"])
    assert (path, body) == (f"%2F%3Fkey%3D{PLACEHOLDER}", request["body"])
    assert PLACEHOLDER in authorization and api.requests[0]["headers"]["authorization"] == login(VALUE)


def test_the_path_leads_to_reveal(bay, api):
    refusal = install(bay, api).connect().failure("probe_request", url=f"{api.url}/bot{ENCODED}/send")
    assert "in the path" in refusal and api.requests == []
    assert advised(refusal) == ["grant", "probe", "--secret", "TOKEN", "--reveal"]
    bay.run(*advised(refusal))
    assert bay.connect().ok("probe_leak", variable="TOKEN", panic=False) == f"{len(VALUE)} {PLACEHOLDER}"


def test_a_failure_about_the_secret_leads_to_reveal(bay, api):
    client = install(bay, api).connect()
    assert advised(client.failure("probe_leak", variable="TOKEN", panic=True))[-3:] == ["--secret", "TOKEN", "--reveal"]
    assert "--reveal" not in client.failure("probe_request", url="no URL")
    assert "--reveal" not in text(client.call("probe_leak", variable="TOKEN", panic=False))


def test_a_plugin_that_has_worked_with_its_placeholder_is_not_led_to_reveal(bay, api):
    install(bay, api).configure(bay.config.read_text() + 'env.COMPLAINT = "invalid access token"\n')
    client = bay.connect()
    assert "--reveal" in client.failure("probe_leak", variable="COMPLAINT", panic=True)
    client.ok("probe_request", url=api.url, headers={"authorization": PLACEHOLDER})
    assert "--reveal" not in client.failure("probe_leak", variable="COMPLAINT", panic=True)


def test_another_host_gets_the_placeholder_and_the_user_is_told(bay, api, mock):
    other = mock({"/": (401, {}, "who?")})
    request = post(other, JSON, json.dumps({"key": PLACEHOLDER}), authorization=PLACEHOLDER)
    result = install(bay, api, others=[other]).connect().call("probe_request", **request)
    assert result["structuredContent"]["status"] == 401 and "that host got the placeholder" in text(result)
    assert (other.requests[0]["headers"]["authorization"], other.requests[0]["body"].decode()) == (
        PLACEHOLDER,
        request["body"],
    )
    bay.run(*advised(text(result)))
    bay.connect().ok("probe_request", **request)
    assert (other.requests[1]["headers"]["authorization"], json.loads(other.requests[1]["body"])) == (
        VALUE,
        {"key": VALUE},
    )


@pytest.mark.parametrize(("content_type", "places"), [(JSON, []), ("application/x-ndjson", ["body:key"])])
def test_a_stream_reaches_the_server_before_it_ends(bay, api, content_type, places):
    api.pages["/upload"] = lambda handler: read_chunks(handler, 1)
    client = install(bay, api, *places).connect()
    assert client.ok("probe_upload", **upload(api, content_type, "toolbay-secret", ends_after_response=True)) == 200
    assert api.requests[0]["body"] == b"toolbay-secret"


def test_a_stream_with_a_placeholder_never_completes(bay, api):
    client = install(bay, api).connect()
    pieces = ['{"a": {"key": "', *PLACEHOLDER, '"}}']
    assert advised(client.failure("probe_upload", **upload(api, JSON, *pieces)))[-2:] == ["--in", "body:a.key"]
    far = ["x" * 5000 + ENCODED[:40], ENCODED[40:] + "x" * 5000]
    assert "neither JSON nor a form" in client.failure("probe_upload", **upload(api, "text/plain", *far))
    assert client.ok("probe_upload", **upload(api, "text/plain", "fine")) == 200
    assert [request["body"] for request in api.requests if "ended" in request] == [b"fine"]


def test_a_body_past_the_limit_goes_out_whole_unless_it_has_a_placeholder(bay, api):
    client = install(bay, api, "body:key").connect()
    large = json.dumps({"text": "".join(f"{number:07} " for number in range(MIB // 6))})
    client.ok("probe_request", **post(api, JSON, large))
    client.ok("probe_upload", **upload(api, JSON, large))
    assert [request["body"].decode() == large for request in api.requests] == [True, True]

    with_key = json.dumps({"key": PLACEHOLDER, "text": "x" * MIB})
    for tool, request in [("probe_request", post(api, JSON, with_key)), ("probe_upload", upload(api, JSON, with_key))]:
        assert "in a body of more than 1 MiB" in client.failure(tool, **request)
    assert not any(b"9f3a7c" in request["body"] for request in api.requests)


def test_the_flags_that_a_denial_gives_work_on_a_command_line(bay, api):
    bay.env["TOKEN"] = VALUE
    request = json.dumps({"url": api.url, "headers": {"authorization": PLACEHOLDER, "x-key": PLACEHOLDER}})
    words = [
        "call",
        "probe_request",
        request,
        "-p",
        wasm("probe"),
        "--network",
        api.url,
        "--secret",
        f"TOKEN@{api.url}",
    ]
    refused = bay.run(*words, status=1)
    flags = (refused.stdout + refused.stderr).split("add to the toolbay command: ")[-1].splitlines()[0]
    bay.run(*words, *shlex.split(flags))
    assert [api.requests[0]["headers"][name] for name in ("authorization", "x-key")] == [VALUE, VALUE]


def test_in_belongs_to_the_secret_before_it(bay):
    first = ["--secret", "A@a.example", "--secret", "A@b.example", "--in", "query:key", "--in", "body:key"]
    bay.run("grant", "p", *first, "--secret", "B@a.example", "--secret", "C", "--reveal")
    assert bay.config.read_text() == (
        '[plugins.p]\nsecrets.A = { hosts = ["a.example", "b.example"], in = ["query:key", "body:key"] }\n'
        'secrets.B = { hosts = ["a.example"] }\nsecrets.C = { reveal = true }\n'
    )
    before = bay.config.read_text()
    for flags, cause in [
        (["--in", "query:key"], "belongs to the --secret before it"),
        (["--reveal", "--secret", "A", "--secret", "B"], "belongs to the --secret before it"),
        (["--secret", "A", "--in", "path"], "expected `header:NAME`, `query:KEY` or `body:FIELD`"),
        (["--secret", "NEW", "--in", "query:key"], "say where it may be sent"),
    ]:
        assert cause in bay.run("grant", "p", *flags, status=2).stderr
    assert bay.config.read_text() == before


def test_revoking_a_place_leaves_the_hosts_and_the_other_places(bay, api):
    client = install(bay, api).connect()
    place = ["--secret", f"TOKEN@{api.url}", "--in", "header:X-Key"]
    bay.run("grant", "probe", *place)
    request = {"url": api.url, "headers": {"x-key": PLACEHOLDER}}
    eventually(lambda: not client.call("probe_request", **request).get("isError"))
    assert "hosts are as they were" in bay.run("revoke", "probe", *place).stderr
    eventually(lambda: client.call("probe_request", **request).get("isError"))
    assert secret_in(bay) == {"env": "SOURCE", "hosts": [api.url], "in": ["header:Authorization"]}
    assert "has no grant of secret TOKEN in header:X-Key" in bay.run("revoke", "probe", *place, status=2).stderr

    install(bay, api).run("revoke", "probe", "--secret", "TOKEN", "--in", "header:authorization")
    assert secret_in(bay)["in"] == []


def test_a_tenant_s_places_and_reveal_start_from_the_plugin_s(bay):
    own = 'plugins.probe.secrets.TOKEN = { hosts = ["a.example"], reveal = true }\n'
    bay.install("probe", config=own + tenant("acme", "plugins.probe = {}"))
    bay.run("grant", "probe", "--tenant", "acme", "--secret", "TOKEN", "--in", "query:key")
    bay.run("revoke", "probe", "--tenant", "acme", "--secret", "TOKEN", "--reveal")
    expected = {"hosts": ["a.example"], "in": ["header:Authorization", "query:key"], "reveal": False}
    assert secret_in(bay, "tenants", "acme") == expected
    assert secret_in(bay) == {"hosts": ["a.example"], "reveal": True}
    bay.run("revoke", "probe", "--secret", "TOKEN", "--reveal")
    assert secret_in(bay) == {"hosts": ["a.example"]}


def test_add_grants_the_declared_places_and_list_tells_of_one_that_is_missing(bay):
    needs = {"secrets": {"TOKEN": {"hosts": ["a.example"], "in": ["header:X-Api-Key", "body:key"]}}}
    (file := bay.home / "probe.wasm").write_bytes(with_manifest(wasm("echo").read_bytes(), needs=needs))
    assert "--secret TOKEN@a.example --in header:X-Api-Key --in body:key" in bay.run("add", file, "--yes").stderr
    bay.run("add", file, "--yes", "--network", "b.example", "--secret", "TOKEN@b.example")
    assert secret_in(bay) == {"hosts": ["b.example"], "in": ["header:X-Api-Key", "body:key"]}
    bay.run("secret", "set", "TOKEN", stdin=VALUE)
    assert "problem" not in bay.run("list").stdout

    bay.run("revoke", "probe", "--secret", "TOKEN", "--in", "body:key")
    assert "problem: probe asks for secret TOKEN in body:key" in bay.run("list").stdout
    bay.run("check")
    bay.run("revoke", "probe", "--secret", "TOKEN", "--in", "header:X-Api-Key")
    bay.run("check", status=1)
    bay.run(*advised(bay.run("list").stdout))
    assert secret_in(bay)["in"] == ["header:X-Api-Key", "body:key"]


def test_a_variable_can_name_a_secret_but_a_plain_one_stays_as_written(bay, api):
    install(bay, api).configure(bay.config.read_text() + 'env.PLAIN = "${TOKEN}"\n')
    bay.run("grant", "probe", "--env", 'HEADERS={"Authorization": "Bearer ${TOKEN}", "a": "${PLAIN} $${TOKEN}"}')
    seen = bay.connect().ok("probe_settings", key="HEADERS")
    assert json.loads(seen["env"]["HEADERS"]) == {"Authorization": f"Bearer {PLACEHOLDER}", "a": "${PLAIN} ${TOKEN}"}
    assert (seen["one"], seen["env"]["PLAIN"]) == (seen["env"]["HEADERS"], "${TOKEN}")
    bay.run("revoke", "probe", "--env", "HEADERS")
    assert "HEADERS" not in bay.config.read_text()


def test_a_template_that_names_a_missing_secret_is_reported(bay, api):
    install(bay, api).run("grant", "probe", "--env", "TEXT=${TOKEN} ${user}", "--env", "HEADER=Bearer ${API_KEY}")
    problems = bay.run("check", status=1).stdout
    assert problems.count("no such secret") == 1
    assert "probe has ${API_KEY} in HEADER, and no such secret" in problems
    assert "toolbay grant probe --secret API_KEY@HOST" in problems
