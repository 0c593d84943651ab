"""What a function can learn of, report about, and ask during the call in progress."""

import json
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from . import _host
from ._content import Json
from ._errors import NeedsInput, NeedsTask, ToolError
from ._json import dumps
from ._types.forms import convert_form

T = TypeVar("T")
Level = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
ELICIT = "elicitation/create"


class Context:
    """A function gets this by having a parameter of this type.

    A question without an answer ends the call. The host asks, and the function runs again from its
    start, so ask before acting. A native test passes the client's `answers`, by key, in MCP's JSON.
    """

    def __init__(self, answers: dict[str, Json] | None = None) -> None:
        self._answers = answers or {}
        self._questions: dict[str, tuple[str, Json]] = {}
        self._state: bytes | None = None

    @property
    def tenant(self) -> str:
        return _host.current.tenant()

    @property
    def subject(self) -> str | None:
        return _host.current.subject()

    @property
    def call_id(self) -> str:
        """The same in every round of one call."""
        return _host.current.call_id()

    @property
    def meta(self) -> Any:
        return json.loads(_host.current.request_meta())

    @property
    def client_capabilities(self) -> Any:
        return json.loads(_host.current.client_capabilities())

    @property
    def state(self) -> Any:
        """A value that is kept for the later rounds of this call. Assign to it to keep another."""
        return json.loads(self._state or _host.current.saved_state() or "null")

    @state.setter
    def state(self, value: Any) -> None:
        self._state = dumps(value).encode()

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        _host.current.progress(float(done), None if total is None else float(total), message)

    def log(self, level: Level, message: str) -> None:
        """Goes to the caller. `print` goes to the operator's log."""
        _host.current.log(level, message)

    def changed(self, what: str) -> None:
        """Tells subscribers of a change to "tools", "prompts", "resources", or the resource with this URI."""
        _host.current.changed(what)

    def become_task(self, required: bool = False) -> None:
        if not _host.current.in_task():
            raise NeedsTask(required)

    def ask(self, key: str, message: str, form: type[T]) -> T:
        """Shows a form with the fields of a dataclass or a model. Raises `ToolError` if the user declines."""
        converter = convert_form(form)
        answer: T = self._elicit(key, {"message": message, "requestedSchema": converter.schema}, converter.read)
        return answer

    def confirm(self, key: str, message: str) -> None:
        """Raises `ToolError` unless the user accepts."""
        self._elicit(key, {"message": message, "requestedSchema": {"type": "object", "properties": {}}}, dict)

    def open_url(self, key: str, message: str, url: str) -> None:
        self._elicit(key, {"mode": "url", "message": message, "url": url}, dict)

    def sample(self, key: str, prompt: str, max_tokens: int) -> str:
        """Asks the client's model. Needs the grant `client = ["sampling"]`."""
        messages = [{"role": "user", "content": {"type": "text", "text": prompt}}]
        content = self.request(key, "sampling/createMessage", {"messages": messages, "maxTokens": max_tokens})[
            "content"
        ]
        return "".join(block.get("text", "") for block in (content if isinstance(content, list) else [content]))

    def roots(self, key: str) -> list[Json]:
        """Needs the grant `client = ["roots"]`."""
        return list(self.request(key, "roots/list", {})["roots"])

    def request(self, key: str, method: str, params: Json) -> Json:
        """Any question, in MCP's JSON."""
        answer: Json | None = self._answers.get(key) or json.loads(_host.current.answer(key) or "null")
        if answer is None:
            self._questions[key] = method, params
            raise NeedsInput(key)
        return answer

    def _elicit(self, key: str, params: Json, read: Callable[[Json], T]) -> T:
        answer = self.request(key, ELICIT, params)
        if answer.get("action") != "accept":
            raise ToolError(f"The user did not accept: {params['message']}")
        try:
            return read(answer.get("content", {}))
        except ValueError:
            self._questions[key] = ELICIT, params
            raise NeedsInput(key) from None
