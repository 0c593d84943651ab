"""A filter, or a token's scopes, close whatever they do not name."""

import pytest
from harness import RpcError, accept, eventually, post
from harness.issuer import Issuer
from harness.services import free_port

GRAPH = "memory://knowledge-graph"
NOTES = "note://{name}"


def showcase(bay, settings, era="2025-11-25", **options):
    bay.install("showcase", config=f'[plugins.showcase]\nstorage = "1MiB"\n{settings}\n')
    return bay.connect("stdio", era, **options)


def listed(client):
    """The names of the prompts, the URIs of the resources, and the templates."""
    return (
        [prompt["name"] for prompt in client.request("prompts/list")["prompts"]],
        [resource["uri"] for resource in client.request("resources/list")["resources"]],
        [template["uriTemplate"] for template in client.request("resources/templates/list")["resourceTemplates"]],
    )


def read(client, uri):
    return client.request("resources/read", uri=uri)["contents"][0]["text"]


def complete(client, **reference):
    reference["type"] = "ref/resource" if "uri" in reference else "ref/prompt"
    return client.request("completion/complete", ref=reference, argument={"name": "name", "value": ""})["completion"]


def refusal(attempt, name):
    """The error that trying `name` gives, with the name taken out."""
    with pytest.raises(RpcError) as caught:
        attempt(name)
    return str(caught.value).replace(name, "NAME")


def test_a_write_only_memory_cannot_be_read(bay, era):
    settings = '[plugins.memory]\nstorage = "1MiB"\ntools = ["create_*"]\n'
    client = bay.install("memory", config=settings).connect("stdio", era)
    client.ok("memory_create_entities", entities=[{"name": "private", "entityType": "t", "observations": []}])
    assert listed(client) == ([], [], [])
    assert refusal(lambda uri: read(client, uri), GRAPH) == refusal(lambda uri: read(client, uri), "memory://absent")
    bay.configure(f'{settings}resources = ["{GRAPH}"]')
    eventually(lambda: listed(client) == ([], [GRAPH], []))
    assert "private" in read(client, GRAPH)


def test_tools_alone_close_prompts_templates_and_their_completions(bay, era):
    client = showcase(bay, 'tools = ["save"]', era)
    client.ok("showcase_save", name="diary", text="private")
    assert listed(client) == ([], [], [])
    for attempt, closed, absent in [
        (lambda name: client.request("prompts/get", name=name, arguments={"name": "x"}), "showcase_greet", "absent"),
        (lambda name: complete(client, name=name), "showcase_greet", "absent"),
        (lambda uri: complete(client, uri=uri), NOTES, "absent://{name}"),
        (lambda uri: complete(client, uri=uri), "note://diary", "absent://diary"),
        (lambda uri: read(client, uri), "note://diary", "absent://diary"),
    ]:
        assert refusal(attempt, closed) == refusal(attempt, absent)


def test_prompts_alone_close_tools_and_resources(bay):
    client = showcase(bay, 'prompts = ["gr*"]')
    assert (client.tools(), listed(client)) == ({}, (["showcase_greet"], [], []))
    assert complete(client, name="showcase_greet")["values"]


@pytest.mark.parametrize("pattern", ["note://*", NOTES])
def test_a_template_that_is_named_is_listed_read_and_completed(bay, pattern):
    client = showcase(bay, f'tools = ["save"]\nresources = ["{pattern}"]')
    client.ok("showcase_save", name="diary", text="mine")
    assert listed(client) == ([], ["note://diary"], [NOTES])
    assert (read(client, "note://diary"), complete(client, uri=NOTES)["values"]) == ("mine", ["diary"])
    assert "unknown resource" in refusal(lambda uri: read(client, uri), "showcase://logo")


def test_a_pattern_opens_a_part_of_a_template_and_only_its_changes_are_heard(bay, era):
    client = showcase(bay, 'tools = ["save"]\nresources = ["note://team-*"]', era)
    client.follow("note://diary", "note://team-plan")
    client.ok("showcase_save", name="diary", text="private")
    client.ok("showcase_save", name="team-plan", text="open")
    assert client.notice("resources/updated")["uri"] == "note://team-plan"
    assert listed(client) == ([], ["note://team-plan"], [])
    assert read(client, "note://team-plan") == "open"
    refusal(lambda uri: read(client, uri), "note://diary")
    refusal(lambda uri: complete(client, uri=uri), NOTES)
    assert client.notices("resources/updated") == client.notices("prompts/list_changed") == []


def test_a_tenants_list_replaces_only_the_same_list_of_the_plugins(bay):
    base = '[plugins.showcase]\nstorage = "1MiB"\ntools = ["add"]\n'
    bay.install("showcase", config=base + '[tenants.a.plugins.showcase]\nprompts = ["greet"]')
    client = bay.connect(serve=["--tenant", "a"])
    assert (list(client.tools()), listed(client)) == (["showcase_add"], (["showcase_greet"], [], []))


def test_a_call_that_waits_for_an_answer_ends_once_a_filter_closes_it(bay):
    client = showcase(bay, "", capabilities={"elicitation": {}})
    call = client.send("tools/call", name="showcase_delete", arguments={"what": "x"})
    question = client.take(lambda message: message.get("method") == "elicitation/create")
    bay.configure(bay.config.read_text() + 'prompts = ["*"]')
    eventually(lambda: not client.tools())
    client.wire.send({"jsonrpc": "2.0", "id": question["id"], "result": accept(name="Ann")})
    assert client.result(call)["isError"]


def test_a_template_that_is_not_valid_is_an_error(bay):
    bay.configure('plugins.showcase.resources = ["note://{name"]')
    assert "no URI template" in bay.run("list", status=2).stderr


@pytest.fixture
def scoped(bay):
    """A host's address, and a function that makes a token with some scopes."""
    issuer = Issuer()
    port = free_port()
    issuer.audience = f"http://127.0.0.1:{port}/mcp"
    config = f"""http.url = "http://127.0.0.1:{port}"
http.oauth.issuer = "{issuer.url}"
http.oauth.scopes = {{ save = ["showcase_save"], team = ["note://team*"], all = ["*"] }}
tenants."*".plugins.showcase.storage = "1MiB"
"""
    yield bay.install("showcase", config=config).listen(port=port), lambda scope: issuer.token(scope=scope)
    issuer.shutdown()
    issuer.server_close()


def test_a_scope_of_tools_opens_no_prompt_or_resource(bay, scoped):
    url, token = scoped
    client = bay.connect("http", url=url, key=token("save team"))
    client.ok("showcase_save", name="diary", text="private")
    assert listed(client) == ([], [], [])
    argument = {"name": "name", "value": ""}
    for method, params in [
        ("resources/read", {"uri": "note://diary"}),
        ("resources/read", {"uri": "absent://diary"}),
        ("resources/read", {"uri": "note://team%2F..%2Fdiary"}),
        ("prompts/get", {"name": "showcase_greet"}),
        ("completion/complete", {"ref": {"type": "ref/resource", "uri": NOTES}, "argument": argument}),
        ("completion/complete", {"ref": {"type": "ref/prompt", "name": "showcase_greet"}, "argument": argument}),
    ]:
        assert post(url, method, key=token("save team"), **params).status_code == 403, params


def test_a_stream_hears_only_what_its_own_token_opens(bay, scoped):
    url, token = scoped
    client = bay.connect("http", "2025-11-25", url=url, key=token("save team"))
    client.wire.http.headers["authorization"] = f"Bearer {token('all')}"
    client.follow("note://diary", "note://team-plan")
    client.ok("showcase_save", name="diary", text="")
    client.ok("showcase_save", name="team-plan", text="")
    assert client.notice("resources/updated")["uri"] == "note://team-plan"
