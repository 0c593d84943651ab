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
SCENARIOS = """
    metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd pre-registration client-credentials-basic
    scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
    token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none
    2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback
    resource-mismatch offline-access-scope offline-access-not-supported authorization-server-migration
    iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized
    metadata-issuer-mismatch
""".split()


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
