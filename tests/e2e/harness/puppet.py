"""Helps to drive the guest `puppet`, whose tool `run` does the steps that a test gives it."""

import json

from .bay import eventually, reach, wasm
from .client import text

ARRAY_OF_FILTERS = {"type": "array", "items": {"$ref": "#/$defs/Filter"}}


def filter_variant(operator, **fields):
    properties = {"op": {"type": "string", "const": operator}, **fields}
    return {"type": "object", "properties": properties, "required": list(properties)}


# What the Rust SDK writes for a recursive enum.
FILTER_SCHEMA = {
    "type": "object",
    "properties": {"filter": {"$ref": "#/$defs/Filter"}},
    "$defs": {
        "Filter": {
            "oneOf": [
                filter_variant("and", args=ARRAY_OF_FILTERS),
                filter_variant("or", args=ARRAY_OF_FILTERS),
                filter_variant("not", args=ARRAY_OF_FILTERS),
                filter_variant("eq", value={"type": "string"}),
            ]
        }
    },
}

# In `branching`, each level tries the next one twice, so any value has 2**60 errors.
# In `slow`, each string takes thousands of steps of backtracking, and then matches.
BRANCHING_LEVELS = {f"level{depth}": {"allOf": [{"$ref": f"#/$defs/level{depth + 1}"}] * 2} for depth in range(60)}
COSTLY_SCHEMA = {
    "type": "object",
    "properties": {"branching": {"$ref": "#/$defs/level0"}, "slow": {"items": {"pattern": r"^(?:(a+)+\1b|a)"}}},
    "$defs": {**BRANCHING_LEVELS, "level60": False},
}
SLOW_ARGUMENT = ["a" * 13 + "cb"] * 20_000


def schema_setting(schema):
    """The TOML key and value that give the tool `checked` this schema."""
    return f"env.SCHEMA = '{json.dumps(schema)}'"


def nested_filter(depth, value):
    """An argument for `FILTER_SCHEMA`, which is valid if `value` is a string."""
    nested = {"op": "eq", "value": value}
    for _ in range(depth):
        nested = {"op": "not", "args": [nested]}
    return nested


def second_version():
    """The bytes of a puppet that says "puppet version 2"."""
    return wasm("puppet").read_bytes().replace(b"puppet version 1", b"puppet version 2")


def run(client, *steps):
    """What the steps said. They must succeed."""
    return client.ok("puppet_run", steps=steps)


def waiting_task(client, *keys):
    """The id of a new task, once it waits for an answer to each key. It ends by saying the last answer."""
    steps = ["become_task", {"ask": keys}, {"say_answer": keys[-1]}]
    task_id = client.call("puppet_run", steps=steps)["taskId"]
    reach(client, task_id, status="input_required")
    return task_id


def run_to_end(client, *steps):
    """The text of the result or of the task's error, after `client.answer` has answered every question."""
    result = client.call("puppet_run", steps=steps)
    if result.get("resultType") != "task":
        return text(result)

    def ended_task():
        task = client.request("tasks/get", taskId=result["taskId"])
        for key, question in task.get("inputRequests", {}).items():
            answer = client.answer(question["method"], question["params"])
            client.request("tasks/update", taskId=task["taskId"], inputResponses={key: answer})
        if task["status"] in ("completed", "failed"):
            return task

    task = eventually(ended_task)
    if task["status"] == "failed":
        return task["error"]["message"]
    return text(task["result"])
