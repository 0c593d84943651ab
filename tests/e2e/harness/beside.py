"""Runs a program once the servers that it needs are listening. It is meant for a namespace, which ends them.

Its first argument is JSON, with a command for each port. The others are the program's command.
"""

import json
import socket
import subprocess
import sys
import time


def wait_until_listening(port, server):
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    sys.exit(f"{server.args} has ended")


if __name__ == "__main__":
    for port, command in json.loads(sys.argv[1]).items():
        wait_until_listening(int(port), subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr))
    sys.exit(subprocess.call(sys.argv[2:]))
