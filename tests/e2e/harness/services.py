"""Real servers on loopback, each in a folder of its own."""

import atexit
import contextlib
import functools
import glob
import itertools
import os
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import psutil

from .bay import ROOT, eventually


def program(name):
    """Debian keeps servers off an ordinary user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"the tests need {name}"
    return found


def free_port():
    """Below the ports that the system hands out, and apart from those of the other test process."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port := next(PORTS)))
            return port


PORTS = itertools.count(20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or answers(port))
            assert process.poll() is None, f"{command[0]} did not start"
            yield process
        finally:
            process.terminate()


@functools.cache
def postgres_programs():
    """The folder of the server's programs. Root gets a copy of an installation that `nobody` could not reach."""
    programs = Path(program("initdb")).resolve().parent
    is_reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in programs.parents)
    if os.geteuid() != 0 or is_reachable:
        return programs
    copy = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, copy)
    shutil.copytree(programs.parent, copy, symlinks=True, dirs_exist_ok=True)
    return copy / programs.name


class Postgres:
    def __init__(self, certificate=None, rules="", client_authority=None):
        """`rules` go at the top of pg_hba.conf. Its Unix socket is in `folder`."""
        # It refuses to run as root, and so needs a folder that another user can reach.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder, self.port, self.count = Path(tempfile.mkdtemp()), free_port(), itertools.count()
        self.settings = ["listen_addresses=127.0.0.1", f"port={self.port}", f"unix_socket_directories={self.folder}"]
        # No test cuts the power.
        self.settings.append("fsync=off")
        if certificate:
            pem = self.folder / "server.pem"
            certificate.private_key_and_cert_chain_pem.write_to_path(pem)
            pem.chmod(0o600)
            self.settings += ["ssl=on", f"ssl_cert_file={pem}", f"ssl_key_file={pem}"]
        if client_authority:
            client_authority.cert_pem.write_to_path(self.folder / "clients.pem")
            self.settings.append(f"ssl_ca_file={self.folder}/clients.pem")
        for path in [self.folder, *self.folder.iterdir()] if self.user else []:
            shutil.chown(path, self.user)
        self.options = {"user": self.user, "cwd": self.folder, "stdout": subprocess.DEVNULL}
        initdb = postgres_programs() / "initdb"
        init = [initdb, "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C"]
        subprocess.run([*init, "data"], check=True, **self.options)
        access = self.folder / "data/pg_hba.conf"
        access.write_text(f"{rules}\n{access.read_text()}")
        self.start()

    def start(self):
        settings = [f"--{setting}" for setting in self.settings]
        self.process = subprocess.Popen([postgres_programs() / "postgres", "-D", "data", *settings], **self.options)
        ready = [program("pg_isready"), "--quiet", "--dbname", self.url("postgres")]
        eventually(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """It keeps its connections, and answers nothing."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        processes = [server, *server.children()]
        try:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()

    def url(self, name):
        return f"postgres://test@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"test{next(self.count)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.stop()
        # Deleting some hundred databases takes over a minute, and nothing needs to wait for that.
        subprocess.Popen(["rm", "-rf", self.folder], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def sql(url, script):
    command = [program("psql"), "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", url]
    return subprocess.run(command, input=script, check=True, text=True, stdout=subprocess.PIPE).stdout.strip()


@contextlib.contextmanager
def nginx(folder, replicas, certificate, round_robin=False):
    """Runs deploy/nginx.conf in front of these addresses, and gives its own."""
    port, site = free_port(), (ROOT / "deploy/nginx.conf").read_text()
    if round_robin:
        assert "hash $toolbay_user consistent;" in site
        site = site.replace("hash $toolbay_user consistent;", "")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    for example, real in zip(["10.0.0.11:8420", "10.0.0.12:8420"], replicas, strict=True):
        site = site.replace(example, real.removeprefix("http://"))
    assert "10.0.0." not in site
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/toolbay", str(folder))
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    # As root, nginx looks up its default group, `nobody`, which Debian does not have.
    user = "user root;" if os.geteuid() == 0 else ""
    process = f"{user} daemon off; master_process off; pid {folder}/pid;"
    (folder / "nginx.conf").write_text(f"{process} events {{}} http {{ access_log off; {temporary}\n{site} }}")
    with running([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"https://localhost:{port}"
