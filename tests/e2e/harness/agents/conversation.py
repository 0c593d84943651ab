"""Connects an agent to Toolbay as a user would, runs it, and gives what its model was sent."""

import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ..bay import ROOT
from ..isolation import isolated
from .apis import Result


@dataclass
class Conversation:
    # All the text of the first request, with the system prompt and the tools' descriptions.
    briefing: str
    # The definition of each tool that was offered, by the agent's name for it.
    tools: dict
    # A step has no result if its tool was not offered.
    results: dict[str, Result]
    # The variables that the agent started Toolbay with.
    server_env: dict


def connect(bay, agent):
    folder = bay.home / "agent"
    folder.mkdir()
    for path, text in agent.files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    bay.env[agent.folder_variable] = str(folder)
    bay.run("connect", agent.client)


def converse(bay, agent, steps):
    """`steps` maps a label to a tool's name and its arguments. The agent gets the variables that `bay` has."""
    connect(bay, agent)
    project = bay.home / "project"
    project.mkdir(exist_ok=True)
    scratch = bay.folder / "tmp"
    scratch.mkdir()
    node_folder = Path(shutil.which("node")).parent
    env = bay.env | agent.env | {"PATH": f"{node_folder}:/usr/bin:/bin", "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
    # Only the entry that `connect` wrote can lead Toolbay to its cache.
    del env["XDG_CACHE_HOME"]
    task = (agent.command, env, project, steps)

    done = subprocess.run(
        isolated([sys.executable, "-m", "harness.agents.isolated"]),
        input=pickle.dumps(task),
        capture_output=True,
        cwd=ROOT / "tests/e2e",
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-4000:]
    script = pickle.loads(done.stdout)
    return Conversation("\n".join(strings_in(script.first_request)), script.tools, script.results, script.server_env)


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
