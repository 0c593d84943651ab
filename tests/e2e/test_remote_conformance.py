"""The official conformance suite, through a Toolbay that fronts a second one."""

import json
import shlex
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, TOOLBAY
from harness.conformance import SUITE, UNSCORED, checks_by_scenario, faults, scored_scenarios, server_command
from harness.isolation import isolated
from harness.remote import beside, compile_runtime, front

FAR, NEAR = 8500, 8501
# A tool that requires a task is meant to work for a client that has none, so no client is refused for that.
FAILS = {"2025-11-25": set(), "2026-07-28": {"sep-2663-server-returns-missing-capability-when-required"}}
# The plugin runs only during calls. These notices come on another stream than the result, and may come after it.
MAY_FAIL = {f"sep-2575-server-sends-{kind}-list-changed-on-subscription" for kind in ("tools", "prompts")}


@pytest.mark.parametrize("revision", FAILS)
def test_the_suite_passes_through(bay, revision):
    bay.configure(front(bay, f"http://127.0.0.1:{FAR}/mcp", 'client = ["sampling", "roots"]'))
    compile_runtime(bay)
    servers = {
        FAR: [TOOLBAY, "serve", "--config", ROOT / "tests/conformance.toml", "--http", str(FAR)],
        NEAR: [TOOLBAY, "serve", "--http", str(NEAR)],
    }
    command = [*beside(bay, servers), *server_command(f"http://127.0.0.1:{NEAR}", revision)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=bay.folder)

    found, scored = checks_by_scenario(bay.folder), scored_scenarios(revision)
    assert set(scored) <= set(found), done.stdout[-5000:] + done.stderr
    judged = scored + [name for name in found if name.startswith(UNSCORED)]
    failed = {check["id"]: check.get("errorMessage") for name in judged for check in faults(found[name])}
    assert set(failed) - MAY_FAIL == FAILS[revision], failed
    assert all(any(check["status"] == "SUCCESS" for check in found[name]) for name in scored)


# Those for signing in are not about this plugin, and `sse-retry` fails on a machine that is slow for a moment.
CLIENT_SCENARIOS = [
    "initialize",
    "tools_call",
    "elicitation-sep1034-client-defaults",
    "request-metadata",
    "sep-2322-client-request-state",
    "http-standard-headers",
    "http-custom-headers",
    "http-invalid-tool-headers",
    "json-schema-ref-no-deref",
]


@pytest.mark.parametrize("scenario", CLIENT_SCENARIOS)
def test_the_plugin_is_a_conforming_client(bay, scenario):
    compile_runtime(bay)
    own_folder = bay.folder / "client"
    client = [sys.executable, "-m", "harness.conformance_client", str(own_folder), bay.env["XDG_CACHE_HOME"]]
    command = [*SUITE, "client", "--command", shlex.join(client), "--scenario", scenario, "--output-dir", "results"]
    variables = {"PATH": bay.env["PATH"], "PYTHONPATH": ROOT / "tests/e2e", "TOOLBAY_BUILD": BUILD}
    done = subprocess.run(isolated(command, **variables), capture_output=True, text=True, cwd=bay.folder)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    [checks] = [json.loads(file.read_text()) for file in bay.folder.glob("results/*/checks.json")]
    assert faults(checks) == []
    assert any(check["status"] == "SUCCESS" for check in checks)
