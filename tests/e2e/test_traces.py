"""Where spans are sent, and how they follow OpenTelemetry's conventions for MCP."""

import pytest
from harness import RpcError, eventually
from harness.services import free_port
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ACCEPTED = (200, {}, "")
UNSET, ERROR = 0, 2


@pytest.fixture
def collector(mock):
    return mock({"/v1/traces": ACCEPTED})


def exported(collector):
    exports = [ExportTraceServiceRequest.FromString(request["body"]) for request in collector.requests]
    return [group for export in exports for group in export.resource_spans]


def spans(collector):
    return [span for group in exported(collector) for span in group.scope_spans[0].spans]


def attributes(holder):
    return {each.key: each.value.string_value for each in holder.attributes}


def call_once(bay, endpoint):
    return bay.install("echo", config=f'traces.endpoint = "{endpoint}"').run("call", "echo", "message=hi")


@pytest.mark.parametrize(
    "given, paths",
    [
        ("", ["/v1/traces"]),
        ("/otlp", ["/otlp/v1/traces"]),
        ("/otlp/?key=k", ["/otlp/v1/traces?key=k"]),
        ("/otlp/v1/traces", ["/otlp/v1/traces"]),
        ("/v2/trace/otlp", ["/v2/trace/otlp/v1/traces", "/v2/trace/otlp"]),
    ],
)
def test_an_endpoint_is_a_base_address_or_a_full_one(bay, mock, given, paths):
    collector = mock({paths[-1].split("?")[0]: ACCEPTED})
    assert call_once(bay, collector.url + given).stderr == ""
    assert [request["path"] for request in collector.requests] == paths
    assert spans(collector)[-1].name == "tools/call echo"
    assert attributes(exported(collector)[-1].resource)["service.name"] == "toolbay"


def test_a_collector_that_refuses_is_logged_once_without_its_token_and_so_is_its_return(bay, mock):
    collector = mock({})
    bay.env["OTEL_BSP_SCHEDULE_DELAY"] = "20"
    client = bay.install("echo", config=f'traces.endpoint = "{collector.url}/T0KEN/v1/traces?key=T0KEN"').connect()
    for count in range(3):
        client.ok("echo", message="hi")
        eventually(lambda count=count: len(collector.requests) > count)
    failure = bay.logged("cannot send traces")
    assert "404" in failure and collector.url in failure and "`traces.endpoint`" in failure

    collector.pages["/T0KEN/v1/traces"] = ACCEPTED
    client.ok("echo", message="hi")
    bay.logged("traces are being sent again")
    assert bay.log.count("cannot send traces") == 1
    assert "T0KEN" not in bay.log


def test_a_collector_that_is_not_there_is_logged_and_the_call_succeeds(bay):
    called = call_once(bay, f"http://127.0.0.1:{free_port()}")
    assert called.stdout == "hi\n" and "cannot send traces" in called.stderr


@pytest.mark.parametrize(
    "variables, name",
    [
        ({"OTEL_SERVICE_NAME": ""}, "toolbay"),
        ({"OTEL_SERVICE_NAME": "tools"}, "tools"),
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.name=other"}, "other"),
        ({"OTEL_SERVICE_NAME": "tools", "OTEL_RESOURCE_ATTRIBUTES": "service.name=other"}, "tools"),
    ],
)
def test_the_environment_names_the_service(bay, collector, variables, name):
    bay.env.update(variables)
    call_once(bay, collector.url)
    assert attributes(exported(collector)[0].resource)["service.name"] == name


def test_the_environment_gives_the_collector_its_credentials(bay, collector):
    bay.env["OTEL_EXPORTER_OTLP_HEADERS"] = "authorization=Bearer%20dummy"
    call_once(bay, collector.url)
    assert collector.requests[0]["headers"]["authorization"] == "Bearer dummy"


def test_a_failed_span_has_the_error_that_its_client_got(bay, collector, revision):
    client = bay.install("echo", "probe", "showcase", config=f'traces.endpoint = "{collector.url}"').connect(
        revision=revision
    )
    requests = [
        ("tools/call", {"name": "probe_get", "arguments": {"key": "private"}}),
        ("tools/call", {"name": "echo", "arguments": {"message": {"private": 1}}}),
        ("tools/call", {"name": "made-up"}),
        ("prompts/get", {"name": "showcase_greet"}),
        ("resources/read", {"uri": "nowhere://a"}),
    ]
    wanted = []
    for method, params in requests:
        try:
            assert client.request(method, **params)["isError"]
            wanted.append(("tool_error", None))
        except RpcError as error:
            wanted.append((str(error.code), str(error.code)))
    bay.stop()
    described = [attributes(span) for span in spans(collector)]
    assert [(each["error.type"], each.get("rpc.response.status_code")) for each in described] == wanted
    assert wanted[0] == ("tool_error", None) and wanted[2] == ("-32602", "-32602")
    assert {span.status.code for span in spans(collector)} == {ERROR}
    assert spans(collector)[2].name == "tools/call", "a name that a client made up does not name a span"
    assert "private" not in str(spans(collector))


def test_a_span_is_named_and_described_by_what_was_asked_for(bay, collector):
    client = bay.install("echo", "showcase", config=f'traces.endpoint = "{collector.url}"').connect()
    client.ok("echo", message="hi")
    client.request("prompts/get", name="showcase_greet", arguments={"name": "Ada"})
    client.request("resources/read", uri="showcase://logo")
    bay.stop()
    assert [(span.name, span.status.code) for span in spans(collector)] == [
        ("tools/call echo", UNSET),
        ("prompts/get showcase_greet", UNSET),
        ("resources/read", UNSET),
    ]
    standard = [
        {key: value for key, value in attributes(span).items() if not key.startswith("toolbay.")}
        for span in spans(collector)
    ]
    first_id = int(standard[0]["jsonrpc.request.id"])
    assert [int(each.pop("jsonrpc.request.id")) - first_id for each in standard] == [0, 1, 2]
    assert standard == [
        {"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "echo"},
        {"mcp.method.name": "prompts/get", "gen_ai.prompt.name": "showcase_greet"},
        {"mcp.method.name": "resources/read", "mcp.resource.uri": "showcase://logo"},
    ]
