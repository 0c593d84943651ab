"""Changes the mock's JSON so that a server gets further with it, going by what probe.cjs saw."""

import re
from dataclasses import dataclass

from .answers import ITEM, MOMENT
from .arguments import FORMATS
from .pins import Json

LIST_METHODS = {"map", "forEach", "filter", "length", "slice", "join", "find", "some", "reduce", "sort", "0"}
LIST_METHODS |= {"flatMap", "findIndex", "every", "includes"}
TEXT_METHODS = {"toLowerCase", "toUpperCase", "split", "replace", "trim", "substring", "startsWith"}
NUMBER_METHODS = {"toFixed", "toLocaleString", "toString"}
REMOVED = object()


@dataclass
class Read:
    """The server looked at this place in the answer to `route`."""

    route: str
    path: list[str]
    is_missing: bool


def sample(kind: str, name: str = "") -> Json:
    if kind == "array":
        return [dict(ITEM)]
    if kind in ("object", "record"):
        return dict(ITEM)
    if kind in ("number", "integer", "int"):
        return 17
    if kind == "boolean":
        return False
    if kind == "null":
        return None
    if kind == "date" or re.search(r"(_at|At|[dD]ate.*|[tT]ime.*|Seen)$", name):
        return MOMENT
    return f"sample-{name}"


def put(bodies: dict[str, Json], route: str, path: list[str], value: Json) -> None:
    holder: Json = bodies
    key: Json = route
    for step in path:
        child = holder[key] if isinstance(holder, list) else holder.get(key)
        if isinstance(child, list) and step.isdigit():
            child += [dict(ITEM) for _ in range(len(child), int(step) + 1)]
        elif not isinstance(child, dict):
            child = holder[key] = {}
        holder = child
        key = int(step) if isinstance(child, list) else step
    if value is REMOVED:
        holder.pop(key, None)
    else:
        holder[key] = value


def repair_from_issues(bodies: dict[str, Json], reads: list[Read], issues: list[Json]) -> None:
    for issue in flatten(issues, []):
        place = place_of([str(step) for step in issue["path"]], reads)
        if issue["code"] == "unrecognized_keys":
            for key in issue["keys"]:
                put(bodies, place.route, [*place.path, key], REMOVED)
        else:
            put(bodies, place.route, place.path, wanted_by(issue, "".join(place.path[-1:])))


def place_of(path: list[str], reads: list[Read]) -> Read:
    """zod's paths start at whatever it was given, so each is matched with the end of a path that was read."""
    if not path:
        return reads[-1]
    for read in reversed(reads):
        if read.path[-len(path) :] == path:
            return read
    # The server has copied the answer, and zod has read the copy.
    return Read(reads[-1].route, path, is_missing=True)


def flatten(issues: list[Json], prefix: list[Json]) -> list[Json]:
    """Puts the complaints about a union's first choice in the place of the union's. zod 3 and 4 differ in shape."""
    flat = []
    for issue in issues:
        path = prefix + issue.get("path", [])
        if issue.get("unionErrors"):
            flat += flatten(issue["unionErrors"][0]["issues"], prefix)
        elif issue.get("errors"):
            flat += flatten(issue["errors"][0], path)
        elif "code" in issue:
            flat.append({**issue, "path": path})
    return flat


def wanted_by(issue: Json, name: str) -> Json:
    if issue.get("expected") == "nonoptional":
        return "17"
    choices = issue.get("options") or issue.get("values")
    if choices:
        return choices[0]
    if issue["code"] == "invalid_literal":
        return issue["expected"]
    shape = str(issue.get("format") or issue.get("validation"))
    if shape == "datetime":
        return MOMENT
    if shape in FORMATS:
        return FORMATS[shape]
    expected = str(issue.get("expected") or issue.get("origin") or issue.get("type"))
    if expected.startswith("'"):
        # zod 3 names an enum's values so when the value is missing.
        return expected.split("'")[1]
    return sample(expected, name)


def repair_from_error(bodies: dict[str, Json], reads: list[Read], error: str) -> None:
    """Without zod, the likeliest cause of a failure is the last thing that the server looked for and did not find."""
    if not reads:
        return
    missing = [read for read in reads if read.is_missing]
    if not missing or ("iterable" in error and not reads[-1].is_missing):
        put(bodies, reads[-1].route, reads[-1].path, sample("array"))
        return
    place = missing[-1]
    if place.path[-1] in LIST_METHODS:
        put(bodies, place.route, place.path[:-1], sample("array"))
        return
    if place.path[-1] in TEXT_METHODS:
        put(bodies, place.route, place.path[:-1], sample("string"))
        return
    put(bodies, place.route, place.path, sample(kind_wanted_by(error), place.path[-1]))


def kind_wanted_by(error: str) -> str:
    found = re.search(r"reading '(\w+)'", error)
    used = found[1] if found else ""
    if used in LIST_METHODS or "iterable" in error:
        return "array"
    if used in TEXT_METHODS:
        return "string"
    if used in NUMBER_METHODS:
        return "number"
    if "Invalid time value" in error:
        return "date"
    return "object"
