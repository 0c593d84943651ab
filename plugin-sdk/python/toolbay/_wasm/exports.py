"""The contract's interfaces, served from the registry."""

import json
import sys
from collections.abc import Callable
from typing import Any

from componentize_py_types import Err
from wit_world.exports import prompts, resources, tools
from wit_world.imports import toolbay_plugin_types as wit
from wit_world.imports import uri_templates

from .. import _registry
from .._content import Content, Document, Json, Message, Output
from .._context import Context
from .._errors import InvalidArguments, NeedsInput, NeedsTask, NotFound, ToolError
from .._json import dumps
from . import instance, loader
from .failures import explain


def serve(work: Callable[[Context], Any], logs_failure: bool = True) -> Any:
    context = Context()
    try:
        if not instance.is_ready:
            instance.make_ready()
        return work(context)
    except NeedsTask as task:
        stop = wit.Stop_NeedsTask(wit.TaskNeed(int(task.required)))
    except NotFound:
        stop = wit.Stop_NotFound()
    except ToolError as error:
        stop = (wit.Stop_InvalidArguments if isinstance(error, InvalidArguments) else wit.Stop_Failed)(str(error))
    except BaseException as error:
        if isinstance(error, NeedsInput) or (isinstance(error, BaseExceptionGroup) and error.subgroup(NeedsInput)):
            questions = [
                wit.Question(key, method, dumps(params)) for key, (method, params) in context._questions.items()
            ]
            stop = wit.Stop_NeedsInput(wit.Pause(questions, context._state))
        else:
            explanation = whole(explain(error))
            if logs_failure:
                print(explanation, file=sys.stderr)
            stop = wit.Stop_Failed(explanation)
    raise Err(stop)


def whole(text: str) -> str:
    """A lone surrogate cannot cross into the host."""
    return text.encode(errors="replace").decode()


def listed(kind: _registry.Kind, entry: Callable[[Json], Any]) -> Any:
    def work(context: Context) -> Any:
        loader.check_imports()
        definitions = [function.describe(kind) for function in _registry.items[kind].values()]
        definitions += [
            dict(each) for function in _registry.listings if kind == "resources" for each in function.call(context, {})
        ]
        return [entry(definition) for definition in definitions]

    try:
        # The host logs why a list could not be read.
        return serve(work, logs_failure=False)
    except Err as error:
        raise Err(str(getattr(error.value, "value", "it found nothing"))) from None


def find(kind: _registry.Kind, name: str) -> _registry.Function:
    if name not in _registry.items[kind]:
        raise NotFound
    return _registry.items[kind][name]


def optional(value: Any) -> str | None:
    return None if value is None else whole(dumps(value))


def meta(value: Json | None) -> str | None:
    return optional(value and {"_meta": value})


def block(content: Content) -> Any:
    is_plain = content.json.keys() == {"type", "text"}
    return wit.Content_Text(whole(content.json["text"])) if is_plain else wit.Content_Other(optional(content.json))


def text_output(text: str) -> Any:
    return tools.Output([wit.Content_Text(whole(text))], None, False, None)


def tool_output(value: Any) -> Any:
    """Plain values take the shortest way, since each object that a call touches is in a page that has to be copied."""
    if isinstance(value, str):
        return text_output(value)
    if isinstance(value, Content):
        value = Output(value)
    elif isinstance(value, list) and any(isinstance(each, Content) for each in value):
        value = Output(*value)
    if isinstance(value, Output):
        content = [block(each) for each in value.content]
        return tools.Output(content, optional(value.structured), value.is_error, meta(value.meta))

    structured = optional(value)
    # What is a string in JSON, such as a date, is only text. For any other value the host adds the text.
    if structured and structured.startswith('"'):
        return text_output(json.loads(structured))
    return tools.Output([], structured, False, None)


def many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Tools:
    def list_tools(self) -> Any:
        return listed(
            "tools",
            lambda d: tools.Tool(
                d.pop("name"),
                d.pop("description"),
                dumps(d.pop("inputSchema")),
                optional(d.pop("outputSchema")),
                dumps(d),
            ),
        )

    def call_tool(self, name: str, arguments: str) -> Any:
        def work(context: Context) -> Any:
            return tool_output(find("tools", name).call_with_json(context, arguments))

        return serve(work)


class Prompts:
    def list_prompts(self) -> Any:
        def entry(definition: Json) -> Any:
            parameters = [prompts.Parameter(**argument, extra=None) for argument in definition.pop("arguments")]
            return prompts.Prompt(
                definition.pop("name"), definition.pop("description") or None, parameters, dumps(definition)
            )

        return listed("prompts", entry)

    def get_prompt(self, name: str, arguments: str) -> Any:
        def work(context: Context) -> Any:
            messages = [
                each if isinstance(each, Message) else Message(each)
                for each in many(find("prompts", name).call(context, json.loads(arguments)))
            ]
            return prompts.Conversation(
                [prompts.Message(prompts.Role[each.role.upper()], block(each.content)) for each in messages], None
            )

        return serve(work)


def contents(value: Any) -> list[Any]:
    """Any other value is served as JSON."""
    return (
        many(value)
        if all(isinstance(each, str | bytes | bytearray | Document) for each in many(value))
        else [dumps(value)]
    )


class Resources:
    def list_resources(self) -> Any:
        def entry(d: Json) -> Any:
            template = d.pop("uriTemplate", None)
            return resources.Listing(
                template or d.pop("uri"),
                bool(template),
                d.pop("name"),
                d.pop("description", None) or None,
                d.pop("mimeType", None),
                dumps(d),
            )

        return listed("resources", entry)

    def read_resource(self, uri: str) -> Any:
        def work(context: Context) -> Any:
            entries = list(_registry.items["resources"])
            found = uri_templates.find(entries, uri)
            if found is None:
                raise NotFound
            function = _registry.items["resources"][entries[found.index]]
            returned = function.call(context, json.loads(found.variables))
            documents = [each if isinstance(each, Document) else Document(uri, each) for each in contents(returned)]
            return resources.Reading([document(each, function.fields.get("mimeType")) for each in documents], None)

        return serve(work)


def document(given: Document, declared_type: str | None) -> Any:
    body = wit.Body_Text(whole(given.body)) if isinstance(given.body, str) else wit.Body_Blob(bytes(given.body))
    return wit.Document(given.uri, given.mime_type or declared_type, body, meta(given.meta))


class Completions:
    def complete(self, target: Any, argument: str, typed: str, others: str) -> Any:
        def work(context: Context) -> Any:
            function = _registry.completers.get((target.value, argument))
            return (
                [str(value) for value in function.call(context, json.loads(others) | {"typed": typed})]
                if function
                else []
            )

        return serve(work)
