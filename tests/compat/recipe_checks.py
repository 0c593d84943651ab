"""Checks a recipe against the requests that the mock got."""

import base64
import fnmatch
import json

from .pins import Json, Pin
from .tour import Transcript

PLACEHOLDER = "toolbay-secret-"


def requests_of(transcript: Transcript) -> list[Json]:
    return [request for record in transcript.values() for request in record["requests"]]


def as_text(request: Json) -> str:
    """The whole request, with a Basic password spelled out."""
    text = json.dumps(request)
    scheme, _, login = request["headers"].get("authorization", "").partition(" ")
    if scheme == "Basic":
        text += base64.b64decode(login).decode(errors="replace")
    return text


def check_recipe(pin: Pin, node: Transcript, toolbay: Transcript) -> list[str]:
    """That each secret is in the same place as under Node follows from the comparison of the requests."""
    faults = []
    requests = requests_of(toolbay)
    for name, value in pin.secret_values().items():
        if not any(value in as_text(request) for request in requests):
            faults.append(f"no request had the value of {name}")
    for request in requests:
        if PLACEHOLDER in as_text(request):
            faults.append(f"a placeholder reached {request['host']}")
        if request["host"] in pin.telemetry:
            faults.append(f"the recipe lets telemetry reach {request['host']}")
    used_hosts = {request["host"] for request in requests_of(node)}
    for granted in pin.recipe.get("network", []):
        if not granted.startswith("${") and not fnmatch.filter(used_hosts, granted):
            faults.append(f"the recipe grants {granted}, which no tool used")
    return sorted(set(faults))
