"""Three real npm servers go through the code of `make compat`, and each recipe has a server that it is checked with."""

import pytest
from compat.pins import read_pins, read_recipes
from compat.runner import run_trial
from harness import TOOLBAY


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "name, tools",
    [
        pytest.param("sequential-thinking", 1, id="state"),
        pytest.param("slack", 8, id="fetch"),
        pytest.param("google-maps", 7, id="node-fetch"),
    ],
)
def test_a_real_server_does_the_same_as_under_node(name, tools):
    verdict = run_trial(read_pins()[name], TOOLBAY)
    assert verdict.faults == []
    assert (verdict.tools, verdict.succeeded_on_node, verdict.same_tools) == (tools, tools, tools)


def test_each_recipe_has_a_pinned_server_that_works():
    working = {pin.package for pin in read_pins().values() if not pin.cannot_run}
    assert set(read_recipes()) - working == set()
    assert len(read_recipes()) >= 25


def test_each_pin_gives_what_its_recipe_requires():
    for pin in read_pins().values():
        required = {name for name, variable in pin.recipe.get("env", {}).items() if variable.get("required")}
        assert required - set(pin.env) == set(), pin.name
        assert pin.args or "usage" not in pin.recipe, pin.name


def test_the_program_lists_each_recipe(bay):
    listed = bay.run("add").stdout
    for package, recipe in read_recipes().items():
        assert f"npm:{package} " in listed
        assert f" {recipe['name']}: " in listed
