"""The program that runs in the network namespace. It serves the model, and runs the agent against it.

It reads its task from stdin, and writes the finished script to stdout, both pickled.
"""

import fcntl
import pickle
import socket
import struct
import subprocess
import sys
import threading

from .model import Model, Script

SET_INTERFACE_FLAGS = 0x8914
INTERFACE_IS_UP = 1


def start_loopback():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"an agent may run only where there is nothing but loopback, and here are {interfaces}")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_IS_UP))


def main():
    start_loopback()
    command, env, folder, steps = pickle.load(sys.stdin.buffer)
    script = Script(steps)
    threading.Thread(target=Model(script).serve_forever, daemon=True).start()
    subprocess.run(command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True, timeout=170)
    pickle.dump(script, sys.stdout.buffer)


if __name__ == "__main__":
    main()
