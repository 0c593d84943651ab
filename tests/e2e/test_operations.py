"""The audit log, metrics, traces, and the files in deploy/."""

import hashlib
import json
import re

import httpx
import pytest
import yaml
from harness import ROOT, TASKS, RpcError, eventually, post, reach, tenant, wasm
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

PLUGINS = 'plugins = { echo = {}, probe = {}, showcase.storage = "1MiB" }'


def hosted(bay, config="", tenants=("a",)):
    bay.install("echo", "probe", "showcase")
    bay.configure(f"{config}\n" + "".join(tenant(name, PLUGINS, "ann") for name in tenants))
    return bay.listen()


def audit(bay, count):
    file = bay.plugins.parent / "audit.jsonl"
    eventually(lambda: file.read_text().count("\n") >= count)
    assert file.stat().st_mode & 0o777 == 0o600
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_the_audit_log_has_each_call_and_no_arguments(bay):
    client = bay.connect("http", url=hosted(bay), key="a-ann", capabilities=TASKS)
    client.ok("echo", message="private")
    client.failure("probe_get", key="private")
    client.failure("echo")
    with pytest.raises(RpcError):
        client.call('no"\n{')
    task = client.call("showcase_slow", seconds=600)["taskId"]
    reach(client, task, statusMessage="working hard")
    client.request("tasks/cancel", taskId=task)
    lines = audit(bay, 6)
    assert [(line["name"], line["outcome"]) for line in lines] == [
        ("echo", "ok"),
        ("probe_get", "failed"),
        ("echo", "invalid"),
        ('no"\n{', "invalid"),
        ("showcase_slow", "started"),
        ("showcase_slow", "cancelled"),
    ]
    digest = "sha256:" + hashlib.sha256(wasm("echo").read_bytes()).hexdigest()
    assert lines[0].items() >= {"tenant": "a", "subject": "ann", "plugin": "echo", "digest": digest}.items()
    assert re.fullmatch(r"[\d-]+T[\d:.]+Z", lines[0]["time"]) and lines[0]["ms"] > 0
    assert lines[1]["denials"] == ["probe may not use storage"]
    assert "private" not in json.dumps(lines)


def test_the_audit_log_has_arguments_if_asked_and_rotates(bay):
    client = bay.connect("http", url=hosted(bay, 'audit = { arguments = true, size = "1KiB" }'), key="a-ann")
    client.ok("echo", message="x" * 2000)
    audit(bay, 1)
    client.ok("echo", message="next")
    file = bay.plugins.parent / "audit.jsonl.1"
    eventually(lambda: file.exists() and file.with_suffix("").exists())
    assert json.loads(file.read_text())["arguments"] == {"message": "x" * 2000}
    assert audit(bay, 1)[0]["arguments"] == {"message": "next"}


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
    bay.env["DATABASE_URL"] = postgres.new_database()
    assert "plugins: 2" in bay.run("check").stdout


def test_no_call_goes_unaudited_from_the_first_tenant_on(bay):
    def status():
        return post(url, "tools/call", key="a-ann", name="echo", arguments={"message": "hi"}).status_code

    url, file = bay.install("echo").listen(), bay.plugins.parent / "audit.jsonl"
    bay.configure(tenant("a", "plugins.echo = {}", "ann"))
    bay.logged("reloaded")
    eventually(lambda: post(url, "tools/list").status_code == 401)
    assert status() == 200 and audit(bay, 1)[0]["tenant"] == "a"
    file.unlink()
    file.mkdir()
    for _ in range(2):
        status()
        bay.logged("cannot write the audit log")
    assert status() == 503
    file.rmdir()
    eventually(lambda: status() == 200)
