"""One table of URIs, which every SDK must answer alike, since the host matches for all of them."""

import pytest
from harness import RpcError
from harness.author import ALL, languages
from harness.packaged import packaged

pytestmark = pytest.mark.timeout(900)

# Each plugin in `tests/languages` has these templates. It answers with the template's name, and then the variables `a`
# and `b`, with `-` for one that is absent.
TEMPLATES = {
    "rest": "match://{+a}",
    "one": "match://{a}",
    "file": "match://file/{a*}{.b}",
    "segments": "match://tree{/a,b}",
    "query": "match://find{?a}{&b}",
    "fragment": "match://page/{+a}{#b}",
    "shadow": "suite://{a}",
}
CASES = {
    "match://x": "one x -",
    "match://x%2Fy%20%C3%A9+": "one x/y é+ -",
    "match://100%": "one 100% -",
    "match://😀": "one 😀 -",
    "match://x/y?z": "rest x/y?z -",
    "suite://log": "shadow log -",
    "match://file/x/v1.2.json": "file x/v1.2 json",
    "match://file/x.d/y": "file x.d/y -",
    "match://tree": "segments - -",
    "match://tree/x": "segments x -",
    "match://tree/x/y": "segments x y",
    "match://tree/x/y/z": "rest tree/x/y/z -",
    "match://find?b=2&other=3&a=x+y%26": "query x y& 2",
    "match://find?a=": "query  -",
    "match://page/x/y#top": "fragment x/y top",
    "match://" + "x/" * 4000: f"rest {'x/' * 4000} -",
    "match://": None,
    "match://%FF": None,
}


def read(client, uri):
    try:
        return client.request("resources/read", uri=uri)["contents"][0]["text"]
    except RpcError as error:
        assert "unknown resource" in str(error)
        return None


@languages(*ALL[:4])
def test_every_sdk_gets_the_same_template_and_variables(bay, built, language):
    client = bay.connect(serve=[built(language) / "suite.wasm", "--storage", "1MiB", "--env", "COLOR=red"])
    listed = client.request("resources/templates/list")["resourceTemplates"]
    assert {each["name"]: each["uriTemplate"] for each in listed}.items() >= TEMPLATES.items()
    assert {uri: read(client, uri) for uri in CASES} == CASES
    # The template `shadow` matches this fixed URI too.
    assert client.request("resources/read", uri="suite://logo")["contents"][0]["blob"] == "AQID"


def test_a_plugin_with_its_own_matcher_is_sent_the_same_uris(bay):
    bay.replace_plugin("own", packaged(resources=[*TEMPLATES.values(), "deep://{path*}"]))
    client = bay.connect()
    # It decodes the values itself, so it gets even those that are not UTF-8.
    assert [uri for uri in CASES if read(client, uri) != uri] == ["match://"]
    assert read(client, "deep://a/b") == "deep://a/b"


def test_a_malformed_template_is_left_out_with_its_reason(bay):
    bay.replace_plugin("own", packaged(resources=["bad://{id", "good://{id}"]))
    shown = bay.run("list").stdout
    assert "template good://{id}" in shown
    assert '"bad://{id" is left out: it is not an RFC 6570 template: it has a `{` that is not closed' in shown
