"""The client that the conformance suite starts: a Toolbay that fronts the suite's server, and uses all that it lists.

Its arguments are a folder, the cache, and the server's URL.
"""

import json
import os
import sys
from pathlib import Path

from . import Bay, accept
from .remote import front

EXAMPLES = {"number": 2, "integer": 2, "boolean": True, "string": "text"}


def example_call(name, tool):
    fields = tool["inputSchema"].get("properties", {})
    return {"name": name, "arguments": {key: EXAMPLES[field["type"]] for key, field in fields.items() if "type" in field}}


def fill_in(_, form):
    """Takes each field's default, as a person who only confirms would."""
    fields = form["requestedSchema"]["properties"]
    return accept(**{key: field.get("default", EXAMPLES[field["type"]]) for key, field in fields.items()})


def use_everything(client):
    tools = client.tools()
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls")
    for call in given or [example_call(name, tool) for name, tool in tools.items()]:
        client.request("tools/call", **call)
    for prompt in client.request("prompts/list")["prompts"]:
        client.request("prompts/get", name=prompt["name"])
    for resource in client.request("resources/list")["resources"]:
        client.request("resources/read", uri=resource["uri"])


if __name__ == "__main__":
    folder, cache, url = sys.argv[1:]
    bay = Bay(Path(folder), cache)
    bay.configure(front(bay, url, 'client = ["sampling", "roots"]'))
    try:
        use_everything(bay.connect(revision="2025-11-25", capabilities={"elicitation": {}, "sampling": {}, "roots": {}}, answer=fill_in))
    finally:
        bay.close()
