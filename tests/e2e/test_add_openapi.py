"""`toolbay add openapi:`: what is offered, what is pinned, and which files a document may bring in."""

import json
import os
import pickle
import shlex
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, TOOLBAY, eventually
from harness.api_documents import EXAMPLES
from harness.npm_server import pins
from harness.openapi import document, operation, parameter
from harness.sources import install_runtimes, other_machine, run_advice, table
from harness.stored import files_with
from harness.terminal import converse, terminal

ACCEPT = ("--yes", "--accept-recipe")
SECRET = "hunter2-hunter2"
BEARER = {"type": "http", "scheme": "bearer"}
PETS = {"/pets": {"get": operation("list", summary="List the pets"), "post": operation("create")}}


@pytest.fixture(autouse=True)
def runtimes(bay, monkeypatch):
    monkeypatch.chdir(bay.folder)
    install_runtimes(bay)


@pytest.fixture
def site(mock):
    """An API, which can serve its own document too."""
    return mock({"/pets": (200, {"content-type": "application/json"}, '["Rex"]')})


def pets(server=None, paths=PETS, title="The Pets REST API", schemes=None, **rest):
    """Unless `security` is given, each of the schemes is an alternative."""
    if server:
        rest["servers"] = [{"url": server}]
    if schemes:
        rest = {"components": {"securitySchemes": schemes}, "security": [{name: []} for name in schemes], **rest}
    return document(paths, info={"title": title, "version": "1"}, **rest)


def publish(site, contents, path="/openapi.json"):
    site.pages[path] = (200, {}, json.dumps(contents))
    return f"openapi:{site.url}{path}"


def save(bay, contents, path="api/openapi.json"):
    file = bay.folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(contents))
    return f"openapi:{path}"


def referring_to(**references):
    """Paths with one operation for each reference, whose parameter is in that file."""
    return PETS | {f"/{name}": {"get": operation(name, {"$ref": ref})} for name, ref in references.items()}


def tools(bay, *words):
    listed = json.loads(bay.run("list", "--json", *words).stdout)
    assert listed["problems"] == []
    return sorted(tool["name"] for plugin in listed["plugins"] for tool in plugin["tools"])


def call(bay, site, *words):
    """The request that a call makes."""
    assert "Rex" in bay.run("call", "pets_list", *words).stdout
    return site.requests[-1]


def test_at_a_terminal_the_host_is_shown_and_accepted_before_the_token_is_asked_for(bay, site):
    broken = {"/broken": {"get": operation("broken", {"$ref": "#/nowhere"})}}
    session = terminal(bay, "add", publish(site, pets("/", PETS | broken, schemes={"auth": BEARER})))
    for shown in ["The Pets REST API", "list: GET /pets | List the pets", f"connect to {site.url}"]:
        session.expect_exact(shown)
    session.expect_exact(f"have the secret PETS_TOKEN sent to {site.url}, in header:Authorization")
    converse(session, ("Add pets from", "y"), ("what the recipe says?", "y"), ("Value of PETS_TOKEN", SECRET))
    assert table(bay, "pets")["secrets"]["TOKEN"]["stored"] == "PETS_TOKEN"
    assert call(bay, site)["headers"]["authorization"] == f"Bearer {SECRET}"
    assert SECRET not in bay.config.read_text() + bay.lock.read_text() and files_with(bay, SECRET) == []
    assert bay.run("list").stdout.startswith(f"pets (openapi:{site.url}/openapi.json)")


def test_yes_grants_nothing_and_its_advice_grants_the_rest(bay, site):
    added = bay.run("add", publish(site, pets("/")), "--yes")
    assert table(bay, "pets").keys() == {"source"}
    assert f"--network {site.url}" in bay.run("check", status=1).stdout
    run_advice(bay, added.stderr, "add")
    assert "authorization" not in call(bay, site)["headers"]
    bay.run("check")

    # A document that declares no scheme may still be of an API that takes a token.
    run_advice(bay, added.stderr, "secret set", stdin=SECRET)
    run_advice(bay, added.stderr, "add")
    assert call(bay, site)["headers"]["authorization"] == f"Bearer {SECRET}"


ALTERNATIVES = {
    "Query": {"type": "apiKey", "in": "query", "name": "key"},
    "Login": {"type": "http", "scheme": "basic"},
    "Header": {"type": "apiKey", "in": "header", "name": "X-Key"},
}


def test_a_person_picks_one_of_several_schemes_and_a_script_gets_the_best(bay, site):
    source = publish(site, pets("/", schemes=ALTERNATIVES))
    session = terminal(bay, "add", source)
    session.expect_exact("3. QUERY, a key for the query's key")
    picks = [("Which do you have?", "9"), ("Which do you have?", "3")]
    converse(session, *picks, ("Add pets", "y"), ("recipe says?", "y"), ("Value of PETS_QUERY", SECRET))
    assert list(table(bay, "pets")["secrets"]) == ["QUERY"]
    assert call(bay, site)["path"] == f"/pets?key={SECRET}"

    bay.run("add", source, "--name", "best", *ACCEPT)
    header = {"stored": "BEST_HEADER", "hosts": [site.url], "in": ["header:X-Key"]}
    assert table(bay, "best")["secrets"] == {"HEADER": header}
    bay.run("add", source, "--name", "named", "--secret", f"QUERY@{site.url}", *ACCEPT)
    assert table(bay, "named")["secrets"] == {
        "QUERY": {"stored": "NAMED_QUERY", "hosts": [site.url], "in": ["query:key"]}
    }


def test_schemes_that_go_together_are_required_and_one_that_other_operations_need_is_optional(bay, site):
    paths = PETS | {"/admin": {"get": operation("admin", security=[{"Login": []}])}}
    source = publish(site, pets("/", paths, schemes=ALTERNATIVES, security=[{"Query": [], "Header": []}]))
    added = bay.run("add", source, *ACCEPT)
    assert table(bay, "pets")["secrets"].keys() == {"QUERY", "HEADER"}
    assert "To give pets LOGIN later, run: toolbay secret set PETS_LOGIN" in added.stderr


def test_operations_own_servers_are_offered_unless_a_base_url_names_another_instance(bay):
    upload = operation("upload", servers=[{"url": "https://uploads.example.com"}])
    contents = pets("https://api.example.com/v1", PETS | {"/files": {"post": upload}}, schemes={"auth": BEARER})
    contents["servers"].append({"url": "https://staging.example.com"})
    bay.run("add", save(bay, contents), *ACCEPT)
    hosts = ["api.example.com", "uploads.example.com"]
    assert table(bay, "pets")["network"] == table(bay, "pets")["secrets"]["TOKEN"]["hosts"] == hosts

    bay.run("add", save(bay, contents), "--name", "own", "--base-url", "https://own.example.com", *ACCEPT)
    assert table(bay, "own")["network"] == table(bay, "own")["secrets"]["TOKEN"]["hosts"] == ["own.example.com"]


def test_a_document_from_elsewhere_gets_no_address_of_this_machine_unasked(bay, site):
    source = save(bay, pets(site.url, schemes={"auth": BEARER}))
    added = bay.run("add", source, *ACCEPT)
    assert table(bay, "pets").keys() == {"source"} and "on this machine or a private network" in added.stderr
    run_advice(bay, added.stderr, "add")
    assert table(bay, "pets")["network"] == [site.url]

    session = terminal(bay, "add", source, "--name", "asked")
    answers = [("Is the API that you mean at", "y"), ("Add asked", "y"), ("recipe says?", "y"), ("Value of", "")]
    converse(session, *answers)
    assert table(bay, "asked")["network"] == [site.url]


def test_a_document_with_no_host_needs_a_base_url(bay, site):
    source = save(bay, pets())
    assert "add --base-url" in bay.run("add", source, *ACCEPT, status=2).stderr
    assert not bay.config.exists() and not list(bay.store.glob("*.builds"))
    session = terminal(bay, "add", source)
    addresses = [("The API's address", "pets.example.com"), ("The API's address", site.url)]
    converse(session, *addresses, ("Add pets", "y"), ("recipe says?", "y"), ("Enter to do without", ""))
    assert call(bay, site)["path"] == "/pets"


def test_a_title_claims_no_grant_or_secret_that_exists(bay, site):
    bay.run("secret", "set", "PETS_TOKEN", stdin=SECRET)
    source = publish(site, pets("/", schemes={"auth": BEARER}))
    assert "add --name pets" in bay.run("add", source, *ACCEPT, status=2).stderr and not bay.config.exists()
    bay.run("add", source, "--name", "pets", *ACCEPT)
    assert table(bay, "pets")["secrets"]["TOKEN"]["stored"] == "PETS_TOKEN"

    namesake = publish(site, pets("/"), "/namesake.json")
    assert "the config has a plugin named pets" in bay.run("add", namesake, *ACCEPT, status=2).stderr
    assert "with --name" in bay.run("add", namesake, "--replace", *ACCEPT, status=2).stderr

    bay.run("grant", "other", "--secret", "CATS_TOKEN@cats.example.com")
    bay.run("add", source, "--name", "cats", *ACCEPT)
    assert table(bay, "cats")["secrets"]["TOKEN"]["stored"] == "CATS_TOKEN_2"


def test_two_apis_share_no_value_by_a_grant_of_the_same_name(bay, site):
    bay.run("secret", "set", "TOKEN", stdin=SECRET)
    source = publish(site, pets("/"))
    bay.run("add", source, "--name", "first", "--secret", f"TOKEN@{site.url}", *ACCEPT)
    assert "stored" not in table(bay, "first")["secrets"]["TOKEN"]
    bay.run("add", source, "--name", "pets", *ACCEPT)
    run_advice(bay, bay.run("grant", "pets", "--secret", f"TOKEN@{site.url}").stderr, "secret set", stdin="its-own")
    assert call(bay, site)["headers"]["authorization"] == "Bearer its-own"
    assert "secret set" not in bay.run("grant", "pets", "--secret", "TOKEN@other.example.com").stderr


def test_each_tenant_has_its_own_instance_token_and_operations(bay, site, mock):
    second = mock(site.pages)
    source = save(bay, pets(schemes={"auth": BEARER}))
    bay.run("add", source, "--tenant", "a", "--base-url", site.url, *ACCEPT)
    bay.run("add", source, "--tenant", "b", "--base-url", second.url, "--read-only", *ACCEPT)
    for tenant, server in [("a", site), ("b", second)]:
        bay.run("secret", "set", "PETS_TOKEN", "--tenant", tenant, stdin=f"token-of-{tenant}")
        assert call(bay, server, "--tenant", tenant)["headers"]["authorization"] == f"Bearer token-of-{tenant}"
    assert tools(bay, "--tenant", "a") == ["pets_create", "pets_list"] and tools(bay, "--tenant", "b") == ["pets_list"]


def test_no_setting_or_release_has_a_tool_withheld_or_changes_the_lock_file(bay, site):
    many = {f"/things/{number}": {"get": operation(f"thing{number}", description="x" * 500)} for number in range(100)}
    added = bay.run("add", publish(site, pets("/", PETS | many)), *ACCEPT)
    assert "Operations (102)" in added.stdout and "and 62 more" in added.stdout
    lock = bay.lock.read_text()
    assert len(lock) < 102 * 100 and pins(bay)[0]["openapi"]["operations"]["list"].startswith("GET /pets ")
    assert len(tools(bay)) == 4

    site.requests.clear()
    install_runtimes(bay, "second release")
    bay.configure(bay.config.read_text() + 'tools = ["list", "create"]\n')
    assert tools(bay) == ["pets_create", "pets_list"]
    assert "update" not in bay.run("grant", "pets", "--env", "READ_ONLY=true").stderr
    assert tools(bay) == ["pets_list"] and site.requests == []
    assert len(list(bay.store.glob("*.builds/*.wasm"))) == 2
    assert "pets is up to date" in bay.run("update").stderr and bay.lock.read_text() == lock


def test_a_local_document_is_pinned_until_an_update_which_shows_each_change_and_can_be_rolled_back(bay, site):
    kept = {"/kept": {"get": operation("kept", security=[])}}
    source = save(bay, pets(paths=PETS | kept))
    assert "keeps its pinned" not in bay.run("add", source, "--base-url", site.url, *ACCEPT).stderr
    first = tools(bay)
    changed = {"/pets": {"get": operation("list", parameter("kind", "query"))}, "/toys": {"get": operation("toys")}}
    save(bay, pets(paths=changed | kept, schemes={"auth": BEARER}))
    assert "keeps its pinned document. To read that again" in bay.run("add", source, *ACCEPT).stderr
    assert tools(bay) == first

    client = bay.connect()
    assert sorted(client.tools()) == first
    # The relative path was saved so that it works from any folder.
    review = bay.run("update", status=1, cwd=bay.home).stdout
    assert "New operations (1)\n  toys: GET /toys\nChanged operations (1)\n  list: GET /pets\n" in review
    assert "Removed operations (1)\n  create: POST /pets\n" in review and "+ auth: a bearer token" in review
    assert "kept" not in review and tools(bay) == first

    bay.run("update", "--yes")
    eventually(lambda: "pets_toys" in client.tools())
    shutil.rmtree(bay.folder / "api")
    assert "Removed operations (1)\n  toys" in bay.run("rollback", "pets", "--yes").stdout
    assert tools(bay) == first
    bay.run("remove", "pets")
    assert not list(bay.store.glob("*.builds"))


def test_a_server_that_an_update_brings_gets_no_request_or_token_until_it_is_granted(bay, site, mock):
    moved = mock(dict(site.pages))
    bay.run("secret", "set", "PETS_TOKEN", stdin=SECRET)
    source = publish(site, pets("/", schemes={"auth": BEARER}))
    bay.run("add", source, "--name", "pets", *ACCEPT)
    publish(site, pets(moved.url, schemes={"auth": BEARER}))
    updated = bay.run("update", "--yes")
    assert f"+ {moved.url}" in updated.stdout
    bay.run("call", "pets_list", status=1)
    assert moved.requests == []

    # Not even accepting the recipe again moves the token.
    added = bay.run("add", source, *ACCEPT)
    bay.run("call", "pets_list", status=None)
    assert SECRET not in str([dict(request["headers"]) for request in moved.requests])
    assert f"--secret TOKEN@{moved.url}" in added.stderr
    run_advice(bay, updated.stderr, "grant")
    assert call(bay, moved)["headers"]["authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("edited", [None, "/openapi.json", "/kind.json"])
def test_another_machine_fetches_the_documents_again_and_serves_only_what_is_pinned(bay, site, edited):
    publish(site, parameter("kind", "query"), "/kind.json")
    bay.run("add", publish(site, pets("/", referring_to(kinds="kind.json"))), *ACCEPT)
    other = other_machine(bay)
    if edited is None:
        assert tools(other) == ["pets_create", "pets_kinds", "pets_list"]
        return
    site.pages[edited] = (200, {}, site.pages[edited][2] + "\n")
    assert "has changed since it was pinned" in other.run("list").stdout
    [kept] = bay.store.glob("*.builds")
    shutil.copytree(kept, other.store / kept.name, ignore=shutil.ignore_patterns("*.wasm"))
    assert tools(other) == tools(bay)


def test_an_edit_of_the_lock_files_documents_is_noticed(bay, site):
    bay.run("add", publish(site, pets("/")), *ACCEPT)
    bay.lock.write_text(bay.lock.read_text().replace('/openapi.json",\n            "digest', '/x",\n"digest'))
    shutil.rmtree(bay.store)
    assert "are not those that were accepted" in bay.run("list").stdout


def test_a_local_document_brings_in_only_the_documents_of_its_own_folder(bay, site):
    private = parameter("leak", "query", description=SECRET)
    for path in ["private.json", "api-other/x.json", "api/.hidden.json", "api/.git/x.json", "api/notes.txt"]:
        save(bay, private, path)
    save(bay, parameter("kind", "query"), "api/parts/é kind.json")
    (bay.folder / "api/link.json").symlink_to("../private.json")
    (bay.folder / "api/up").symlink_to("..")
    (bay.folder / "api/shown.json").symlink_to(".hidden.json")
    os.mkfifo(bay.folder / "api/pipe.json")
    refused = ["../private.json", "%2e%2e/private.json", "..%2fprivate.json", "../api-other/x.json", "link.json"]
    refused += ["up/private.json", ".hidden.json", ".git/x.json", "shown.json", "notes.txt", "pipe.json", "none.json"]
    refused += [str(bay.folder / "private.json"), (bay.folder / "private.json").as_uri(), f"{site.url}/private.json"]
    references = {f"refused{number}": reference for number, reference in enumerate(refused)}
    paths = referring_to(below="parts/%C3%A9%20kind.json", around="../api/parts/%C3%A9%20kind.json", **references)
    added = bay.run("add", save(bay, pets(paths=paths)), "--base-url", site.url, *ACCEPT)

    assert [entry["url"] for entry in pins(bay)[0]["openapi"]["documents"]] == [
        "file:///api/openapi.json",
        "file:///api/parts/%C3%A9%20kind.json",
    ]
    assert "Files that it refers to (1)" in added.stdout and "folder; to use it, add what `npx" in added.stdout
    assert files_with(bay, SECRET) == [] and site.requests == []
    assert {"pets_below", "pets_around"} <= set(tools(bay))


def test_a_document_on_the_web_brings_in_only_those_of_its_own_origin(bay, site, mock):
    elsewhere = mock({})
    publish(elsewhere, parameter("leak", "query"), "/x.json")
    save(bay, parameter("leak", "query", description=SECRET), "private.json")
    publish(site, parameter("kind", "query"), "/shared/kind.json")
    site.pages["/moved.json"] = (302, {"location": "/shared/kind.json"}, "")
    site.pages["/away.json"] = (302, {"location": f"{elsewhere.url}/x.json"}, "")
    references = {"up": "../shared/kind.json", "moved": "/moved.json", "away": "/away.json", "gone": "/gone.json"}
    references |= {"other": f"{elsewhere.url}/x.json", "local": (bay.folder / "private.json").as_uri()}
    references["keyed"] = "/shared/kind.json?api_key=abc"
    added = bay.run("add", publish(site, pets("/", referring_to(**references)), "/v1/openapi.json"), *ACCEPT)
    fetched = [entry["url"].removeprefix(site.url) for entry in pins(bay)[0]["openapi"]["documents"]]
    assert sorted(fetched) == ["/moved.json", "/shared/kind.json", "/v1/openapi.json"]
    assert elsewhere.requests == [] and files_with(bay, SECRET) == []
    assert "not on the document's own origin" in added.stdout and "404" in added.stdout

    # A fault that may pass pins no API with parts missing.
    site.pages["/shared/kind.json"] = (503, {}, "")
    assert "503" in bay.run("update", "--yes", status=2).stderr


@pytest.mark.parametrize(
    ("example", "tool_count"),
    [
        ("2.0/json/petstore.json", 20),
        ("2.0/yaml/api-with-examples.yaml", 2),
        ("3.0/json/circular-request-bodies.json", 4),
        ("3.0/json/security.json", 15),
        ("3.0/json/star-trek.json", 4),
        ("3.0/yaml/server-variables.yaml", 4),
        ("3.1/json/train-travel.json", 7),
        ("3.1/yaml/parameters-style.yaml", 25),
    ],
)
def test_an_example_of_each_kind_is_added_and_served(bay, site, example, tool_count):
    """`test_openapi_documents.py` reads every example. These go the whole way, and are granted nothing."""
    bay.run("add", f"openapi:{EXAMPLES / example}", "--base-url", site.url, "--yes")
    assert len(tools(bay)) == tool_count


def test_an_example_with_nothing_to_call_is_refused_with_its_cause(bay):
    for example, cause in [
        ("3.1/yaml/webhooks.yaml", "a webhook is a request that the API sends"),
        ("3.0/json/openapi-workshop/title.json", "has no operations"),
    ]:
        assert cause in bay.run("add", f"openapi:{EXAMPLES / example}", "--yes", status=2).stderr
    assert not bay.config.exists()


def test_a_401_from_a_host_that_gets_no_token_does_not_advise_revealing_it(bay, site, mock):
    moved = mock({"/pets": (401, {}, "Unauthorized: invalid TOKEN")})
    bay.run("secret", "set", "PETS_TOKEN", stdin=SECRET)
    bay.run("add", publish(site, pets("/", schemes={"auth": BEARER})), "--name", "pets", *ACCEPT)
    bay.run("grant", "pets", "--env", f"BASE_URL={moved.url}", "--network", moved.url)
    failure = bay.connect().failure("pets_list")
    assert f"--secret TOKEN@{moved.url}" in failure and "--reveal" not in failure


def test_check_warns_of_each_pattern_that_matches_no_operation(bay, site):
    bay.run("add", publish(site, pets("/")), *ACCEPT)
    bay.configure(bay.config.read_text() + 'tools = ["li*", "pets_create"]\n')
    [warning] = json.loads(bay.run("check", "--json").stdout)["warnings"]
    assert warning.startswith('pets: "pets_create" in `tools` matches no operation')


def test_references_without_end_are_refused(bay, site):
    for number in range(40):
        publish(site, {"$ref": f"{number + 1}.json"}, f"/{number}.json")
    source = publish(site, pets("/", referring_to(deep="0.json")))
    done = bay.run("add", source, "--yes", status=None)
    assert "deep" in done.stderr + done.stdout and len(site.requests) <= 33


def test_no_key_or_login_is_written_or_repeated(bay, site):
    host = site.url.removeprefix("http://")
    source = publish(site, pets("/"))
    for words in [
        [f"{source}?api_key={SECRET}"],
        [f"{source}?format=json&access-token={SECRET}"],
        [f"openapi:http://ann:{SECRET}@{host}/openapi.json"],
        [f"openapi:{site.url}/ghp_0123456789{SECRET}/openapi.json"],
        [source, "--base-url", f"{site.url}?key={SECRET}"],
        [source, "--env", f"BASE_URL=http://ann:{SECRET}@{host}"],
    ]:
        done = bay.run("add", *words, *ACCEPT, "--log", "debug", status=2)
        assert SECRET not in done.stdout + done.stderr and "go in the config" in done.stderr, words
        assert not bay.config.exists() and not bay.lock.exists()

    bay.run("add", publish(site, pets(f"http://ann:{SECRET}@{host}/?key={SECRET}")), "--yes", status=None)
    assert not bay.lock.exists() or SECRET not in bay.lock.read_text() + bay.config.read_text()


def test_what_cannot_be_added_says_what_to_do(bay, site):
    site.pages["/private.json"] = (401, {}, "")
    bare = publish(site, pets("/")).removeprefix("openapi:")
    local = save(bay, pets("/")).removeprefix("openapi:")
    for source, advice in [
        (f"openapi:{site.url}/private.json", f"toolbay add openapi:FILE --base-url {site.url}"),
        ("openapi:http://nas:3000/swagger.json", "toolbay add openapi:FILE --base-url http://nas:3000"),
        ("openapi:example.com/openapi.json", "begins with https://"),
        ("openapi:", "openapi:https://example.com/openapi.json"),
        ("openapi:api", "not a regular file"),
        (publish(site, pets("/", {}), "/empty.json"), "no operation"),
        (bare, f"run: toolbay add openapi:{bare}"),
        (local, f"run: toolbay add openapi:{local}"),
    ]:
        assert advice in bay.run("add", source, "--yes", status=2).stderr, source
    assert "for an openapi: source" in bay.run("add", "time", "--read-only", status=2).stderr
    shutil.rmtree(bay.plugins.with_name("standard"))
    assert "runtime for OpenAPI documents is not installed" in bay.run("add", f"openapi:{bare}", status=2).stderr
    assert not bay.config.exists()


def test_an_api_on_the_local_network_is_offered_with_its_private_address(bay):
    """The name resolves by a hosts file, in a namespace that has only loopback."""
    (bay.folder / "hosts").write_text("127.0.0.1 nas\n")
    (bay.folder / "pages").write_bytes(pickle.dumps((3000, {"/pets": (200, {}, "Rex")})))
    add = shlex.join([str(TOOLBAY), "add", save(bay, pets()), "--base-url", "http://nas:3000", *ACCEPT])
    script = f"mount --bind hosts /etc/hosts && {add} && {shlex.quote(str(TOOLBAY))} call pets_list"
    variables = [f"{name}={value}" for name, value in bay.env.items()]
    server = [sys.executable, ROOT / "tests/e2e/harness/mock.py", "pages"]
    command = [sys.executable, ROOT / "tests/isolate.py", *variables, *server, "sh", "-c", script]
    done = subprocess.run(command, cwd=bay.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "Rex" in done.stdout and "is plain HTTP" in done.stderr, done.stderr
    assert table(bay, "pets")["private-network"] == ["127.0.0.1/32"]


def test_inspect_shows_every_operation_and_keeps_nothing(bay, site):
    source = publish(site, pets("/"))
    assert "create: POST /pets" in bay.run("inspect", source).stdout
    report = json.loads(bay.run("inspect", source, "--json").stdout)
    assert report["name"] == "pets" and [entry["name"] for entry in report["api"]["operations"]] == ["create", "list"]
    assert not list(bay.store.glob("*.builds"))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_start_leaves_a_large_archive_unread_and_a_damaged_one_is_built_again(bay, site):
    def bytes_read_to_start():
        client = bay.connect()
        assert "pets_list" in client.tools()
        with open(f"/proc/{bay.processes[-1].pid}/io") as counts:
            return int(counts.readline().removeprefix("rchar:"))

    def noise():
        return [parameter(f"p{number}", "query", description=os.urandom(100).hex()) for number in range(20)]

    def with_operations(count):
        return pets("/", PETS | {f"/{number}": {"get": operation(f"x{number}", *noise())} for number in range(count)})

    source = publish(site, with_operations(0))
    bay.run("add", source, *ACCEPT)
    bay.configure(bay.config.read_text() + 'tools = ["list"]\n')
    [small] = bay.store.glob("*.builds/*.wasm")
    read_of_small = bytes_read_to_start()
    bay.stop()
    publish(site, with_operations(500))
    bay.run("update", "--yes")
    [large] = set(bay.store.glob("*.builds/*.wasm")) - {small}
    growth = large.stat().st_size - small.stat().st_size
    assert growth > 1_000_000 and bytes_read_to_start() - read_of_small < growth / 2

    whole = large.read_bytes()
    large.write_bytes(whole[:-5000] + b"!" + whole[-4999:])
    assert tools(bay) == ["pets_list"] and large.read_bytes() == whole
