"""A stateful plugin keeps one instance for each user, and each call in it has its own terms."""

import json
import threading

import pytest
import trustme
from harness import MODERN, RpcError, accept, eventually, post, text, wasm
from harness.issuer import Issuer
from harness.keeper import METRICS, keeper_tenant, metric, remember
from harness.services import free_port, nginx


@pytest.fixture
def bay(bay):
    return bay.install("keeper")


def test_calls_share_an_instance_in_the_order_in_which_they_came(bay, era):
    client = bay.connect(revision=era)
    assert remember(client, "first") == "first"
    waiting_on = client.begin("keeper_await_cancellation")
    words = [str(number) for number in range(100)]
    ids = [client.send("tools/call", name="keeper_remember", arguments={"word": word}) for word in words]
    client.notify("notifications/cancelled", requestId=waiting_on)
    assert text(client.result(ids[-1])) == " ".join(["first", "cancelled", *words])
    assert client.request("resources/read", uri="keeper://words")["contents"][0]["text"].endswith("98 99")


def test_no_instance_serves_two_tenants_subjects_kinds_of_credential_or_plugins(bay):
    with Issuer() as issuer:
        port = free_port()
        issuer.audience = f"http://127.0.0.1:{port}/mcp"
        http = f'http.url = "http://127.0.0.1:{port}"\n[http.oauth]\nissuer = "{issuer.url}"\ntenant-claim = "org"\n'
        tenants = keeper_tenant("a", "ann", "bob") + "[tenants.a.plugins.twin]\n" + keeper_tenant("b", "ann")
        url = bay.install(twin="keeper", config=http + tenants).listen(port=port)
        tokens = [issuer.token(org="a", sub=name) for name in ("ann", "key:ann")] + [issuer.token(org="b", sub="ann")]
        users = [bay.connect("http", url=url, key=key) for key in ["a-ann", "a-bob", "b-ann", *tokens]]
        for number, user in enumerate(users):
            assert remember(user, str(number)) == str(number)
        for number, user in enumerate(users):
            assert remember(user, "again") == f"{number} again"
        assert users[0].ok("twin_remember", word="twin") == "twin"

        refreshed = bay.connect("http", "2025-11-25", url=url, key=issuer.token(org="a", sub="ann", jti="next"))
        assert remember(refreshed, "refreshed") == "3 again refreshed"
        issuer.shutdown()


def test_a_plugin_knows_its_time_and_can_end_its_instance_without_a_notice(bay):
    client = bay.configure('plugins.keeper.limits.timeout = "1000s"').connect()
    assert 800 < int(client.ok("keeper_seconds_left")) < 1000
    remember(client, "old")
    client.ok("keeper_end")
    assert [remember(client, word) for word in ("new", "again")] == ["new", "new again"]


def test_listing_starts_nobodys_instance(bay):
    client = bay.configure(METRICS + keeper_tenant("a", "ann")).connect("http", key="a-ann")
    assert "keeper_remember" in client.tools()
    assert metric(bay, "instances_kept") == 0
    remember(client, "one")
    assert metric(bay, "instances_kept") == 1
    assert metric(bay, "instances_idle_bytes") == metric(bay, "memory_bytes") > 1 << 20


def test_an_idle_instance_holds_no_place_and_none_of_the_pool(bay):
    users = [f"u{number}" for number in range(40)]
    url = bay.configure(METRICS + "host.calls = 1\n" + keeper_tenant("a", *users)).listen()
    for expected in ["word", "word word"]:
        for user in users:
            response = post(url, "tools/call", key=f"a-{user}", name="keeper_remember", arguments={"word": "word"})
            assert text(response.json()["result"]) == expected
    assert metric(bay, "instances_kept") == 40
    eventually(lambda: metric(bay, "calls_running") == 0)


def test_one_users_queue_leaves_places_and_room_to_the_others(bay):
    url = bay.configure(keeper_tenant("a", "ann", "bob", settings="limits = { calls = 2, queue = 4 }")).listen()
    ann = bay.connect("http", "2025-11-25", url=url, key="a-ann")
    running = ann.begin("keeper_await_cancellation")
    ids = [ann.send("tools/call", name="keeper_remember", arguments={"word": "queued"}) for _ in range(5)]
    for _ in range(3):
        assert "too many are waiting" in ann.take(lambda message: "error" in message)["error"]["message"]
    assert remember(bay.connect("http", url=url, key="a-bob"), "bob") == "bob"

    ann.notify("notifications/cancelled", requestId=running)
    served = [text(ann.take(lambda message: message.get("id") in ids)["result"]) for _ in range(2)]
    assert sorted(served) == ["cancelled queued", "cancelled queued queued"]


def test_the_rounds_of_a_call_return_to_its_instance_and_others_run_between_them(bay):
    client = bay.connect(capabilities={"elicitation": {}})
    call = {"name": "keeper_remember_if_confirmed", "arguments": {"word": "confirmed"}}
    asked = client.request("tools/call", **call)
    assert remember(client, "between") == "asking between"
    answered = client.request(
        "tools/call", **call, inputResponses={"sure": accept()}, requestState=asked["requestState"]
    )
    assert text(answered) == "asking between asking confirmed"


def test_each_call_has_its_own_output_limit_and_allowance_of_lines(bay):
    client = bay.configure('plugins.keeper.limits.output = "1MiB"').connect()
    remember(client, "kept")
    for _ in range(3):
        assert len(client.ok("keeper_repeat", text="x", times=900_000)) == 900_000
    assert "limits.output" in client.failure("keeper_repeat", text="x", times=2 << 20)
    client.ok("keeper_print", text="flood", lines=300)
    client.ok("keeper_print", text="heard again", lines=1)
    bay.logged("heard again")
    assert remember(client, "still") == "kept still"


def test_each_call_has_its_own_denials_even_through_a_kept_bucket(bay):
    client = bay.configure('plugins.keeper.storage = "1KiB"').connect()
    assert "may not" not in client.ok("keeper_store", value="small")
    for _ in range(2):
        assert "keeper may not store more than" in client.failure("keeper_store", value="x" * 2000)
    assert remember(client, "clean") == "clean"


def test_a_kept_file_still_counts_against_the_quota_and_tells_the_call_in_progress(bay):
    (bay.home / "work").mkdir()
    config = keeper_tenant("a", "ann", settings='write = ["~/work"]', quota='quota.disk = "64KiB"')
    client = bay.configure(config).connect("http", key="a-ann")
    path = str(bay.home / "work/file")
    client.ok("keeper_append", path=path, text="small")
    assert "keeper may not write more" in client.failure("keeper_append", path=path, text="x" * 200_000)


@pytest.mark.parametrize("kept", ["file", "bucket"])
def test_each_call_through_a_kept_handle_is_on_record_before_it_writes(bay, kept):
    (bay.home / "work").mkdir()
    settings = 'write = ["~/work"]' if kept == "file" else 'storage = "1MiB"'
    client = bay.configure(keeper_tenant("a", "ann", settings=settings)).connect("http", key="a-ann")
    for value in "12":
        if kept == "file":
            client.ok("keeper_append", path=str(bay.home / "work/file"), text=value)
        else:
            client.ok("keeper_store", value=value)
    lines = bay.audit(at_least=4)
    assert [line["outcome"] for line in lines] == ["started", "ok"] * 2
    assert lines[0]["id"] == lines[1]["id"] != lines[2]["id"] == lines[3]["id"]
    if kept == "file":
        assert (bay.home / "work/file").read_text() == "12"


def test_a_rotated_secret_is_sent_and_redacted_without_a_restart(bay, mock):
    api = mock({"/": lambda request: (200, {}, request.headers["authorization"])})
    token = bay.home / "token"
    secret = f'secrets.TOKEN = {{ file = "~/token", hosts = ["{api.url}"] }}'
    client = bay.configure(f'[plugins.keeper]\nnetwork = ["{api.url}"]\n{secret}').connect()
    token.write_text("first-value")
    remember(client, "kept")
    for value in ["first-value", "second-value"]:
        token.write_text(value)
        assert client.ok("keeper_get", url=api.url)["seen"] == "TOOLBAY-SECRET-TOKEN-PLACEHOLDER"
        assert api.requests[-1]["headers"]["authorization"] == value
    assert client.ok("keeper_repeat", text="second-value", times=1) == "toolbay-secret-TOKEN-placeholder"
    client.ok("keeper_print", text="printed second-value", lines=1)
    assert "placeholder" in bay.logged("printed")
    assert remember(client, "still") == "kept still"


class TestRequestsBetweenCalls:
    @pytest.fixture
    def api(self, mock):
        """`/held` begins its response only once `release` is set. `/endless` goes on until the host hangs up."""
        release, hung_up = threading.Event(), threading.Event()

        def held(_request):
            release.wait(60)
            return 200, {}, ["late ", "answer"]

        def until_hung_up(request):
            request.connection.recv(1)
            hung_up.set()
            return 200, {}, ""

        def endless(request):
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            try:
                while True:
                    request.wfile.write(b"x" * 65536)
            finally:
                hung_up.set()

        api = mock({"/held": held, "/silent": until_hung_up, "/endless": endless, "/large": (200, {}, "x" * 500_000)})
        api.release, api.hung_up = release, hung_up
        return api

    def begin(self, client, api, path):
        client.ok("keeper_begin_request", authority=api.url.removeprefix("http://"), path=path)

    def connect(self, bay, api, more=""):
        config = keeper_tenant("a", "ann", settings=f'network = ["{api.url}"]\n{more}')
        return bay.configure(METRICS + config).connect("http", key="a-ann")

    def test_a_later_call_reads_the_response_and_no_place_is_held_meanwhile(self, bay, api):
        client = self.connect(bay, api)
        self.begin(client, api, "/held")
        eventually(lambda: api.requests and metric(bay, "calls_running") == 0)
        assert [line["outcome"] for line in bay.audit(at_least=2)] == ["started", "ok"]
        api.release.set()
        assert client.ok("keeper_finish_request") == "late answer"

    @pytest.mark.parametrize("path", ["/silent", "/endless"])
    def test_one_that_is_unfinished_ends_at_the_deadline_and_one_that_has_arrived_stays(self, bay, api, path):
        client = self.connect(bay, api, 'limits = { timeout = "2s", output = "1MiB" }')
        self.begin(client, api, "/large")
        eventually(lambda: metric(bay, "memory_bytes") >= metric(bay, "instances_idle_bytes") + 500_000)
        self.begin(client, api, path)
        assert api.hung_up.wait(60)
        assert metric(bay, "memory_bytes") <= metric(bay, "instances_idle_bytes") + (1 << 20)
        assert len(client.ok("keeper_finish_request")) == 500_000
        assert "outlasted the timeout" in client.failure("keeper_finish_request")

    def test_one_ends_when_a_secret_changes(self, bay, api):
        (bay.home / "token").write_text("first-value")
        client = self.connect(bay, api, f'secrets.TOKEN = {{ file = "~/token", hosts = ["{api.url}"] }}')
        self.begin(client, api, "/silent")
        eventually(lambda: api.requests)
        (bay.home / "token").write_text("second-value")
        assert "a secret changed" in client.failure("keeper_finish_request")
        assert api.hung_up.wait(60)


class TestLists:
    def test_an_instance_changes_only_its_own_users_lists_until_it_ends(self, bay):
        url = bay.configure(keeper_tenant("a", "ann", "bob")).listen()
        ann, bob = (bay.connect("http", url=url, key=f"a-{name}") for name in ["ann", "bob"])
        for user in (ann, bob):
            user.follow("keeper://words")
            assert "keeper_extra" not in user.tools()

        ann.ok("keeper_switch_extra", on=True)
        ann.notice("tools/list_changed")
        for _ in range(2):
            assert "keeper_extra" not in bob.tools()
            assert "keeper_extra" in ann.tools()
        assert ann.ok("keeper_extra") == "extra"
        with pytest.raises(RpcError, match="unknown tool"):
            bob.call("keeper_extra")
        ann.ok("keeper_announce_words")
        ann.notice("resources/updated")

        ann.failure("keeper_crash")
        ann.notice("tools/list_changed")
        assert "keeper_extra" not in ann.tools()
        with pytest.raises(RpcError, match="keeper was restarted, because in an earlier call it crashed"):
            ann.call("keeper_extra")

        # Notices arrive in order, so any of Ann's would have come before this one.
        bob.ok("keeper_announce_words")
        bob.notice("resources/updated")
        assert bob.notices("tools/list_changed") == bob.notices("resources/updated") == []

    def test_a_list_does_not_wait_for_a_running_call_and_follows_the_config(self, bay):
        client = bay.connect()
        client.ok("keeper_switch_extra", on=True)
        running = client.begin("keeper_await_cancellation")
        assert "keeper_extra" in client.tools()
        client.notify("notifications/cancelled", requestId=running)

        bay.configure("plugins.keeper.prefix = false")
        assert "extra" in eventually(lambda: "remember" in (tools := client.tools()) and tools)
        client.ok("switch_extra", on=False)
        assert "extra" not in client.tools()


def test_add_and_inspect_say_that_it_is_stateful(bay):
    (bay.plugins / "keeper.wasm").unlink()
    assert "Stateful: it remembers" in bay.run("inspect", wasm("keeper")).stdout
    assert "Stateful" not in bay.run("inspect", wasm("echo")).stdout
    assert json.loads(bay.run("inspect", "--json", wasm("keeper")).stdout)["manifest"]["stateful"] is True
    assert "Stateful: it remembers" in bay.run("add", wasm("keeper"), "--yes").stdout


def test_a_version_that_turns_stateful_is_a_difference_to_review(bay, mock):
    (bay.plugins / "keeper.wasm").unlink()
    stateful = wasm("keeper").read_bytes()
    # The same length keeps the section's size right.
    site = mock({"/keeper.wasm": (200, {}, stateful.replace(b'"stateful":true', b'"unheard1":true'))})
    assert "Stateful" not in bay.run("add", f"{site.url}/keeper.wasm", "--yes").stdout
    site.pages["/keeper.wasm"] = (200, {}, stateful)
    assert "+ Stateful: it remembers" in bay.run("update", "keeper", "--yes").stdout


def test_the_balancer_keeps_each_user_on_one_replica(bay, postgres):
    names = [f"u{number}" for number in range(24)]
    bay.configure(f'database = "{postgres.new_database()}"\n' + keeper_tenant("a", *names))
    replicas = [bay.listen(), bay.listen()]
    with nginx(bay.folder, replicas, trustme.CA().issue_cert("localhost")) as url:
        for name in names:
            client = bay.connect("http", MODERN, url=url, key=f"a-{name}")
            assert [remember(client, word) for word in "ab"] == ["a", "a b"]
            assert remember(bay.connect("sse", "2024-11-05", url=url, key=f"a-{name}"), "c") == "a b c"
    on_first = [remember(bay.connect("http", url=replicas[0], key=f"a-{name}"), "d") for name in names]
    assert set(on_first) == {"a b c d", "d"}
