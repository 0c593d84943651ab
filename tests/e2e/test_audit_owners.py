"""Configs that name no audit file never share one."""

import json

import pytest
from harness import tenant, wasm


def write_config(bay, name, more=""):
    config = f'{more}\naudit.arguments = true\nplugins.echo.source = "{wasm("echo")}"\n'
    (bay.folder / name).write_text(config + tenant("acme", "plugins.echo = {}", "ann"))


def serve(bay, name, calls=1):
    """Each call's message is the name of its config."""
    client = bay.connect("http", key="acme-ann", serve=["--config", name])
    for _ in range(calls):
        client.ok("echo", message=name)
    bay.stop()


def messages_in(file):
    return [json.loads(line)["arguments"]["message"] for line in file.read_text().splitlines()]


@pytest.mark.parametrize("setting", ["", 'audit.file = "~/.local/share/toolbay/audit.jsonl"'])
def test_a_second_config_has_its_own_file_and_costs_the_first_no_line(bay, setting):
    write_config(bay, "live.toml", setting)
    write_config(bay, "staging.toml", 'audit.size = "16KiB"')
    bay.run("check", "--config", "staging.toml")
    serve(bay, "live.toml", 100)
    serve(bay, "staging.toml", 200)
    (bay.folder / "link.toml").symlink_to("live.toml")
    serve(bay, "link.toml")
    assert messages_in(bay.audit_file) == ["live.toml"] * 100 + ["link.toml"]
    [own] = bay.audit_file.parent.glob("audit-staging-*.jsonl")
    assert set(messages_in(own)) == {"staging.toml"}
    assert own.name in bay.logged("an audit log of its own")


def test_the_usual_file_passes_to_a_new_config_once_its_own_has_gone(bay):
    for name in ("old.toml", "other.toml"):
        write_config(bay, name)
        serve(bay, name)
    (bay.folder / "old.toml").rename(bay.folder / "moved.toml")
    for name in ("other.toml", "moved.toml"):
        serve(bay, name)
    assert messages_in(bay.audit_file) == ["old.toml", "moved.toml"]
    [own] = bay.audit_file.parent.glob("audit-*.jsonl")
    assert messages_in(own) == ["other.toml"] * 2
