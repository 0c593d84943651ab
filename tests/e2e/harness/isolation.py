"""Starts third parties' programs where they can reach nothing but loopback, and see none of our variables."""

import pickle
import subprocess
import sys

from .bay import ROOT
from .client import Client
from .wires import Stdio

REVISION = "2025-11-25"


def isolated(command, **env):
    """The command that runs this one in a namespace of its own."""
    variables = [f"{name}={value}" for name, value in env.items()]
    return [sys.executable, ROOT / "tests/isolate.py", *variables, *command]


def connect_to_original(bay, command, site=None, **env):
    """Starts a reference server. Its namespace gets a copy of the mock `site`, at the same address."""
    if site:
        saved = bay.folder / "site.pickle"
        saved.write_bytes(pickle.dumps((site.server_port, site.pages)))
        command = [sys.executable, ROOT / "tests/e2e/harness/mock.py", saved, *command]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    bay.processes.append(subprocess.Popen(isolated(command, **env), **pipes))
    return Client(Stdio(bay.processes[-1]), REVISION, checked=False)
