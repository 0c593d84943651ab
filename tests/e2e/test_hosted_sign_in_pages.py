"""The pages on which a hosted Toolbay's users sign in, and whom a link works for."""

import base64
import concurrent.futures
import functools
import hashlib
import itertools
import json
import re
import threading

import pytest
import trustme
from harness import eventually, tenant, text
from harness.hosted_sign_in import PLUGINS, PUBLIC, URL_ELICITATION, AskedCall, account_in
from harness.provider import approve, as_json, query_of
from harness.services import nginx, sql
from harness.sign_in_pages import Browser

HOME = f"{PUBLIC}/sign-in"


def test_the_page_names_all_that_the_user_agrees_to_and_the_link_works_once(hosted):
    link, browser, provider = hosted.start().link_for(), hosted.browser(), hosted.provider
    preview = hosted.browser()
    assert preview.http.head(link).status_code == 200
    assert not re.search("ann|acme|probe", preview.open(link).text)

    consent = browser.prove(link, " acme-ann\n")
    assert f"Plugin probe Provider {provider.url} Scopes read Used at {provider.url} For ann of acme" in consent.text
    assert f"Toolbay asks for your key only at {PUBLIC}," in preview.open(link).text
    assert "The next page is the provider's. Never enter your Toolbay key there." in consent.text
    assert provider.authorizations == []
    assert "You are signed in" in browser.press(consent, "Continue to").text
    [asked] = provider.authorizations
    assert (asked["redirect_uri"], asked["scope"]) == (f"{HOME}/callback/probe/TOKEN", "read")
    assert browser.open(link).status == browser.press(consent, "Continue to").status == 410


def test_a_link_works_for_nobody_else(hosted):
    link = hosted.start().link_for()
    consent = hosted.browser().prove(link, "acme-ann")
    for key in "acme-bob", "globex-ann":
        browser = hosted.browser()
        page = browser.prove(link, key)
        assert page.status == 403 and "made for another user" in page.text and "ann" not in page.text
        # Their own page's form does no better at this address, even with the owner's flow in it.
        own = browser.open(hosted.link_for(key))
        own.url = link
        assert browser.press(own, "Continue to", flow=consent.fields_of("Continue to")["flow"]).status == 403
        assert browser.press(own, "Cancel").status == 403
    for key in "wrong", "":
        browser = hosted.browser()
        assert "this key is not known" in browser.press(browser.open(link), "Continue", key=key).text
    assert hosted.provider.authorizations == [] and hosted.link_for() == link
    assert hosted.audit_of_pages() == [
        *[("sign-in", "acme", "bob", "probe", "refused")] * 3,
        *[("sign-in", "globex", "ann", None, "refused")] * 3,
    ]


def test_the_providers_address_and_its_answer_work_in_no_other_browser(hosted):
    ann, bob = hosted.start().browser(), hosted.browser()
    at_provider = ann.go_to_provider(hosted.link_for(), "acme-ann")
    bob.go_to_provider(hosted.link_for("acme-bob"), "acme-bob")
    for browser in bob, hosted.browser():
        page = browser.open(at_provider)
        assert page.status == 403 and "not in progress here" in page.text
    answer = approve(at_provider)
    assert ann.open(answer.replace("state=", "state=0")).status == 403
    assert ann.open(answer.replace("/probe/", "/puppet/")).status == 403
    assert hosted.provider.token_requests == []

    assert "You are signed in" in ann.open(answer).text
    assert ann.open(answer).status == 403 and len(hosted.provider.token_requests) == 1


def test_a_failure_at_the_callback_leaves_the_link_open_and_the_call_waiting(hosted):
    call = AskedCall(hosted.start().client(capabilities=URL_ELICITATION), **hosted.api_call).answer()
    browser = hosted.browser()
    answer = approve(browser.go_to_provider(call.link, "acme-ann"))
    assert browser.open(re.sub("iss=[^&]*", "iss=https://other.example", answer)).status == 502
    assert hosted.provider.token_requests == []
    hosted.provider.before_token = lambda _: as_json({"error": "server_error"}, 500)
    assert "Try again" in browser.open(browser.go_to_provider(call.link)).text
    hosted.provider.before_token = lambda _: None
    browser.sign_in(call.link)
    assert account_in(call.result()) == "ann"
    assert [outcome for *_, outcome in hosted.audit_of_pages()] == ["failed", "failed", "ok"]


def test_a_form_counts_only_from_the_pages_themselves_in_the_same_browser(hosted):
    link, browser = hosted.start().link_for(), hosted.browser()
    own = browser.open(link).fields_of("Continue") | {"key": "acme-ann"}
    others = hosted.browser().open(link).fields_of("Continue") | {"key": "acme-ann"}
    for fields, headers in [
        (others, {}),
        (own, {"origin": "https://other.example"}),
        (own, {"origin": "null", "sec-fetch-site": "same-site"}),
    ]:
        response = browser.http.post(link, data=fields, headers=headers)
        assert response.status_code == 403 and "access-control-allow-origin" not in response.headers
    assert browser.http.post(link, data=own | {"more": "x" * 20_000}).status_code == 400
    assert "Confirm who you are" in browser.open(link).text
    assert browser.http.post(link, data=own, headers={"origin": PUBLIC}).status_code == 303
    assert [browser.open(f"{HOME}/{path}").status for path in ["%00", "0" * 32, "a/b"]] == [410, 410, 404]


def test_pages_are_locked_down_and_text_stays_text(hosted):
    name = "<script>&amp;"
    hosted.start(oauth='client-id = "app", scopes = ["<img/src=x>"]', tenants=tenant(name, PLUGINS, "ann"))
    link, browser = hosted.link_for(f"{name}-ann"), hosted.browser()
    first = browser.open(link)
    consent = browser.prove(link, f"{name}-ann")
    assert f"For ann of {name}" in consent.text and "Scopes <img/src=x>" in consent.text
    for page in first, consent, browser.sign_in(link), browser.open(HOME), browser.open(link):
        headers, html = page.response.headers, page.response.text
        assert not page.tags & {"script", "img", "link"} and len(html) < 8000
        style = base64.b64encode(hashlib.sha256(re.search("<style>(.*)</style>", html, re.S)[1].encode()).digest())
        policy = f"default-src 'none'; style-src 'sha256-{style.decode()}'; base-uri 'none'; frame-ancestors 'none'"
        assert headers["content-security-policy"] == f"{policy}; form-action https:"
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
    cookie, *attributes = first.response.headers["set-cookie"].split("; ")
    assert cookie.startswith("__Host-") and set(attributes) == {"HttpOnly", "SameSite=Lax", "Secure", "Path=/"}


@pytest.mark.parametrize("command", [["key", "revoke", "acme", "ann"], ["tenant", "suspend", "acme"]])
def test_the_operator_can_end_a_link_even_while_its_user_is_at_the_provider(hosted, command):
    link, browser = hosted.start().link_for(), hosted.browser()
    answer = approve(browser.go_to_provider(link, "acme-ann"))
    hosted.bay.run(*command)
    eventually(lambda: hosted.browser().open(link).status == 410)
    assert browser.open(answer).status == 410 and hosted.provider.token_requests == []
    assert "Confirm who you are" in browser.open(HOME).text


def test_an_expired_link_stays_ended(hosted, postgres):
    database = postgres.new_database()
    link = hosted.start(top=f'database = "{database}"').link_for()
    assert sql(database, "SELECT round(extract(epoch FROM expires - now()) / 300) FROM toolbay.sign_in_links") == "3"
    sql(database, "UPDATE toolbay.sign_in_links SET expires = now()")
    assert hosted.browser().open(link).status == 410
    assert hosted.link_for() != link and hosted.browser().open(link).status == 410


def test_the_pages_count_against_the_tenants_rate(hosted):
    hosted.start(tenants=tenant("acme", f'{PLUGINS}\nquota.rate = "3/h"', "ann"))
    browser = hosted.browser()
    assert [browser.prove(HOME, "acme-ann").status for _ in range(3)] == [200, 200, 429]


def test_a_user_signs_in_as_someone_else_and_signs_out_with_no_operator(hosted):
    hosted.start().sign_in()
    hosted.sign_in("acme-bob")
    browser, client = hosted.browser(), hosted.client()
    home = browser.prove(HOME, "acme-ann")
    assert f"probe Signed in at {hosted.provider.url}" in home.text and "puppet Not signed in" in home.text
    assert "echo" not in home.text and browser.press(home, "Sign out", plugin="echo").status == 410

    hosted.provider.user = "ann at work"
    browser.press(browser.press(home, "Use another account"), "Continue to")
    assert hosted.account_of(client) == "ann at work"
    browser.press(home, "Sign out")
    assert set(hosted.provider.revoked) == set(hosted.provider.issued[-2:])
    assert "must sign in" in text(client.request("tools/call", **hosted.api_call))
    assert hosted.account_of(hosted.client("acme-bob")) == "ann"
    assert "Confirm who you are" in browser.press(home, "Forget this browser").text
    assert hosted.audit_of_pages()[2:] == [(method, "acme", "ann", "probe", "ok") for method in ("sign-in", "sign-out")]


def test_no_log_has_a_token_a_code_or_a_link(hosted):
    bay = hosted.bay.configure(hosted.config("audit.arguments = true"))
    hosted.addresses = [bay.listen("--log", "trace")]
    link = hosted.link_for()
    came_back = query_of(hosted.browser().sign_in(link, "acme-ann").url)
    hosted.account_of(hosted.client())
    bay.stop()
    assert bay.audit()[0]["cause"] == "the user must sign in"
    for private in link[-32:], came_back["code"], came_back["state"], "acme-ann", *hosted.provider.issued:
        assert private not in bay.log + bay.audit_file.read_text()


def test_a_host_without_tenants_has_one_user_who_only_consents(hosted):
    address = hosted.start(tenants="", url=None).addresses[0]
    link, browser = hosted.link_for(None), Browser()
    assert link.startswith(f"{address}/sign-in/") and "For Whoever uses this Toolbay" in browser.open(link).text
    assert browser.http.get(link, headers={"host": "other.example"}).status_code == 403
    assert browser.http.get(link, headers={"x-forwarded-for": "192.0.2.1"}).status_code == 401
    browser.sign_in(link)
    assert hosted.account_of(hosted.client(None)) == "ann"


@pytest.mark.parametrize("proxy_keeps", ["/tools", ""])
def test_the_pages_follow_the_path_of_the_public_address(hosted, proxy_keeps):
    address = hosted.start(url=f"{PUBLIC}/tools/mcp").addresses[0]
    browser = Browser(lambda url: re.sub(f"^{PUBLIC}/tools", address + proxy_keeps, url))
    browser.sign_in(hosted.link_for(), "acme-ann")
    callback = hosted.provider.authorizations[0]["redirect_uri"]
    assert callback == f"{PUBLIC}/tools/sign-in/callback/probe/TOKEN"
    assert f"note: probe: the redirect URI at the provider of TOKEN is {callback}\n" in check(hosted).stdout


def check(hosted, *flags):
    return hosted.bay.run("check", *flags, status=None)


def test_an_address_that_no_browser_could_safely_use_is_reported(hosted):
    hosted.start(url="http://tools.example.com")
    refusal = text(hosted.client().request("tools/call", **hosted.api_call))
    assert "the operator has not set that up: `url` under [http] must be https" in refusal
    assert "problem: users cannot sign in to plugins: `url` under [http] must be https" in check(hosted).stdout
    hosted.bay.configure(hosted.config('http.listen = "0.0.0.0:8420"', url=None))
    assert any("needs `url`" in problem for problem in json.loads(check(hosted, "--json").stdout)["problems"])


def test_one_registration_serves_every_user_tenant_and_replica(hosted, postgres):
    hosted.start(top=f'database = "{postgres.new_database()}"', oauth="")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(hosted.sign_in, ["acme-ann", "globex-ann"]))
    hosted.addresses = [hosted.bay.listen()]
    hosted.sign_in("acme-bob")
    [registration] = hosted.provider.registrations
    assert registration["redirect_uris"] == [f"{HOME}/callback/probe/TOKEN"]

    assert "give them all one `secrets-key`" in check(hosted).stdout

    hosted.bay.run("logout", "probe")
    assert hosted.account_of(hosted.client("globex-ann")) == "ann"
    browser = hosted.browser()
    browser.press(browser.prove(HOME, "acme-ann"), "Use another account")
    assert len(hosted.provider.registrations) == 2


def test_a_provider_that_hangs_does_not_keep_the_tenants_calls_from_the_database(hosted):
    hosted.start()
    waiting, release, sign_outs = [], threading.Event(), []
    for key, plugin in itertools.product(["acme-ann", "acme-bob"], ["probe", "showcase"]):
        browser = hosted.browser()
        browser.press(browser.press(browser.prove(HOME, key), "Sign in", plugin=plugin), "Continue to")
        sign_outs.append(functools.partial(browser.press, browser.open(HOME), "Sign out", plugin=plugin))

    def revoke_slowly(handler):
        waiting.append(handler)
        release.wait(60)
        return 200, {}, ""

    hosted.provider.pages["/revoke"] = revoke_slowly
    with concurrent.futures.ThreadPoolExecutor(len(sign_outs)) as pool:
        try:
            pages = [pool.submit(sign_out) for sign_out in sign_outs]
            # These are as many as the turns that a tenant has at the database.
            eventually(lambda: len(waiting) == 4)
            assert hosted.link_for().startswith(HOME) and not any(page.done() for page in pages)
        finally:
            release.set()
    assert all("You are signed out" in page.result().text for page in pages)


def test_the_shipped_nginx_config_passes_the_pages_even_with_many_scopes(hosted, postgres):
    scopes = [f"https://www.example.com/auth/service-{number}.readonly" for number in range(50)]
    hosted.start(top=f'database = "{postgres.new_database()}"', oauth=f'client-id = "app", scopes = {scopes}')
    replicas = [*hosted.addresses, hosted.bay.listen()]
    with nginx(hosted.bay.folder, replicas, trustme.CA().issue_cert("localhost"), round_robin=True) as url:
        hosted.addresses = [url]
        call = AskedCall(hosted.client(revision="2025-11-25", capabilities=URL_ELICITATION), **hosted.api_call).answer()
        hosted.browser().sign_in(call.link, "acme-ann")
        assert account_in(call.result()) == "ann"
