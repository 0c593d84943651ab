"""As much of four model APIs as a scripted model needs.

Each API has the same three methods. `tools` gives the tools that a request offers, by name. `reply` gives the events
that call a tool, or that end the turn if there is no call. `last_result` gives the result that a request ends with.
"""

import json
from dataclasses import dataclass, field


@dataclass
class Call:
    id: str
    name: str
    arguments: dict


@dataclass
class Result:
    """What a model is sent of one call. Each image is in Base64."""

    texts: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)

    @property
    def text(self):
        return "\n".join(self.texts)

    def add_image_url(self, url):
        self.images.append(url.partition(";base64,")[2])


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Anthropic:
    def tools(self, request):
        return {tool["name"]: tool for tool in request.get("tools", [])}

    def reply(self, call):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "done"}
        if call:
            block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{call.id if call else 'last'}", "role": "assistant", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": {"type": "message", "model": "scripted", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    def last_result(self, request):
        blocks = [block for message in request["messages"] for block in as_blocks(message["content"])]
        last = [block for block in blocks if block["type"] == "tool_result"][-1]
        result = Result()
        for block in as_blocks(last["content"]):
            if block["type"] == "image":
                result.images.append(block["source"]["data"])
            else:
                result.texts.append(block["text"])
        return result


class OpenAiResponses:
    """Codex lists a server's tools in a namespace, which it may withhold until the model searches for it."""

    def tools(self, request):
        listed = list(request.get("tools", []))
        for item in request["input"]:
            listed += item.get("tools", [])
        tools = {}
        for tool in listed:
            if tool["type"] == "namespace":
                tools |= {f"{tool['name']}.{inner['name']}": inner for inner in tool["tools"]}
            else:
                tools[tool.get("name", tool["type"])] = tool
        return tools

    def reply(self, call):
        return [
            {"type": "response.created", "response": {"id": "response"}},
            {"type": "response.output_item.done", "item": self.item(call)},
            {"type": "response.completed", "response": {"id": "response"}},
        ]

    def item(self, call):
        if not call:
            return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        if call.name == "tool_search":
            return {"type": "tool_search_call", "call_id": call.id, "execution": "client", "arguments": call.arguments}
        namespace, _, name = call.name.partition(".")
        address = {"call_id": call.id, "namespace": namespace, "name": name}
        if name == "exec":
            return {"type": "custom_tool_call", **address, "input": call.arguments["code"]}
        return {"type": "function_call", **address, "arguments": json.dumps(call.arguments)}

    def last_result(self, request):
        last = [item for item in request["input"] if "output" in item][-1]
        result = Result()
        for block in as_blocks(last["output"]):
            if block["type"] == "input_image":
                result.add_image_url(block["image_url"])
            else:
                result.texts.append(block["text"])
        return result


class OpenAiChat:
    def tools(self, request):
        return {tool["function"]["name"]: tool["function"] for tool in request.get("tools", [])}

    def reply(self, call):
        choice = {"delta": {"content": "done"}, "finish_reason": "stop"}
        if call:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            calls = [{"index": 0, "id": call.id, "type": "function", "function": function}]
            choice = {"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
        return [{"choices": [{"index": 0, **choice}]}]

    def last_result(self, request):
        """A tool's message cannot hold an image, so that follows in a message of the user's."""
        result = Result()
        for message in request["messages"]:
            if message["role"] == "assistant":
                result = Result()
                continue
            for block in as_blocks(message["content"]):
                if block["type"] == "image_url":
                    result.add_image_url(block["image_url"]["url"])
                else:
                    result.texts.append(block["text"])
        return result


class Gemini:
    def tools(self, request):
        groups = [group.get("functionDeclarations", []) for group in request.get("tools", [])]
        return {tool["name"]: tool for group in groups for tool in group}

    def reply(self, call):
        part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": "done"}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]

    def last_result(self, request):
        result = Result()
        for part in request["contents"][-1]["parts"]:
            if "inlineData" in part:
                result.images.append(part["inlineData"]["data"])
            elif "functionResponse" in part:
                result.texts += part["functionResponse"]["response"].values()
            else:
                result.texts.append(part["text"])
        return result


def api_at(path):
    for ending, api in [("/messages", Anthropic), ("/responses", OpenAiResponses), ("/completions", OpenAiChat)]:
        if path.partition("?")[0].endswith(ending):
            return api()
    return Gemini()
