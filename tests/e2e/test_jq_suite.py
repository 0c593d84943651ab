"""jq's own test files, from the release that the plugin is built from, run through the plugin."""

import json
import os
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest
from harness import BUILD, text

TESTS = Path(os.environ.get("JQ_SOURCE", BUILD / "tools/jq-source")) / "tests"


@dataclass
class Case:
    filter: str
    input: str = "null"
    # It is None for a filter that must not compile.
    expected: list[str] | None = None


def cases_in(file):
    """Blank lines part the cases. Each is a filter, an input and its results, or else %%FAIL, a filter and a message."""
    cases = []
    for paragraph in re.split(r"\n[ \t]*\n", file.read_text()):
        lines = [line for line in paragraph.split("\n") if line.strip() and not line.lstrip().startswith("#")]
        if not lines:
            continue
        if lines[0].startswith("%%FAIL"):
            cases.append(Case(lines[1]))
        else:
            cases.append(Case(lines[0], lines[1], lines[2:]))
    return cases


def parse(line):
    """Numbers keep every digit."""
    return json.loads(line, parse_float=Decimal, parse_int=Decimal, strict=False)


def is_same(ours, expected):
    """Unlike `==`, this tells true from 1. Like jq, it compares a computed fraction as a double."""
    if type(ours) is not type(expected):
        return False
    if isinstance(ours, list):
        return len(ours) == len(expected) and all(map(is_same, ours, expected))
    if isinstance(ours, dict):
        return ours.keys() == expected.keys() and all(is_same(ours[key], expected[key]) for key in ours)
    if isinstance(ours, Decimal) and ours != ours.to_integral_value():
        return float(ours) == float(expected)
    return ours == expected


def judge(client, case):
    """One of "passed", "wrong" and "error", and what the plugin said."""
    result = client.call("jq", filter=case.filter, input=case.input)
    said = text(result)
    if case.expected is None:
        return "passed" if result.get("isError") and "does not compile" in said else "wrong", said
    results = result["content"][0]["text"]
    if result.get("isError"):
        # jq's runner looks only at the results, so some of its cases end in an error after the last of them.
        if not said.startswith("the filter failed"):
            return "error", said
        results = results.partition("\nIts results before that:\n")[2]
    ours = [parse(line) for line in results.split("\n") if line]
    if is_same(ours, [parse(line) for line in case.expected]):
        return "passed", said
    return "error" if result.get("isError") else "wrong", said


@pytest.mark.parametrize(
    "name, at_least",
    [("jq", 500), ("man", 200), ("onig", 40), ("manonig", 15), ("base64", 5), ("uri", 5), ("optional", 2)],
)
def test_no_value_is_wrong_and_nearly_every_case_passes(bay, name, at_least):
    # jq's runner has the same variable and the same modules.
    grants = f'env.PAGER = "less"\nread = ["{TESTS / "modules"}"]\nenv.MAX_RESULT_BYTES = "1000000"'
    client = bay.install("jq", config=f"[plugins.jq]\n{grants}").connect()
    outcomes = {"passed": [], "wrong": [], "error": []}
    cases = cases_in(TESTS / f"{name}.test")
    for case in cases:
        outcome, said = judge(client, case)
        outcomes[outcome].append(f"{case.filter} gave {said[:300]}")
    print(f"{name}.test: {len(outcomes['passed'])} of {len(cases)} pass", *outcomes["error"], sep="\n")
    assert len(cases) >= at_least
    assert outcomes["wrong"] == []
    assert len(outcomes["passed"]) >= 0.97 * len(cases), outcomes["error"]
