"""The ways in which a function ends without a result."""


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
