"""A scripted browser for a hosted Toolbay's sign-in pages: an HTTP client that keeps cookies and posts forms."""

import re
from html.parser import HTMLParser

import httpx


class Page(HTMLParser):
    """A response as a person sees it. `buttons` has each button's text, with the fields that pressing it sends."""

    def __init__(self, response):
        super().__init__()
        self.response, self.url, self.status = response, str(response.url), response.status_code
        self.words, self.buttons, self.tags, self.fields, self.open_tag = [], [], set(), {}, None
        self.feed(response.text)
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.open_tag = tag
        if tag not in ("b", "bdi", "code"):
            self.words.append(" ")
        if tag == "form":
            self.fields = {}
        elif tag == "input":
            self.fields[attributes["name"]] = attributes.get("value", "")
        elif tag == "button":
            self.buttons.append(["", self.fields | {attributes["name"]: attributes["value"]}])

    def handle_endtag(self, _):
        self.open_tag = None

    def handle_data(self, data):
        if self.open_tag == "button":
            self.buttons[-1][0] += data
        if self.open_tag not in ("style", "title"):
            self.words.append(data)

    def fields_of(self, button):
        found = [fields for text, fields in self.buttons if text.startswith(button)]
        assert found, f"no button {button!r} on: {self.text}"
        return found[0]


class Browser:
    def __init__(self, reroute=None):
        """`reroute(url)` gives the address to which a request for `url` really goes, as a proxy would."""
        self.reroute = reroute
        self.http = httpx.Client(timeout=120, trust_env=False, verify=False, transport=Rerouting(self))

    def open(self, url, follow=True):
        return Page(self.http.get(url, follow_redirects=follow))

    def press(self, page, button, follow=True, **typed):
        """Browsers give `null` as the origin of a page that sends no referrer."""
        headers = {"origin": "null", "sec-fetch-site": "same-origin"}
        fields = page.fields_of(button) | typed
        return Page(self.http.post(page.url, data=fields, headers=headers, follow_redirects=follow))

    def prove(self, url, key=None):
        """The page at `url`, once the browser has shown whose it is. With no key it goes through the issuer."""
        page = self.open(url)
        if "Confirm who you are" not in page.text:
            return page
        return self.press(page, "Continue", key=key) if key else self.press(page, "Continue with")

    def go_to_provider(self, link, key=None):
        """The provider's address, to which consent sends the browser."""
        return self.press(self.prove(link, key), "Continue to", follow=False).response.headers["location"]

    def sign_in(self, link, key=None):
        page = self.open(self.go_to_provider(link, key))
        assert "You are signed in" in page.text, page.text
        return page


class Rerouting(httpx.HTTPTransport):
    def __init__(self, browser):
        super().__init__(verify=False)
        self.browser = browser

    def handle_request(self, request):
        if self.browser.reroute:
            url = self.browser.reroute(str(request.url))
            request = httpx.Request(request.method, url, headers=request.headers, stream=request.stream)
        assert request.url.host in ("127.0.0.1", "localhost"), request.url
        return super().handle_request(request)


def link_in(message):
    return re.search(r"https?://\S+/sign-in/[0-9a-f]{32}$", message)[0]
