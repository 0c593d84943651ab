"""The ways in which a function ends without a result."""

# How many characters an excerpt keeps at each end.
KEPT = 100


def excerpt(text: str) -> str:
    """Leaves out the middle of a long text, so that an error does not repeat a large input."""
    return text if len(text) <= 2 * KEPT else f"{text[:KEPT]}…{text[-KEPT:]}"


class ToolError(Exception):
    """A failure whose message is all that the model needs. Any other exception comes with its traceback."""


class NotFound(ToolError):
    """There is no such resource."""


class InvalidArguments(ToolError):
    pass


class NeedsInput(BaseException):
    """Ends this round of the call. It is no `Exception`, so that `except Exception` lets it pass."""


class NeedsTask(BaseException):
    def __init__(self, required: bool) -> None:
        self.required = required
