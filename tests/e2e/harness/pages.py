"""A site on loopback with the fetch plugin to read it, and a reader of HTML that shares nothing with the plugin's."""

import re
from html.parser import HTMLParser

HTML = {"content-type": "text/html"}
NAVIGATION_NOTE = "[The page's navigation is left out. To get it, fetch with include_navigation=true.]"
TRUNCATED = re.compile(r"\n\n<error>Content truncated\. .* start_index of (\d+) to get more content\.</error>$")


class Site:
    def __init__(self, bay, mock, result_bytes=None):
        self.server = mock({})
        self.url, self.pages = self.server.url, self.server.pages
        config = f'[plugins.fetch]\nnetwork = ["{self.url}"]\n'
        if result_bytes:
            config += f'env.MAX_RESULT_BYTES = "{result_bytes}"\n'
        self.client = bay.install("fetch", config=config).connect()

    def put(self, body, headers=HTML, status=200):
        self.pages["/page"] = (status, headers, body)
        return f"{self.url}/page"

    def read(self, body, headers=HTML, **arguments):
        """What the plugin gives for this body, without the lines that name its type and URL."""
        url = self.put(body, headers)
        return self.client.ok("fetch", url=url, **{"max_length": 999_999, **arguments}).split(f"{url}:\n", 1)[1]

    def refusal(self, body, headers=HTML, status=200):
        return self.client.failure("fetch", url=self.put(body, headers, status))


class SourceText(HTMLParser):
    """The runs of text that a page shows outside its navigation, and the lines of its code blocks."""

    UNREAD = {"script", "style", "title", "nav"}
    # Within code, the text on either side of these is compared by itself.
    LINE_BREAKS = {"br", "div", "summary", "sub", "sup"}
    PERMALINKS = {"¶", "§", "#"}

    def __init__(self, page):
        super().__init__()
        self.runs, self.code_blocks = [], []
        self.skipped_tag, self.skipped_depth = None, 0
        self.is_in_code = False
        self.feed(page)
        self.close()

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if self.skipped_tag:
            self.skipped_depth += tag == self.skipped_tag
        elif tag in self.UNREAD or attributes.get("role") == "navigation":
            self.skipped_tag, self.skipped_depth = tag, 1
        elif tag == "img":
            self.handle_data(attributes.get("alt") or "")
        elif tag == "pre":
            self.is_in_code = True
            self.code_blocks.append("")
        elif tag in self.LINE_BREAKS and self.is_in_code:
            self.code_blocks[-1] += "\n"

    def handle_endtag(self, tag):
        if tag == self.skipped_tag:
            self.skipped_depth -= 1
            if self.skipped_depth == 0:
                self.skipped_tag = None
        elif tag == "pre":
            self.is_in_code = False
        elif tag in self.LINE_BREAKS and self.is_in_code:
            self.code_blocks[-1] += "\n"

    def handle_data(self, text):
        if self.skipped_tag:
            return
        if self.is_in_code:
            self.code_blocks[-1] += text
        if text.strip() not in self.PERMALINKS:
            self.runs += filter(str.strip, text.splitlines())

    def first_lost_run(self, markdown):
        """The first run that the Markdown lacks or has out of order. Whitespace and escapes do not count."""

        def squeezed(text):
            return re.sub(r"[\s\\]", "", text)

        rest, position = squeezed(markdown), 0
        for run in self.runs:
            position = rest.find(squeezed(run), position)
            if position < 0:
                return run
            position += len(squeezed(run))
        return None

    def first_changed_line_of_code(self, markdown):
        lines = (line for block in self.code_blocks for line in block.splitlines())
        return next((line for line in lines if line.strip() and line not in markdown), None)
