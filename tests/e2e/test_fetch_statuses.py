"""What the fetch plugin says of a response that is no plain success, and of a request that it cannot make."""

import pytest
from harness.pages import Site

PLAIN = {"content-type": "text/plain"}


@pytest.fixture
def site(bay, mock):
    return Site(bay, mock)


def fetched(site, body, headers, status):
    url = site.put(body, headers, status)
    return site.client.ok("fetch", url=url).split(f"Contents of {url}:\n")


def test_a_part_of_the_content_is_called_one(site):
    part = PLAIN | {"content-range": "bytes 0-3/100"}
    note = "[The server answered with status code 206 (only a part of the content: bytes 0-3/100).]"
    assert fetched(site, "abcd", part, 206)[1] == f"abcd\n\n{note}"
    assert "only a part" not in fetched(site, "abcd", PLAIN | {"content-range": "bytes 0-3/4"}, 206)[1]
    for start_of_a_file in (b"%PDF-1.7\n", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\2\0\0\0"):
        assert "only a part of the content" in site.refusal(start_of_a_file, {"content-range": "bytes 0-8/900"}, 206)


@pytest.mark.parametrize("status", [200, 204])
def test_an_empty_body_comes_with_its_status(site, status):
    note = f"[The server answered with status code {status}. The body is empty.]"
    assert fetched(site, "", {}, status) == ["", f"\n\n{note}"]


def test_a_status_comes_with_the_wait_that_the_server_asks_for(site):
    assert site.refusal("", {}, 304).endswith("status code 304 (not modified, so no content was sent)")
    too_many = site.refusal("slow", PLAIN | {"retry-after": "120"}, 429)
    assert too_many.endswith("status code 429 and a request to retry after 120 seconds\n\nslow")
    date = "Fri, 31 Dec 2027 23:59:59 GMT"
    assert site.refusal("", {"retry-after": date}, 503).endswith(f"503 and a request to retry after {date}")
    accepted = fetched(site, "queued", PLAIN | {"retry-after": "5"}, 202)[1]
    assert accepted.endswith("202 (accepted, but not yet done) and a request to retry after 5 seconds.]")
    site.pages["/robots.txt"] = (503, {"retry-after": "30"}, "")
    assert "robots.txt answered 503 and a request to retry after 30 seconds" in site.refusal("page")


def test_a_denial_names_the_url_that_was_asked_for(site, mock):
    other = mock({})
    denial = site.client.failure("fetch", url=f"{other.url}/a")
    assert denial.startswith(f"Failed to fetch {other.url}/a - connecting to {other.url} is not allowed")
    assert "robots.txt" not in denial and "toolbay grant fetch --network" in denial
    redirected = site.refusal("", {"location": f"{other.url}/b"}, 302)
    assert redirected.startswith(f"Failed to fetch {site.url}/page - a redirect leads to {other.url}, and")
    assert "robots.txt" not in redirected and other.requests == []


def test_a_login_in_a_url_gets_advice_that_the_tool_can_follow(site):
    with_login = site.url.replace("//", "//me:secret@") + "/a?b=1"
    for refusal in (site.client.failure("fetch", url=with_login), site.refusal("", {"location": with_login}, 302)):
        assert f"If the page is public, fetch {site.url}/a?b=1." in refusal
        assert "secret" not in refusal and "Authorization" not in refusal
