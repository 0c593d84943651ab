"""What a model gets of an API's answer. The `http` plugin and OpenAPI plugins share this."""

import base64
import gzip
import json
import random
import re
import subprocess
import zlib

import pytest
from harness import text
from harness.http_plugin import JSON, Http, blocks
from harness.images import image

SMALL = 'env.MAX_RESULT_BYTES = "3000"\n'
PLAIN = {"content-type": "text/plain"}
ISSUES = [{"id": number, "title": f"Issue é {number}", "user": {"login": "ann"}} for number in range(200)]
BINARY = random.Random(1).randbytes(2000)


@pytest.fixture
def http(bay, mock):
    return Http(bay, mock)


def packed_by_node(function, data):
    script = f"process.stdout.write(zlib.{function}(fs.readFileSync(0)))"
    return subprocess.run(["node", "-e", script], input=data, capture_output=True, check=True).stdout


def parts(http, **arguments):
    """Follows the notes to the end of an answer."""
    found = []
    offset = 0
    while True:
        result = http.read(answer_offset=offset, **arguments)
        assert len(text(result).encode()) <= 3000
        found.append(blocks(result)[0])
        if not (more := re.search(r"answer_offset=(\d+)", blocks(result)[-1])):
            return found
        offset = int(more[1])


def test_json_is_compact_and_keeps_its_digits_and_order(http):
    body = '{\n  "z": 20000000000000000001,\n  "a b": [1.10, 1e400, null]\n}\n'
    expected = ['{"z":20000000000000000001,"a b":[1.10,1e400,null]}', "[HTTP 200 OK]"]
    http.start()
    for headers in (JSON, {"content-type": "text/html"}, {}):
        assert blocks(http.serving(body, headers).read()) == expected
    assert blocks(http.read(answer_jq=".")) == expected
    for encoding in ("utf-8-sig", "utf-16"):
        assert blocks(http.serving(body.encode(encoding)).read()) == expected


def test_the_headers_that_a_caller_needs_are_shown_and_cookies_only_on_request(http):
    needed = {"link": '</?page=2>; rel="next"', "x-ratelimit-remaining": "9", "etag": '"a"', "x-total-count": "7"}
    needed |= {"retry-after": "3", "location": "/café", "x-next-page": "2"}
    http.start().serving("{}", {**needed, "set-cookie": "session=1", "x-frame-options": "deny"}, 201)
    lines = "".join(f"\n{name}: {value}" for name, value in needed.items())
    assert blocks(http.change()) == ["{}", f"[HTTP 201 Created{lines}]"]
    assert "\nset-cookie: session=1" in text(http.read(answer_headers=True))
    crowded = text(http.serving("{}", {"link": "x" * 30_000, "etag": "1"}).read())
    assert crowded == "{}\n[HTTP 200 OK\netag: 1\nHeaders left out for their size: 1]"


def test_an_errors_body_reaches_the_model_whatever_the_narrowing(http):
    http.start().serving('{"message": "No such label"}', status=422)
    result = http.read(answer_jq=".items", answer_offset=5)
    assert result["isError"]
    assert blocks(result) == ["[HTTP 422 Unprocessable Entity]", '{"message":"No such label"}']
    page = http.serving("<p>Bad gateway" + "." * 100_000, {"content-type": "text/html"}, 502).read()
    assert blocks(page)[1].startswith("<p>Bad gateway") and len(text(page)) < 6000


@pytest.mark.parametrize(("status", "is_error"), [(200, False), (204, False), (304, False), (404, True)])
def test_an_empty_answer_says_so(http, status, is_error):
    result = http.start().serving("", {"content-encoding": "gzip"}, status).read(answer_jq=".a")
    assert blocks(result)[0].startswith(f"[HTTP {status} ") and blocks(result)[1] == "[The answer has no body.]"
    assert result.get("isError", False) == is_error


def test_a_body_is_unpacked_though_nobody_asked_for_it_packed(http):
    data = b'{"a":1}'
    zstd = packed_by_node("zstdCompressSync", data[:3]) + packed_by_node("zstdCompressSync", data[3:])
    http.start()
    for coding, packed in [
        ("GZIP", gzip.compress(data)),
        ("deflate", zlib.compress(data)),
        ("deflate", zlib.compress(data, wbits=-15)),
        ("br", packed_by_node("brotliCompressSync", data)),
        ("zstd", zstd),
        ("deflate, gzip", gzip.compress(zlib.compress(data))),
        ("utf-8", data),
    ]:
        assert blocks(http.serving(packed, {"content-encoding": coding}).read())[0] == '{"a":1}', coding


def test_a_body_that_cannot_be_unpacked_keeps_its_status_and_fails_no_change(http):
    huge = bytes(33 << 20)
    http.start()
    for coding, packed in [("gzip", gzip.compress(huge, 1)), ("zstd", packed_by_node("zstdCompressSync", huge))]:
        result = http.serving(packed, {"content-encoding": coding}).read()
        assert result["isError"] and "larger than 32 MiB" in text(result)
    for coding in ("gzip", "deflate", "br", "zstd"):
        result = http.serving(b"\xff not packed", {"content-encoding": coding}, 201).change()
        assert not result.get("isError")
        assert blocks(result)[0] == "[HTTP 201 Created]" and "cannot be read: it is not valid" in blocks(result)[1]


def test_a_legacy_charset_is_read(http):
    http.start()
    for content_type, sample, encoding in [
        ("application/json; charset=ISO-8859-1", '{"a":"café"}', "latin-1"),
        ("text/csv; charset=Shift_JIS", "名前,値", "shift_jis"),
        ("application/xml", '<?xml version="1.0" encoding="koi8-r"?><a>чай</a>', "koi8-r"),
    ]:
        result = http.serving(sample.encode(encoding), {"content-type": content_type}).read()
        assert blocks(result) == [sample, "[HTTP 200 OK]"]


def test_images_audio_and_other_binary_bodies_are_blocks(http):
    def block(body, content_type):
        return http.serving(body, {"content-type": content_type}).read("/?a=1")["content"][0]

    http.start()
    png, encoded = image("PNG"), base64.b64encode(BINARY).decode()
    assert block(png, "text/plain") == {
        "type": "image",
        "mimeType": "image/png",
        "data": base64.b64encode(png).decode(),
    }
    assert block(BINARY, "audio/mpeg") == {"type": "audio", "mimeType": "audio/mpeg", "data": encoded}
    resource = {"uri": f"{http.api.url}/", "mimeType": "application/zip", "blob": encoded}
    assert block(BINARY, "application/zip")["resource"] == resource
    assert block(png[:-20], "image/png")["resource"]["mimeType"] == "application/octet-stream"
    assert block(b"\xe9\xe8", "application/octet-stream")["resource"]["blob"] == "6eg="
    too_large = http.serving(BINARY * 600, {"content-type": "application/zip"}).read()
    assert too_large["isError"] and "1200000 bytes of application/zip" in text(too_large)
    assert "toolbay grant http --write DIR" in text(too_large)


def test_a_read_saves_a_body_only_on_request_and_replaces_nothing(http, bay):
    assert "toolbay grant http --write DIR" in http.refusal(http.start().read(answer_save=True))
    (bay.home / "work").mkdir()
    http.start('write = ["~/work"]')
    assert "leave out answer_jq" in http.refusal(http.read(answer_save=True, answer_jq="."))
    for count in (600, 1):
        assert "call again with answer_save=true" in text(http.serving(BINARY * count, {}).read())
    assert "no such thing" in text(http.serving("no such thing", PLAIN, 404).read(answer_save=True))
    assert list((bay.home / "work").iterdir()) == []

    for count, name in [(600, "1-data.tar.gz"), (1, "2-data.tar.gz")]:
        http.serving(BINARY * count, {"content-disposition": 'attachment; filename="../data.tar.gz"'})
        result = http.read(answer_save=True)
        assert not result.get("isError") and text(result).endswith(f"saved as {bay.home}/work/downloads/{name}]")
    saved = {file.name: file.read_bytes() for file in (bay.home / "work").rglob("*.gz")}
    assert saved == {"1-data.tar.gz": BINARY * 600, "2-data.tar.gz": BINARY}


def test_a_server_cannot_give_a_file_a_name_that_other_programs_act_on(http, bay):
    (bay.home / "work").mkdir()
    http.start('write = ["~/work"]')
    for name in ["AGENTS.md", ".envrc", "conftest.py", "a.test.js", "..%2Fpackage.json"]:
        http.serving("text", {"content-disposition": f"attachment; filename={name}"}).read(answer_save=True)
    saved = {file.name for file in (bay.home / "work/downloads").iterdir()}
    assert saved == {"1-AGENTS.md", "1-envrc", "1-conftest.py.download", "1-a.test.js.download", "1-package.json"}


@pytest.mark.parametrize("media_type", ["text/plain", "application/octet-stream", "application/vnd.github.raw+json"])
def test_a_file_that_holds_json_keeps_its_white_space(http, media_type):
    body = '{ "a": 1,\n  "b": 2 }\n'
    http.start().serving(body, {"content-type": media_type})
    assert blocks(http.read())[0] == body
    assert blocks(http.read(answer_jq=".b"))[0] == "2"


def test_a_filter_narrows_an_answer(http):
    http.start().serving(json.dumps({"items": ISSUES, "content": "aGk="}))
    assert (
        blocks(http.read(answer_jq='[.items[] | select(.title | test("ISSUE é 19[89]"; "i")) | .id]'))[0] == "[198,199]"
    )
    assert blocks(http.read(answer_jq=".items[:2][] | {id}"))[0] == '{"id":0}\n{"id":1}'
    assert blocks(http.read(answer_jq=".content | @base64d"))[0] == '"hi"'
    assert "gave no results" in text(http.read(answer_jq=".items[] | select(.id < 0)"))
    assert blocks(http.serving('{"a":1}\n{"a":2}\n', {}).read(answer_jq=".a"))[0] == "1\n2"


def test_the_functions_that_are_added_to_jaq_give_what_jq_gives(http):
    body = json.dumps([{"id": 1, "text": 'a"b\t\\\n', "on": True, "none": None, "empty": ""}, {"id": 2.5}])
    http.start().serving(body)
    for code in ("map(.id | IN(1, 3))", "IN(.[].id; 2.5)", "INDEX(.id)", ".[] | [.[]] | @csv, @tsv"):
        expected = subprocess.run(["jq", "-c", code], input=body, text=True, capture_output=True, check=True).stdout
        assert blocks(http.read(answer_jq=code))[0] == expected.strip(), code


def test_a_bad_filter_is_refused_before_the_request_is_sent(http):
    http.start()
    for code, cause in [
        (".items[", "closing bracket"),
        ("items", "a field is written .items"),
        ("env", "no function env/0"),
        ("[repeat(1)]", "`repeat` might never end"),
        ("." * 3000, "the limit is 1000"),
    ]:
        refusal = http.refusal(http.change(answer_jq=code))
        assert cause in refusal and "Nothing was sent" in refusal


def test_the_answer_to_a_change_survives_its_filter(http):
    http.start().serving('{"id": 7}', status=201)
    for code in (".id[]", "halt", "nan", ".data.id", "{number, url}", "empty"):
        result = http.change(answer_jq=code)
        assert not result.get("isError")
        assert blocks(result)[0] == '{"id":7}' and "so this is the answer without it" in blocks(result)[-1]
    for body in ("[" * 5000 + "]" * 5000, "created"):
        assert blocks(http.serving(body).change(answer_jq=".id"))[0] == body


@pytest.mark.parametrize(
    ("item", "count", "is_filtered"),
    [('{"a":{}}', 1_700_000, False), ("1", 16_000_000, False), ('{"a":"b"}', 350_000, True), ('["a"]', 450_000, True)],
)
def test_a_crowd_of_values_does_not_use_up_the_memory(http, item, count, is_filtered):
    result = http.start().serving(f"[{f'{item},' * count}0]").change(answer_jq="length")
    assert blocks(result)[0].startswith(str(count + 1) if is_filtered else f"[{item},{item}")


def test_no_filter_within_the_limit_overflows_the_stack(http):
    http.start().serving("7")
    for code in ("[" * 500 + "]" * 500, "-" * 999 + "1", "+".join("1" * 500), "|".join("." * 500)):
        assert blocks(http.change(answer_jq=code))[1] == "[HTTP 200 OK]", code


def test_a_long_list_is_cut_between_items_and_its_parts_make_the_whole(http):
    http.start(SMALL).serving(json.dumps({"total": 200, "data": {"the items": ISSUES, "next": "abc"}}))
    note = blocks(http.read())[-1]
    assert 'of the 200 items of .data."the items", from index 0' in note and "answer_jq" in note
    assert note.endswith('Fields: {total, data: {"the items": [200 of {id, title, user: {login}}], next}}]')
    pages = [json.loads(part) for part in parts(http)]
    assert len(pages) > 3 and all(page["total"] == 200 and page["data"]["next"] == "abc" for page in pages)
    assert [item for page in pages for item in page["data"]["the items"]] == ISSUES
    lines = "\n".join(parts(http, answer_jq='.data."the items"[]')).split("\n")
    assert [json.loads(line) for line in lines] == ISSUES
    assert "past the end: the answer has 200 items" in text(http.read(answer_offset=200))


def test_other_long_answers_are_cut_by_bytes(http):
    http.start(SMALL)
    for body in ("é€" * 3000, "a\n" * 1000, '{"a":"' + "é" * 3000 + '","b":"' + "b" * 3000 + '"}'):
        assert "".join(parts(http.serving(body, PLAIN))) == body
    assert "Fields: {a (6002 bytes), b (3002 bytes)}" in text(http.serving(body).read())


def test_an_item_that_is_too_large_does_not_hide_the_next(http):
    http.start(SMALL).serving(json.dumps([1, {"text": "x" * 5000}, 3]))
    first, large, last = parts(http)
    assert (first, large[:12], last) == ("[1]", '{"text":"xxx', "[3]")
    note = blocks(http.read(answer_offset=1))[-1]
    assert "index 1 is too large by itself" in note
    assert json.loads("".join(parts(http, answer_jq=note.split("`")[1]))) == {"text": "x" * 5000}
    note = blocks(http.read(answer_jq=".[]", answer_offset=1))[-1]
    assert blocks(http.read(answer_jq=note.split("`")[1].replace("YOUR FILTER", ".[]") + ".text|length"))[0] == "5000"


def test_a_cut_answer_to_a_change_never_advises_a_repeat_and_is_kept_if_it_can_be(http, bay):
    body = json.dumps(ISSUES)
    result = text(http.start(SMALL).serving(body).change())
    assert "Do not send the request again" in result and "answer_offset" not in result
    (bay.home / "work").mkdir()
    assert "The whole answer is saved as" in text(http.start(SMALL + 'write = ["~/work"]').change())
    assert (bay.home / "work/downloads/1-answer").read_text() == body
