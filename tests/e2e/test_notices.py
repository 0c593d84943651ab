"""Change notices reach those whom they concern, and nobody else."""

import pytest
from harness import eventually, puppet, tenant

LISTING_NOTE = "the puppet is listing"
HOSTS = 'hosts = ["api.example.com"]'

# Each of these gives every user something of their own.
PERSONAL_GRANTS = {
    "storage": 'storage = "1MiB"',
    "folder": 'write = ["~/data/{tenant}/{subject}"]',
    "secret": f'secrets.TOKEN = {{ file = "~/tokens/{{tenant}}/{{subject}}", {HOSTS} }}',
}


@pytest.fixture
def bay(bay):
    return bay.install("puppet")


def puppet_tenant(name, settings, *subjects):
    return tenant(name, f"[tenants.{name}.plugins.puppet]\n{settings}", *subjects)


def updated_uris(client):
    return [notice["uri"] for notice in client.notices("resources/updated")]


def wait_for_update(listener, uri):
    """Each request also collects the notices that have arrived, and makes the host list again if it has to."""
    eventually(lambda: listener.tools() and uri in updated_uris(listener))


def list_changes(client):
    methods = [message.get("method", "") for message in client.received]
    return [method for method in methods if method.endswith("list_changed")]


def test_one_tenants_flood_costs_another_no_notice_and_no_listing(bay, serve):
    quiet_tenant = puppet_tenant("quiet", f'env.LISTING_NOTE = "{LISTING_NOTE}"', "ann")
    changing_url, listening_url = serve(puppet_tenant("loud", "", "ann") + quiet_tenant)
    loud = bay.connect("http", url=changing_url, key="loud-ann")
    loud_listener = bay.connect("http", url=listening_url, key="loud-ann")
    quiet = bay.connect("http", url=changing_url, key="quiet-ann")
    quiet_listener = bay.connect("http", url=listening_url, key="quiet-ann")
    uris = [f"note://quiet/{number}" for number in range(6)]
    quiet_listener.follow(*uris, "note://end")
    loud_listener.follow("note://end")
    quiet_listener.tools()

    for number, uri in enumerate(uris):
        flood = {"change_documents": {"prefix": f"note://loud/{number}/", "count": 4000}}
        puppet.run(loud, flood, {"change_lists": 100})
        puppet.run(quiet, {"change_document": uri})

    def flood_has_passed():
        puppet.run(loud, {"change_document": "note://end"})
        loud_listener.tools()
        return updated_uris(loud_listener)

    eventually(flood_has_passed)
    puppet.run(quiet, {"change_document": "note://end"})
    wait_for_update(quiet_listener, "note://end")
    assert sorted(updated_uris(quiet_listener)) == ["note://end", *uris]
    assert list_changes(quiet_listener) == []
    bay.stop()
    assert bay.log.count(LISTING_NOTE) == len(bay.processes), "each host lists once"


def notices_of_bob_after(bay, serve, settings, anns_step):
    """Ann takes a step, and then Bob changes `note://own`. Gives Bob's listener once it has heard that."""
    for subject in ["ann", "bob"]:
        token = bay.home / "tokens/a" / subject
        token.parent.mkdir(parents=True, exist_ok=True)
        token.write_text(f"the token of {subject}")
    (bay.home / "data").mkdir()
    changing_url, listening_url = serve(puppet_tenant("a", settings, "ann", "bob"))
    listener = bay.connect("http", url=listening_url, key="a-bob")
    listener.follow("note://inbox", "note://own")
    puppet.run(bay.connect("http", url=changing_url, key="a-ann"), anns_step)
    puppet.run(bay.connect("http", url=changing_url, key="a-bob"), {"change_document": "note://own"})
    wait_for_update(listener, "note://own")
    return listener


@pytest.mark.parametrize("grant", PERSONAL_GRANTS)
def test_a_user_does_not_hear_of_anothers_document(bay, serve, grant):
    bob = notices_of_bob_after(bay, serve, PERSONAL_GRANTS[grant], {"change_document": "note://inbox"})
    assert updated_uris(bob) == ["note://own"]


def test_a_user_does_not_hear_of_a_document_behind_anothers_stored_secret(bay, serve):
    def serve_with_secret(config):
        urls = serve(config)
        bay.run("secret", "set", "TOKEN", "--tenant", "a", "--subject", "ann", stdin="the token of ann")
        return urls

    settings = f"secrets.TOKEN = {{ {HOSTS} }}"
    bob = notices_of_bob_after(bay, serve_with_secret, settings, {"change_document": "note://inbox"})
    assert updated_uris(bob) == ["note://own"]


def test_a_user_does_not_hear_of_anothers_flood(bay, serve):
    flood = {"change_documents": {"prefix": "note://ann/", "count": 4000}}
    bob = notices_of_bob_after(bay, serve, PERSONAL_GRANTS["storage"], flood)
    assert updated_uris(bob) == ["note://own"]
    assert list_changes(bob) == []


def test_a_user_does_not_hear_that_anothers_personal_lists_changed(bay, serve):
    settings = PERSONAL_GRANTS["storage"] + '\nenv.READS_STORAGE = "yes"'
    bob = notices_of_bob_after(bay, serve, settings, {"change_lists": 1})
    assert list_changes(bob) == []


def test_users_hear_of_a_document_that_they_share(bay, serve):
    settings = 'storage = { size = "1MiB", per = "tenant" }'
    bob = notices_of_bob_after(bay, serve, settings, {"change_document": "note://inbox"})
    wait_for_update(bob, "note://inbox")
    assert sorted(updated_uris(bob)) == ["note://inbox", "note://own"]


@pytest.mark.parametrize("use", [HOSTS, "reveal = true"])
def test_a_tenants_secret_does_not_make_lists_personal(bay, use):
    subjects = ["ann", "amy", "bob"]
    settings = f'env.LISTING_NOTE = "{LISTING_NOTE}"\nsecrets.TOKEN = {{ env = "TOKEN", {use} }}'
    bay.env["TOKEN"] = "the token of the tenant"
    url = bay.configure(puppet_tenant("a", settings, *subjects)).listen()
    for subject in subjects:
        assert list(bay.connect("http", url=url, key=f"a-{subject}").tools()) == ["puppet_run"]
    bay.stop()
    assert bay.log.count(LISTING_NOTE) == 1


def test_a_flood_that_is_too_large_to_name_reaches_each_subscription(bay):
    url = bay.configure(puppet_tenant("a", "", "ann")).listen()
    listener = bay.connect("http", url=url, key="a-ann")
    uris = {f"note://{number}" for number in range(0, 5000, 10)}
    listener.follow(*uris)
    puppet.run(bay.connect("http", url=url, key="a-ann"), {"change_documents": {"prefix": "note://", "count": 5000}})
    eventually(lambda: listener.tools() and set(updated_uris(listener)) == uris)
