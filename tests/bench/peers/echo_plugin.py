from toolbay import tool


@tool(read_only=True)
def echo(message: str) -> str:
    """Repeat a message back."""
    return message
