"""A tour is the steps that each side takes, and its transcript is what came of them."""

import json
import re
import time
from dataclasses import asdict, dataclass, field

from .answers import Answers
from .client import Client, Launch, NoAnswer
from .mock import Mock
from .pins import Json

# Each list's method, the key of its items, and the key that an item is known by.
LISTS = {
    "tools/list": ("tools", "name"),
    "prompts/list": ("prompts", "name"),
    "resources/list": ("resources", "uri"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate"),
}
# Time for what a server does after it has answered `initialize`, such as adding tools for its client.
SECONDS_TO_SETTLE = 1.0


@dataclass
class Step:
    name: str
    method: str
    params: Json = field(default_factory=dict)
    # The bodies that the mock answers with, by route, where its usual ones make the call fail.
    learned: dict[str, Json] = field(default_factory=dict)


# For each step's name, its `outcome` and the `requests` that the mock got.
Transcript = dict[str, dict[str, Json]]


def take_step(client: Client, step: Step) -> Json:
    if step.method in LISTS:
        items, identity = LISTS[step.method]
        return {item[identity]: item for item in client.list_all(step.method, items)}
    response = client.request(step.method, step.params)
    if "error" in response:
        return {"error": response["error"]}
    return response["result"]


def has_failed(outcome: Json) -> bool:
    """Some servers report a failure as ordinary text, which must not count as a success."""
    if "error" in outcome or outcome.get("isError"):
        return True
    text = "".join(part.get("text", "") for part in outcome.get("content", []))
    return re.match(r'\W*(error|failed|an error)\b|\s*\{\s*"success":\s*false', text, re.IGNORECASE) is not None


def take_tour(launch: Launch, steps: list[Step], mock: Mock, answers: Answers) -> Transcript:
    transcript: Transcript = {}
    mock.take_requests()
    answers.learned = {}
    with Client(launch) as client:
        try:
            client.initialize()
            time.sleep(SECONDS_TO_SETTLE)
            for step in steps:
                answers.learned = step.learned
                outcome = take_step(client, step)
                requests = [asdict(request) for request in mock.take_requests()]
                transcript[step.name] = {"outcome": outcome, "requests": requests}
                if step.method == "tools/call":
                    time.sleep(answers.pin.pause)
        except (NoAnswer, json.JSONDecodeError) as failure:
            transcript["the end"] = {"outcome": {"error": {"message": str(failure)}}, "requests": []}
    return transcript
