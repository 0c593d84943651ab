"""What the SDK needs of the host. This one serves native tests, and a built plugin replaces it."""

from collections.abc import Callable


class Host:
    def __init__(self) -> None:
        self.stored: dict[str, bytes] = {}

    def tenant(self) -> str:
        return "default"

    def subject(self) -> str | None:
        return None

    def call_id(self) -> str:
        return ""

    def client_capabilities(self) -> str:
        return "{}"

    def request_meta(self) -> str:
        return "{}"

    def in_task(self) -> bool:
        return True

    def answer(self, key: str) -> str | None:
        return None

    def saved_state(self) -> bytes | None:
        return None

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        pass

    def log(self, level: str, message: str) -> None:
        pass

    def changed(self, what: str) -> None:
        pass

    def get(self, key: str) -> bytes | None:
        return self.stored.get(key)

    def set(self, key: str, value: bytes) -> None:
        self.stored[key] = value

    def delete(self, key: str) -> None:
        self.stored.pop(key, None)

    def keys(self) -> list[str]:
        return sorted(self.stored)

    def update(self, key: str, change: Callable[[bytes | None], bytes]) -> None:
        self.set(key, change(self.get(key)))


current = Host()
