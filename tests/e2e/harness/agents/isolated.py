"""The program that runs in the network namespace. It serves the model, and runs the agent against it.

It reads its task from stdin, and writes the finished script to stdout, both pickled.
"""

import pickle
import subprocess
import sys
import threading

from .model import Model, Script


def main():
    command, env, folder, steps = pickle.load(sys.stdin.buffer)
    script = Script(steps)
    threading.Thread(target=Model(script).serve_forever, daemon=True).start()
    subprocess.run(command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True, timeout=170)
    pickle.dump(script, sys.stdout.buffer)


if __name__ == "__main__":
    main()
