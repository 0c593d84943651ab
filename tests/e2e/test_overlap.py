"""No folder or secret has two owners, unless it is marked as shared."""

import pytest
from harness import tenant, wasm


@pytest.fixture
def work(bay):
    """`~/x` has the folders a and b, and `~/link` leads to `~/x/a`."""
    for name in ("a", "b"):
        (bay.home / "x" / name).mkdir(parents=True)
    (bay.home / "link").symlink_to("x/a")
    bay.install("probe", "echo").configure("# mine\n")
    return bay.home / "x"


def refused(bay, *words):
    """The error of a command that must leave the config as it was."""
    before = bay.config.read_text()
    error = bay.run(*words, status=2).stderr
    assert bay.config.read_text() == before
    return error


@pytest.mark.parametrize(
    "first, second",
    [
        ("~/x/{subject}", "~/x/{subject}"),
        ("~/x/a", "~/x/a"),
        ("~/x/a", "~/x"),
        ("~/x/a", "~/link"),
        ("~/x/{tenant}", "~/x/a"),
        ("~/x/{tenant}", "~/x"),
        ("~/x/{subject}", "~/x/{tenant}"),
    ],
)
@pytest.mark.parametrize("plugin, flag", [("probe", "--write"), ("echo", "--read")])
def test_a_grant_that_would_overlap_is_refused_and_names_both_tenants(bay, work, first, second, plugin, flag):
    bay.run("grant", "probe", "--tenant", "a", "--write", first)
    error = refused(bay, "grant", plugin, "--tenant", "b", flag, second)
    assert f'the tenant "a" (write "{first}" for probe)' in error
    assert f'the tenant "b" ({flag[2:]} "{second}" for {plugin})' in error
    assert "a folder in common" in error and "--shared" in error


def test_dots_and_a_link_in_place_of_a_tenants_folder_hide_nothing(bay, work):
    bay.configure(tenant("a", 'plugins.probe.read = ["~/x/a"]') + tenant("b", 'plugins.probe.read = ["~/x/b/../a"]'))
    assert "a folder in common" in refused(bay, "check")
    bay.configure(
        'plugins.probe.read = ["~/x/{tenant}"]\n'
        + tenant("a", "plugins.probe = {}")
        + tenant("c", "plugins.probe = {}")
    )
    bay.run("list")
    (work / "c").symlink_to("a")
    assert "a folder in common" in refused(bay, "list")


def test_the_first_tenant_does_not_inherit_the_operators_folder(bay, work):
    (work / "a/diary").write_text("the operator's")
    bay.run("grant", "probe", "--write", "~/x/a")
    error = refused(bay, "grant", "probe", "--tenant", "acme")
    assert 'the operator (write "~/x/a" in [plugins.probe]) and the tenant "acme"' in error
    assert "in common" in refused(bay, "add", wasm("files"), "--tenant", "acme", "--read", "~/x", "--yes")

    bay.run("grant", "probe", "--tenant", "acme", "--read", "~/x/b")
    bay.run("call", "probe_read", f"path={work}/a/diary", "--tenant", "acme", status=1)
    assert bay.run("call", "probe_read", f"path={work}/a/diary").stdout == "the operator's\n"


def test_tenants_share_a_folder_once_both_are_marked(bay, work):
    bay.run("grant", "probe", "--tenant", "a", "--write", "~/x")
    assert "mark both" in refused(bay, "grant", "probe", "--tenant", "b", "--read", "~/x", "--shared")
    bay.run("grant", "probe", "--tenant", "a", "--write", "~/x", "--shared")
    bay.run("add", wasm("files"), "--tenant", "b", "--read", "~/x", "--shared", "--yes")
    bay.run("call", "probe_write", f"path={work}/note", "text=for b", "--tenant", "a")
    assert "for b" in bay.run("call", "files_read_text_file", f"path={work}/note", "--tenant", "b").stdout
    assert "--read or --write" in refused(bay, "grant", "probe", "--storage", "--shared")


def test_a_config_that_already_overlaps_is_mended_by_marking_one_tenant_after_another(bay, work):
    bay.configure("".join(tenant(name, 'plugins.probe.read = ["~/x"]') for name in "abc"))
    before = bay.config.read_text()
    bay.run("grant", "probe", "--tenant", "a", "--read", "~/x/a", status=2)
    assert bay.config.read_text() == before
    for name in "ab":
        said = bay.run("grant", "probe", "--tenant", name, "--read", "~/x", "--shared", status=2).stderr
        assert "the change is saved" in said and "a folder in common" in said
    bay.run("grant", "probe", "--tenant", "c", "--read", "~/x", "--shared")
    assert bay.config.read_text().count("shared = true") == 3
    bay.run("list")


@pytest.mark.parametrize(
    "command, is_readable",
    [
        (["grant", "probe", "--read", "~/x", "--shared"], True),
        (["revoke", "probe", "--read", "~/x", "--tenant", "a"], False),
    ],
)
def test_a_command_mends_a_config_whose_one_tenant_inherits_a_folder(bay, work, command, is_readable):
    (work / "note").write_text("text")
    bay.configure('plugins.probe.read = ["~/x"]\n' + tenant("a", "plugins.probe = {}"))
    assert "in common" in refused(bay, "list")
    bay.run(*command)
    bay.run("call", "probe_read", f"path={work}/note", "--tenant", "a", status=0 if is_readable else 1)


@pytest.mark.parametrize(
    "first, second",
    [
        ('env = "T"', 'env = "T"'),
        ('file = "~/x/a/token"', 'file = "~/link/token"'),
        ('file = "~/x/{subject}/token"', 'file = "~/x/{tenant}/token"'),
    ],
)
@pytest.mark.parametrize("owner", ["", "tenants.a."], ids=["operator", "tenant"])
def test_a_secret_has_one_owner_unless_it_is_marked(bay, work, owner, first, second):
    first = first if owner else first.replace("{subject}", "b")
    config = f"{owner}plugins.probe.secrets.A = {{ {first}, reveal = true MARK }}\n"
    config += f"tenants.b.plugins.echo.secrets.B = {{ {second}, reveal = true MARK }}\n"
    bay.configure(config.replace("MARK", ""))
    error = refused(bay, "list")
    assert "a secret in common" in error and "(A from " in error and 'the tenant "b" (B from ' in error
    bay.configure(config.replace("MARK", ", shared = true"))
    bay.run("list")


def test_the_templates_tenants_meet_neither_each_other_nor_a_fixed_folder(bay, work):
    assert '[tenants."*"]' in refused(bay, "grant", "probe", "--tenant", "*", "--write", "~/x/{subject}")
    bay.run("grant", "probe", "--tenant", "*", "--write", "~/x/{tenant}")
    assert "in common" in refused(bay, "grant", "echo", "--tenant", "a", "--read", "~/x/b")
    bay.run("grant", "echo", "--tenant", "a", "--read", "~/x/a")


def test_a_running_host_keeps_its_config_when_an_edit_makes_an_overlap(bay, work):
    (work / "a/plan").write_text("a's")
    config = tenant("a", 'plugins.probe.read = ["~/x/a"]') + tenant("b", 'plugins.probe.read = ["~/x/b"]', "bob")
    client = bay.configure(config).connect("http", key="b-bob")
    bay.configure(config.replace("~/x/b", "~/x"))
    assert "in common" in bay.logged("keeping the last good config")
    assert "No such file" in client.failure("probe_read", path=f"{work}/a/plan")
