"""Plans a tour, by trying each tool under Node until it succeeds.

A comparison of two error messages proves little, and the answers that 1,000 tools expect are too many to write down.
So each failure is used to repair the mock's answer, and the tour keeps the arguments and answers that worked.
"""

import dataclasses
import hashlib
import json
import time
from typing import Any

from .answers import Answer, Answers, Request
from .arguments import make_arguments
from .client import Client, Launch, NoAnswer
from .mock import Mock
from .pins import HERE, Json
from .repairs import Read, repair_from_error, repair_from_issues
from .tour import LISTS, SECONDS_TO_SETTLE, Step, has_failed, take_step

MOST_REPAIRS = 20
MOST_RESOURCES = 20
SECONDS_FOR_A_CALL = 45


class Learner:
    def __init__(self, launch: Launch, mock: Mock, answers: Answers) -> None:
        self.pin = answers.pin
        self.answers = answers
        self.mock = mock
        self.notes_file = launch.log.with_name("probe.jsonl")
        self.notes_file.write_text("")
        node, *words = launch.command
        self.launch = dataclasses.replace(
            launch,
            command=[node, "--require", str(HERE / "probe.cjs"), *words],
            env=launch.env | {"PROBE_FILE": str(self.notes_file)},
        )
        # The last request that was answered with each body, by the body's digest.
        self.answered: dict[str, Request] = {}
        self.steps: list[Step] = []

    def plan(self) -> list[Step]:
        self.mock.answer = self.answer_and_remember
        self.start()
        try:
            self.plan_steps()
        finally:
            self.client.close()
            self.mock.answer = self.answers.to
        return self.steps

    def answer_and_remember(self, request: Request) -> Answer:
        answer = self.answers.to(request)
        if answer.body.endswith((b"}", b"]")):
            # Spaces at its end tell this answer from an equal one to another request of the same call.
            answer.body += b" " * len(self.mock.requests)
        self.answered[hashlib.sha256(answer.body).hexdigest()] = request
        return answer

    def start(self) -> None:
        self.client = Client(self.launch)
        self.client.initialize()
        self.client.timeout = SECONDS_FOR_A_CALL
        time.sleep(SECONDS_TO_SETTLE)

    def add(self, step: Step) -> Json:
        self.steps.append(step)
        self.answers.learned = {}
        return take_step(self.client, step)

    def plan_steps(self) -> None:
        lists = {method: self.add(Step(method, method)) for method in LISTS}
        tools = lists["tools/list"]
        for number, call in enumerate(self.pin.sequence, start=1):
            params = {"name": call["tool"], "arguments": call.get("arguments", {})}
            step = Step(f"{call['tool']}, call {number} of the sequence", "tools/call", params)
            self.repair_until_it_succeeds(step)
            self.steps.append(step)
        if self.pin.sequence:
            tools = self.add(Step("tools/list after the sequence", "tools/list"))
        for name, prompt in lists["prompts/list"].items():
            names = [argument["name"] for argument in prompt.get("arguments", [])]
            arguments = {each: str(self.pin.values.get(each, "17")) for each in names}
            self.add(Step(f"prompt {name}", "prompts/get", {"name": name, "arguments": arguments}))
        for uri in list(lists["resources/list"])[:MOST_RESOURCES]:
            self.add(Step(f"resource {uri}", "resources/read", {"uri": uri}))
        for tool in tools.values():
            self.steps.append(self.learn_call(tool))

    def learn_call(self, tool: Json) -> Step:
        """Tries every argument first, and then only those that are required."""
        name = tool["name"]
        choices = [make_arguments(tool["inputSchema"], self.pin.values, with_options) for with_options in (True, False)]
        if name in self.pin.arguments:
            choices = [self.pin.arguments[name]]
        steps = [Step(name, "tools/call", {"name": name, "arguments": arguments}) for arguments in choices]
        for step in steps:
            if self.repair_until_it_succeeds(step):
                return step
        # An attempt that got as far as a request proves more than one that did not.
        return max(steps, key=lambda step: len(step.learned))

    def repair_until_it_succeeds(self, step: Step) -> bool:
        tried: list[Json] = []
        while step.learned not in tried and len(tried) < MOST_REPAIRS:
            tried.append(json.loads(json.dumps(step.learned)))
            self.notes_file.write_text("")
            self.mock.take_requests()
            self.answers.learned = step.learned
            try:
                outcome = take_step(self.client, step)
            except NoAnswer as failure:
                raise NoAnswer(f"{step.name}: {failure}; give it arguments or answers in its pin") from None
            time.sleep(self.pin.pause)
            if not has_failed(outcome):
                return True
            self.repair(step.learned, json.dumps(outcome))
        return False

    def repair(self, bodies: dict[str, Json], error: str) -> None:
        # The probe may write its last note just after the answer. A round trip waits for that.
        self.client.request("ping", {})
        reads: list[Read] = []
        complaint: tuple[list[Read], list[Any]] | None = None
        for note in map(json.loads, self.notes_file.read_bytes().splitlines()):
            if "isOver" in note:
                break
            if "issues" in note:
                complaint = (list(reads), note["issues"])
            elif request := self.answered.get(note["digest"]):
                bodies.setdefault(request.route, self.answers.json_for(request))
                reads.append(Read(request.route, note["path"], note["isMissing"]))
        if complaint and complaint[0]:
            repair_from_issues(bodies, *complaint)
        else:
            repair_from_error(bodies, reads, error)
