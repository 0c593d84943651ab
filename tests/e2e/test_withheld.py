"""Every command logs what it withholds, and what it cannot cache."""

import pytest
from harness import puppet, tenant


@pytest.fixture(params=["serve", "serve with tenants", "call", "call as a tenant"])
def log_of_one_call(bay, request):
    """Calls the puppet with these settings at the top of the config, and gives all that the command logged."""

    def call(settings):
        has_tenant = "tenant" in request.param
        tenants = tenant("a", "plugins.puppet = {}", "ann") if has_tenant else ""
        bay.install("puppet", config=f"{settings}\n{tenants}")
        if request.param.startswith("call"):
            flags = ["--tenant", "a"] if has_tenant else []
            done = bay.run("call", "puppet_run", '{"steps": ["say_version"]}', *flags)
            assert done.stdout == "puppet version 1\n"
            return done.stderr
        client = bay.connect("http", key="a-ann") if has_tenant else bay.connect()
        assert puppet.run(client, "say_version") == "puppet version 1"
        bay.stop()
        return bay.log

    return call


def test_a_tool_that_is_left_out_is_logged_with_the_reason(log_of_one_call):
    log = log_of_one_call(f"plugins.puppet.{puppet.schema_setting({'type': 'nonsense'})}")
    lines = [line for line in log.splitlines() if "left out" in line]
    assert len(lines) == 1, log
    assert "checked" in lines[0]
    assert "its input schema is not valid" in lines[0]


def test_code_that_cannot_be_cached_is_logged(bay, log_of_one_call):
    bay.own_cache()
    assert "cannot cache compiled code" in log_of_one_call('host.cache = "1KiB"')


def test_call_says_why_a_plugin_without_a_prefix_cannot_be_loaded(bay):
    bay.install("puppet", config='[plugins.puppet]\nprefix = false\nenv.ONLY_VERSION = "another"')
    assert "these settings do not suit" in bay.run("call", "run", status=2).stderr
