"""How much memory a process has, as Linux counts it."""

import re
from pathlib import Path


def status_in_mib(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    kibibytes = re.search(rf"^{field}:\s+(\d+) kB", status, re.MULTILINE)[1]
    return int(kibibytes) // 1024


def resident_mib(process):
    return status_in_mib(process, "VmRSS")


def peak_resident_mib(process):
    return status_in_mib(process, "VmHWM")
