"""`time` knows the user's zone, and gives no wrong time as a success."""

import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from harness import eventually, tenant, wasm

UNKNOWN = "This is UTC, because the user's time zone is not known."


def convert(client, source, time, target, **more):
    return client.ok("time_convert_time", source_timezone=source, time=time, target_timezone=target, **more)


def test_a_plain_add_gives_the_zone_that_the_host_has_now(bay):
    standard = bay.home / ".local/share/toolbay/standard"
    standard.mkdir()
    shutil.copy(wasm("time"), standard)
    bay.env["TZ"] = "Europe/Paris"
    bay.run("add", "time", "--yes")
    assert "Paris" not in bay.config.read_text()

    bay.env["TZ"] = "Asia/Tokyo"
    client = bay.connect()
    now = client.ok("time_get_current_time")
    assert (now["timezone"], now["datetime"][-6:], now.get("note")) == ("Asia/Tokyo", "+09:00", None)
    assert convert(client, None, "09:00", "UTC")["target"]["datetime"].endswith("T00:00:00+00:00")
    assert convert(client, "UTC", "09:00", "")["target"]["datetime"].endswith("T18:00:00+09:00")


@pytest.mark.parametrize(
    "setting, name, offset",
    [
        (":Asia/Kolkata", "Asia/Kolkata", "+05:30"),
        ("/usr/share/zoneinfo/posix/Asia/Kolkata", "Asia/Kolkata", "+05:30"),
        ("JST-9", "JST-9", "+09:00"),
        ("UTC+2", "UTC+2", "-02:00"),
        ("", "UTC", "+00:00"),
    ],
)
def test_tz_means_what_it_means_to_other_programs(bay, setting, name, offset):
    bay.env["TZ"] = setting
    now = bay.install("time").connect().ok("time_get_current_time")
    assert (now["timezone"], now["datetime"][-6:]) == (name, offset)
    assert UNKNOWN not in now.get("note", "")


def test_without_tz_it_is_the_zone_of_the_machine(bay):
    now = bay.install("time").connect().ok("time_get_current_time")
    with open("/etc/localtime", "rb") as file:
        machine = ZoneInfo.from_file(file)
    told = datetime.fromisoformat(now["datetime"])
    assert told.utcoffset() == told.astimezone(machine).utcoffset()
    assert "note" not in now


def test_a_running_host_follows_a_change_of_zone(bay, tmp_path):
    def move_to(city):
        zone = tmp_path / "zoneinfo/Asia" / city
        zone.parent.mkdir(parents=True, exist_ok=True)
        zone.touch()
        (tmp_path / "draft").symlink_to(zone)
        (tmp_path / "draft").replace(tmp_path / "localtime")

    move_to("Tokyo")
    bay.env["TZ"] = f":{tmp_path}/localtime"
    client = bay.install("time").connect()
    assert client.ok("time_get_current_time")["timezone"] == "Asia/Tokyo"
    move_to("Dubai")
    eventually(lambda: client.ok("time_get_current_time")["timezone"] == "Asia/Dubai")


def test_a_granted_tz_overrides_the_hosts_and_must_be_a_zone(bay):
    bay.env["TZ"] = "Asia/Tokyo"
    config = 'plugins.time.env.TZ = "Asia/Dubai"\nplugins.typo.env.TZ = "Asia/Dubay"'
    client = bay.install("time", typo="time", config=config).connect()
    assert client.ok("time_get_current_time")["timezone"] == "Asia/Dubai"
    assert 'TZ is "Asia/Dubay"' in client.failure("typo_get_current_time")
    assert client.ok("typo_get_current_time", timezone="UTC")["timezone"] == "UTC"


def test_a_tenant_is_never_told_the_servers_zone(bay):
    bay.env["TZ"] = "Asia/Tokyo"
    config = tenant("acme", "plugins.time = {}", "ada") + tenant("bolt", 'plugins.time.env.TZ = "Asia/Dubai"', "bo")
    url = bay.install("time", config=config).listen()
    acme = bay.connect("http", url=url, key="acme-ada")
    now = acme.ok("time_get_current_time")
    assert (now["timezone"], now["datetime"][-6:]) == ("UTC", "+00:00")
    assert now["note"].startswith(UNKNOWN) and "allow it" not in now["note"]
    advice = "To set the zone for all calls, the operator can run: toolbay grant time --tenant acme --env TZ="
    assert advice in now["note"]
    assert convert(acme, None, "09:00", "Asia/Tokyo")["source"]["note"].startswith(UNKNOWN)
    assert bay.connect("http", url=url, key="bolt-bo").ok("time_get_current_time")["timezone"] == "Asia/Dubai"


def test_a_plugin_that_can_reach_the_network_is_not_told_the_zone(bay):
    bay.env["TZ"] = "Asia/Tokyo"
    client = bay.install("probe", online="probe", config='plugins.online.network = ["example.com"]').connect()
    assert client.ok("probe_settings", key="")["env"]["TOOLBAY_TIME_ZONE"] == "Asia/Tokyo"
    assert "Tokyo" not in str(client.ok("online_settings", key=""))


def test_a_time_that_comes_twice_gives_both_answers(bay):
    result = convert(bay.install("time").connect(), "America/New_York", "01:30", "UTC", date="2026-11-01")
    assert result["target"]["datetime"] == "2026-11-01T05:30:00+00:00"
    assert "comes twice" in result["note"] and "2026-11-01T06:30:00+00:00" in result["note"]


def test_offsets_and_abbreviations_are_never_misread(bay):
    client = bay.install("time").connect()
    assert convert(client, "UTC", "12:00", "UTC+2")["target"]["datetime"].endswith("T14:00:00+02:00")
    reversed_sign = convert(client, "UTC", "12:00", "Etc/GMT+2")["target"]
    assert reversed_sign["datetime"].endswith("T10:00:00-02:00")
    assert reversed_sign["note"] == "The sign in Etc/GMT+2 is reversed: it is UTC-02:00."
    assert convert(client, "EST", "12:00", "UTC", date="2026-01-15")["time_difference"] == "+5.0h"
    arguments = {"time": "12:00", "target_timezone": "UTC", "date": "2026-07-15"}
    assert "America/New_York" in client.failure("time_convert_time", source_timezone="EST", **arguments)
    for abbreviation in ["IST", "CST", "PST", "BST"]:
        assert "expected an IANA name" in client.failure("time_convert_time", source_timezone=abbreviation, **arguments)


@pytest.mark.parametrize("date", ["03/04/2026", "26-03-04", "2026-02-30", "x" * 100_000], ids=lambda date: date[:10])
def test_an_unclear_date_is_refused_briefly(bay, date):
    problem = bay.install("time").connect().failure("time_convert_time", time="12:00", date=date)
    assert "expected YYYY-MM-DD" in problem and len(problem) < 300
