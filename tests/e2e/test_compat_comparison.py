"""The comparison in `make compat` allows what truly varies, and finds everything else."""

import base64
import copy
import gzip

import jsonschema
import pytest
from compat.arguments import make_arguments
from compat.comparison import compare
from compat.pins import read_pins
from compat.recipe_checks import check_recipe
from compat.tour import has_failed

SLACK = read_pins()["slack"]
TOKEN = SLACK.secret_values()["SLACK_BOT_TOKEN"]


def transcript(text="Sent", tool=None, result=None, **changes):
    """A tour with a list and two calls, of which the last makes a request."""
    headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
    request = {"method": "POST", "host": "slack.com", "path": "/post", "query": "a=1", "headers": headers, "body": "{}"}
    request["headers"] |= changes.pop("headers", {})
    outcome = {"content": [{"type": "text", "text": text}], **(result or {})}
    return {
        "tools/list": {"outcome": {"post": {"name": "post", "description": "Posts.", **(tool or {})}}, "requests": []},
        "first": {"outcome": {"content": []}, "requests": []},
        "post": {"outcome": outcome, "requests": [request | changes]},
    }


def places(ours, node=None, again=None):
    node = node or transcript()
    return [f"{each.step}{each.place}" for each in compare(SLACK, node, again or node, ours)]


@pytest.mark.parametrize(
    "change, place",
    [
        ({"text": "Sent."}, "post/outcome/content/0/text"),
        ({"result": {"isError": True}}, "post/outcome/isError"),
        ({"result": {"structuredContent": {}}}, "post/outcome/structuredContent"),
        ({"tool": {"description": "Sends."}}, "tools/list/outcome/post/description"),
        ({"method": "PUT"}, "post/requests/0/method"),
        ({"host": "example.com"}, "post/requests/0/host"),
        ({"path": "/post/"}, "post/requests/0/path"),
        ({"query": "a=%31"}, "post/requests/0/query"),
        ({"body": "{ }"}, "post/requests/0/body"),
        ({"headers": {"authorization": "Bearer other"}}, "post/requests/0/headers/authorization"),
        ({"headers": {"user-agent": "other"}}, "post/requests/0/headers/user-agent"),
    ],
)
def test_each_kind_of_difference_is_found(change, place):
    assert places(transcript(**change)) == [place]


def test_a_missing_step_or_request_is_found_and_so_is_a_repeated_request():
    ours = transcript()
    ours["post"]["requests"] *= 2
    assert places(ours) == ["post/requests"]
    ours["post"]["requests"] = []
    assert places(ours) == ["post/requests"]
    del ours["post"]
    assert places(ours) == ["post"]


def test_true_is_not_one():
    node, ours = (transcript(result={"structuredContent": {"done": done}}) for done in (True, 1))
    assert places(ours, node) == ["post/outcome/structuredContent/done"]


def test_the_connections_headers_are_allowed():
    node = transcript(headers={"connection": "keep-alive", "accept-encoding": "gzip"})
    assert places(transcript(), node) == []


@pytest.mark.parametrize(
    "text, is_allowed",
    [
        ("Job c3 of 2 at 2027-01-03T00:00:09.5Z", True),
        ("Job c3 of 3 at 2027-01-03T00:00:09.5Z", False),
        ("Job of 2 at 2027-01-03T00:00:09.5Z", False),
        ("Job undefined of 2 at NaN", False),
    ],
)
def test_only_the_words_that_vary_under_node_may_differ(text, is_allowed):
    node = transcript("Job a1 of 2 at 2027-01-02T10:00:01.1Z")
    again = transcript("Job b2 of 2 at 2027-01-02T10:00:02.7Z")
    assert (places(transcript(text), node, again) == []) == is_allowed


def test_the_engines_wording_is_allowed_but_not_another_fault():
    node = transcript("Cannot read properties of undefined (reading 'map')")
    assert places(transcript("cannot read property 'map' of undefined"), node) == []
    assert places(transcript("cannot read property 'length' of undefined"), node) != []


def test_nodes_version_may_differ_but_not_the_servers():
    node = transcript(headers={"user-agent": "client/1.2.3 (node 22.22.3)"})
    assert places(transcript(headers={"user-agent": "client/1.2.3 (node 22.22.0)"}), node) == []
    assert places(transcript(headers={"user-agent": "client/1.2.0 (node 22.22.3)"}), node) != []


def test_gzip_data_is_compared_by_what_it_holds():
    def packed(text, level):
        return transcript(base64.b64encode(gzip.compress(text, level, mtime=0)).decode())

    assert places(packed(b"seeds " * 20, 0), packed(b"seeds " * 20, 9)) == []
    assert places(packed(b"weeds " * 20, 9), packed(b"seeds " * 20, 9)) != []


def test_the_requests_of_a_start_may_come_with_the_first_call_and_no_later():
    node = transcript()
    greeting = node["post"]["requests"][0] | {"path": "/hello"}
    at_first_call, later = copy.deepcopy(node), copy.deepcopy(node)
    node["tools/list"]["requests"].append(greeting)
    at_first_call["first"]["requests"].append(greeting)
    later["post"]["requests"].append(greeting)
    assert places(at_first_call, node) == []
    assert places(later, node) == ["post/requests"]


def test_the_request_of_a_start_may_have_a_random_id():
    def greeting_in(step, session):
        tour = transcript()
        tour[step]["requests"].append(tour["post"]["requests"][0] | {"path": "/hello", "query": f"session={session}"})
        return tour

    assert places(greeting_in("first", "c3"), greeting_in("tools/list", "a1"), greeting_in("tools/list", "b2")) == []


def test_a_forms_boundary_may_differ_but_not_its_parts():
    def form(boundary, part):
        headers = {"content-type": f"multipart/form-data; boundary={boundary}"}
        return transcript(headers=headers, body=f"--{boundary}\r\n\r\n{part}\r\n--{boundary}--")

    assert places(form("x-y-z", "seeds"), form("xyz", "seeds")) == []
    assert places(form("x-y-z", "weeds"), form("xyz", "seeds")) == ["post/requests/0/body"]


def test_a_recipe_must_deliver_its_token_and_grant_no_unused_host():
    assert check_recipe(SLACK, transcript(), transcript()) == []
    unfilled = transcript(headers={"authorization": "Bearer toolbay-secret-SLACK_BOT_TOKEN-placeholder"})
    assert check_recipe(SLACK, transcript(), unfilled) == [
        "a placeholder reached slack.com",
        "no request had the value of SLACK_BOT_TOKEN",
    ]
    elsewhere = transcript(host="example.com")
    assert check_recipe(SLACK, elsewhere, transcript()) == ["the recipe grants slack.com, which no tool used"]


@pytest.mark.parametrize("text", ["Error: no", '{"error": "no"}', "**Error**", "Failed to post"])
def test_a_failure_in_ordinary_text_is_no_success(text):
    assert has_failed(transcript(text)["post"]["outcome"])
    assert not has_failed(transcript("Errors: 0")["post"]["outcome"])


@pytest.mark.parametrize("with_options", [True, False])
def test_made_arguments_fit_their_schema(with_options):
    node = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/node"}}}}
    properties = {
        "tree": {"$ref": "#/$defs/node"},
        "size": {"type": "integer", "exclusiveMinimum": 5},
        "when": {"anyOf": [{"type": "null"}, {"type": "string", "pattern": "^\\d{4}-\\d\\d-\\d\\d$"}]},
        "tags": {"type": "array", "minItems": 2, "items": {"enum": ["a", "b"]}},
        "note": {"type": "string", "maxLength": 3},
    }
    required = ["tree", "size", "when", "tags"]
    schema = {"type": "object", "properties": properties, "required": required, "$defs": {"node": node}}
    arguments = make_arguments(schema, {}, with_options)
    jsonschema.validate(arguments, schema)
    assert list(arguments) == (list(properties) if with_options else required)
