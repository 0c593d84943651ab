"""What the tests of stored data share: the probe's storage and secret, on either database."""

import contextlib
import json
import sqlite3

from .bay import eventually
from .client import post

PLACEHOLDER = "toolbay-secret-TOKEN-placeholder"
STORAGE = 'plugins.probe.storage = "32MiB"\n'


def sends_token_to(api):
    return f'plugins.probe.network = ["{api.url}"]\nplugins.probe.secrets.TOKEN.hosts = ["{api.url}"]\n'


def token_sent(client, api):
    client.ok("probe_request", url=api.url, headers={"authorization": PLACEHOLDER})
    return api.requests[-1]["headers"]["authorization"]


def token_failure(client, api):
    return client.failure("probe_request", url=api.url, headers={"authorization": PLACEHOLDER})


def put(client, value):
    client.ok("probe_set", key="note", value=value)


def got(client):
    return client.ok("probe_get", key="note")["value"]


def status(url, key):
    return post(url, "tools/list", key=key).status_code


def new_key(bay, url, *words):
    """Makes a key, and waits until the host knows it."""
    key = bay.run("key", "add", *words).stdout.strip()
    eventually(lambda: status(url, key) == 200)
    return key


def usage(bay, *words):
    """Whose storage and secrets there are, as a set of (tenant, subject, plugin or secret's name)."""
    report = json.loads(bay.run("data", "usage", "--json", *words).stdout)
    storage = {(each["tenant"], each["subject"], each["plugin"]) for each in report["storage"]}
    return storage | {(each["tenant"], each["subject"], each["name"]) for each in report["secrets"]}


def sqlite_file(bay):
    return bay.plugins.parent / "storage/storage.sqlite"


def sqlite(file, script):
    file.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(file)) as stored:
        stored.executescript(script)


def files_with(bay, text):
    """The files of Toolbay's data folder that hold this text."""
    files = [file for file in bay.plugins.parent.rglob("*") if file.is_file()]
    return [file.name for file in files if text.encode() in file.read_bytes()]
