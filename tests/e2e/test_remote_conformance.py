"""The official conformance suite, through a Toolbay that fronts a second one."""

import subprocess

import pytest
from harness import ROOT, TOOLBAY
from harness.conformance import UNSCORED, checks_by_scenario, faults, scored_scenarios, server_command
from harness.remote import beside, front

FAR, NEAR = 8500, 8501
# The checks that fail, each with the reason. docs/remote.md has the same list.
EXCEPTIONS = {"2025-11-25": {}, "2026-07-28": {}}


@pytest.mark.parametrize("revision", EXCEPTIONS)
def test_the_suite_passes_through(bay, revision):
    bay.configure(front(bay, f"http://127.0.0.1:{FAR}/mcp", 'client = ["sampling", "roots"]'))
    bay.run("inspect", bay.plugins / "far.wasm", status=None)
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
    assert set(failed) == set(EXCEPTIONS[revision]), failed
    assert all(any(check["status"] == "SUCCESS" for check in found[name]) for name in scored)
