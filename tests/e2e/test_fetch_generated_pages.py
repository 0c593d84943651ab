"""The fetch plugin on seeded random pages. Each word is unique, so a lost, repeated, moved or glued one shows."""

import itertools
import random
import re

import pytest
from harness.pages import NAVIGATION_NOTE, Site

INLINE = "span b strong i em u small mark sup sub del s ins code kbd abbr q label time x-price".split()
BLOCKS = "div section article aside main header footer blockquote form fieldset noscript template dialog".split()
# Readers that guess at a page's main content drop elements with such attributes.
ATTRIBUTES = [
    *[""] * 5,
    *[f' id="{name}"' for name in ("pagination", "comments", "related-objects", "custom-headers", "menu")],
    *[f' class="{name}"' for name in ("sidebar", "warning", "footer", "nav", "reply", "ad-hoc")],
    *[f' role="{name}"' for name in ("alert", "tabpanel", "complementary", "note")],
    *[" hidden", ' aria-hidden="true"', ' style="display:none"', ' style="visibility:hidden"'],
]
# Two glued words would be found as one, which no page has.
WORD = re.compile(r"[0-9A-Za-z]*\d{6}[0-9A-Za-z]*")


class Page:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count(100_000)
        self.words, self.navigation_words = [], set()
        self.html = "<!doctype html>" + "".join(self.block(4) for _ in range(4))

    def word(self, letters=None):
        letters = self.random.choice(["", "w", "W"]) if letters is None else letters
        self.words.append(f"{letters}{next(self.numbers)}{letters}")
        return self.words[-1]

    def several(self, make, *arguments):
        return "".join(make(*arguments) for _ in range(self.random.randint(1, 3)))

    def wrap(self, tag, content):
        return f"<{tag}{self.random.choice(ATTRIBUTES)}>{content}</{tag}>"

    def inline(self, depth):
        tag = self.random.choice([*INLINE, "a", "img", "math", "number"])
        if tag == "a":
            return f'<a href="{self.random.choice(["/there", "#here"])}">{self.word()}</a>'
        if tag == "img":
            return f'<img src="/picture" alt="{self.word()}">'
        if tag == "math":
            return f"<math><mfrac><mn>{self.word()}</mn><mn>{self.word()}</mn></mfrac></math>"
        if tag == "number":
            return f"<span>{self.word('')}</span>{self.word('')}<span>{self.word('')}</span>"
        # Within code, elements are only colours, and must add no space.
        is_leaf = depth == 0 or tag in ("code", "kbd")
        return self.wrap(tag, self.word() if is_leaf else self.several(self.inline, depth - 1))

    def text(self):
        return self.several(self.inline, self.random.randint(0, 2))

    def flow(self, depth):
        return self.several(lambda: self.block(depth - 1) if depth > 0 and self.random.random() < 0.6 else self.text())

    def row(self, depth):
        def cell():
            spans = f"colspan={self.random.randint(1, 3)} rowspan={self.random.randint(0, 3)}"
            return f"<td {spans}>{self.flow(depth)}</td>"

        return f"<tr>{self.several(cell)}</tr>"

    def navigation(self):
        words = [self.word(), self.word()]
        self.navigation_words.update(words)
        links = "".join(f'<a href="/there">{word}</a>' for word in words)
        return self.random.choice([f"<nav>{links}</nav>", f'<div role="navigation">{links}</div>'])

    def block(self, depth):
        def item():
            return self.wrap("li", self.flow(depth))

        def definition():
            return self.wrap("dt", self.text()) + self.wrap("dd", self.flow(depth))

        kinds = [
            *[lambda: self.wrap(self.random.choice(BLOCKS), self.flow(depth))] * 4,
            lambda: self.wrap(self.random.choice(["p", "h1", "h2", "h6"]), self.text()),
            lambda: self.wrap(self.random.choice(["ul", "ol"]), self.several(item)),
            lambda: self.wrap("dl", self.several(definition)),
            lambda: self.wrap("details", self.wrap("summary", self.text()) + self.flow(depth)),
            lambda: self.wrap("figure", self.flow(depth) + self.wrap("figcaption", self.text())),
            lambda: self.wrap("table", self.wrap("caption", self.text()) + self.several(self.row, depth - 1)),
            lambda: self.wrap("pre", f"{self.word()}\n  <b>{self.word()}</b><br>{self.word()}"),
            lambda: "<script>999999</script><style>p999999 {}</style><!-- 999999 --><hr>",
            self.navigation,
        ]
        return self.random.choice(kinds)()


@pytest.fixture
def site(bay, mock):
    return Site(bay, mock, result_bytes=8_000_000)


def test_each_word_comes_once_in_order_and_apart(site):
    for seed in range(150):
        page = Page(seed)
        assert WORD.findall(site.read(page.html, include_navigation=True)) == page.words, seed
        markdown = site.read(page.html)
        assert WORD.findall(markdown) == [word for word in page.words if word not in page.navigation_words], seed
        assert (NAVIGATION_NOTE in markdown) == bool(page.navigation_words), seed


def test_no_word_is_lost_from_tags_in_any_order(site):
    """A browser moves what stands in the wrong place, so here the order is free."""
    others = "a p br hr h2 ul ol li dl dt dd pre table caption thead tr td th svg math mi mfrac select option button"
    tags = [*INLINE, *BLOCKS, *others.split()]
    for seed in range(150):
        chooser = random.Random(seed)
        words = [f"w{number}" for number in range(100_000, 100_120)]
        html = "".join(f"<{chooser.choice(['', '', '/'])}{chooser.choice(tags)}> {word} " for word in words)
        assert set(WORD.findall(site.read(html))) == set(words), seed
