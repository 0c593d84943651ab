"""An empty home folder, and the toolbay processes that run in it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from .client import MODERN, Client
from .wires import Sse, Stdio, Streamable

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("TOOLBAY_BUILD", ROOT / "target"))
TOOLBAY = BUILD / ("release" if "TOOLBAY_SOAK" in os.environ else "debug") / "toolbay"


def wasm(name):
    standard = ROOT / "target" / "plugins" / f"{name}.wasm"
    return standard if standard.exists() else ROOT / "target" / "test-plugins" / f"{name}.wasm"


def eventually(check):
    """Waits for `check` to give something true. The limit only ends a test that would hang."""
    deadline = time.monotonic() + 60
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def reach(client, id, **wanted):
    """The task, once it has these values."""
    return eventually(lambda: (task := client.request("tasks/get", taskId=id)).items() >= wanted.items() and task)


def tenant(name, settings, *subjects):
    """A tenant's table. The key of each subject is `TENANT-SUBJECT`."""
    digests = {subject: hashlib.sha256(f"{name}-{subject}".encode()).hexdigest() for subject in subjects}
    keys = "".join(f'keys.{subject} = "sha256:{digest}"\n' for subject, digest in digests.items())
    return f'[tenants."{name}"]\n{keys}{settings}\n'


class Bay:
    def __init__(self, folder, cache):
        self.folder = folder
        self.home = folder / "hôme dir"
        self.plugins = self.home / ".local/share/toolbay/plugins"
        self.config = self.home / ".config/toolbay/toolbay.toml"
        self.lock, self.store = self.config.with_suffix(".lock"), self.plugins.with_name("store")
        self.audit_file = self.plugins.with_name("audit.jsonl")
        self.plugins.mkdir(parents=True)
        self.config.parent.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "XDG_CACHE_HOME": str(cache)}
        self.processes, self.wires = [], []
        self.log_file = folder / "toolbay.log"
        self.log_file.touch()

    def install(self, *names, config="", **renamed):
        """`install("echo", other="echo")` installs echo under both names. showcase gets the storage that it needs."""
        for name, source in {**{name: name for name in names}, **renamed}.items():
            shutil.copy(wasm(source), self.plugins / f"{name}.wasm")
        if "showcase" in names and "plugins.showcase" not in config:
            config = f'plugins.showcase.storage = "1MiB"\n{config}'
        if config:
            self.configure(config)
        return self

    def configure(self, text):
        draft = self.config.with_suffix(".new")
        draft.write_text(text)
        draft.replace(self.config)
        return self

    def replace_plugin(self, name, contents):
        """Renames the new file into place, so that the host sees no other bytes than these."""
        draft = self.plugins / ".new"
        draft.write_bytes(contents)
        draft.replace(self.plugins / f"{name}.wasm")

    def own_cache(self):
        del self.env["XDG_CACHE_HOME"]
        return self.home / ".cache/toolbay/compiled"

    @property
    def log(self):
        return self.log_file.read_text()

    def logged(self, phrase):
        return eventually(lambda: next((line for line in self.log.splitlines() if phrase in line), None))

    def audit(self, at_least=0):
        """The lines of the audit log, once it has this many."""
        eventually(lambda: self.audit_file.read_text().count("\n") >= at_least)
        return [json.loads(line) for line in self.audit_file.read_text().splitlines()]

    def stop(self):
        """Stops every server in good order, so that the log and the audit log are complete."""
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            assert process.wait() == 0

    def run(self, *words, stdin="", status=0, cwd=None):
        done = subprocess.run(
            [TOOLBAY, *words], input=stdin, capture_output=True, text=True, env=self.env, cwd=cwd or self.folder
        )
        assert status in (done.returncode, None), done.stderr
        return done

    def start(self, *words, prefix=(), **streams):
        with self.log_file.open("ab") as log:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, **streams}
            self.processes.append(
                subprocess.Popen([*prefix, TOOLBAY, "serve", *words], env=self.env, cwd=self.folder, **streams)
            )
        return self.processes[-1]

    def listen(self, *words, port=0, **options):
        """Starts an HTTP server, and gives its address."""
        seen = len(self.log)
        process = self.start(*words, "--http", str(port), **options)

        def address():
            assert process.poll() is None, self.log
            return re.search(r'mcp="(https?://[^"]+)/mcp"', self.log[seen:])

        return eventually(address)[1]

    def connect(self, transport="stdio", revision=MODERN, *, url=None, key=None, serve=(), **options):
        if transport in ("stdio", "headers"):
            wire = Stdio(self.start(*serve), headers=transport == "headers")
        else:
            wire = {"http": Streamable, "sse": Sse}[transport](url or self.listen(*serve), key)
        self.wires.append(wire)
        return Client(wire, revision, **options)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        for wire in self.wires:
            wire.close()
        assert not re.search(r"^thread .* panicked", self.log, re.MULTILINE), self.log
