"""The official conformance suite, with no expected failures and no warnings."""

import json
import re
import subprocess

import pytest
from harness import ROOT

PACKAGE = ROOT / "tests/clients/node_modules/@modelcontextprotocol/conformance"
UNSCORED = ("json-schema-2020-12", "http-header-validation", "http-custom-header", "tasks-", "server-session-lifecycle")


@pytest.mark.parametrize("revision, count", [("2025-11-25", 30), ("2026-07-28", 37)])
def test_conformance(bay, revision, count):
    url = bay.listen("--config", ROOT / "tests/conformance.toml")
    bay.logged("loaded")
    command = [
        "node",
        PACKAGE / "dist/index.js",
        "server",
        "--url",
        f"{url}/mcp",
        "--requirements",
        revision,
        "--output-dir",
        "results",
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=bay.folder)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr

    listed = (PACKAGE / f"requirements/{revision}.yaml").read_text()
    scored = re.findall(r"- (\S+)", listed.split("\nserver:")[1].split("\nclient:")[0])
    assert len(scored) == count
    found = {
        re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name): json.loads(file.read_text())
        for file in bay.folder.glob("results/*/checks.json")
    }
    unscored = [name for name in found if name.startswith(UNSCORED)]
    assert len(unscored) == {"2025-11-25": 2, "2026-07-28": 13}[revision]
    for name in scored + unscored:
        assert [check for check in found[name] if check["status"] in ("FAILURE", "WARNING")] == [], name
    assert all(any(check["status"] == "SUCCESS" for check in found[name]) for name in scored)
