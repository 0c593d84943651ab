"""Content blocks, resource contents, prompt messages and whole results, each held as MCP's JSON."""

import base64
from typing import Any, Literal

Json = dict[str, Any]


class Document:
    """The contents of a resource."""

    def __init__(self, uri: str, body: str | bytes, mime_type: str | None = None, meta: Json | None = None) -> None:
        self.uri, self.body, self.mime_type, self.meta = uri, body, mime_type, meta


class Content:
    """One content block. Further keyword arguments are MCP fields, such as `annotations`."""

    def __init__(self, **block: Any) -> None:
        self.json = block

    @classmethod
    def text(cls, text: str, **more: Any) -> "Content":
        return cls(type="text", text=text, **more)

    @classmethod
    def image(cls, mime_type: str, data: bytes, **more: Any) -> "Content":
        return cls(type="image", mimeType=mime_type, data=base64.b64encode(data).decode(), **more)

    @classmethod
    def audio(cls, mime_type: str, data: bytes, **more: Any) -> "Content":
        return cls(**{**cls.image(mime_type, data, **more).json, "type": "audio"})

    @classmethod
    def link(cls, uri: str, name: str, **more: Any) -> "Content":
        return cls(type="resource_link", uri=uri, name=name, **more)

    @classmethod
    def embedded(cls, document: Document, **more: Any) -> "Content":
        body = document.body
        held = {"text": body} if isinstance(body, str) else {"blob": base64.b64encode(body).decode()}
        return cls(
            type="resource",
            resource={"uri": document.uri, "mimeType": document.mime_type, "_meta": document.meta, **held},
            **more,
        )


def as_content(block: str | Content) -> Content:
    return Content.text(block) if isinstance(block, str) else block


class Message:
    """One message of a prompt."""

    def __init__(self, content: str | Content, role: Literal["user", "assistant"] = "user") -> None:
        self.content, self.role = as_content(content), role


class Output:
    """A tool's whole result, for when a plain return value says too little."""

    def __init__(
        self, *content: str | Content, structured: Any = None, is_error: bool = False, meta: Json | None = None
    ) -> None:
        self.content = [as_content(block) for block in content]
        self.structured, self.is_error, self.meta = structured, is_error, meta
