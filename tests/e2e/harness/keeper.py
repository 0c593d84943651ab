"""Talks to `keeper`, the stateful test plugin."""

import re

import httpx

from .bay import eventually, tenant

METRICS = 'metrics.listen = "127.0.0.1:0"\n'
RESTART = r"\nkeeper was restarted, because (.*)\. What it had in memory from earlier calls is gone\."


def keeper_tenant(name, *subjects, settings="", quota=""):
    return tenant(name, f"{quota}\n[tenants.{name}.plugins.keeper]\n{settings}", *subjects)


def remember(client, word):
    """All the words that the client's instance has, and whatever the host adds."""
    return client.ok("keeper_remember", word=word)


def why_restarted(client):
    """Checks that the client's instance is a new one, and that this is said once."""
    said = remember(client, "new")
    found = re.fullmatch("new" + RESTART, said)
    assert found, said
    assert remember(client, "again") == "new again"
    return found[1]


def metric(bay, name):
    page = httpx.get(re.findall(r'metrics="(.*?)"', bay.log)[-1], trust_env=False).text
    found = re.search(rf"^toolbay_{re.escape(name)} (\d+)$", page, re.MULTILINE)
    return int(found[1]) if found else 0


def wait_for_reload(bay, config, client):
    """Changes the config, and waits until that applies. The config must give the client `echo` for the first time."""
    bay.install("echo", config=config)
    eventually(lambda: "echo" in client.tools())
