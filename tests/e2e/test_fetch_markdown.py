"""What the fetch plugin makes of each kind of markup."""

import html

import pytest
from harness.pages import NAVIGATION_NOTE, Site

KATEX = (
    '<span class=katex><span class=katex-mathml><math><semantics><msup><mi>x</mi><mn>2</mn></msup><annotation encoding="application/x-tex">x^2</annotation></semantics></math></span>'
    "<span class=katex-html aria-hidden=true><span>x</span><span>2</span></span></span>"
)

# Each kind has pages, with the whole of their Markdown. SITE stands for the site's address.
KINDS = {
    "meaning within a line": [
        ("10<sup>3</sup> litres of H<sub>2</sub>O", "10<sup>3</sup> litres of H<sub>2</sub>O"),
        ("2<sup>2<sup>n</sup></sup>1", "2<sup>2<sup>n</sup></sup>1"),
        ("<del>20</del><ins>15</ins> <s>9 </s>8", "~~20~~ <ins>15</ins> ~~9~~ 8"),
        ('<span style="text-decoration: line-through">20</span>15', "~~20~~ 15"),
        ('10<span style="vertical-align:super">3</span>', "10<sup>3</sup>"),
        ("<del><pre>old</pre></del>", "~~Struck out:~~\n\n```\nold\n```"),
        ("<b>a <b>b</b></b><i> </i><q>c</q>", "**a b** “c”"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢(kan)字"),
        ("<p># of seats<p>&gt; 5<p>snake_case * 2", "\\# of seats\n\n\\> 5\n\nsnake_case * 2"),
        ('<p style="white-space: pre-wrap">1\n<b>2</b>\n\n3<p>4\n5', "1\n**2**\n\n3\n\n4 5"),
        ("<p class=whitespace-pre-line>1\n2", "1\n2"),
        ("a<br>b<br><br>c<hr>d", "a\nb\n\nc\n\n---\n\nd"),
    ],
    "edges of elements": [
        ("<span>12</span><span>34</span> 19<small>99</small>", "12 34 19 99"),
        ("<span>red</span><span>green</span> Inbox<span>New</span>", "red green Inbox New"),
        ("<div>1</div><div>2</div>3", "1\n\n2\n\n3"),
        ("<span>O</span>nce, <abbr>API</abbr>s, Hash<wbr>Map, 1<!-- -->2", "Once, APIs, HashMap, 12"),
        ("<span>os.</span><span>getcwd</span><span>()</span>", "os.getcwd()"),
        ("<select><option>S<option>M</select><button>Buy</button>now", "S M Buy now"),
    ],
    "text that is hidden or set aside": [
        ("<title>T</title><header><h1>T</h1></header><section id=pagination><h2>P</h2></section>", "# T\n\n## P"),
        ("<title>Site</title><h2><div>a</div><div>b</div></h2>", "# Site\n\n## a b"),
        ("<aside>Back up.</aside><div role=alert>No undo.</div>", "Back up.\n\nNo undo."),
        ("<div id=comments><blockquote><p>a<blockquote>b</blockquote><p>c</blockquote></div>", "> a\n>\n> > b\n>\n> c"),
        ("<details><summary>Why</summary>So</details><div role=tabpanel hidden>Tab</div>", "Why\n\nSo\n\nTab"),
        ("<template><p>a</template><div><template shadowrootmode=open><p>b</template></div>", "a\n\nb"),
        ("<p>a</p><noscript><p>b &amp; <b>c</b></p></noscript>", "a\n\nb & **c**"),
        ("<p>A List<symbol> is ordered.<svg><symbol><text>x</text></symbol></svg>", "A List is ordered."),
        ("<select><optgroup label=Size><option>S<option selected>M</select>", "Size: S [x] M"),
        ('a<iframe srcdoc="<title>T</title><b>b</b><iframe srcdoc=c></iframe>">no</iframe>d', "a\n\n**b**\n\nc\n\nd"),
        ("<svg><style>a{}</style><title>Chart</title><text>1</text><text>2</text></svg>", "Chart 1 2"),
        (
            '<input type=checkbox checked>a <input value=5><input type=hidden value=x><i title="Yes"></i>',
            "[x] a 5 *Yes*",
        ),
    ],
    "links and pictures": [
        ('<base href="/docs/"><a href="a(1">x</a> <a href="#y">y</a>', "[x](SITE/docs/a%281) y"),
        ('<a href="/page#x">x</a> <a href="/next#x">y</a>', "x [y](SITE/next#x)"),
        ('<a href="/a"><h3>Card</h3><p>More</p></a>', "### [Card](SITE/a)\n\nMore"),
        ('<code><a href="/a">f()</a></code>', "[`f()`](SITE/a)"),
        ('<figure><img src=a.png alt="A cat"><figcaption>Tom</figcaption></figure>', "![A cat](SITE/a.png)\n\nTom"),
        ('<img alt=Dot src="data:image/gif;base64,AAAA"><img alt="" src=b><img src=c>', "![Dot] ![image](SITE/c)"),
        ('<a href=/p title=Print><svg/></a><a href=#a aria-label="Permalink: A"><svg/></a>', "[Print](SITE/p)"),
        ('<iframe src=/map title="Map"></iframe>', "[Embedded: Map](SITE/map)"),
    ],
    "code": [
        (
            '<pre><button>Copy</button><button>a</button> = 1<br><span class="token comment"># <i>x</i> &lt;</span>\n  b</pre>',
            "```\na = 1\n# x <\n  b\n```",
        ),
        ('<pre><code class="language-go">\ta  b\n\n\n```\n</code></pre>', "````go\n\ta  b\n\n\n```\n````"),
        ("<ol><li>Run<pre>a\n  b</pre></ol>", "1. Run\n\n   ```\n   a\n     b\n   ```"),
        ("<pre><span class=linenos>1</span>23<div>2<sup>8</sup></div></pre>", "```\n1 23\n2<sup>8</sup>\n```"),
        ("<pre><span class=line><b>a</b><b>b</b></span><span class=line>c</span></pre>", "```\nab\nc\n```"),
        ('<pre><a href="#1">1</a>[u8; <a href="#a">3</a>]</pre>', "```\n1 [u8; 3]\n```"),
        ("<code>a<br> b</code>", "```\na\n b\n```"),
        ("<code>a  `b`</code><code>c</code>", "`` a  `b` `` `c`"),
    ],
    "lists": [
        ("<ol start=9><li>a<ul><li>b</ul><li>c<li value=20>d</ol>", "9. a\n   - b\n10. c\n20. d"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<ol type=a start=26><li>x<li>y</ol><ol type=I start=14><li>z</ol>", "z. x\naa. y\n\nXIV. z"),
        ("<dl><dt>port<dd>80<dd>443<dt>host<dd>any</dl>", "port\n: 80\n: 443\n\nhost\n: any"),
    ],
    "tables": [
        ("<table><tr><td>a<td>b|c<tr><td>d<td><p>e<p>f</table>", "|  |  |\n| - | - |\n| a | b\\|c |\n| d | e<br>f |"),
        ("<table><thead><tr><th>a<tfoot><tr><td>sum<tbody><tr><td>1</table>", "| a |\n| - |\n| 1 |\n| sum |"),
        ("<table><tfoot><tr><td>sum<tbody><tr><td><h2>1</h2></table>", "## 1\n\nsum"),
        (
            '<table><tr><th>a<th>b<tr style="text-decoration: line-through"><td>1<td>2<tr><td>3<td>4</table>',
            "| a | b |\n| - | - |\n| ~~1~~ | ~~2~~ |\n| 3 | 4 |",
        ),
        ("<table><caption>Ada<tr><th>Born<td>1815</table>", "Ada\n\n|  |  |\n| - | - |\n| Born | 1815 |"),
        ("<table><tr><td><th>Q1<tr><th>Sales<td>1<td>2</table>", "|  | Q1 |  |\n| - | - | - |\n| Sales | 1 | 2 |"),
        (
            "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>5<tr><td colspan=99>6</table>",
            "| A | ← | B |\n| - | - | - |\n| 1 | 2 | 3 |\n| ↑ | 4 | 5 |\n| 6 | ← | ← |",
        ),
        (
            "<table><thead><tr><th rowspan=2>a<th>b<tbody><tr><td rowspan=2>1<td rowspan=0>2<tr><tr><td>3<td>4</table>",
            "| a | b |  |\n| - | - | - |\n| 1 | 2 |\n| 3 | ↑ | 4 |",
        ),
        (
            "<table><tr><th>Plan<th>Prices<tr><td>Pro<td><table><tr><th>EUR<tr><td>5</table></table>",
            "Plan\n\nPrices\n\n**Plan:** Pro\n\n**Prices:**\n\n| EUR |\n| - |\n| 5 |",
        ),
    ],
    "formulas": [
        (
            "<math><mfrac><mn>1</mn><msqrt><msup><mi>x</mi><mn>2</mn></msup></msqrt></mfrac></math>",
            r"$\frac{1}{\sqrt{x^{2}}}$",
        ),
        (
            "<math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable></math>",
            r"$\begin{matrix} 1 & 2 \\ 3 \end{matrix}$",
        ),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>", "${}_{6}^{14}C$"),
        (f"So {KATEX}.", "So $x^2$."),
    ],
}


@pytest.fixture
def site(bay, mock):
    return Site(bay, mock, result_bytes=1_000_000)


@pytest.mark.parametrize("kind", KINDS)
def test_markup_keeps_its_meaning(site, kind):
    given = [(page, site.read(page).replace(site.url, "SITE")) for page, _ in KINDS[kind]]
    assert given == KINDS[kind]


def test_navigation_is_left_out_with_a_note_and_can_be_had(site):
    page = '<nav><a href="/a">Home</a></nav><h2>Use<a href="#use">¶</a></h2>'
    assert site.read(page) == f"## Use\n\n{NAVIGATION_NOTE}"
    assert site.read(page, include_navigation=True) == f"[Home]({site.url}/a)\n\n## Use¶"


def test_xhtml_closes_its_empty_tags_and_keeps_its_cdata(site):
    page = (
        '<html><head><title/><script src="a.js"/></head><body><p><del/>a<br/>b <![CDATA[c <d> e]]><textarea/></p>'
        "<math><mrow><mrow/><msup><mi>x</mi><mn>2</mn></msup></mrow></math></body></html>"
    )
    markdown = site.read(page, {"content-type": "application/xhtml+xml"})
    assert markdown.split("\n\n[")[0] == "a\nb c <d> e\n\n$x^{2}$"


def test_json_that_a_server_calls_html_stays_as_it_is(site):
    data = '{"test": "a<b",\n  "text": "<i>x</i> &amp;  y"}'
    assert site.read(data) == data
    assert site.read("[1] <b>Note</b>") == "[1] **Note**"


@pytest.mark.parametrize("headers", [{}, {"location": "http://["}])
def test_a_redirect_that_leads_nowhere_is_an_error(site, headers):
    assert site.refusal("Moved", headers, 302).endswith("status code 302\n\nMoved")


def test_frames_within_frames_share_the_limits_of_their_page(site):
    page = "end"
    for _ in range(5):
        page = f'<iframe srcdoc="{html.escape(page)}"></iframe>'
    assert "frames are nested too deeply; fetch with raw=true" in site.refusal(page)
    assert "elements and runs of text" in site.refusal(f'<iframe srcdoc="{"<p>a" * 100_000}"></iframe>' * 5)


def test_a_long_menu_of_languages_is_navigation(site):
    item = '<li><a href="/fr" hreflang=fr>Français</a></li>'
    assert site.read(f"<ul>{item * 40}</ul>Text") == f"Text\n\n{NAVIGATION_NOTE}"
    assert site.read(f"<ul>{item * 40}<li>Text</ul>").count("Français") == 40


def test_what_is_more_than_navigation_stays(site):
    assert site.read("<nav>Menu<main>Never closed</main>") == "Menu\n\nNever closed"
    assert site.read(f"<p>a<nav>{'Long prose. ' * 30}</nav>").count("Long prose.") == 30
    assert site.read('<nav><a href="/a">Only this</a></nav>') == f"[Only this]({site.url}/a)"


def test_a_page_without_text_says_why(site):
    script = "<script src=app.js></script>"
    assert "no text, and needs JavaScript" in site.read(
        f"<title>App</title><body><noscript>Turn it on</noscript>{script}"
    )
    assert "probably needs JavaScript" in site.read(f"<p>Loading…</p>{script}")
    assert "JavaScript" not in site.read(f"<p>{'Plenty of words. ' * 10}</p>{script}")
    assert site.read("<html></html>").strip() == "[The page has no text.]"
    assert f"on to {site.url}/new]" in site.read('<meta http-equiv=refresh content="0; URL=new">')


@pytest.mark.parametrize("opening", ["<b>", "<div>", "<ul><li>", "<table><tr><td>", "<math><mrow>"])
def test_a_deep_page_is_read_and_an_absurdly_deep_one_is_refused(site, opening):
    assert site.read(f"{opening}deep " * 1000 + "end").count("deep") == 1000
    assert "nested too deeply; fetch with raw=true" in site.refusal(opening * 500_000)


def test_a_page_of_10_mib_is_read_to_its_end(site):
    entry = (
        '<div class=entry><h2>Title</h2><p>Some words, and <a href="/more">a link</a>, and enough after it.</p></div>\n'
    )
    entries = (10 << 20) // len(entry) - 1
    markdown = f"## Title\n\nSome words, and [a link]({site.url}/more), and enough after it.\n\n"
    assert site.read(entry * entries + "<p>The end", start_index=len(markdown) * entries) == "The end"


def test_a_page_that_would_outgrow_the_memory_is_refused(site):
    assert "elements and runs of text" in site.refusal("<p>a" * 2_000_000)
    # A browser opens each unclosed `b` again in every later paragraph.
    assert "elements and runs of text" in site.refusal("".join(f"<p><b id={number}>a" for number in range(9000)))
    assert "Markdown would be larger" in site.refusal(f'<base href="/{"a" * 50_000}/">' + "<a href=b>c</a>" * 9000)
    assert site.read("<table>" + "<tr><td colspan=1000 rowspan=0>a" * 2000).count("a") == 2000


def test_no_space_is_added_in_a_script_that_has_none(site):
    def joined(*words):
        return site.read("<p>" + "".join(f"<span>{word}</span>" for word in words))

    for words in (
        ["今天", "天气", "很好"],
        ["東京", "タワー", "へ", "3", "回"],
        ["使用", "Rust", "编写"],
        ["ภาษา", "ไทย"],
    ):
        assert joined(*words) == "".join(words)
    for words in (["１９", "９９"], ["서울", "부산"], ["one", "two"]):
        assert joined(*words) == " ".join(words)
