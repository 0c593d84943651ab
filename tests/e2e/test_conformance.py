"""The official conformance suite, with no expected failures and no warnings."""

import subprocess

import pytest
from harness import ROOT
from harness.conformance import UNSCORED, checks_by_scenario, faults, scored_scenarios, server_command


@pytest.mark.parametrize("revision, count", [("2025-11-25", 30), ("2026-07-28", 37)])
def test_conformance(bay, revision, count):
    url = bay.listen("--config", ROOT / "tests/conformance.toml")
    bay.logged("loaded")
    done = subprocess.run(server_command(url, revision), capture_output=True, text=True, cwd=bay.folder)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr

    scored = scored_scenarios(revision)
    assert len(scored) == count
    found = checks_by_scenario(bay.folder)
    unscored = [name for name in found if name.startswith(UNSCORED)]
    assert len(unscored) == {"2025-11-25": 2, "2026-07-28": 13}[revision]
    for name in scored + unscored:
        assert faults(found[name]) == [], name
    assert all(any(check["status"] == "SUCCESS" for check in found[name]) for name in scored)
