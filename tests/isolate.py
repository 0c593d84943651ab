"""Runs a program in a network namespace that has only loopback, with no variables but those that are given.

    python tests/isolate.py [NAME=VALUE ...] PROGRAM [ARGUMENT ...]

The tests and the benchmark start agents, reference servers and peers through this.
"""

import fcntl
import os
import shutil
import signal
import socket
import struct
import sys
from typing import NoReturn

SET_INTERFACE_FLAGS = 0x8914
INTERFACE_IS_UP = 1
# The first argument of this program's second run, which is in the namespace.
INSIDE = "--inside"


def find(program: str) -> str:
    return shutil.which(program) or sys.exit(f"{program} is not installed")


def enter_namespace(words: list[str]) -> NoReturn:
    # With a namespace of processes too, nothing that the program starts can outlive it.
    unshare = [find("unshare"), "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    os.execv(unshare[0], [*unshare, sys.executable, __file__, INSIDE, *words])


def start_loopback() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"the namespace must have nothing but loopback, and it has {interfaces}")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_IS_UP))


def run(words: list[str]) -> NoReturn:
    env = {}
    while words[0].partition("=")[0].isidentifier() and "=" in words[0]:
        name, value = words.pop(0).split("=", 1)
        env[name] = value
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(find(words[0]), words, env)


if __name__ == "__main__":
    if sys.argv[1] == INSIDE:
        start_loopback()
        run(sys.argv[2:])
    else:
        enter_namespace(sys.argv[1:])
