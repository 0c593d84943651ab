"""An issuer on the local network that has no HTTPS. Its name resolves by a hosts file, in a namespace of loopback."""

import pickle
import shlex
import subprocess
import sys

import pytest
from harness import ROOT, TOOLBAY
from harness.isolation import isolated
from harness.provider import METADATA, as_json

CONFIG = """\
[plugins.http]
network = ["http://nas:3000", "http://other:3000"]
private-network = ["127.0.0.1"]
secrets.TOKEN.hosts = ["http://nas:3000"]
secrets.TOKEN.oauth = { flow = "client-credentials", client-id = "app", client-secret.env = "SECRET" }
"""


def log_in(bay, token_host, *flags):
    metadata = {"issuer": "http://nas:3000", "token_endpoint": f"http://{token_host}:3000/token"}
    pages = {METADATA: as_json(metadata), "/token": as_json({"access_token": "dummy-token"})}
    (bay.folder / "pages").write_bytes(pickle.dumps((3000, pages)))
    (bay.folder / "hosts").write_text("127.0.0.1 nas other\n")
    bay.install("http", config=CONFIG)
    script = "mount --bind hosts /etc/hosts && " + shlex.join([str(TOOLBAY), "login", "http", *flags])
    server = [sys.executable, ROOT / "tests/e2e/harness/mock.py", "pages"]
    command = isolated([*server, "sh", "-c", script], **bay.env, SECRET="dummy")
    return subprocess.run(command, cwd=bay.folder, capture_output=True, text=True).stderr


@pytest.mark.parametrize("flags", [[], ["--issuer", "http://nas:3000"]])
def test_the_secrets_own_host_may_be_its_issuer(bay, flags):
    assert "http://nas:3000 accepts the client credentials" in log_in(bay, "nas", *flags)


@pytest.mark.parametrize("flags", [[], ["--token-url", "http://other:3000/token"]])
def test_another_host_may_not_though_the_plugin_may_reach_it(bay, flags):
    assert "only for this machine and the secret's own hosts" in log_in(bay, "other", *flags)
