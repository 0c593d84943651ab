"""What the C SDK adds to WASI's C library: seeded generators, and local time."""

import shutil

import pytest
from harness import author

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("c")]

WINTER, SUMMER = 1767268800, 1782907200
OSLO = ["Europe/Oslo", ":Europe/Oslo", "CET-1CEST,M3.5.0,M10.5.0/3"]


@pytest.fixture
def serve(bay, built):
    shutil.copy(built("c") / "suite.wasm", bay.plugins)
    return lambda config="": bay.configure(f"[plugins.suite]\nprefix = false\n{config}").connect()


def test_each_generator_differs_between_calls_unless_it_is_seeded(serve):
    client = serve()
    assert len({*client.ok("draw").split(), *client.ok("draw").split()}) == 6
    assert client.ok("draw", seed=1) == client.ok("draw", seed=1) != client.ok("draw", seed=2)
    # POSIX fixes what drand48 gives for a seed.
    assert float(client.ok("draw", seed=1).split()[2]) == ((0x1330E * 0x5DEECE66D + 0xB) % 2**48) / 2**48


ONE_TOOL = """
#include "toolbay.h"
static void draw(toolbay_call *call) { toolbay_print(call, "%.17g", (double)DRAW); }
const toolbay_tool toolbay_tools[] = {{.name = "draw", .run = draw}, {0}};
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return author.new(tmp_path_factory.mktemp("c"), "dice", "c")


def draw_twice(bay, project, declarations, expression):
    (project / "plugin.c").write_text(declarations + ONE_TOOL.replace("DRAW", expression))
    author.toolbay(project, "build")
    shutil.copy(project / "dice.wasm", bay.plugins)
    client = bay.connect()
    return [client.ok("dice_draw"), client.ok("dice_draw")]


@pytest.mark.parametrize("function", ["rand", "random", "drand48", "lrand48", "mrand48"])
def test_a_project_that_names_no_seeding_function_gets_other_numbers_in_each_call(bay, project, function):
    first, second = draw_twice(bay, project, "#include <stdlib.h>", f"{function}()")
    assert first != second


def test_a_project_may_have_its_own_function_with_a_generators_name(bay, project):
    (project / "own.c").write_text("int rand(void) { return 4; }\ndouble random(double scale) { return scale / 2; }\n")
    try:
        assert draw_twice(bay, project, "int rand(void); double random(double);", "random(rand())") == ["2", "2"]
    finally:
        (project / "own.c").unlink()


@pytest.mark.parametrize("zone", OSLO)
def test_localtime_follows_tz(serve, zone):
    client = serve(f'env.TZ = "{zone}"')
    assert client.ok("local", seconds=WINTER) == "2026-01-01 13:00:00 CET +0100, Thu Jan  1 13:00:00 2026\n"
    assert client.ok("local", seconds=SUMMER) == "2026-07-01 14:00:00 CEST +0200, Wed Jul  1 14:00:00 2026\n"


def test_mktime_follows_tz_through_the_changes_of_the_clocks(serve):
    client = serve('env.TZ = "Europe/Oslo"')
    for month, day, minutes, summer, expected in [
        (7, 1, 14 * 60, -1, f"{SUMMER} 2026-07-01 14:00 CEST"),
        (7, 1, 13 * 60, 0, f"{SUMMER} 2026-07-01 14:00 CEST"),
        (0, 32, 13 * 60, -1, f"{WINTER} 2026-01-01 13:00 CET"),
        (3, 29, 150, -1, "1774747800 2026-03-29 03:30 CEST"),
        (3, 29, 210, -1, "1774747800 2026-03-29 03:30 CEST"),
        (10, 25, 150, 1, "1792888200 2026-10-25 02:30 CEST"),
        (10, 25, 150, 0, "1792891800 2026-10-25 02:30 CET"),
    ]:
        assert client.ok("instant", month=month, day=day, minutes=minutes, summer=summer) == expected


def test_the_machines_zone_is_the_default_and_a_wrong_one_is_refused(bay, serve):
    bay.env["TZ"] = "Asia/Tokyo"
    assert serve().ok("local", seconds=WINTER).startswith("2026-01-01 21:00:00 JST +0900")
    refusal = serve('env.TZ = "Europe/Olso"').failure("local", seconds=WINTER)
    assert 'TZ is "Europe/Olso", which is not a time zone' in refusal
