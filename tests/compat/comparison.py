"""Compares Toolbay's transcript with Node's. Every allowance is in this file, and docs/npm-servers.md lists them."""

import base64
import gzip
import json
import re
from dataclasses import dataclass

from .pins import Json, Pin
from .tour import LISTS, Transcript

# These belong to the connection, which is the host's under Toolbay.
TRANSPORT_HEADERS = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}
# Text that describes the engine: its version, V8's and QuickJS's words for one fault, and the frames of a stack.
ENGINE_WORDING = [
    (r"(?i)(node(?:\.js)?(?:[ /(v]|%20)+)\d+\.\d+\.\d+", r"\1<version>"),
    (r"Cannot read properties of (undefined|null) \(reading '([^']*)'\)", r"cannot read property '\2' of \1"),
    (r"(\(intermediate value\)|[\w$.?\[\]]|\(\.\.\.\))+ is not a function", "not a function"),
    (r"((\n|\\n) +at (?:(?!\\n)[^\n\"])+)+(\n|\\n)?", "<stack>"),
]
# One time, id or word is one token, so that a part of it that happens to agree in two runs does not count as fixed.
TOKEN = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d(?::|%3A)\d\d(?::|%3A)\d\d(?:\.\d+)?"
    r"|\d\d?:\d\d:\d\d(?:\s[AP]M)?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\w+|\W"
)
GZIP_IN_BASE64 = "H4sIA"
ABSENT = "<absent>"


@dataclass
class Difference:
    step: str
    place: str
    node: Json
    toolbay: Json

    def __str__(self) -> str:
        texts = [json.dumps(value, ensure_ascii=False) for value in (self.node, self.toolbay)]
        agreeing = next((index for index, pair in enumerate(zip(*texts, strict=False)) if pair[0] != pair[1]), 0)
        node, toolbay = (text[max(agreeing - 100, 0) :][:600] for text in texts)
        return f"{self.step}: {self.place}\n  Node:    {node}\n  Toolbay: {toolbay}"


def compare(pin: Pin, node: Transcript, node_again: Transcript, toolbay: Transcript) -> list[Difference]:
    first, second, ours = (prepare(pin, transcript) for transcript in (node, node_again, toolbay))
    early_requests = list(zip(requests_of_lists(first), requests_of_lists(second), strict=False))
    for side in (first, second, ours):
        leave_out_early_requests(side, early_requests)
    differences = []
    for step in first | ours:
        records = [side.get(step, ABSENT) for side in (first, second, ours)]
        for place, expected, actual in unequal_places(records[0], records[1], records[2]):
            differences.append(Difference(step, place, expected, actual))
    return differences


def requests_of_lists(transcript: Transcript) -> list[Json]:
    return [request for step in LISTS if step in transcript for request in transcript[step]["requests"]]


def leave_out_early_requests(transcript: Transcript, early_requests: list[tuple[Json, Json]]) -> None:
    """Node starts and lists at launch. Toolbay lists when a server is added, and starts it at the first call."""

    def is_early(request: Json) -> bool:
        return any(not unequal_places(first, second, request) for first, second in early_requests)

    for step, record in transcript.items():
        record["requests"] = [request for request in record["requests"] if not is_early(request)]
        if step not in LISTS:
            return


def prepare(pin: Pin, transcript: Transcript) -> Transcript:
    prepared: Transcript = {}
    for step, record in transcript.items():
        requests = [prepare_request(each) for each in record["requests"] if each["host"] not in pin.telemetry]
        if pin.relays_messages:
            requests = [relayed_call(each) for each in requests if '"tools/call"' in each["body"]]
        # Requests that are made at once arrive in any order.
        requests.sort(key=lambda request: (request["host"], request["path"], request["method"], request["query"]))
        outcome = prepare_outcome(step, record["outcome"])
        for host in pin.telemetry:
            outcome = without_refusal_of(host, outcome)
        prepared[step] = reword({"outcome": outcome, "requests": requests})
    return prepared


def prepare_request(request: Json) -> Json:
    headers = {name: value for name, value in request["headers"].items() if name not in TRANSPORT_HEADERS}
    # In the sandbox the package undici is Node's own fetch, and each signs with its name where the server does not.
    if headers.get("user-agent") == "undici":
        headers["user-agent"] = "node"
    body = request["body"]
    # A form's boundary is random, and may have any number of dashes, so it is not always the same number of tokens.
    _, is_form, boundary = headers.get("content-type", "").partition("; boundary=")
    if is_form:
        headers["content-type"] = headers["content-type"].replace(boundary, "<boundary>")
        body = body.replace(boundary, "<boundary>")
    return {**request, "headers": headers, "body": body}


def relayed_call(request: Json) -> Json:
    return {**request, "body": without(json.loads(request["body"])["params"], "_meta")}


def prepare_outcome(step: str, outcome: Json) -> Json:
    if step.startswith("tools/list"):
        # It offers the tasks of one revision, which Toolbay does not ask a server for.
        return {name: without(tool, "execution") for name, tool in outcome.items()}
    if step == "prompts/list":
        return {name: {"arguments": [], **prompt} for name, prompt in outcome.items()}
    if outcome.get("isError") is False:
        return without(outcome, "isError")
    return outcome


def without_refusal_of(host: str, outcome: Json) -> Json:
    """Toolbay says what it refused at the end of the content, and in `_meta`."""
    refusals = outcome.get("_meta", {}).get("toolbay/denials", [])
    if len(refusals) != 1 or f"may not connect to https://{host}\n" not in refusals[0]:
        return outcome
    return without(outcome, "_meta") | {"content": outcome["content"][:-1]}


def without(fields: Json, unwanted: str) -> Json:
    return {key: value for key, value in fields.items() if key != unwanted}


def reword(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: reword(item) for key, item in value.items()}
    if isinstance(value, list):
        return [reword(item) for item in value]
    if isinstance(value, str) and value.startswith(GZIP_IN_BASE64):
        # Two compressors make different bytes of the same text.
        return {"gzip of": gzip.decompress(base64.b64decode(value)).decode(errors="backslashreplace")}
    if isinstance(value, str):
        for pattern, replacement in ENGINE_WORDING:
            value = re.sub(pattern, replacement, value)
    return value


def unequal_places(first: Json, second: Json, ours: Json, place: str = "") -> list[tuple[str, Json, Json]]:
    """`first` and `second` are from Node's two runs. Where they differ from each other, `ours` may differ too."""
    if all(isinstance(value, dict) for value in (first, second, ours)):
        found = []
        for key in first | ours:
            values = [side.get(key, ABSENT) for side in (first, second, ours)]
            found += unequal_places(values[0], values[1], values[2], f"{place}/{key}")
        return found
    if all(isinstance(value, list) for value in (first, second, ours)) and len(first) == len(second) == len(ours):
        found = []
        for index, items in enumerate(zip(first, second, ours, strict=True)):
            found += unequal_places(items[0], items[1], items[2], f"{place}/{index}")
        return found
    if is_within_variation(first, second, ours):
        return []
    return [(place, first, ours)]


def is_within_variation(first: Json, second: Json, ours: Json) -> bool:
    # To Python, True is 1.
    if isinstance(first, bool) != isinstance(ours, bool):
        return False
    if ours in (first, second):
        return True
    if first == second or ours == ABSENT:
        return False
    if all(isinstance(value, int | float) for value in (first, second, ours)):
        return True
    if all(isinstance(value, str) for value in (first, second, ours)):
        return has_the_fixed_tokens(*(TOKEN.findall(text) for text in (first, second, ours)))
    return False


def has_the_fixed_tokens(first: list[str], second: list[str], ours: list[str]) -> bool:
    if not len(first) == len(second) == len(ours):
        return False
    for token, again, our_token in zip(first, second, ours, strict=True):
        if token == again and our_token != token:
            return False
        # A broken clock or random number must not pass for a different one.
        if our_token not in (token, again) and our_token in ("undefined", "null", "NaN", "Invalid"):
            return False
    return True
