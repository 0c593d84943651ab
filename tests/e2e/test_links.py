"""Each link between the documents leads to a file, and to a heading if it names one."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from harness import ROOT

DOCUMENTS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def without_code_blocks(document):
    return re.sub(r"^ *```.*?^ *```", "", document.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(document):
    """They are made as GitHub makes them, with a number after each heading that is repeated."""
    headings = re.findall(r"^#+ (.*)", without_code_blocks(document), flags=re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{count}" if (count := names[:index].count(name)) else name for index, name in enumerate(names)}


def broken_links(document):
    prose = re.sub(r"`[^`]*`", "", without_code_blocks(document))
    broken = []
    for link in re.findall(r"""(?:\]\(|^\[.+\]: |(?:src|href)=")([^\s)"]+)""", prose, flags=re.MULTILINE):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = document.parent / unquote(parts.path) if parts.path else document
        if not target.exists() or (parts.fragment and parts.fragment not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda document: document.name)
def test_every_link_resolves(document):
    assert broken_links(document) == []


def test_the_check_finds_a_missing_file_and_a_missing_heading(tmp_path):
    document = tmp_path / "a.md"
    document.write_text("# `One`, two\n```\n# Code\n```\n[a](#one-two) [b](a.md#code) [c](b.md) `[d](c.md)`\n")
    assert broken_links(document) == ["a.md#code", "b.md"]
