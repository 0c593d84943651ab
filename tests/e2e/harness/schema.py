"""Checks what the host sends against the official schemas, where `MCP_SCHEMAS` names their folder."""

import functools
import json
import os
from pathlib import Path

import jsonschema

FOLDER = os.environ.get("MCP_SCHEMAS")
RESULTS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "completion/complete": "CompleteResult",
}


@functools.cache
def validator(revision, name):
    schema = json.loads((Path(FOLDER) / f"{revision}.json").read_text())
    section = "$defs" if "$defs" in schema else "definitions"
    return jsonschema.validators.validator_for(schema)({**schema, "$ref": f"#/{section}/{name}"})


def check(revision, message, method):
    """`method` is that of the request that the message answers, if any."""
    # Before 2025-11-25 the schemas have no form for an error whose request had no readable id.
    if not FOLDER or ("error" in message and "id" not in message and revision < "2025-11-25"):
        return
    validator(revision, "JSONRPCMessage").validate(message)
    if "result" in message:
        kind = message["result"].get("resultType")
        name = {"input_required": "InputRequiredResult", "task": "Result"}.get(kind) or RESULTS.get(method, "Result")
        validator(revision, name).validate(message["result"])
    elif message.get("method", "notifications/tasks") != "notifications/tasks":
        validator(revision, "ServerRequest" if "id" in message else "ServerNotification").validate(message)


def faults_of_request(revision, message):
    """What is wrong with a client's request or notification."""
    if not FOLDER:
        return []
    name = "ClientRequest" if "id" in message else "ClientNotification"
    return [error.message for error in validator(revision, name).iter_errors(message)]
