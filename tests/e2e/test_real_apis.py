"""A real Gitea and a real Alertmanager, each through its own document, from the official Python client."""

import base64
import contextlib
import json
import re

import anyio.from_thread
import httpx
import mcp
from harness import TOOLBAY
from harness.provider import login
from harness.real_apis import ALERTMANAGER_URL, GITEA_URL, PASSWORD, Gitea, in_isolation, start_alertmanager
from harness.sources import install_runtimes

ACCEPTED = ["--yes", "--accept-recipe"]
POEM = "Ein Gedicht über Äpfel\n"


@contextlib.contextmanager
def official_client(bay):
    """Gives a function that calls a tool, and returns the first block of its result."""
    server = mcp.StdioServerParameters(command=str(TOOLBAY), args=["serve"], env=bay.env)
    with anyio.from_thread.start_blocking_portal() as portal:
        with portal.wrap_async_context_manager(mcp.Client(server)) as client:

            def call(tool, /, is_error=False, **arguments):
                result = portal.call(client.call_tool, tool, arguments)
                assert result.is_error == is_error, result
                return "\n".join(block.text for block in result.content) if is_error else result.content[0].text

            yield call


def work_in_gitea(call, api, owner):
    """Makes a repository, commits a file, opens an issue and searches. `api` checks each without Toolbay."""

    def change(query, operation, **arguments):
        assert operation in call("gitea_search_operations", query=query)
        return json.loads(call("gitea_change_operation", operation=operation, arguments=arguments))

    def read(operation, **arguments):
        return call("gitea_read_operation", operation=operation, arguments=arguments)

    place = {"owner": owner, "repo": "orchard"}
    made = change("create a repository", "createCurrentUserRepo", name="orchard", private=True, auto_init=True)
    assert made["full_name"] == f"{owner}/orchard"
    content = base64.b64encode(POEM.encode()).decode()
    change("create a file in a repository", "repoCreateFile", **place, filepath="poems/ä b.txt", content=content)
    assert api.get(f"/repos/{owner}/orchard/raw/poems/ä b.txt").text == POEM
    assert read("repoGetRawFile", **place, filepath="poems/ä b.txt") == POEM

    change("open an issue", "issueCreateIssue", **place, title="Prune the trees", body="Before March")
    assert api.get(f"/repos/{owner}/orchard/issues/1").json()["user"]["login"] == owner
    attachment = {"text": POEM, "filename": "poem.txt"}
    attached = change(
        "attach a file to an issue", "issueCreateIssueAttachment", **place, index=1, attachment=attachment
    )
    assert (attached["name"], attached["size"]) == ("poem.txt", len(POEM.encode()))

    assert owner in read("repoSearch", q="orchard", answer_jq=".data[].full_name")
    assert json.loads(read("issueSearchIssues", state="open", answer_jq="map(.title)")) == ["Prune the trees"]
    again = {"operation": "createCurrentUserRepo", "arguments": {"name": "orchard"}}
    assert "already exists" in call("gitea_change_operation", is_error=True, **again)


def approve_in_gitea(user):
    """A browser in which the user signs in to Gitea, and grants what the link asks for."""

    def fields_of(page):
        return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text))

    def browse(link):
        with httpx.Client(base_url=GITEA_URL, follow_redirects=True, timeout=60) as browser:
            credentials = {"user_name": user, "password": PASSWORD}
            browser.post("/user/login", data=fields_of(browser.get("/user/login")) | credentials)
            browser.post("/login/oauth/grant", data=fields_of(browser.get(link)) | {"granted": "true"})

    return browse


@in_isolation
def test_gitea_with_a_token_and_then_with_its_own_oauth(bay):
    gitea = Gitea(install_runtimes(bay))
    source = f"openapi:{GITEA_URL}/swagger.v1.json"
    ann = gitea.add_user("ann")
    token = ann.post("/users/ann/tokens", json={"name": "toolbay", "scopes": ["all"]}).json()["sha1"]
    bay.run("secret", "set", "GITEA_AUTHORIZATION_HEADER_TOKEN", stdin=token)
    bay.run("add", source, "--name", "gitea", *ACCEPTED)
    with official_client(bay) as call:
        work_in_gitea(call, ann, "ann")

    bob = gitea.add_user("bob")
    application = {"name": "toolbay", "redirect_uris": ["http://127.0.0.1/callback"], "confidential_client": False}
    client_id = ann.post("/user/applications/oauth2", json=application).json()["client_id"]
    said = login(bay, "gitea", "--client-id", client_id, browser=approve_in_gitea("bob"))
    assert "takes the place of the secret AUTHORIZATION_HEADER_TOKEN" in said
    with official_client(bay) as call:
        work_in_gitea(call, bob, "bob")
        bay.run("logout", "gitea")
        assert "toolbay login gitea" in call("gitea_read_operation", is_error=True, operation="userGetCurrent")


@in_isolation
def test_alertmanager_takes_an_alert_and_a_silence(bay):
    document = start_alertmanager(install_runtimes(bay))
    bay.run("add", f"openapi:{document}", "--name", "am", "--base-url", f"{ALERTMANAGER_URL}/api/v2", *ACCEPTED)
    with official_client(bay) as call:
        alerts = [{"labels": {"alertname": name, "team": "garden"}} for name in ("Frost", "Drought")]
        call("am_postAlerts", body=alerts)
        filters = ['team="garden"', 'alertname="Frost"']
        assert json.loads(call("am_getAlerts", filter=filters, answer_jq="map(.labels.alertname)")) == ["Frost"]

        matchers = [{"name": "alertname", "value": "Frost", "isRegex": False}]
        span = {"startsAt": "2020-01-01T00:00:00Z", "endsAt": "2999-01-01T00:00:00Z"}
        silence = json.loads(call("am_postSilences", matchers=matchers, createdBy="ann", comment="Known", **span))
        call("am_deleteSilence", **silence)
        stored = httpx.get(f"{ALERTMANAGER_URL}/api/v2/silence/{silence['silenceID']}").json()
        assert (stored["comment"], stored["status"]["state"]) == ("Known", "expired")
        assert "bad matcher format" in call("am_getAlerts", is_error=True, filter=["{"])
