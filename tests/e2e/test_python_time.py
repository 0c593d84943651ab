"""Local time in the python plugin, against a native CPython in the same zone."""

import subprocess
import sys

import pytest
from harness.python_plugin import Session

UNKNOWN = "Local time is UTC, since the user's time zone is not known"
# The hours cross each zone's changes of the clock in 2024.
CODE = """
import email.utils, hashlib, logging, pickle, sqlite3, time
from datetime import UTC, date, datetime, timedelta

class Moment(datetime):
    pass

db = sqlite3.connect(":memory:")
query = "select datetime(?1, 'unixepoch', 'localtime'), strftime('%H:%M:%f', ?1 + 0.5, 'unixepoch', 'localtime', '+1 hour')"
lines = [(time.timezone, time.altzone, time.daylight, time.tzname)]
for day in [(3, 10), (3, 31), (4, 6), (7, 1), (10, 5), (10, 27), (11, 3)]:
    for hour in range(24):
        wall = datetime(2024, *day) + timedelta(hours=hour, minutes=15)
        seconds = wall.replace(tzinfo=UTC).timestamp()
        local, fields = datetime.fromtimestamp(seconds), time.localtime(seconds)
        record = logging.makeLogRecord({"created": seconds})
        lines += [
            (local, local.timestamp(), local.astimezone(), local.astimezone(UTC), date.fromtimestamp(seconds)),
            (wall.timestamp(), wall.replace(fold=1).timestamp(), pickle.loads(pickle.dumps(local)) == local),
            (fields, time.mktime(fields), time.ctime(seconds), time.strftime("%F %T %Z %z %s %%Z", fields)),
            (email.utils.formatdate(seconds, localtime=True), logging.Formatter().formatTime(record, "%T %z")),
            db.execute(query, [seconds]).fetchone(),
        ]
lines.append((time.mktime((2024, 14, 35, 12, 0, 0, 0, 0, -1)), time.strptime("2024-07-01", "%Y-%m-%d")))
lines.append(db.execute("select datetime('2024-07-01 12:00', 'utc'), date('soon', 'localtime'), date('2024-01-02')").fetchone())
lines.append((Moment.fromtimestamp(0), Moment(2024, 7, 1).astimezone(), type(Moment.today())))
before = time.time()
now, today = datetime.now(), date.today()
lines.append((now.tzinfo, before - 1 < now.timestamp() < time.time() + 1, now.date() <= today <= datetime.today().date()))
"""


@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_local_time_is_as_in_cpython(python, zone):
    program = f"{CODE}\nprint(*lines, sep='\\n')"
    native = subprocess.run(
        [sys.executable, "-c", program], env={"TZ": zone}, capture_output=True, text=True, check=True
    )
    python.ok(f"import os, time\nos.environ['TZ'] = {zone!r}\ntime.tzset()")
    python.ok(f"{CODE}\nwith open('times', 'w') as file: print(*lines, sep='\\n', file=file)")
    assert (python.work / "times").read_text().splitlines() == native.stdout.splitlines()


def test_the_zone_is_the_users_and_reaches_a_default_in_a_schema(bay):
    bay.env["TZ"] = "Asia/Tokyo"
    python = Session(bay)
    assert python.ok("import datetime, sqlite3\nstr(datetime.datetime.fromtimestamp(0))") == "'1970-01-01 09:00:00'"
    python.ok("""
        sqlite3.connect('a.db').cursor().execute("create table t (at default (time(0, 'unixepoch', 'localtime')))");
    """)
    bound = "sqlite3.connect('').execute('select time(0, ?, ?)', ['unixepoch', 'localtime']).fetchone()"
    assert python.ok(bound) == "('09:00:00',)"
    python.ok("copy = sqlite3.connect('')\nsqlite3.connect('a.db').backup(copy)")
    assert python.ok("copy.execute('insert into t default values returning at').fetchall()") == "[('09:00:00',)]"


def test_a_plugin_that_is_not_told_the_zone_says_so_once(bay, mock):
    bay.env["TZ"] = "Asia/Tokyo"
    python = Session(bay, f"network = ['{mock({}).url}']")
    assert UNKNOWN not in python.ok(
        "import datetime, logging\nlogging.Formatter().formatTime(logging.makeLogRecord({}))"
    )
    result = python.ok("datetime.datetime.fromtimestamp(0).hour")
    assert result.startswith("0") and UNKNOWN in result and "toolbay grant python --env TZ=Area/City" in result
    assert python.ok("datetime.datetime.fromtimestamp(0).hour") == "0"
