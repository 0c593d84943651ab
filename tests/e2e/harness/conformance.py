"""Runs the official conformance suite against a server, and reads its results."""

import json
import re

from .bay import ROOT

PACKAGE = ROOT / "tests/clients/node_modules/@modelcontextprotocol/conformance"
SUITE = ["node", PACKAGE / "dist/index.js"]
UNSCORED = ("json-schema-2020-12", "http-header-validation", "http-custom-header", "tasks-", "server-session-lifecycle")


def server_command(url, revision):
    return [*SUITE, "server", "--url", f"{url}/mcp", "--requirements", revision, "--output-dir", "results"]


def scored_scenarios(revision):
    listed = (PACKAGE / f"requirements/{revision}.yaml").read_text()
    return re.findall(r"- (\S+)", listed.split("\nserver:")[1].split("\nclient:")[0])


def checks_by_scenario(folder):
    return {
        re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name): json.loads(file.read_text())
        for file in folder.glob("results/*/checks.json")
    }


def faults(checks):
    return [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
