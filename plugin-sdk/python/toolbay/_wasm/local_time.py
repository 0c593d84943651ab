"""Gives local time a zone. WASI's C library knows only UTC, so each function that asks it is replaced here."""

import datetime as dates
import functools
import logging
import math
import re
import time
import types
from collections.abc import Callable
from typing import Any

from .built_in_types import set_member

ZONE_DIRECTIVES = re.compile(r"%[%Zzs]")
EPOCH = dates.datetime(1970, 1, 1)

# The functions as they were.
real_time = types.SimpleNamespace(**vars(time))
real_datetime = types.SimpleNamespace(**vars(dates.datetime))
# It gives the local zone. `install` sets it.
zone: Callable[[], dates.tzinfo]


def now(cls: type[dates.datetime], tz: dates.tzinfo | None = None) -> Any:
    if tz is not None:
        return real_datetime.now(cls, tz)
    return real_datetime.now(cls, zone()).replace(tzinfo=None)


def datetime_from_timestamp(cls: type[dates.datetime], timestamp: float, tz: dates.tzinfo | None = None) -> Any:
    if tz is not None:
        return real_datetime.fromtimestamp(cls, timestamp, tz)
    return real_datetime.fromtimestamp(cls, timestamp, zone()).replace(tzinfo=None)


def date_from_timestamp(cls: type[dates.date], timestamp: float, /) -> dates.date:
    moment = dates.datetime.fromtimestamp(math.floor(timestamp), zone())
    return cls(moment.year, moment.month, moment.day)


def today(cls: type[dates.date]) -> dates.date:
    return cls.fromtimestamp(time.time())


def timestamp(moment: dates.datetime) -> Any:
    return real_datetime.timestamp(moment.replace(tzinfo=zone()) if moment.tzinfo is None else moment)


def astimezone(moment: dates.datetime, tz: dates.tzinfo | None = None) -> Any:
    if moment.utcoffset() is None:
        moment = real_datetime.astimezone(moment.replace(tzinfo=zone()), dates.UTC)
    if tz is not None:
        return real_datetime.astimezone(moment, tz)
    local = real_datetime.astimezone(moment, zone())
    return local.replace(tzinfo=dates.timezone(local.utcoffset(), local.tzname()), fold=0)


def offset_in_seconds(moment: dates.datetime) -> int:
    return int((moment.utcoffset() or dates.timedelta()).total_seconds())


def localtime(seconds: float | None = None, /) -> time.struct_time:
    moment = dates.datetime.fromtimestamp(math.floor(time.time() if seconds is None else seconds), zone())
    return time.struct_time(
        (*moment.timetuple()[:8], int(bool(moment.dst())), moment.tzname(), offset_in_seconds(moment))
    )


def mktime(fields: Any, /) -> float:
    """The ninth field says whether the time is in summer time, or is negative to leave that to the zone."""
    as_if_utc: float = real_time.mktime((*fields[:8], 0))
    first = (EPOCH + dates.timedelta(seconds=as_if_utc)).replace(tzinfo=zone())
    # An hour in autumn comes twice.
    for moment in (first, first.replace(fold=1)):
        if fields[8] < 0 or bool(moment.dst()) == bool(fields[8]):
            return as_if_utc - offset_in_seconds(moment)
    return as_if_utc + (time.altzone if fields[8] else time.timezone)


def asctime(fields: Any = None, /) -> Any:
    return real_time.asctime(localtime() if fields is None else fields)


def ctime(seconds: float | None = None, /) -> Any:
    return real_time.asctime(localtime(seconds))


def strftime(pattern: str, fields: Any = None, /) -> Any:
    if fields is None:
        fields = localtime()

    def fill_in(directive: re.Match[str]) -> str:
        if directive[0] == "%%":
            return "%%"
        if directive[0] == "%s":
            return str(int(mktime(fields)))
        has_zone = getattr(fields, "tm_gmtoff", None) is not None
        zoned = fields if has_zone else localtime(mktime(fields))
        if directive[0] == "%Z":
            return zoned.tm_zone
        hours, minutes = divmod(abs(zoned.tm_gmtoff) // 60, 60)
        return f"{'-' if zoned.tm_gmtoff < 0 else '+'}{hours:02}{minutes:02}"

    return real_time.strftime(ZONE_DIRECTIVES.sub(fill_in, pattern), fields)


def zone_constant(name: str) -> Any:
    """These are worked out when they are read, so that a session which needs no zone loads none."""
    if name not in ("timezone", "altzone", "daylight", "tzname"):
        raise AttributeError(f"module 'time' has no attribute '{name}'")
    year = time.gmtime().tm_year
    seasons = [dates.datetime(year, month, 1, tzinfo=zone()) for month in (1, 7)]
    winter, summer = sorted(seasons, key=offset_in_seconds)
    return {
        "timezone": -offset_in_seconds(winter),
        "altzone": -offset_in_seconds(summer),
        "daylight": int(offset_in_seconds(winter) != offset_in_seconds(summer)),
        "tzname": (winter.tzname(), summer.tzname()),
    }[name]


def replace_method(owner: type, name: str, function: Callable[..., Any], is_class_method: bool) -> None:
    functools.update_wrapper(function, vars(owner)[name])
    set_member(owner, name, classmethod(function) if is_class_method else function)


def install(find_zone: Callable[[], dates.tzinfo]) -> None:
    global zone
    zone = find_zone
    if vars(time).get("__getattr__") is zone_constant:
        return

    replace_method(dates.date, "today", today, is_class_method=True)
    replace_method(dates.date, "fromtimestamp", date_from_timestamp, is_class_method=True)
    replace_method(dates.datetime, "now", now, is_class_method=True)
    replace_method(dates.datetime, "fromtimestamp", datetime_from_timestamp, is_class_method=True)
    replace_method(dates.datetime, "timestamp", timestamp, is_class_method=False)
    replace_method(dates.datetime, "astimezone", astimezone, is_class_method=False)

    functions: list[Callable[..., Any]] = [localtime, mktime, asctime, ctime, strftime]
    for function in functions:
        # As a static method it stays unbound in a class, like the built-in function that it replaces.
        vars(time)[function.__name__] = staticmethod(function)
    for name in ("timezone", "altzone", "daylight", "tzname"):
        vars(time).pop(name, None)
    vars(time)["__getattr__"] = zone_constant
    logging.Formatter.converter = time.localtime
