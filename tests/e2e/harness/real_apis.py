"""A real Gitea and a real Alertmanager. They start only in a namespace that has nothing but loopback."""

import os
import socket
import subprocess
import sys

import httpx

from .api_documents import TOOLS
from .bay import BUILD, ROOT, eventually
from .isolation import isolated

GITEA_URL = "http://127.0.0.1:3000"
ALERTMANAGER_URL = "http://127.0.0.1:9093"
PASSWORD = "dummy-password"
GITEA_SETTINGS = f"""\
RUN_USER = root
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
ROOT_URL = {GITEA_URL}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
"""


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def in_isolation(test):
    """Has a test run itself again in a namespace of its own, in which it may start these servers."""

    def run(bay, request):
        if is_isolated():
            return test(bay)
        options = ["--numprocesses=0", f"--basetemp={bay.folder}/inside"]
        words = [sys.executable, "-m", "pytest", *options, request.node.nodeid]
        command = isolated(words, PATH=os.environ["PATH"], TOOLBAY_BUILD=BUILD)
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def wait_for(url, process):
    def answers():
        assert process.poll() is None
        try:
            return httpx.get(url).is_success
        except httpx.ConnectError:
            return False

    eventually(answers)


class Gitea:
    def __init__(self, bay):
        assert is_isolated()
        folder = bay.folder / "gitea"
        folder.mkdir()
        (folder / "app.ini").write_text(GITEA_SETTINGS)
        self.command = [TOOLS / "gitea/bin/gitea", "--work-path", folder, "--config", folder / "app.ini"]
        self.env = {"PATH": f"{TOOLS}/gitea/bin:/usr/bin:/bin", "HOME": str(folder), "USER": "root"}
        bay.processes.append(subprocess.Popen([*self.command, "web"], env=self.env, stdout=subprocess.DEVNULL))
        wait_for(f"{GITEA_URL}/api/v1/version", bay.processes[-1])

    def add_user(self, name):
        """Gives a client of the API that is signed in as that user, and does not go through Toolbay."""
        details = ["--username", name, "--password", PASSWORD, "--email", f"{name}@example.com"]
        words = [*self.command, "admin", "user", "create", *details, "--must-change-password=false"]
        subprocess.run(words, env=self.env, check=True, capture_output=True)
        return httpx.Client(base_url=f"{GITEA_URL}/api/v1", auth=(name, PASSWORD), timeout=60)


def start_alertmanager(bay):
    """Gives the path of its OpenAPI document, which its source holds as a string."""
    assert is_isolated()
    installed = TOOLS / "alertmanager/usr"
    (bay.folder / "alertmanager.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
    # Debian's build reads its templates from /usr/share.
    script = 'mount --bind "$0/share" /usr/share && exec "$0/bin/prometheus-alertmanager" "$@"'
    flags = ["--config.file=alertmanager.yml", "--storage.path=alerts", "--cluster.listen-address="]
    words = ["unshare", "--mount", "sh", "-c", script, installed, *flags, "--web.listen-address=127.0.0.1:9093"]
    bay.processes.append(subprocess.Popen(words, cwd=bay.folder, env={"PATH": "/usr/bin:/bin"}))
    wait_for(f"{ALERTMANAGER_URL}/-/ready", bay.processes[-1])

    source = installed / "share/gocode/src/github.com/prometheus/alertmanager/api/v2/restapi/embedded_spec.go"
    document = bay.folder / "alertmanager.json"
    document.write_text(source.read_text().split("`")[1])
    return document
