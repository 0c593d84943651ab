"""How tenants follow the template, and what a revocation from it reaches."""

import json
import tomllib

import pytest
from harness import eventually, tenant

TEMPLATE = '[tenants."*"]\nplugins.echo = {}\nplugins.probe.env = { A = "1", B = "1" }\n'


@pytest.fixture(autouse=True)
def plugins(bay):
    bay.install("echo", "probe", "time", config=TEMPLATE)


def plugins_of(bay, name):
    first_words = {line.split(" ")[0] for line in bay.run("list", "--tenant", name).stdout.splitlines()}
    return first_words & {"echo", "probe", "time"}


def variables_of(bay, name):
    settings = json.loads(bay.run("call", "probe_settings", "key=A", "--tenant", name).stdout)
    return set(settings["all"])


def test_a_tenant_with_a_key_follows_commands_and_edits_of_the_template(bay):
    client = bay.connect("http", key=bay.run("key", "add", "a", "ci").stdout.strip())
    assert "echo" in client.tools()
    assert "warning" not in bay.run("revoke", "echo", "--tenant", "*").stderr
    eventually(lambda: "echo" not in client.tools())
    bay.run("grant", "time", "--tenant", "*")
    eventually(lambda: "time_get_current_time" in client.tools())
    bay.configure(bay.config.read_text().replace('A = "1"', 'A = "2"'))
    eventually(lambda: client.ok("probe_settings", key="A")["one"] == "2")


def test_a_tenants_quota_goes_over_the_templates_key_by_key(bay):
    (bay.home / "data").mkdir()
    template = (
        '[tenants."*"]\nquota.disk = "4KiB"\nplugins.probe.write = [{ path = "~/data/{tenant}", at = "/data" }]\n'
    )
    follower = "template = true\nquota."
    bay.configure(template + tenant("a", follower + "calls = 1") + tenant("b", follower + 'disk = "1MiB"'))
    write = ["call", "probe_write", "path=/data/f", "text=" + "x" * 5000, "--tenant"]
    bay.run(*write, "a", status=1)
    bay.run(*write, "b")


def test_a_table_without_the_marker_gets_nothing_from_the_template(bay):
    bay.configure(TEMPLATE + tenant("empty", "") + tenant("keyed", "", "ci"))
    bay.run("key", "add", "empty", "ci")
    assert [plugins_of(bay, name) for name in ("empty", "keyed", "other")] == [set(), set(), {"echo", "probe"}]


def test_a_grant_to_one_tenant_leaves_its_other_plugins_following(bay):
    bay.run("grant", "probe", "--tenant", "a", "--env", "C=1")
    assert variables_of(bay, "a") == {"A", "B", "C"}
    bay.run("revoke", "echo", "--tenant", "*")
    assert plugins_of(bay, "a") == {"probe"}
    assert "probe of a still has env A" in bay.run("revoke", "probe", "--tenant", "*", "--env", "A").stderr
    assert "toolbay revoke probe --tenant a" in bay.run("revoke", "probe", "--tenant", "*").stderr


def test_what_the_template_gives_can_be_revoked_from_one_tenant(bay):
    bay.run("key", "add", "a", "ci")
    bay.run("revoke", "probe", "--tenant", "a", "--env", "A")
    assert (variables_of(bay, "a"), variables_of(bay, "other")) == ({"B"}, {"A", "B"})
    bay.run("revoke", "probe", "--tenant", "a")
    bay.run("revoke", "echo", "--tenant", "a")
    assert (plugins_of(bay, "a"), plugins_of(bay, "other")) == (set(), {"echo", "probe"})
    bay.run("grant", "echo", "--tenant", "a")
    assert plugins_of(bay, "a") == {"echo"}


def test_a_revocation_changes_exact_copies_of_the_template_and_names_other_holders(bay):
    copy = 'plugins.echo = {}\nplugins.probe.env.A = "1"\nplugins.probe.env.B = "1"'
    bay.configure(TEMPLATE + tenant("copy", copy, "ci") + tenant("own", copy + "\nplugins.time = {}", "ci"))
    said = bay.run("revoke", "probe", "--tenant", "*", "--env", "A").stderr
    assert "Revoked for copy too" in said and "probe of own still has env A" in said
    assert (variables_of(bay, "copy"), variables_of(bay, "own")) == ({"B"}, {"A", "B"})
    said = bay.run("revoke", "echo", "--tenant", "*").stderr
    assert "Revoked for copy too" in said and "own still has echo" in said
    assert (plugins_of(bay, "copy"), plugins_of(bay, "own")) == ({"probe"}, {"echo", "probe", "time"})
    assert "ci" in tomllib.loads(bay.config.read_text())["tenants"]["copy"]["keys"]


def test_holders_past_the_first_twenty_are_counted(bay):
    bay.configure(TEMPLATE + "".join(tenant(f"t{number}", "plugins.echo = {}") for number in range(25)))
    said = bay.run("revoke", "echo", "--tenant", "*").stderr
    assert said.count("still has echo") == 20 and "5 more" in said


@pytest.mark.parametrize(
    "line, error",
    [("template = true", "is the template"), ('[tenants.a]\nwithout = ["echo"]', "needs `template = true`")],
)
def test_a_marker_that_could_mean_nothing_is_an_error(bay, line, error):
    assert error in bay.configure(TEMPLATE + line).run("list", status=2).stderr
