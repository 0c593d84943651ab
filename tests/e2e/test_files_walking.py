"""`files` lists and searches trees, and says what it left out."""

import json
import subprocess

import pytest
from harness.files import BUDGET

PROJECT = {
    ".gitignore": "\ufeffnode_modules/\r\n*.log\r\n/dist\r\n!keep.log\r\nlogs/*\r\n",
    ".git/HEAD": "x",
    ".git/info/exclude": "private",
    ".venv/.gitignore": "*",
    ".venv/lib/v.py": "x",
    "dist/out.js": "x",
    "keep.log": "x",
    "logs/today": "x",
    "node_modules/p/dist/p.log": "x",
    "private": "x",
    "src/.gitignore": "made.js\n!wanted.log",
    "src/a.log": "x",
    "src/dist/in.js": "x",
    "src/made.js": "x",
    "src/wanted.log": "x",
    "vendored/.git/HEAD": "x",
    "vendored/own.log": "x",
}


def found(files, pattern, path=".", **arguments):
    text, notes = files.call("search_files", path=path, pattern=pattern, **arguments)
    return [] if text == "No matches found" else files.relative(text), notes


def paths_in(tree, above=""):
    for node in tree:
        yield above + node["name"]
        yield from paths_in(node.get("children", []), f"{above}{node['name']}/")


def test_a_walk_leaves_out_what_git_does_and_says_so(bay, files):
    files.plant({name: content for name, content in PROJECT.items() if ".git/" not in name and "vendored" not in name})
    subprocess.run(["git", "init", "--quiet"], cwd=files.root, env=bay.env, check=True)
    files.plant({".git/info/exclude": "private"})
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    by_git = subprocess.check_output(listing, cwd=files.root, env=bay.env, text=True).splitlines()

    searched, search_notes = found(files, "**")
    tree, tree_notes = files.call("directory_tree", path=".")
    grepped, grep_notes = files.call("grep", path=".", pattern="", output="files")
    for paths in (searched, paths_in(json.loads(tree)), files.relative(grepped)):
        assert [path for path in paths if (files.root / path).is_file()] == by_git
    for notes in (search_notes, tree_notes, grep_notes):
        assert ".git/, dist/, node_modules/, private" in notes and "includeIgnored=true" in notes


def test_what_is_ignored_is_searched_when_it_is_asked_for(files):
    files.plant(PROJECT)
    assert found(files, "**/*.log")[0] == ["keep.log", "src/wanted.log", "vendored/own.log"]
    assert found(files, "*.log", path="src")[0] == ["src/wanted.log"]
    everything, notes = found(files, "**/*.log", includeIgnored=True)
    assert (len(everything), notes) == (5, "")
    for path, pattern, expected in [
        (".", "node_modules/**/*.log", "node_modules/p/dist/p.log"),
        ("node_modules/p", "**/*.log", "node_modules/p/dist/p.log"),
        (".", "**/made.js", "src/made.js"),
        (".", ".venv/**/*.py", ".venv/lib/v.py"),
        (".venv", "**/*.py", ".venv/lib/v.py"),
        (".venv/lib", "*", ".venv/lib/v.py"),
        ("logs", "*", "logs/today"),
        (".", ".git/H*", ".git/HEAD"),
    ]:
        assert found(files, pattern, path)[0] == [expected], (path, pattern)


def test_a_pattern_for_one_folder_meets_nothing_in_the_others(files):
    files.plant({"src/main.js": "", "vendor/.git/HEAD": ""})
    assert "vendor/.git/" in found(files, "**/*.js")[1]
    assert found(files, "src/*.js") == (["src/main.js"], "")
    assert "vendor" not in found(files, "src/*.absent")[1]


def test_no_match_shows_what_is_deeper_or_spelled_otherwise(files):
    files.plant({"docs/guide/Setup.md": "", "money/Budget 2026.xlsx": ""})
    for pattern, near in [
        ("*.md", "docs/guide/Setup.md"),
        ("budget", "money/Budget 2026.xlsx"),
        ("**/setup.MD", "docs/guide/Setup.md"),
        ("docs/*.md", "docs/guide/Setup.md"),
    ]:
        matches, notes = found(files, pattern)
        assert matches == [] and f": {near}." in notes, pattern
    assert "begin it with **/" in found(files, "guide/*")[1]


def test_globs_have_choices_of_any_letter_and_refuse_what_they_lack(files):
    files.plant({"cafe\u0301": "", "cafe": "", "d/x": ""})
    assert found(files, "caf[éè]")[0] == ["cafe\u0301"]
    assert found(files, "caf?")[0] == ["cafe", "cafe\u0301"]
    assert found(files, "*/")[0] == ["d"]
    for pattern, why in [("*.@(md|txt)", "excludePatterns"), ("/elsewhere/*", "is not inside"), ("../*", "as path")]:
        assert why in files.failure("search_files", path=".", pattern=pattern)


def test_a_linked_folder_is_named_and_not_entered(files):
    files.plant({"real/a": "x"})
    (files.root / "real/loop").symlink_to("..")
    matches, notes = found(files, "**/a")
    assert matches == ["real/a"] and "not entered: real/loop." in notes


@pytest.mark.parametrize(
    "tool, arguments", [("list_directory", {}), ("list_directory_with_sizes", {}), ("search_files", {"pattern": "*"})]
)
def test_the_pages_of_a_long_list_have_each_entry_once(files, tool, arguments):
    names = [f"file-{number:03}" for number in range(500)]
    files.plant(dict.fromkeys(names, ""))
    pages = files.pages(tool, path=".", **arguments)
    assert len(pages) > 1 and max(len(page.encode()) for page in pages) < BUDGET + 100
    assert [word.rpartition("/")[2] for page in pages for word in page.split() if "file-" in word] == names


def test_a_large_tree_keeps_its_upper_levels_and_stays_json(files):
    files.plant({f"{top}/{middle}/file-{leaf}": "" for top in "abc" for middle in "xyz" for leaf in range(40)})
    text, notes = files.call("directory_tree", path=".")
    middles = [middle for top in json.loads(text) for middle in top["children"]]
    assert len(text) <= BUDGET + 2 and [middle["name"] for middle in middles] == list("xyz") * 3
    omitted = [middle for middle in middles if middle.get("omitted")]
    assert 0 < len(omitted) < 9 and f"leaves out what is in {len(omitted)} folders" in notes
    assert all(len(middle["children"]) == 40 for middle in middles if middle not in omitted)
    assert list(paths_in(json.loads(files.call("directory_tree", path=".", maxDepth=1)[0]))) == list("abc")


def test_a_wide_tree_comes_in_pages(files):
    names = [f'"{number:03}' for number in range(300)]
    files.plant(dict.fromkeys(names, ""))
    pages = files.pages("directory_tree", path=".")
    assert len(pages) > 1 and [name for page in pages for name in paths_in(json.loads(page))] == names
