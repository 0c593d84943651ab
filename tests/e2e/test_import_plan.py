"""What `import` says of each server. Nothing is downloaded or moved."""

import json
import subprocess

import pytest
from harness import TOOLBAY
from harness.client_servers import CLIENTS, FILESYSTEM, MEMORY, TIME, ClientFile, plugins, server
from harness.isolation import isolated

TOKEN = "dummy0token0for0tests"
GITHUB = ["npx", "-y", "@modelcontextprotocol/server-github"]
GITHUB_TOKEN = "GITHUB_PERSONAL_ACCESS_TOKEN"
GITHUB_SECRET = f"secret {GITHUB_TOKEN} for api.github.com"


def verdict(bay, client, entry, **other_settings):
    return ClientFile(bay, client).write_servers({"it": entry}, **other_settings).verdicts()["it"]


@pytest.mark.parametrize("client", CLIENTS)
def test_each_server_gets_a_verdict_and_no_token_is_shown(bay, client):
    servers = {
        "clock": server(*TIME),
        "hub": server(*GITHUB, env={GITHUB_TOKEN: TOKEN}),
        "unknown": server("npx", "acme-mcp@2", "--key", TOKEN, env={"ACME_TOKEN": TOKEN, "ACME_TEAM": TOKEN}),
        "remote": {"url": f"https://example.com/{TOKEN}/mcp"},
        "bridged": server("npx", "mcp-remote", f"https://example.com/{TOKEN}"),
        "python": server("uvx", "mcp-server-git"),
        "docker": server("docker", "run", "-i", "-e", f"TOKEN={TOKEN}", "ghcr.io/github/github-mcp-server"),
        "browser": server("npx", "@playwright/mcp@latest"),
        "database": server("npx", "mcp-sqlite", "notes"),
        "script": server("node", "/srv/server.js", TOKEN),
        "git": server("npx", f"git+https://{TOKEN}@example.com/a.git"),
        "off": server(*TIME, enabled=False),
        "bay": server(TOOLBAY, "serve"),
    }
    verdicts = ClientFile(bay, client).write_servers(servers).verdicts()
    expected = {
        "clock": "becomes the plugin time, from standard:time",
        "hub": f"becomes the plugin hub, from npm:{GITHUB[2]} | network api.github.com | {GITHUB_SECRET}",
        "unknown": "add npm:acme-mcp@2 --network HOST --env 'ACME_TEAM=VALUE' --secret ACME_TOKEN@HOST -- ARGUMENT",
        "remote": "stays: its address may hold a token",
        "bridged": "stays: its address may hold a token",
        "python": "stays: it is a Python program",
        "docker": "stays: it runs in a container",
        "browser": "stays: it needs a browser",
        "database": "stays: it needs a database's driver",
        "script": "stays: it starts node on this machine",
        "git": "stays: its package comes from a folder, a URL or git",
        "off": "stays: it is switched off",
        "bay": "stays: it is Toolbay itself",
    }
    assert set(verdicts) == set(expected)
    for name, words in expected.items():
        assert words in verdicts[name]
    assert "toolbay add git --read DIR" in verdicts["python"]
    assert "toolbay add sql --read DIR" in verdicts["database"]
    assert TOKEN not in str(verdicts) and plugins(bay) == {}


@pytest.mark.parametrize(
    ("client", "entry", "source"),
    [
        ("claude-code", {"env": {GITHUB_TOKEN: "${WORK}"}}, "read from the variable WORK"),
        ("claude-code", {"env": {GITHUB_TOKEN: "${WORK:-other}"}}, "read from the variable WORK"),
        ("claude-code", {"env": {GITHUB_TOKEN: "${UNSET:-other}"}}, "kept in the secret store"),
        ("claude-code", {}, f"read from the variable {GITHUB_TOKEN}"),
        ("claude-desktop", {"env": {GITHUB_TOKEN: "${WORK}"}}, "kept in the secret store"),
        ("cursor", {"env": {GITHUB_TOKEN: "${env:WORK}"}}, "read from the variable WORK"),
        ("vscode", {"envFile": "${userHome}/.env"}, "kept in the secret store"),
        ("gemini", {"env": {GITHUB_TOKEN: "$WORK"}}, "read from the variable WORK"),
        ("opencode", {"env": {GITHUB_TOKEN: "{env:WORK}"}}, "read from the variable WORK"),
        ("opencode", {"env": {GITHUB_TOKEN: "{file:~/.env}"}}, "read from /"),
        ("codex", {"env_vars": [GITHUB_TOKEN, "HTTPS_PROXY"]}, f"read from the variable {GITHUB_TOKEN}"),
        ("codex", {"env_vars": [{"name": GITHUB_TOKEN, "source": "local"}]}, f"read from the variable {GITHUB_TOKEN}"),
    ],
)
def test_a_reference_to_a_token_is_read_as_its_client_reads_it(bay, client, entry, source):
    bay.env |= {"WORK": TOKEN, GITHUB_TOKEN: TOKEN}
    (bay.home / ".env").write_text(f"{GITHUB_TOKEN}={TOKEN}\nOTHER_TOKEN=x\n")
    assert f"{GITHUB_SECRET}, {source}" in verdict(bay, client, server(*GITHUB, **entry))


@pytest.mark.parametrize(
    ("arguments", "env", "reason"),
    [
        ([], {GITHUB_TOKEN: ""}, f"its recipe needs {GITHUB_TOKEN}"),
        ([], {GITHUB_TOKEN: "${input:pat}"}, "run this at a terminal"),
        ([], {"OTHER_PASSWORD": "x"}, "OTHER_PASSWORD may hold a token"),
        ([], {"OTHER": TOKEN}, "OTHER may hold a token"),
        ([], {"OTHER": "${env:HOME}"}, "OTHER may hold a token"),
        ([], {"PROXY": "https://ann:pw@api.github.com"}, "PROXY may hold a token"),
        ([], {"GITHUB_HOST": "git.example.com"}, "GITHUB_HOST names a host that its recipe does not grant"),
        ([], {"NODE_EXTRA_CA_CERTS": "/etc/ca.pem"}, "names a file or a folder"),
        ([], {"npm_config_registry": "https://npm.example.com"}, "a registry of its own"),
        ([], {"NODE_TLS_REJECT_UNAUTHORIZED": "0"}, "turns off the check of certificates"),
        ([], {"GITHUB_SSL_VERIFY": "False"}, "turns off the check of certificates"),
        (["--insecure"], {}, "turns off the check of certificates"),
        (["--client-secret", "x"], {}, "--client-secret may hold a token"),
        ([TOKEN], {}, "one of its arguments may hold a token"),
        ([f"-t{TOKEN}"], {}, "one of its options may hold a token"),
        ([f"--token {TOKEN}"], {}, "one of its options may hold a token"),
        (["--token", "another"], {}, "two values"),
        (["--url=http://api.github.com"], {}, "--url names a host"),
        (["--config", "settings.json"], {}, "names a file"),
    ],
)
def test_a_server_stays_if_its_recipe_does_not_cover_its_entry(bay, arguments, env, reason):
    said = verdict(bay, "vscode", server(*GITHUB, *arguments, env={GITHUB_TOKEN: TOKEN} | env))
    assert said.startswith("stays") and reason in said and TOKEN not in said


def test_a_token_among_the_arguments_gives_way_to_its_secret(bay):
    figma = server("npx", "-y", "figma-developer-mcp", f"--figma-api-key={TOKEN}", "--json")
    assert "arguments '--figma-api-key=${FIGMA_API_KEY}' --json --stdio" in verdict(bay, "cursor", figma)


def test_an_argument_that_looks_like_a_reference_reaches_the_server_as_it_is(bay):
    said = verdict(bay, "claude-desktop", server(*GITHUB, "${A}", "${a b}", env={GITHUB_TOKEN: TOKEN}))
    assert "arguments '$${A}' '${a b}'" in said


def test_a_hook_for_every_tool_and_a_check_of_certificates_keep_no_server(bay):
    (bay.home / ".claude").mkdir()
    (bay.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"A": [{"matcher": "mcp__.*__.*"}]}}))
    entry = server(*GITHUB, env={GITHUB_TOKEN: TOKEN, "SSL_VERIFY": "true", "SKIP_TLS_VERIFY": "false"})
    assert verdict(bay, "claude-code", entry).startswith("becomes")


def test_a_self_hosted_instance_takes_the_place_of_the_usual_host(bay):
    env = {"GITLAB_PERSONAL_ACCESS_TOKEN": TOKEN, "GITLAB_API_URL": "http://localhost:8929/api/v4"}
    said = verdict(bay, "cursor", server("npx", "@zereight/mcp-gitlab", env=env))
    assert "network http://localhost:8929 | secret GITLAB_PERSONAL_ACCESS_TOKEN for http://localhost:8929" in said
    assert "gitlab.com" not in said


def test_a_self_hosted_instance_stays_if_its_name_is_not_known_to_be_public(bay):
    env = {"GITLAB_PERSONAL_ACCESS_TOKEN": TOKEN, "GITLAB_API_URL": "https://git.example.invalid/api/v4"}
    ClientFile(bay, "cursor").write_servers({"it": server("npx", "@zereight/mcp-gitlab", env=env)})
    shown = subprocess.run(isolated([TOOLBAY, "import", "cursor"], **bay.env), capture_output=True, text=True)
    assert shown.stdout.startswith("it stays: its host git.example.invalid cannot be found")


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (server(*FILESYSTEM), "takes its folders from the client"),
        (server(*FILESYSTEM, "."), "a relative path"),
        (server(*FILESYSTEM, "${workspaceFolder}"), "depends on the project"),
        (server(*FILESYSTEM, "${userHome}"), "Toolbay's config"),
        (server(*FILESYSTEM, "~/absent"), "is not a folder"),
        (server(*MEMORY), "its graph could not come with it"),
        (server("docker", "run", "-i", "-v", "graph:/app/dist", "mcp/memory"), "in a volume"),
        (server("docker", "run", "-i", "--network=none", "mcp/fetch"), "its option --network"),
        (server("uvx", "mcp-server-fetch", "--proxy-url", f"http://ann:{TOKEN}@localhost"), "a proxy of its own"),
        (server("npx", "mcp-server-fetch"), "no recipe"),
        (server("uvx", "--from", "git+https://example.com/fork", "mcp-server-time"), "a Python program"),
        (server(*TIME, sandboxEnabled=True), "`sandboxEnabled` restricts it"),
        (server(*TIME, timeout=60), "`timeout` is not between"),
        ({"args": []}, "no command"),
        (server(""), "its command is empty"),
        ({"command": "uvx", "args": "mcp-server-time"}, "not a list"),
        (None, "not an object"),
    ],
)
def test_a_reference_server_stays_if_its_plugin_would_not_be_the_same(bay, entry, reason):
    said = verdict(bay, "vscode", entry)
    assert said.startswith("stays") and reason in said and TOKEN not in said


def test_the_servers_of_claude_codes_projects_stay_theirs(bay):
    clock = server(*TIME)
    projects = {"/a": {"mcpServers": {"own": clock, "hidden": clock}}, "/b": {"disabledMcpServers": ["paused"]}}
    file = ClientFile(bay, "claude-code").write_servers({"hidden": clock, "paused": clock}, projects=projects)
    verdicts = file.verdicts()
    assert verdicts["own (in /a)"] == "stays: it is for one project, and a plugin would be there in all of them"
    assert "the project /a has its own" in verdicts["hidden"]
    assert "switched off in the project /b" in verdicts["paused"]
    assert "no server to move" in file.move().stderr and "toolbay" not in file.servers


@pytest.mark.parametrize(
    ("client", "settings", "other_file", "reason"),
    [
        ("gemini", {"mcp": {"excluded": ["IT"]}}, None, "`mcp.excluded`"),
        ("gemini", {"mcp": {"allowed": ["toolbay"]}}, None, "`mcp.allowed`"),
        ("gemini", {}, (".gemini/mcp-server-enablement.json", {"it": {"enabled": False}}), "switched off"),
        ("gemini", {}, (".gemini/policies/a.toml", '[[rule]]\nmcpName = "it"\ndecision = "ask_user"'), "a.toml"),
        ("claude-code", {}, (".claude/settings.json", {"permissions": {"deny": ["mcp__it"]}}), "all of its tools"),
        ("claude-code", {}, (".claude/settings.json", {"permissions": {"ask": ["mcp__it__a"]}}), "has a rule"),
        ("claude-code", {}, (".claude/settings.json", {"hooks": {"A": [{"matcher": "mcp__it__.*"}]}}), "has a rule"),
        ("claude-code", {}, (".claude/settings.json", {"hooks": {"A": [{"matcher": "mcp__(a|it)__"}]}}), "has a rule"),
        ("claude-code", {}, (".claude/settings.json", {"hooks": {"A": [{"matcher": "mcp__.*__get"}]}}), "has a rule"),
        ("claude-code", {}, (".claude/settings.json", {"permissions": {"deny": ["mcp__*__get*"]}}), "has a rule"),
        ("claude-code", {}, (".claude/settings.json", "{"), "cannot be read"),
        ("opencode", {"tools": {"it*": False}}, None, "restricts its tools"),
        ("opencode", {"permission": {"it_convert_time": "ask"}}, None, "restricts its tools"),
        ("opencode", {"agent": {"plan": {"tools": {"it_*": False}}}}, None, "the agent plan"),
        ("opencode", {}, (".config/opencode/config.json", {"mcp": {"it": {"timeout": 9000}}}), "several files"),
    ],
)
def test_a_rule_that_would_not_follow_a_server_keeps_it(bay, client, settings, other_file, reason):
    if other_file:
        path, contents = other_file
        (bay.home / path).parent.mkdir(parents=True, exist_ok=True)
        (bay.home / path).write_text(contents if isinstance(contents, str) else json.dumps(contents))
    said = verdict(bay, client, server(*TIME), **settings)
    assert said.startswith("stays") and reason in said


@pytest.mark.parametrize(
    ("client", "entry", "settings", "reason"),
    [
        ("cursor", {"url": "https://tools.example.com/mcp"}, {}, "leads to another server"),
        ("cursor", server(TOOLBAY, "serve", "--tenant", "acme"), {}, "has other arguments"),
        ("codex", server(TOOLBAY, "serve", enabled=False), {}, "switched off"),
        ("codex", server(TOOLBAY, "serve", enabled_tools=["echo"]), {}, "only the tools that it lists"),
        ("gemini", server(TOOLBAY, "serve"), {"mcp": {"allowed": ["it"]}}, "`mcp.allowed`"),
    ],
)
def test_nothing_moves_behind_an_entry_that_would_not_serve_it(bay, client, entry, settings, reason):
    file = ClientFile(bay, client).write_servers({"it": server(*TIME), "toolbay": entry}, **settings)
    before = file.text
    assert reason in file.move(status=2).stderr
    assert file.text == before and plugins(bay) == {}


@pytest.mark.parametrize(
    ("client", "text", "cause"),
    [
        ("cursor", None, "does not exist"),
        ("cursor", f'{{"mcpServers": {{"a": {TOKEN}}}}}', "not valid JSON"),
        ("cursor", '{"mcpServers": []}', "`mcpServers` is not an object"),
        ("codex", f"[mcp_servers.a]\nkey = {TOKEN}\n", "line 2"),
    ],
)
def test_a_file_that_cannot_be_read_is_an_error_that_quotes_none_of_it(bay, client, text, cause):
    file = ClientFile(bay, client)
    if text:
        file.write(text)
    said = file.move(status=2).stderr
    assert cause in said and TOKEN not in said


@pytest.mark.parametrize(
    ("client", "keys"), [("gemini", {"trust": True}), ("codex", {"default_tools_approval_mode": "approve"})]
)
def test_it_warns_if_the_client_would_stop_asking_before_a_call(bay, client, keys):
    for entry, is_warned in ((server(TOOLBAY, "serve"), False), (server(TOOLBAY, "serve", **keys), True)):
        ClientFile(bay, client).write_servers({"it": server(*TIME), "toolbay": entry})
        assert ("without asking you" in bay.run("import", client, status=1).stderr) == is_warned


def test_a_name_cannot_pass_for_a_verdict_or_steer_the_terminal(bay):
    ClientFile(bay, "cursor").write_servers({"a\x1b[2J\nb": server("node")})
    assert bay.run("import", "cursor").stdout.startswith("a\\u{1b}[2J\\nb stays")
