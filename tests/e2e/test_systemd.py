"""deploy/toolbay.service, as far as it can be tested without systemd."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess

import httpx
import pytest
from harness import ROOT, TOOLBAY, post, wasm

UNIT = (ROOT / "deploy/toolbay.service").read_text()


def moved_below(root, text):
    return re.sub(r"(?<=[ =])/(usr/local|etc|var)/", rf"{root}/\1/", text)


def setting(unit, name):
    return shlex.split(re.search(rf"^{name}=(.*)", unit, re.MULTILINE)[1])


def steps_for_this_user(unit):
    """The steps in the unit's comment, without what only root can do."""
    steps = re.findall(r"^#   (.*)", unit, re.MULTILINE)
    script = "\n".join(step for step in steps if not re.match("sudo (useradd|systemctl)", step))
    return re.sub("sudo (-u toolbay )?|-o toolbay -g toolbay ", "", script)


def unpacked_archive(folder):
    for name in ["bin", "share/toolbay/standard", "deploy"]:
        (folder / name).mkdir(parents=True)
    shutil.copy(TOOLBAY, folder / "bin")
    shutil.copy(wasm("time"), folder / "share/toolbay/standard")
    (folder / "deploy/toolbay.service").write_text(UNIT)
    return folder


def test_the_steps_give_a_host_that_serves_and_writes_to_the_journal(bay, tmp_path):
    root = tmp_path / "root"
    for folder in ["usr/local", "etc/systemd/system"]:
        (root / folder).mkdir(parents=True)
    unit = moved_below(root, UNIT)
    archive = unpacked_archive(tmp_path / "archive")
    environment = {"PATH": os.environ["PATH"], "HOME": str(root / "var/lib/toolbay")}
    subprocess.run(["sh", "-ec", steps_for_this_user(unit)], cwd=archive, env=environment, check=True)
    assert (root / "etc/systemd/system/toolbay.service").read_text() == UNIT

    config = root / "etc/toolbay/toolbay.toml"
    config.write_text(f'audit.file = "/dev/stdout"\nhttp.listen = "127.0.0.1:0"\n{config.read_text()}')
    environment.update(variable.split("=") for variable in setting(unit, "Environment"))
    # systemd gives a service one socket as both its stdout and its stderr.
    journal, output = socket.socketpair()
    journal.settimeout(60)
    with journal, journal.makefile() as lines:
        with output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            bay.processes.append(subprocess.Popen(setting(unit, "ExecStart"), cwd="/", env=environment, **streams))
        entries = map(json.loads, lines)
        url = next(entry["mcp"] for entry in entries if "mcp" in entry).removesuffix("/mcp")
        assert httpx.get(f"{url}/readyz", trust_env=False).status_code == 200
        key = (archive / "acme.key").read_text().strip()
        post(url, "tools/call", key=key, name="time_get_current_time", arguments={"timezone": "UTC"})
        bay.stop()
        assert [(entry["tenant"], entry["outcome"]) for entry in entries if "outcome" in entry] == [("acme", "ok")]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = tmp_path / "toolbay.service"
    unit.write_text(UNIT.replace("ExecStart=/usr/local/bin/toolbay", f"ExecStart={TOOLBAY}"))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "toolbay.service" not in verified.stderr, verified.stderr
