"""`connect`, and an installed Toolbay."""

import json
import re
import stat
import subprocess
import tarfile

import pytest
from harness import ROOT, TOOLBAY, tenant
from harness.client_settings import FILES, URL, entry, settings


def inspector(config, home, *words):
    command = ["mcp-inspector", "--cli", "--config", config, "--server", "toolbay", "--method", *words]
    return json.loads(subprocess.run(command, env=home, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize("client", FILES)
def test_the_entry_starts_toolbay_and_repeating_changes_nothing(bay, client):
    printed = entry(client, bay.run("connect", client, "--print").stdout)
    assert not settings(bay, client).exists()
    bay.run("connect", client)
    written = settings(bay, client).read_text()
    assert entry(client, written) == printed
    assert (printed["command"], printed["args"]) == (str(TOOLBAY.resolve()), ["serve"])
    assert printed["env"] == {"XDG_CACHE_HOME": bay.env["XDG_CACHE_HOME"]}
    assert "already" in bay.run("connect", client).stderr and settings(bay, client).read_text() == written


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("claude-code", {"type": "http", "url": URL, "headers": {"Authorization": "Bearer ${KEY}"}}),
        ("cursor", {"url": URL, "headers": {"Authorization": "Bearer ${env:KEY}"}}),
        ("vscode", {"type": "http", "url": URL, "headers": {"Authorization": "Bearer ${env:KEY}"}}),
        ("codex", {"url": URL, "bearer_token_env_var": "KEY"}),
        ("gemini", {"httpUrl": URL, "headers": {"Authorization": "Bearer ${KEY}"}}),
    ],
)
def test_a_hosted_toolbay(bay, client, expected):
    bay.run("connect", client, "--url", "https://tools.example.com", "--key-env", "KEY")
    assert entry(client, settings(bay, client).read_text()) == expected
    elsewhere = ["connect", client, "--url", "https://other.example.com/mcp"]
    assert "--replace" in bay.run(*elsewhere, status=2).stderr
    bay.run(*elsewhere, "--replace")
    assert "KEY" not in settings(bay, client).read_text()


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "vscode",
            '\ufeff{\r\n\t// mine\r\n\t"servers": {\r\n\t\t"a": { "command": "é" }, /* kept */\r\n'
            '\t\t"toolbay": {\r\n\t\t\t"command": "/old/toolbay",\r\n\t\t\t"timeout": 1e3, // slow\r\n\t\t},\r\n\t},\r\n}\r\n',
        ),
        (
            "codex",
            '# mine\r\nmodel = "x" # kept\r\n\r\n[mcp_servers.toolbay]\r\ncommand = "/old/toolbay"\r\n'
            "timeout = 1e3 # slow\r\n\r\n[mcp_servers.a]\r\ncommand = 'é'\r\n",
        ),
    ],
)
def test_the_rest_of_the_file_stays(bay, client, text):
    file, real = settings(bay, client, text), bay.home / "dotfile"
    file.rename(real)
    file.symlink_to(real)
    real.chmod(0o640)
    bay.configure(tenant("a", "", "ci"))
    bay.run("connect", client, "--config", bay.config, "--tenant", "a")
    new = real.read_bytes().decode()
    lines = iter(new.split("\r\n"))
    assert all(line in lines for line in text.replace("/old/toolbay", str(TOOLBAY.resolve())).split("\r\n"))
    assert json.dumps(["serve", "--config", str(bay.config), "--tenant", "a"], ensure_ascii=False) in new
    assert "\n" not in new.replace("\r\n", "") and stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize("text", ['{"mcpServers": ', "[]", '{"a": 1 b: 2}', '{"mcpServers": 3}'])
def test_a_file_that_is_not_understood_is_left_alone(bay, text):
    file = settings(bay, "cursor", text)
    assert "is unchanged" in bay.run("connect", "cursor", status=2).stderr and file.read_text() == text


def test_nothing_of_an_entry_is_lost_or_left_stale_unasked(bay):
    text = f'# top\n[mcp_servers.toolbay]\ncommand = "{TOOLBAY.resolve()}"\nargs = [\n  "serve", # mine\n]\n'
    file = settings(bay, "codex", text + 'env = { XDG_DATA_HOME = "/gone", KEPT = "1" }\n')
    assert "other XDG_* folders" in bay.run("connect", "codex", status=2).stderr
    settings(
        bay, "cursor", json.dumps({"mcpServers": {"toolbay": {"url": URL, "headers": {"Authorization": "Bearer k"}}}})
    )
    assert "holds a key" in bay.run("connect", "cursor", "--url", URL, "--key-env", "KEY", status=2).stderr
    settings(bay, "codex", text + 'env = { KEPT = "1" }\n')
    bay.run("connect", "codex")
    assert text in file.read_text()
    assert set(entry("codex", file.read_text())["env"]) == {"KEPT", "XDG_CACHE_HOME"}
    settings(bay, "codex", text.replace("# mine", '"/plugins"'))
    assert "other arguments" in bay.run("connect", "codex", status=2).stderr
    bay.run("connect", "codex", "--replace", "--url", URL, "--key-env", "KEY")
    assert "sends a key" in bay.run("connect", "codex", "--url", URL, status=2).stderr
    assert "# top\n" in file.read_text() and "args" not in file.read_text()


def test_what_a_client_cannot_do_safely_is_refused(bay):
    assert "Connectors" in bay.run("connect", "claude-desktop", "--url", URL, status=2).stderr
    assert "use https" in bay.run("connect", "cursor", "--url", "http://tools.example.com", status=2).stderr


def make(*words):
    """With the binary and the plugins that the tests have built."""
    built = ["--old-file=release", "--old-file=standard-plugins", "--old-file=runtime", f"BINARY={TOOLBAY}"]
    return subprocess.run(
        ["make", "-s", *built, *words], cwd=ROOT, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def test_the_readme_s_quick_start(bay):
    start = re.search(r"```sh\n(make install.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1].splitlines()
    bay.plugins.rmdir()
    make("install", f"HOME={bay.home}")
    env = bay.env | {"PATH": f"{bay.home}/.local/bin:{bay.env['PATH']}"}
    # Where a person would answer `y`.
    script = re.sub(r"(toolbay add \w+)", r"\1 --yes", "\n".join(start[1:]))
    assert "Europe/Paris" in subprocess.check_output(["sh", "-ec", script], env=env, cwd=bay.home, text=True)
    call = ["--tool-name", "files_write_file", "--tool-arg", f"path={bay.home}/notes/a.txt", "content=hi"]
    inspector(settings(bay, "claude-desktop"), bay.env, "tools/call", *call)
    assert (bay.home / "notes/a.txt").read_text() == "hi"


def test_the_archive_has_the_standard_plugins(bay):
    with tarfile.open(make("dist", f"DIST={bay.folder}/dist").strip()) as archive:
        archive.extractall(bay.home, filter="data")
    (program,) = bay.home.glob("toolbay-*/bin/toolbay")
    (bay.home / "link").symlink_to(program)
    for plugin in (ROOT / "target/plugins").glob("*.wasm"):
        subprocess.run([bay.home / "link", "add", plugin.stem, "--yes"], env=bay.env, check=True)
    assert subprocess.check_output([program, "call", "echo", "message=hi"], env=bay.env) == b"hi\n"
    assert (program.parents[1] / "share/toolbay/standard/runtimes/node.wasm").is_file()
    assert "make install-plugins" in bay.run("list").stdout
    make("install-plugins", f"HOME={bay.home}")
    assert bay.run("call", "echo", "message=hi").stdout == "hi\n"


def test_the_package_carries_every_file_of_the_sdks():
    def lines(*command):
        return subprocess.check_output(command, cwd=ROOT, text=True).splitlines()

    packaged = {
        path.removesuffix(".in") for path in lines("cargo", "package", "-p", "toolbay", "--list", "--allow-dirty")
    }
    tracked = lines("git", "ls-files", "plugin-sdk", "wit", ":!plugin-sdk/rust/tests")
    wanted = {path.removesuffix(".in") for path in tracked}
    assert wanted - packaged == {"plugin-sdk/rust/wit"}
    assert any(path.startswith("plugin-sdk/rust/wit/") for path in packaged)


def test_completions_and_examples(bay):
    script = bay.run("completions", "bash").stdout
    complete = 'COMP_WORDS=(toolbay connect cl); COMP_CWORD=2; _toolbay toolbay cl connect; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash"], input=f"{script}\n{complete}", text=True) == "claude-desktop claude-code\n"
    commands = re.findall(r"^  ([a-z]+)  ", bay.run("--help").stdout, re.MULTILINE)
    assert "add" in commands
    for command in set(commands) - {"help"}:
        assert f"Examples:\n  toolbay {command}" in bay.run(command, "--help").stdout


def test_connect_says_that_an_entry_is_switched_off(bay):
    assert "switched off" not in bay.run("connect", "codex").stderr
    file = bay.home / ".codex/config.toml"
    file.write_text(file.read_text().replace("[mcp_servers.toolbay]\n", "[mcp_servers.toolbay]\nenabled = false\n"))
    assert "switched off" in bay.run("connect", "codex").stderr
