"""The authorization scenarios of the official conformance suite, and the official SDK's authorization server."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from harness import BUILD, ROOT
from harness.isolation import isolated

SUITE = ROOT / "tests/clients/node_modules/@modelcontextprotocol/conformance/dist/index.js"
VARIABLES = {"PATH": os.environ["PATH"], "PYTHONPATH": ROOT / "tests/e2e", "TOOLBAY_BUILD": BUILD}
SCENARIOS = [
    "2025-03-26-oauth-metadata-backcompat",
    "authorization-server-migration",
    "metadata-var3",
    "offline-access-scope",
    "scope-from-scopes-supported",
    "token-endpoint-auth-post",
]
# The mock provider's tests cover the same ground as these, and faster.
if "TOOLBAY_ALL_SCENARIOS" in os.environ:
    SCENARIOS += [
        "2025-03-26-oauth-endpoint-fallback",
        "basic-cimd",
        "client-credentials-basic",
        "iss-normalized",
        "iss-not-advertised",
        "iss-supported",
        "iss-supported-missing",
        "iss-unexpected",
        "iss-wrong-issuer",
        "metadata-default",
        "metadata-issuer-mismatch",
        "metadata-var1",
        "metadata-var2",
        "offline-access-not-supported",
        "pre-registration",
        "resource-mismatch",
        "scope-from-www-authenticate",
        "scope-omitted-when-undefined",
        "scope-retry-limit",
        "scope-step-up",
        "token-endpoint-auth-basic",
        "token-endpoint-auth-none",
    ]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(bay, scenario):
    client = [sys.executable, "-m", "harness.conformance_login", str(bay.folder), bay.env["XDG_CACHE_HOME"]]
    command = ["node", SUITE, "client", "--scenario", f"auth/{scenario}", "--command", shlex.join(client)]
    command += ["--timeout", "300000", "--output-dir", "results"]
    done = subprocess.run(isolated(command, **VARIABLES), capture_output=True, text=True, cwd=bay.folder)
    (file,) = bay.folder.glob("results/**/checks.json")
    checks = json.loads(file.read_text())
    said = "".join(output.read_text() for output in file.parent.glob("std*.txt"))
    assert [check for check in checks if check["status"] in ("FAILURE", "WARNING")] == [], said
    assert any(check["status"] == "SUCCESS" for check in checks)
    assert done.returncode == 0, said


def test_the_official_sdks_server_takes_a_token_from_its_own_issuer(bay):
    command = [sys.executable, "-m", "harness.sdk_login", bay.folder, bay.env["XDG_CACHE_HOME"]]
    done = subprocess.run(isolated(command, **VARIABLES), capture_output=True, text=True)
    assert done.stdout.strip() == "Hello, Ann!", done.stderr
