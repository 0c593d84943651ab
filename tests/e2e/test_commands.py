"""The commands, and the config file as people write it."""

import hashlib
import json

import pytest
from harness import wasm


def test_list_shows_each_plugin_and_each_problem(bay):
    assert bay.run("list").stderr == f"No plugins. Try `toolbay add time`, or copy a .wasm file into {bay.plugins}\n"
    assert bay.install("echo", config="[plugins.ecko]").run("list").stdout == (
        f"echo ({bay.plugins}/echo.wasm)\n  tool     echo  Repeat a message back.\nproblem: the config has [plugins.ecko], and no plugin has that name\n"
    )


def test_call_takes_pairs_json_or_stdin_and_has_three_statuses(bay):
    bay.install("showcase")
    assert bay.run("call", "showcase_add", "a=1", "b=2").stdout == "3\n"
    assert bay.run("call", "showcase_add", '{"a": 1, "b": 2}').stdout == "3\n"
    assert (
        json.loads(bay.run("call", "--json", "showcase_add", "-", stdin='{"a": 1, "b": 2}').stdout)["structuredContent"]
        == 3
    )
    assert bay.run("call", "echo", "message=007=x", "--plugin", wasm("echo")).stdout == "007=x\n"
    assert bay.run("call", "showcase_report", "label=x").stderr == "[1/3] x\n[2/3] x\n[3/3] x\nwarning: x\n"
    assert bay.run("call", "showcase_draw", 'at={"x":1}', "scale=-1", status=1).stderr == "the scale is negative\n"
    assert bay.run("call", "add", status=2).stderr == 'error: unknown tool "add"; did you mean "showcase_add"?\n'
    assert bay.run("call", "showcase_add", "1", status=2).stderr == 'error: expected KEY=VALUE, not "1"\n'


def test_inspect_shows_the_manifest(bay):
    report = json.loads(bay.run("inspect", "--json", wasm("probe")).stdout)
    assert report["digest"] == hashlib.sha256(wasm("probe").read_bytes()).hexdigest()
    assert report["manifest"]["needs"]["secrets"]["TOKEN"]["hosts"] == ["api.example.com"]
    assert (
        "  --read DIR  (to test)\n  --network api.example.com\n  --client roots\n  --env GREETING=VALUE  (what to say)\n"
    ) in bay.run("inspect", wasm("probe")).stdout
    assert "--storage 1MiB" in bay.run("inspect", wasm("showcase")).stdout
    bay.configure("")
    assert "it is empty" in bay.run("inspect", bay.config, status=2).stderr


def test_a_plugins_text_cannot_drive_the_terminal(bay):
    tools = json.dumps([{"name": "t", "description": "\x1b]0;owned\x07\u202e"}])
    bay.install("shapeshift", "rogue", config=f"plugins.shapeshift.env.TOOLS = {json.dumps(tools)}")
    assert r"\u{1b}]0;owned\u{7}\u{202e}" in bay.run("list").stdout
    assert "\x1b" not in bay.run("call", "rogue_panic", "message=\x1b[2J", status=1).stderr


def test_the_log_can_be_json(bay):
    lines = bay.install("echo").run("serve", "--log-json", stdin="nonsense").stderr.splitlines()
    assert [line["start"] for line in map(json.loads, lines) if line["message"] == "bad input"] == [b"nonsense".hex()]


@pytest.mark.parametrize(
    "config, error",
    [
        ('\n[plugins.a]\nnetwrk = ["a"]', "line 3: unknown key `netwrk`; did you mean `network`?"),
        ("[plugins.a]\nread = [{ path = 'a', att = '/b' }]", "line 2: unknown key `att`; did you mean `at`?"),
        ("zzz = 1", "line 1: unknown key `zzz`; the keys here are folders, limits"),
        ('[limits]\ntimeout = "30"', 'line 2: expected a time above zero and up to a year, such as "30s"'),
        ('[limits]\nmemory = "256"', "line 2: expected a size"),
        ("[limits]\ncalls = 0", "line 2: invalid value"),
        ("[plugins.My_Plugin]", "line 1: expected a plugin's name"),
        ('plugins.a.network = ["example.com/path"]', "is no host"),
        ('plugins.a.write = ["/srv/x-{tenant}"]', "whole folder name"),
        ('plugins.a.secrets.T = { env = "T" }', "[plugins.a]: the secret T: it needs `hosts`"),
        ('plugins.a.secrets.T = "hunter2"', "a secret's value never goes in the config"),
    ],
)
def test_a_broken_config_stops_a_start_and_says_where(bay, config, error):
    bay.configure(config)
    message = bay.run("serve", status=2).stderr
    assert f"{bay.config}, " in message and error in message and "hunter2" not in message


def test_relative_paths_start_at_the_config(bay):
    (bay.folder / "é b").mkdir()
    (bay.folder / "é b/x.wasm").write_bytes(wasm("echo").read_bytes())
    (bay.folder / "é b/c.toml").write_bytes('\ufeff# é\r\n[plugins.named]\r\nsource = "x.wasm"\r\n'.encode())
    assert bay.install("rogue").run("--config", "é b/c.toml", "call", "named_echo", "message=hi").stdout == "hi\n"
    assert "rogue" not in bay.run("list", "--config", "é b/c.toml").stdout
    assert "cannot read the config" in bay.run("list", "--config", "absent.toml", status=2).stderr


BEFORE = """\
# Mine.
[plugins.probe] # the probe
network = [
  "a.example", # first
  "b.example", # second
]
storage = "1MiB" # small

[limits]
timeout = "5s"
"""
AFTER = """\
# Mine.
[plugins.probe] # the probe
network = [
  "b.example", # second
  "c.example",
]
storage = "2MiB" # small
read = ["~/notes"]
env.ORG = 'a "b"'
secrets.TOKEN = { hosts = ["c.example"] }

[limits]
timeout = "5s"
"""


@pytest.mark.parametrize("start, ending", [("", "\n"), ("\ufeff", "\r\n")])
def test_grant_and_revoke_keep_the_rest_of_the_file(bay, start, ending):
    (bay.home / "notes").mkdir()
    real = bay.folder / "real.toml"
    real.write_bytes((start + BEFORE.replace("\n", ending)).encode())
    real.chmod(0o640)
    bay.config.symlink_to(real)
    for _ in range(2):
        grants = [
            "--network",
            "c.example",
            "--read",
            "notes",
            "--storage",
            "2MiB",
            "--env",
            'ORG=a "b"',
            "--secret",
            "TOKEN@c.example",
        ]
        bay.run("grant", "probe", *grants, cwd=bay.home)
    bay.run("revoke", "probe", "--network", "https://A.example:443")
    assert real.read_bytes().decode() == start + AFTER.replace("\n", ending)
    assert real.stat().st_mode & 0o777 == 0o640

    assert (
        "has no grant of network a.example"
        in bay.run("revoke", "probe", "--network", "a.example", "--storage", status=2).stderr
    )
    bay.run("revoke", "probe", "--storage", "--env", "ORG", "--secret", "TOKEN", "--read", "~/notes")
    assert not any(word in real.read_text() for word in ("storage", "ORG", "TOKEN", "notes"))


def test_grant_starts_a_config_and_warns_of_an_unknown_plugin(bay):
    assert "Did you mean echo?" in bay.install("echo").run("grant", "ecko", "--storage").stderr
    assert bay.config.read_text() == '[plugins.ecko]\nstorage = "64MiB"\n'
    assert "is not a folder" in bay.run("grant", "echo", "--read", "absent", status=2).stderr


def test_a_bare_storage_grant_keeps_the_quota(bay):
    bay.install("memory", config='[plugins.memory]\nstorage = "1GiB"\n')
    bay.run("grant", "memory", "--storage")
    assert 'storage = "1GiB"' in bay.config.read_text()


@pytest.mark.parametrize("line", ['secrets.TOKEN = "hunter2"', 'env = "hunter2"', "env.TOKEN = hunter2"])
def test_a_config_error_does_not_repeat_a_value(bay, line):
    bay.configure(f"[plugins.echo]\n{line}")
    error = bay.run("list", status=2).stderr
    assert "toolbay.toml" in error and "hunter2" not in error


def test_grant_keeps_each_lines_ending(bay):
    before = b'# mine\r\n[plugins.p]\nenv.PEM = """\nl1\nl2"""\r\n'
    bay.config.write_bytes(before)
    bay.run("grant", "p", "--env", "B=l1\nl2")
    assert bay.config.read_bytes() == before + b'env.B = "l1\\nl2"\r\n'


def test_revoke_takes_a_folder_under_each_name_and_says_what_still_reaches_it(bay):
    (bay.home / "work/real").mkdir(parents=True)
    (bay.home / "link").symlink_to("work/real")
    bay.configure('[plugins.p]\nread = ["~/link", "~/work/real"]\nwrite = ["~/work"]\nnetwork = ["a.example", "*"]\n')
    said = bay.run("revoke", "p", "--read", ".", "--network", "a.example", cwd=bay.home / "link").stderr
    assert "read = []" in bay.config.read_text()
    assert f"still has write {bay.home}/work," in said and "still has network *," in said


def test_check_finds_a_secret_that_can_go_nowhere(bay):
    bay.env["TOKEN"] = "value"
    bay.install("echo", config='plugins.echo.secrets.TOKEN = { env = "TOKEN", hosts = ["a.example"] }')
    assert "toolbay grant echo --network a.example" in bay.run("check", status=1).stdout


@pytest.mark.parametrize("host", ["example.com", "http://example.com", "example.com:8443", "http://127.0.0.1:3000"])
def test_check_accepts_any_one_host_for_a_plugin_that_asks_for_all(bay, host):
    assert "--network HOST" in bay.install("fetch").run("check", status=1).stdout
    bay.run("grant", "fetch", "--network", host)
    assert "problems: 0" in bay.run("check").stdout
