"""Imports in the host and in the runtimes point one way."""

import graphlib

import pytest
from harness import ROOT
from harness.rust_imports import Crate


def import_cycle(source_folder, depth=None):
    """The modules of one cycle, or an empty set. With a `depth`, deeper modules count as their ancestors."""
    crate = Crate(source_folder)
    assert crate.code, f"{source_folder} has no Rust files"
    graph = graphlib.TopologicalSorter()
    for module in crate.code:
        for dependency in crate.dependencies(module):
            if dependency[:depth] != module[:depth]:
                graph.add(module[:depth], dependency[:depth])
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return {"::".join(module) or "crate" for module in error.args[1]}
    return set()


@pytest.mark.parametrize("depth", [None, 1], ids=["files", "top-level modules"])
@pytest.mark.parametrize(
    "folder",
    [
        "host/src",
        "host/sandbox/src",
        "host/protocol/src",
        "host/static-link/src",
        "plugin-libs/documents/src",
        "node-runtime/src",
        "runtimes/openapi/src",
    ],
)
def test_there_is_no_import_cycle(folder, depth):
    assert import_cycle(ROOT / folder, depth) == set()


def made_up_crate(folder, more_code):
    """A crate without a cycle, in which `shop::till` uses `shop::price`, which uses `money`."""
    files = {
        "lib.rs": "mod money;\nmod shop;\npub use shop::Till;",
        "money.rs": "pub struct Coin;",
        "shop/mod.rs": "mod price;\nmod till;\npub use till::Till;\npub struct Shop;",
        "shop/price.rs": "use crate::money::Coin;\npub struct Price(Coin);",
        "shop/till.rs": "use super::{Shop, price::Price};\npub struct Till(Shop, Price);",
    }
    (folder / "shop").mkdir()
    for name, code in files.items():
        (folder / name).write_text(f"{code}\n{more_code.get(name, '')}\n")
    return folder


@pytest.mark.parametrize(
    "file, code, cycle",
    [
        ("shop/price.rs", "use super::Till;", {"shop::price", "shop::till"}),
        ("shop/price.rs", "use crate::shop::{self, till::{Till as Other}};", {"shop::price", "shop::till"}),
        ("shop/price.rs", "use crate::shop;\nfn open(_: shop::Till) {}", {"shop::price", "shop::till"}),
        ("money.rs", "fn open(_: crate::Till) {}", {"money", "shop::price", "shop::till"}),
        ("shop/mod.rs", "fn open(_: Till) {}", {"shop", "shop::till"}),
        ("money.rs", '// crate::Till\nconst NAME: &str = "crate::Till";', set()),
        ("money.rs", "#[cfg(test)]\nmod tests {\n    use crate::Till;\n}", set()),
    ],
)
def test_the_check_finds_a_cycle_between_files_and_only_a_real_one(tmp_path, file, code, cycle):
    assert import_cycle(made_up_crate(tmp_path, {file: code})) == cycle


def test_the_check_finds_a_cycle_between_modules_whose_files_have_none(tmp_path):
    folder = made_up_crate(tmp_path, {"money.rs": "use crate::shop::Shop;"})
    assert import_cycle(folder) == set()
    assert import_cycle(folder, depth=1) == {"money", "shop"}
