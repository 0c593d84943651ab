"""What the mock answers. An API gets one record with the commonest fields, unless its pin or `learning` knows better.

Each of a pin's `answers` has `to`, a pattern that is searched for in "METHOD host/path?query body". It may have:

    json      The body, as JSON text.
    text      The body, as it is. `type` is its media type.
    base64    The body, as bytes.
    status    The default is 200.
    headers
"""

import base64
import copy
import json
import re
from dataclasses import dataclass, field

from .pins import Json, Pin

MOMENT = "2024-03-09T16:20:00Z"
ITEM: dict[str, Json] = {
    "id": "17",
    "name": "Grüße 世界 🌱",
    "title": 'A "quoted" <title> & more',
    "description": "First line\nSecond line",
    "url": "https://example.com/page?a=1",
    "status": "completed",
    "count": 1.5,
}
RECORD: dict[str, Json] = {**ITEM, "ok": True, "success": True, "results": [ITEM], "items": [ITEM], "value": [ITEM]}


@dataclass
class Request:
    method: str
    host: str
    path: str
    query: str
    headers: dict[str, str]
    body: str

    @property
    def route(self) -> str:
        return f"{self.method} {self.host}{self.path}"


@dataclass
class Answer:
    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


def encode(value: Json) -> bytes:
    """probe.cjs knows the mock's JSON by its tabs."""
    return json.dumps(value, indent="\t", ensure_ascii=False).encode()


def fresh_record() -> dict[str, Json]:
    """A copy whose parts share nothing, so that each can be changed alone."""
    record: dict[str, Json] = json.loads(json.dumps(RECORD))
    return record


class Answers:
    def __init__(self, pin: Pin) -> None:
        self.pin = pin
        # The bodies that were learned for the step that is under way, by route.
        self.learned: dict[str, Json] = {}

    def to(self, request: Request) -> Answer:
        given = self.given_for(request)
        if "text" in given:
            answer = Answer(given["text"].encode(), headers={"content-type": given.get("type", "text/plain")})
        elif "base64" in given:
            answer = Answer(base64.b64decode(given["base64"]), headers={"content-type": given["type"]})
        else:
            answer = Answer(encode(self.json_for(request)))
        answer.status = given.get("status", 200)
        answer.headers |= given.get("headers", {})
        return answer

    def given_for(self, request: Request) -> dict[str, Json]:
        line = f"{request.route}?{request.query} {request.body}"
        for given in self.pin.answers:
            if re.search(given["to"], line, re.DOTALL):
                return given
        return {}

    def json_for(self, request: Request) -> Json:
        if request.route in self.learned:
            return copy.deepcopy(self.learned[request.route])
        given = self.given_for(request)
        if "json" not in given:
            return fresh_record()
        body = json.loads(given["json"])
        if "jsonrpc" in body:
            body["id"] = json.loads(request.body)["id"]
        return body
