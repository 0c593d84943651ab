"""`echo` on FastMCP."""

from fastmcp import FastMCP


def echo(message: str) -> str:
    """Repeat a message back."""
    return message


FastMCP("echo", tools=[echo]).run(show_banner=False)
