"""Downloads a server, and then has `trial` try it where there is only loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

from .downloads import download
from .pins import BUILD, ROOT, Pin
from .trial import Verdict


def run_trial(pin: Pin, binary: Path) -> Verdict:
    download(pin)
    verdict_file = pin.folder / "verdict.json"
    verdict_file.unlink(missing_ok=True)
    variables = [f"PATH={os.environ['PATH']}", f"PYTHONPATH={ROOT / 'tests'}", f"TOOLBAY_BUILD={BUILD}"]
    trial = [sys.executable, "-m", "compat.trial", pin.name, str(binary)]
    isolated = [sys.executable, str(ROOT / "tests/isolate.py"), *variables, *trial]
    done = subprocess.run(isolated, stderr=subprocess.PIPE, text=True)
    if done.returncode == 0:
        verdict = Verdict(**json.loads(verdict_file.read_text()))
    else:
        verdict = Verdict(faults=[f"the trial itself failed:\n{done.stderr}"])
    (pin.folder / "faults.txt").write_text("".join(f"{fault}\n\n" for fault in verdict.faults))
    return verdict
