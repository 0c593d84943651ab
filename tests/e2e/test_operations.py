"""Metrics, traces, and the files in deploy/."""

import re

import httpx
import yaml
from harness import ROOT, post, tenant
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

PLUGINS = 'plugins = { echo = {}, probe = {}, showcase.storage = "1MiB" }'


def hosted(bay, config="", tenants=("a",)):
    bay.install("echo", "probe", "showcase")
    bay.configure(f"{config}\n" + "".join(tenant(name, PLUGINS, "ann") for name in tenants))
    return bay.listen()


def test_metrics_have_their_own_address_and_bounded_labels(bay):
    names = [f"t{index}" for index in range(105)]
    url = hosted(bay, 'metrics.listen = "127.0.0.1:0"', names)
    for name in names:
        post(url, "tools/call", key=f"{name}-ann", name="echo", arguments={"message": "hi"})
    post(url, "tools/call", key="t0-ann", name="made-up")
    post(url, "ping")
    page = httpx.get(re.search(r'metrics="(.*?)"', bay.log)[1], trust_env=False).text
    assert 'toolbay_calls_total{tenant="t0",plugin="echo",outcome="ok"} 1\n' in page
    assert 'toolbay_calls_total{tenant="(other)",plugin="echo",outcome="ok"} 5\n' in page
    assert 'toolbay_call_duration_seconds_count{plugin="echo"} 105\n' in page
    assert 'toolbay_refusals_total{status="401"} 1\n' in page
    assert "made-up" not in page and page.endswith("toolbay_ready 1\n# EOF\n")
    assert httpx.get(f"{url}/metrics", trust_env=False).status_code == 404


def test_a_span_continues_the_requests_trace(bay, mock):
    collector = mock({"/v1/traces": (200, {}, "")})
    client = bay.connect("http", url=hosted(bay, f'traces.endpoint = "{collector.url}"'), key="a-ann")
    client.wire.http.headers["traceparent"] = f"00-{'11' * 16}-{'22' * 8}-01"
    client.ok("echo", message="private")
    client.meta["traceparent"] = f"00-{'33' * 16}-{'44' * 8}-01"
    client.failure("probe_get", key="private")
    bay.processes[0].terminate()
    assert bay.processes[0].wait() == 0
    exports = [ExportTraceServiceRequest.FromString(request["body"]) for request in collector.requests]
    spans = [span for export in exports for span in export.resource_spans[0].scope_spans[0].spans]
    assert [(span.name, span.trace_id.hex(), span.parent_span_id.hex(), span.status.code) for span in spans] == [
        ("tools/call echo", "11" * 16, "22" * 8, 0),
        ("tools/call probe_get", "33" * 16, "44" * 8, 2),
    ]
    assert "private" not in str(spans)


def test_only_a_host_with_tenants_listens_beyond_loopback(bay):
    assert "toolbay key add" in bay.run("serve", "--http", "0.0.0.0:0", status=2).stderr


def test_the_config_in_the_kubernetes_manifest_is_valid(bay, postgres):
    manifest = next(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
    bay.configure(
        manifest["data"]["toolbay.toml"].replace("/usr/local/share/toolbay/standard", str(ROOT / "target/plugins"))
    )
    bay.env |= {"DATABASE_URL": postgres.new_database(), "TOOLBAY_SECRETS_KEY": "k" * 32}
    assert "plugins: 2" in bay.run("check").stdout
