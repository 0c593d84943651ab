"""`files` searches the text of files, and says which it could not search."""

import os
import random
import re

import pytest
from harness.files import BUDGET, advised_arguments


def grep(files, pattern, path=".", **arguments):
    text, notes = files.call("grep", path=path, pattern=pattern, **arguments)
    return files.relative(text), notes


def test_matches_come_by_file_with_their_numbers_and_context(files):
    files.plant({"a.txt": "hit\n2\n3\n4\nhit\nhit\n7\n8", "sub/b.rs": "1\r\nhit\r\n", "c": "none"})
    assert grep(files, "^hit$") == (["a.txt", "1:hit", "5:hit", "6:hit", "", "sub/b.rs", "2:hit"], "")
    with_context = ["a.txt", "1:hit", "2-2", "--", "4-4", "5:hit", "6:hit", "7-7"]
    assert grep(files, "hit", path="a.txt", context=1) == (with_context, "")
    assert grep(files, "hit", output="files")[0] == ["a.txt", "sub/b.rs"]
    assert grep(files, "hit", output="count")[0] == ["a.txt:3", "sub/b.rs:1"]
    for narrowing in ({"glob": "*.{rs,c}"}, {"glob": "sub"}, {"glob": "sub/*"}, {"excludePatterns": ["*.txt"]}):
        assert grep(files, "hit", output="files", **narrowing)[0] == ["sub/b.rs"]
    assert grep(files, "absent") == (["No matches found"], f"[The search covered 3 files in {files.root}.]")


def test_a_pattern_is_an_expression_unless_it_is_literal(files):
    files.plant({"a": "call(x)\nÉCOLE 12\na.b\naxb\n"})
    assert grep(files, r"^école\s\d+\b", ignoreCase=True)[0][1:] == ["2:ÉCOLE 12"]
    assert grep(files, "école")[0] == ["No matches found"]
    assert grep(files, "a.b", literal=True)[0][1:] == ["3:a.b"]
    assert grep(files, r"b\s+a")[0] == ["No matches found"]
    assert "unclosed group. To search for the text as it is" in files.failure("grep", path=".", pattern="call(")
    assert "line break" in files.failure("grep", path=".", pattern=r"b\na")


@pytest.mark.parametrize("ignores_case", [False, True])
@pytest.mark.parametrize("pattern", ["todo", "TODO|fixme$", r"^\w+Error", r"\bÉté\b|\[x\]", "abc(de|f)?g", "todo|"])
def test_a_search_finds_the_lines_that_python_does(files, pattern, ignores_case):
    words = ["todo", "ToDo", "TODO", "fixme", "FIXME", "KeyError", "Été", "ÉTÉ", "[x]", "{X}", "abcfg", "ABCg", "abc"]
    chooser = random.Random(1)
    lines = [" ".join(chooser.choices([*words, "other"], [1] * len(words) + [400], k=4)) for _ in range(5000)]
    files.plant({"a": "\r\n".join(lines)})
    expected = sum(bool(re.search(pattern, line, re.IGNORECASE if ignores_case else 0)) for line in lines)
    assert grep(files, pattern, ignoreCase=ignores_case, output="count")[0] == [f"a:{expected}"]


def test_a_long_line_is_cut_around_its_match_and_can_be_read_from_there(files):
    files.plant({"a.min.js": "é" * 100_000 + "needle" + "é" * 100_000})
    [_, line], notes = grep(files, "needle")
    column, shown = re.fullmatch(r"1:\(column (\d+)\) …(é+needleé+)…", line).groups()
    assert len(shown) < 400 and "startColumn" in notes
    assert files.call("read_text_file", path="a.min.js", startColumn=int(column))[0].startswith(shown)


@pytest.mark.parametrize("context", [0, 2, 1000])
def test_the_pages_of_a_search_have_each_match_once(files, context):
    lines = [f"{'hit' if number % 7 < 2 else 'other'} {number} {'x' * 30}" for number in range(1, 301)]
    files.plant({name: "\n".join(lines) for name in "ab"})
    pages = files.pages("grep", path=".", pattern="hit", context=context)
    assert len(pages) > 1 and max(len(page.encode()) for page in pages) <= BUDGET
    shown = re.findall(r"^(\d+)([:-])(.*)", "\n".join(pages), re.MULTILINE)
    assert all(lines[int(number) - 1] == line for number, _, line in shown)
    assert [line for _, sign, line in shown if sign == ":"] == [line for line in lines if "hit" in line] * 2


def test_a_list_of_files_comes_in_pages(files):
    files.plant({f"{number:03}": "hit\nhit" for number in range(100)})
    assert advised_arguments(grep(files, "hit", output="count")[1])["offset"] > 0
    pages = files.pages("grep", path=".", pattern="hit", output="count")
    assert files.relative("\n".join(pages)) == [f"{number:03}:2" for number in range(100)]


def test_no_file_is_passed_over_in_silence(files):
    files.plant({"binary": b"\0caf\xc3\xa9", "latin": "café".encode("cp1252"), "plain": "café"})
    files.plant({"wide": "café".encode("utf-16")})
    (files.root / "sub").mkdir()
    (files.root / "sub/link").symlink_to("../plain")
    (files.root / "broken").symlink_to("absent")
    os.mkfifo(files.root / "pipe")
    matches, notes = grep(files, "café", output="files")
    assert matches == ["plain", "sub/link", "wide"]
    assert re.search(r"binary.*: binary\..*\n.*not UTF-8.*: latin\..*`encoding`.*\n.*: broken \(ENOENT.*pipe", notes)
    assert grep(files, "caf", path="latin")[0] == ["latin", "1:caf\\xE9"]
    assert grep(files, "café", output="files", encoding="windows-1252")[0] == ["latin", "plain", "sub/link", "wide"]
    assert grep(files, "café", path="binary", encoding="utf-8")[0] == ["binary", "1:\\x00café"]


def test_a_match_is_found_across_the_chunks_of_a_large_file(files):
    files.plant({"a": "é filler\n" * 200_000 + "last needle"})
    assert grep(files, "needle") == (["a", "200001:last needle"], "")
    assert grep(files, "^é filler$", output="count") == (["a:200000"], "")


def test_an_empty_exclusion_leaves_nothing_out(files):
    files.plant({"a": "hit"})
    assert grep(files, "hit", excludePatterns=[""], output="files") == (["a"], "")
    assert files.relative(files.text("search_files", path=".", pattern="*", excludePatterns=[""])) == ["a"]
    assert '"a"' in files.text("directory_tree", path=".", excludePatterns=[""])
