"""Makes local time the user's, and says so when their zone is not known."""

import datetime as dates
import functools
import os
import time
import zoneinfo

from toolbay._wasm import local_time

from . import cells, notes

has_noted_unknown_zone = False


def setting() -> str:
    return os.environ.get("TZ") or os.environ.get("TOOLBAY_TIME_ZONE", "")


@functools.cache
def users_zone() -> dates.tzinfo | None:
    name = setting().strip().removeprefix(":").removeprefix("posix/")
    if name in ("UTC", "Etc/UTC"):
        return dates.UTC
    try:
        return zoneinfo.ZoneInfo(name) if name else None
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def note_unknown_zone() -> None:
    global has_noted_unknown_zone
    if has_noted_unknown_zone:
        return
    has_noted_unknown_zone = True
    if name := setting():
        cause = f'the time zone "{notes.excerpt(name)}" is no IANA name, such as Europe/London'
    else:
        cause = "the user's time zone is not known"
    advice = os.environ.get("TOOLBAY_GRANT", "").replace("To allow it,", "To set the zone,", 1)
    advice = advice.replace("{}", "--env TZ=Area/City", 1)
    notes.add(f"Local time is UTC, since {cause}. zoneinfo has every zone. {advice}".rstrip())


def zone() -> dates.tzinfo:
    if known := users_zone():
        return known
    # Libraries ask for local time where it matters little, as for the date of a file in an archive.
    if not has_noted_unknown_zone and cells.is_asked_by_the_model((__name__, local_time.__name__)):
        note_unknown_zone()
    return dates.UTC


def tzset() -> None:
    """The zone is read from the environment again when it is next needed."""
    users_zone.cache_clear()


def install() -> None:
    local_time.install(zone)
    vars(time)["tzset"] = staticmethod(tzset)
