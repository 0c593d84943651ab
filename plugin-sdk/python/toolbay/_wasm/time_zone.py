"""Makes local time follow the variable `TZ`, which is an IANA name or a POSIX rule, or else the user's zone."""

import datetime
import functools
import io
import os
import re
import struct
import sys
import time
import zoneinfo

from . import local_time, watch

# A rule that names a summer time and no dates for it has those of the United States, as in the C library.
WITHOUT_DATES = re.compile(r"(?:[A-Za-z]+|<[^>]+>)[-+\d:]+(?:[A-Za-z]+|<[^>]+>)[-+\d:]*")
DEFAULT_DATES = ",M3.2.0,M11.1.0"
NAMES_OF_UTC = ("", "UTC", "Etc/UTC")


def zone_of_rule(rule: str) -> datetime.tzinfo:
    """zoneinfo reads a POSIX rule only at the end of a zone's file (RFC 8536), so this makes one that has nothing else."""
    if WITHOUT_DATES.fullmatch(rule):
        rule += DEFAULT_DATES
    # The counts say that there are no transitions, and one kind of time with a name of four bytes.
    header = b"TZif2" + bytes(15) + struct.pack(">6I", 0, 0, 0, 0, 1, 4)
    block = header + struct.pack(">iBB", 0, 0, 0) + b"UTC\0"
    return zoneinfo.ZoneInfo.from_file(io.BytesIO(block + block + f"\n{rule}\n".encode("ascii")), key=rule)


def zone_of(setting: str) -> datetime.tzinfo | None:
    name = setting.strip().removeprefix(":").rpartition("zoneinfo/")[2].removeprefix("posix/")
    if name in NAMES_OF_UTC:
        return datetime.UTC
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        pass
    try:
        return zone_of_rule(name) if re.search(r"\d", name) else None
    except ValueError:
        return None


def zone_setting() -> str:
    """The host gives the user's zone only to a plugin that could not send it anywhere."""
    return os.environ.get("TZ", os.environ.get("TOOLBAY_TIME_ZONE", ""))


@functools.cache
def local_zone() -> datetime.tzinfo:
    setting = zone_setting()
    if zone := zone_of(setting):
        return zone
    advice = "an IANA name, such as Europe/London, nor a POSIX rule"
    print(f"Local time is UTC, since TZ={setting!r} is neither {advice}", file=sys.stderr)
    return datetime.UTC


def follow_variable() -> None:
    """A plugin in UTC keeps the built-in functions, which are faster and know only UTC."""
    local_zone.cache_clear()
    if zone_setting() not in NAMES_OF_UTC:
        local_time.install(local_zone)


def tzset() -> None:
    # The functions that it replaces may be guarded just now.
    watch.require_call()
    follow_variable()


def install() -> None:
    # Zones come from the package tzdata, so there is no need to look for the system's.
    zoneinfo.reset_tzpath([])
    vars(time)["tzset"] = staticmethod(tzset)
