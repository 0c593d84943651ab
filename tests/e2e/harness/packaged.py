"""Makes plugins of the guest `packaged`, which differ only in their attachments and manifests."""

import json

from .bay import wasm
from .parrot import leb128, section
from .registry import with_manifest

LISTED = "an instance lists"


def tool(name, schema=None, **rest):
    return {"name": name, "inputSchema": {"type": "object"} if schema is None else schema, **rest}


def custom_section(name, data):
    return section(0, leb128(len(name.encode())) + name.encode() + data)


def attachment(name, data):
    return custom_section(f"toolbay.attachment.{name}", data)


def packaged(*tools, manifest=None, attached=b"", **lists):
    """A stateful plugin's bytes, unless `manifest` is given. A tool is its name or its definition."""
    lists["tools"] = [tool(each) if isinstance(each, str) else each for each in tools]
    component = wasm("packaged").read_bytes() + attachment("lists", json.dumps(lists).encode()) + attached
    return with_manifest(component, **({"stateful": True} if manifest is None else manifest))


def lists_setting(plugin, **lists):
    """The line of a config that has the plugin list these in place of what is attached."""
    return f"plugins.{plugin}.env.LISTS = '{json.dumps(lists)}'\n"
