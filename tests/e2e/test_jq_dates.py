"""Dates in the jq plugin, which has no glibc to read and write them, beside those of jq's own program."""

import json
import subprocess

import pytest

READINGS = [
    ("03/05/24", "%D"),
    ("12/31/69", "%x"),
    ("3/5/2024", "%-m/%-d/%Y"),
    (" 3/ 5/2024", "%m/%d/%Y"),
    ("2024-03-05 PM 1:20", "%F %p %I:%M"),
    ("2024-03-05 12:20 am", "%F %I:%M %p"),
    ("2024-03-05 12:20:30 PM", "%F %T %p"),
    ("2024-03-05 13:20 PM", "%F %H:%M %p"),
    ("2024-03-05 01:20:30 PM", "%F %r"),
    ("2024-03-05T10:20:30.123Z", "%FT%T%Z"),
    ("2024-03-05T10:20:30.123Z", "%FT%T.%Z"),
    ("Tue, 05 Mar 2024 10:20:30 GMT", "%a, %d %b %Y %H:%M:%S %Z"),
    ("1700000000 +0200", "%s %z"),
    ("2100-01-01", "%F"),
    ("1900-02-28", "%F"),
    ("Mar  5 10:20:30", "%b %e %T"),
    ("2024-03", "%Y-%m"),
    ("2024", "%Y"),
    ("10:20", "%H:%M"),
    ("2024-065", "%Y-%j"),
    ("2024 10 7", "%Y %W %u"),
    ("2024 10 0", "%Y %U %w"),
]
FORMATS = ["%k|%l:%M %P", "%-k|%-l|%0l", "%^a %^B %_d", "100%", "%%k %%%l", "%Y年%-m月 %Ey %10Y", "%c|%D|%G-W%V-%u", ""]


@pytest.fixture
def jq(bay):
    return bay.install("jq").connect()


def assert_same_as_jq(client, filter, value):
    command = ["env", "TZ=UTC", "LC_ALL=C", "jq", "-c", filter]
    theirs = subprocess.run(command, input=json.dumps(value), capture_output=True, text=True, check=True)
    assert client.ok("jq", filter=filter, input=value).splitlines() == theirs.stdout.splitlines()


def test_dates_are_read_as_jq_reads_them(jq):
    assert_same_as_jq(jq, ".[] as [$date, $format] | [$date, ($date | strptime($format))]", READINGS)


def test_dates_are_written_as_jq_writes_them(jq):
    assert_same_as_jq(jq, ".[] as $format | 1699146300, 1700000000, 1699963200 | strftime($format)", FORMATS)


def test_no_part_of_a_date_is_dropped(jq):
    for date, format in [("2024-03-05 01:20 PM", "%F %H:%M %p"), ("2024-03-05T15:20:00.5+02:00", "%FT%T%Z")]:
        assert jq.ok("jq", filter=f'"{date}" | strptime("{format}") | todate') == '"2024-03-05T13:20:00Z"'


def test_an_unknown_conversion_is_named_as_the_cause(jq):
    assert "unknown conversion" in jq.failure("jq", filter='0 | strftime("%S.%f")')
