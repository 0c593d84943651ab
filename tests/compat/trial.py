"""Tries one server on both sides. It runs in a namespace of its own, and leaves its findings in the server's folder.

python -m compat.trial NAME TOOLBAY
"""

import datetime
import hashlib
import json
import re
import shutil
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .answers import Answers
from .comparison import compare
from .learning import Learner
from .mock import Mock
from .pins import HERE, Json, Pin, read_pins
from .recipe_checks import check_recipe
from .sides import NotAdded, Toolbay, empty_folder, reset_server_folder, under_node
from .tour import Step, Transcript, has_failed, take_tour

# A change to any of these can change what Node does.
FILES_OF_THE_NODE_SIDE = "answers.py arguments.py client.py learning.py probe.cjs repairs.py sides.py tour.py".split()


@dataclass
class Verdict:
    tools: int = 0
    succeeded_on_node: int = 0
    same_tools: int = 0
    # The steps that differ as the pin says they do.
    known_differences: list[str] = field(default_factory=list)
    # Why Toolbay refuses the server, if the pin says that it must.
    refusal: str = ""
    faults: list[str] = field(default_factory=list)


@dataclass
class NodeSide:
    steps: list[Step]
    transcripts: list[Transcript]


def save(file: Path, value: Json) -> None:
    file.write_text(json.dumps(value, indent=1))


def what_node_sees(pin: Pin) -> dict[str, Json]:
    only_for_toolbay = ("flags", "telemetry", "relays_messages", "differs")
    return {key: value for key, value in asdict(pin).items() if key not in only_for_toolbay}


def node_side(pin: Pin, mock: Mock, answers: Answers) -> NodeSide:
    """It is kept for the day, since a request may have the date in it."""
    sources = [(HERE / name).read_text() for name in FILES_OF_THE_NODE_SIDE]
    inputs = [sources, what_node_sees(pin), pin.recipe, shutil.which("node"), str(datetime.date.today())]
    inputs.append((pin.folder / "install/installed.json").read_text())
    key = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    file = pin.folder / "node.json"
    if file.exists():
        saved = json.loads(file.read_text())
        if saved["key"] == key:
            return NodeSide([Step(**step) for step in saved["steps"]], saved["transcripts"])
    home = pin.folder / "node"
    steps = Learner(under_node(pin, empty_folder(home), mock.authority_file), mock, answers).plan()
    side = NodeSide(steps, [])
    for _ in range(2):
        launch = under_node(pin, empty_folder(home), mock.authority_file)
        side.transcripts.append(take_tour(launch, steps, mock, answers))
    save(file, {"key": key, **asdict(side)})
    return side


def judge(pin: Pin, node: NodeSide, ours: Transcript) -> Verdict:
    first, second = node.transcripts
    tools = [step.name for step in node.steps if step.method == "tools/call" and step.name == step.params["name"]]
    differences = compare(pin, first, second, ours)
    differing_steps = {difference.step for difference in differences}
    verdict = Verdict(tools=len(tools))
    verdict.succeeded_on_node = sum(tool in first and not has_failed(first[tool]["outcome"]) for tool in tools)
    verdict.same_tools = len(set(tools) - differing_steps)
    verdict.known_differences = sorted(differing_steps & set(pin.differs))
    verdict.faults = [str(difference) for difference in differences if difference.step not in pin.differs]
    verdict.faults += [f"{step} no longer differs" for step in pin.differs if step not in differing_steps]
    verdict.faults += check_recipe(pin, first, ours)
    if "the end" in first:
        verdict.faults.insert(0, f"Node did not finish the tour: {first['the end']['outcome']}")
    if verdict.succeeded_on_node == 0:
        verdict.faults.insert(0, "no tool succeeded under Node, so the comparison proves nothing")
    return verdict


def judge_refusal(pin: Pin, toolbay: Toolbay) -> Verdict:
    try:
        toolbay.add(pin)
        if pin.failing_call:
            toolbay.run("call", *pin.failing_call)
    except NotAdded as refusal:
        if found := re.search(pin.cannot_run, str(refusal)):
            return Verdict(refusal=found[0])
        return Verdict(faults=[f"the refusal does not match {pin.cannot_run!r}: {refusal}"])
    return Verdict(faults=["nothing failed, though its pin says that it cannot run"])


def try_server(pin: Pin, binary: Path) -> Verdict:
    home = empty_folder(pin.folder / "toolbay")
    answers = Answers(pin)
    mock = Mock(empty_folder(pin.folder / "mock"), answers.to)
    toolbay = Toolbay(binary, home, mock.authority_file)
    if pin.cannot_run:
        return judge_refusal(pin, toolbay)
    node = node_side(pin, mock, answers)
    answers.learned = {}
    try:
        toolbay.store_secrets(pin)
        toolbay.add(pin)
    except NotAdded as refusal:
        verdict = judge(pin, node, {})
        verdict.faults = [f"it could not be added: {refusal}"]
        return verdict
    toolbay.serve_own_names(pin)
    reset_server_folder(pin)
    ours = take_tour(toolbay.launch(), node.steps, mock, answers)
    save(pin.folder / "toolbay.json", ours)
    return judge(pin, node, ours)


if __name__ == "__main__":
    chosen = read_pins()[sys.argv[1]]
    save(chosen.folder / "verdict.json", asdict(try_server(chosen, Path(sys.argv[2]))))
