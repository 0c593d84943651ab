"""The remarks that follow a call's output in its result."""

from collections.abc import Iterable

MAX_NOTES = 8
MAX_NAMES = 5
MAX_NAME_LENGTH = 200

pending: list[str] = []


def add(note: str) -> None:
    if note not in pending:
        pending.append(note)


def excerpt(text: str) -> str:
    """As much of a path or a name as a message may repeat."""
    return text if len(text) <= MAX_NAME_LENGTH else f"{text[:MAX_NAME_LENGTH]}…"


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    text = ", ".join(map(excerpt, listed[:MAX_NAMES]))
    return text if len(listed) <= MAX_NAMES else f"{text} and {len(listed) - MAX_NAMES} more"


def take() -> list[str]:
    taken = pending[:MAX_NOTES]
    if len(pending) > MAX_NOTES:
        taken.append(f"{len(pending) - MAX_NOTES} more notes were left out. Do less in one call to see them.")
    pending.clear()
    return [f"[{note}]" for note in taken]
