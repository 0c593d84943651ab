"""`import` moves remote servers, with the tokens in their headers."""

import pytest
from harness.client_servers import ClientFile, files_with, plugins, server
from harness.provider import with_browser
from harness.signed_in import GuardedServer
from harness.sources import install_runtimes

TOKEN = "dummy0token0for0work"


def bridge(url, *options, **rest):
    return server("npx", "-y", "mcp-remote@latest", url, *options, **rest)


def headers_sent_by(bay, far):
    assert bay.run("call", "far_echo", "message=hello").stdout == "hello\n"
    return far.requests[-1]["headers"]


@pytest.mark.parametrize(
    ("client", "entry", "header", "sent"),
    [
        ("claude-code", {"type": "http", "headers": {"Authorization": f"Bearer {TOKEN}"}}, "authorization", "Bearer "),
        ("cursor", {"headers": {"X-Api-Key": TOKEN, "X-Team": "garden"}}, "x-api-key", ""),
        ("vscode", {"headers": {"Authorization": f"Basic {TOKEN}"}}, "authorization", "Basic "),
        ("gemini", {"headers": {"Authorization": f"Token {TOKEN}"}}, "authorization", "Token "),
        ("codex", {"http_headers": {"CONTEXT7_API_KEY": TOKEN}}, "context7_api_key", ""),
    ],
)
def test_a_header_s_token_leaves_the_client_and_is_sent_as_before(bay, remote, client, entry, header, sent):
    far = remote()
    file = ClientFile(install_runtimes(bay), client).write_servers({"far": {"url": far.url, **entry}})
    before = file.text
    moved = file.move("--log", "debug")
    headers = headers_sent_by(bay, far)
    assert headers[header] == sent + TOKEN and headers["x-team"] == entry.get("headers", {}).get("X-Team")
    assert list(file.servers) == ["toolbay"] and files_with(bay, TOKEN) == []
    assert TOKEN not in moved.stdout + moved.stderr
    file.undo()
    assert file.text == before


@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("codex", {"bearer_token_env_var": "FAR_KEY"}),
        ("cursor", {"headers": {"Authorization": "Bearer ${env:FAR_KEY}"}}),
        ("claude-code", {"headers": {"Authorization": "Bearer ${FAR_KEY}"}}),
    ],
)
def test_a_token_in_a_variable_stays_there(bay, remote, client, entry):
    far = remote()
    bay.env["FAR_KEY"] = "the-first"
    ClientFile(install_runtimes(bay), client).write_servers({"far": {"url": far.url, **entry}}).move()
    bay.env["FAR_KEY"] = "the-second"
    assert headers_sent_by(bay, far)["authorization"] == "Bearer the-second"


def test_a_server_behind_a_bridge_gets_the_headers_that_the_bridge_would_fill_in(bay, remote):
    far = remote()
    entry = bridge(far.url, "--allow-http", "--header", "Authorization:${AUTH}", env={"AUTH": f"Bearer {TOKEN}"})
    ClientFile(install_runtimes(bay), "claude-desktop").write_servers({"far": entry}).move()
    assert headers_sent_by(bay, far)["authorization"] == f"Bearer {TOKEN}"
    assert files_with(bay, TOKEN) == []


def test_a_server_that_is_set_to_use_the_older_transport_moves(bay):
    url = "http://127.0.0.1:9/sse"
    entries = {"own": {"url": url, "type": "sse"}, "bridged": bridge(f"{url}/other", "--transport", "sse-only")}
    verdicts = ClientFile(bay, "claude-desktop").write_servers(entries).verdicts()
    assert f"mcp:{url}" in verdicts["own"] and f"mcp:{url}/other" in verdicts["bridged"]


def test_a_server_that_needs_a_sign_in_moves_once_that_is_done(bay, provider):
    guarded = GuardedServer(provider)
    file = ClientFile(install_runtimes(bay), "cursor").write_servers({"far": {"url": guarded.endpoint}})
    assert f"toolbay add mcp:{guarded.endpoint} --name far" in file.move(status=1).stderr
    assert list(file.servers) == ["far"] and plugins(bay) == {}

    flags = ["--name", "far", "--yes", "--accept-recipe", "--login", "--network", provider.url]
    with_browser(bay, "add", f"mcp:{guarded.endpoint}", *flags)
    file.move()
    assert list(file.servers) == ["toolbay"] and list(plugins(bay)) == ["far"]
    assert bay.run("call", "far_whoami").stdout == "ann\n"


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"url": "http://127.0.0.1:9/mcp?api_key=short"}, "its address may hold a token"),
        ({"url": "http://ann:short@127.0.0.1:9/mcp"}, "its address may hold a token"),
        ({"url": "http://127.0.0.1:9/mcp", "headersHelper": "./sign"}, "`headersHelper`"),
        ({"url": "http://127.0.0.1:9/mcp", "headers": {"A": "1", "a": "2"}}, "two values for the header a"),
        (bridge("http://127.0.0.1:9/mcp", "--ignore-tool", "delete*"), "its option --ignore-tool"),
        (bridge("http://127.0.0.1:9/mcp", "--header", "X-Key: ${A}${B}"), "joins a variable"),
        (server("uvx", "mcp-proxy", "http://127.0.0.1:9/mcp"), "mcp-proxy is a bridge"),
    ],
)
def test_a_remote_server_that_would_not_be_the_same_stays(bay, entry, reason):
    verdict = ClientFile(bay, "claude-desktop").write_servers({"far": entry}).verdicts()["far"]
    assert verdict.startswith("stays") and reason in verdict and "short" not in verdict
