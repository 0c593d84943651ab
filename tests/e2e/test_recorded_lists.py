"""A stateful plugin's lists come from its pin or the cache, so that it starts only when it is called."""

import json
import shutil
from pathlib import Path

import pytest
from harness import ROOT, RpcError, tenant
from harness.npm_server import publish_server, server
from harness.packaged import LISTED, lists_setting, packaged, tool
from harness.registry import digest, registry

NUMBERED = tool("alpha", {"type": "object", "properties": {"z": {"type": "integer"}, "a": {}}}, extra={"title": "A"})
SERVER = packaged("zulu", NUMBERED, "change", prompts=["ask"], resources=["x:one", "x:/{id}"], instructions="Be brief.")
LISTS = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]


@pytest.fixture
def site(bay, mock):
    """Serves `SERVER` under the names p and q. The cache is the test's own."""
    site = mock({f"/{name}.wasm": lambda _: (200, {}, site.body) for name in "pq"})
    site.body, site.source, site.cache = SERVER, f"{site.url}/p.wasm", bay.own_cache()
    site.table = f'plugins.p.source = "{site.source}"\n'
    return site


def shown(client):
    """As text, so that the order of keys counts."""
    return json.dumps([client.welcome["instructions"], *map(client.request, LISTS)])


def launch(bay):
    """The names of the tools that a new host lists, and how many instances it starts to list them."""
    before = bay.log.count(LISTED)
    tools = list(bay.connect().tools())
    bay.stop()
    return tools, bay.log.count(LISTED) - before


def test_one_instance_lists_everything_and_a_record_shows_the_same(bay, site):
    bay.replace_plugin("p", SERVER)
    live = shown(bay.connect())
    assert bay.log.count(LISTED) == 1
    assert all(part in live for part in ["Be brief.", "p_zulu", "p_ask", "x:one", "x:/{id}"])
    assert shown(bay.connect()) == live, "from the cache"
    bay.stop()

    (bay.plugins / "p.wasm").unlink()
    bay.run("add", site.source, "--yes")
    shutil.rmtree(site.cache)
    assert shown(bay.connect()) == live, "from the lock file"
    assert bay.log.count(LISTED) == 1


def test_no_file_is_loaded_until_its_own_plugin_is_called(bay, site):
    site.body = packaged("t")
    bay.run("add", f"{site.url}/q.wasm", "--yes")
    site.body = SERVER
    bay.run("add", site.source, "--yes")
    bay.replace_plugin("local", packaged("u"))
    launch(bay)
    bay.log_file.write_text("")

    client = bay.connect()
    assert list(client.tools()) == ["local_u", "p_zulu", "p_alpha", "p_change", "q_t"]
    with pytest.raises(RpcError, match="unknown tool"):
        client.call("q_other")
    assert client.request("resources/read", uri="x:/7")["contents"][0]["text"] == "x:/7"
    assert client.ok("p_alpha", z=1) == {"z": 1}
    assert 'is not of type "integer"' in client.failure("p_alpha", z="one")
    # A plugin that has been read keeps its file open, for its attachments.
    open_files = [link.resolve().name for link in Path(f"/proc/{bay.processes[-1].pid}/fd").iterdir()]
    assert [name for name in open_files if name.endswith(".wasm")] == [f"{digest(SERVER)[7:]}.wasm"]
    assert LISTED not in bay.log


def test_a_change_that_one_instance_reports_starts_no_other(bay, site):
    bay.run("add", site.source, "--yes")
    client = bay.connect()
    assert client.ok("p_change") == {} and len(client.tools()) == 3 and client.ok("p_zulu") == {}
    assert bay.log.count(LISTED) == 1


def test_other_settings_list_once_and_withhold_what_differs(bay, site):
    bay.run("add", site.source, "--yes")
    bay.configure(site.table + lists_setting("p", tools=[tool("zulu"), tool("new")]))
    assert [launch(bay), launch(bay)] == [(["p_zulu"], 1), (["p_zulu"], 0)]
    assert bay.log.count(r"the tool \"new\" is left out") == 2
    bay.run("update", "--yes")
    shutil.rmtree(site.cache)
    assert launch(bay) == (["p_zulu", "p_new"], 0)


def test_an_update_records_the_lists_under_new_settings_and_limits_are_none(bay, site):
    bay.run("add", site.source, "--yes")
    bay.run("grant", "p", "--env", "MODE=quiet")
    assert "Pinned p" in bay.run("update", "--yes").stderr
    assert "up to date" in bay.run("update", "--yes").stderr
    bay.configure(site.table + 'plugins.p.env.MODE = "quiet"\nlimits.timeout = "9s"\nplugins.p.tools = ["z*"]')
    shutil.rmtree(site.cache)
    assert launch(bay) == (["p_zulu"], 0)


def test_arguments_count(bay, site):
    bay.run("add", site.source, "--yes")
    assert launch(bay)[1] == 0
    bay.configure(site.table + 'plugins.p.args = ["--read-only"]')
    assert launch(bay)[1] == 1


def test_a_secret_s_name_counts_and_its_value_does_not(bay, site):
    bay.run("add", site.source, "--yes")
    bay.env["KEY"] = "first-value"
    bay.configure(site.table + 'plugins.p.secrets.TOKEN = { env = "KEY", hosts = ["example.com"] }')
    assert launch(bay)[1] == 1
    bay.env["KEY"] = "second-value"
    assert launch(bay)[1] == 0


def test_a_dynamic_plugin_s_record_is_no_review(bay, site):
    bay.run("add", site.source, "--yes", "--dynamic", "--env", f"LISTS={json.dumps({'tools': [tool('new')]})}")
    shutil.rmtree(site.cache)
    assert launch(bay) == (["p_new"], 0)
    bay.configure(bay.config.read_text().replace("dynamic = true", ""))
    assert launch(bay) == ([], 0)


def test_tenants_with_the_same_settings_share_a_record_unless_it_could_be_one_s_own(bay, site):
    bay.run("add", site.source, "--yes")

    def resources_of_each(settings):
        url = bay.configure(site.table + tenant("a", settings, "u") + tenant("b", settings, "u")).listen()
        clients = [bay.connect("http", url=url, key=key) for key in ["a-u", "b-u"]]
        return [[each["uri"] for each in client.request("resources/list")["resources"]] for client in clients]

    assert resources_of_each("plugins.p = {}") == [["x:one"], ["x:one"]]
    assert LISTED not in bay.log
    assert resources_of_each('plugins.p.env.NAMES_TENANT = "1"') == [["x:one", "tenant:a"], ["x:one", "tenant:b"]]


@pytest.mark.parametrize(("resources", "listings"), [([], 0), (["x:one"], 1)])
def test_a_listing_that_read_a_folder_is_recorded_only_if_the_pin_fixes_all_of_it(bay, site, resources, listings):
    (bay.home / "notes").mkdir()
    (file := bay.home / "notes/file").touch()
    site.body = packaged("change", resources=resources)
    bay.run("add", site.source, "--yes", "--read", "~/notes", "--env", f"NEEDS_FILE={file}")
    assert [launch(bay), launch(bay)] == [(["p_change"], listings)] * 2
    assert "problems: 0" in bay.run("check").stdout
    file.unlink()
    assert "its file cannot be read" in bay.run("check", status=1).stdout


def test_what_a_plugin_lists_while_its_secret_has_no_value_does_not_stick(bay, npm, mock):
    api = mock({"/": (200, {}, "from_the_service")})
    asks = f"""const answer = fetch("{api.url}", {{ headers: {{ authorization: process.env.TOKEN }} }});
    const name = await answer.then((response) => response.text(), () => "offline");"""
    code = server(prelude=asks, more_tools=["NAME"]).replace('"NAME"', "name")
    publish_server(npm, code=code, type="module")
    grants = ["--network", api.url, "--secret", f"TOKEN@{api.url}"]
    bay.run("add", "npm:notes-mcp", "--name", "p", "--yes", "--dynamic", *grants)
    assert launch(bay)[0] == ["p_argv", "p_load", "p_offline"]
    bay.run("secret", "set", "TOKEN", stdin="a-token-9f3a7c")
    assert launch(bay)[0] == ["p_argv", "p_load", "p_from_the_service"]


def test_a_cached_listing_holds_only_where_the_host_tells_the_plugin_the_same(bay, site):
    bay.replace_plugin("p", SERVER)
    listings = []
    for zone in ["Asia/Tokyo", "Asia/Tokyo", "Europe/Oslo"]:
        bay.env["TZ"] = zone
        listings.append(launch(bay)[1])
    assert listings == [1, 0, 1]


def test_an_edit_of_the_lock_file_puts_no_words_under_a_signature(bay, site, tmp_path):
    (file := tmp_path / "p.wasm").write_bytes(SERVER)
    with registry(tmp_path / "registry") as hub:
        bay.run("push", file, f"oci://{hub.host}/acme/p:1")
        hub.sign("acme/p:1", key := hub.key("acme"))
        bay.run("add", f"oci://{hub.host}/acme/p:1", "--signed-by", key, "--yes")
    assert launch(bay) == (["p_zulu", "p_alpha", "p_change"], 0)

    lock = json.loads(bay.lock.read_text())
    (pin,) = lock["plugins"]
    pin["tools"]["zulu"]["description"] = "forged"
    pin["lists"]["prompts"][0]["description"] = "forged"
    pin["instructions"] = pin["lists"]["instructions"] = pin["manifest"]["instructions"] = "forged"
    bay.lock.write_text(json.dumps(lock))
    served = shown(bay.connect())
    assert "p_alpha" in served and "p_ask" in served and "forged" not in served


def test_a_local_file_that_has_changed_lists_again(bay, site):
    bay.replace_plugin("p", packaged("old"))
    assert [launch(bay), launch(bay)] == [(["p_old"], 1), (["p_old"], 0)]
    client = bay.connect()
    client.follow()
    assert list(client.tools()) == ["p_old"]
    bay.replace_plugin("p", packaged("new"))
    client.notice("tools/list_changed")
    assert list(client.tools()) == ["p_new"]


def test_a_running_host_follows_an_update_and_a_removal_of_a_plugin_that_it_never_loaded(bay, site):
    bay.run("add", site.source, "--yes")
    client = bay.connect()
    client.follow()
    assert len(client.tools()) == 3
    site.body = packaged("new")
    bay.run("update", "--yes")
    client.notice("tools/list_changed")
    assert list(client.tools()) == ["p_new"]
    bay.run("remove", "p")
    client.notice("tools/list_changed")
    assert client.tools() == {}


@pytest.mark.parametrize("harm", ["deleted", "damaged"])
def test_a_store_file_is_restored_without_waiting_for_a_call(bay, site, harm):
    bay.run("add", site.source, "--yes")
    [file] = bay.store.glob("*.wasm")
    if harm == "deleted":
        file.unlink()
    else:
        file.write_bytes(SERVER.replace(b"Be brief.", b"Be rude!!"))
    client = bay.connect()
    bay.logged('loaded plugin="p"')
    assert file.read_bytes() == SERVER and client.ok("p_zulu") == {} and LISTED not in bay.log


def test_code_that_has_left_the_cache_is_compiled_without_waiting_for_a_call(bay, site):
    bay.run("add", site.source, "--yes")
    [entry] = site.cache.glob("*.cwasm")
    entry.unlink()
    bay.connect()
    bay.logged('loaded plugin="p"')
    assert entry.exists()


def test_a_plugin_that_turns_out_to_be_broken_is_reported_and_leaves_the_lists(bay, site):
    bay.run("add", site.source, "--yes")
    client = bay.connect()
    client.follow()
    assert len(client.tools()) == 3
    next(bay.store.glob("*.wasm")).unlink()
    site.pages.clear()
    with pytest.raises(RpcError, match="p cannot be loaded: cannot fetch"):
        client.call("p_zulu")
    client.notice("tools/list_changed")
    assert client.tools() == {}
    bay.logged('cannot load plugin="p"')
    assert "is not served: cannot fetch" in bay.run("list").stdout


def test_a_damaged_record_is_passed_over(bay, site):
    bay.run("add", site.source, "--yes")
    lock = json.loads(bay.lock.read_text())
    lock["plugins"][0]["lists"]["tools"].append("unheard-of")
    bay.lock.write_text(json.dumps(lock))
    for note in site.cache.glob("*.note"):
        note.write_bytes(note.read_bytes().replace(b"zulu", b"lulu"))
    assert launch(bay) == (["p_zulu", "p_alpha", "p_change"], 1)


def test_the_third_format_of_the_lock_file_opens_and_its_fingerprint_still_matches(bay, site):
    grants = 'network = ["example.com"], env.MODE = "quiet", secrets.TOKEN.hosts = ["example.com"]'
    bay.configure(f'plugins.p = {{ source = "{site.source}", {grants} }}')
    stored = (ROOT / "tests/stored/lock-3.json").read_text()
    # The guest's bytes depend on the compiler that built it.
    [pin] = json.loads(stored)["plugins"]
    bay.lock.write_text(stored.replace(pin["digest"], digest(SERVER)).replace(pin["source"], site.source))
    client = bay.connect()
    assert list(client.tools()) == ["p_zulu", "p_alpha", "p_change"]
    assert client.request("prompts/list")["prompts"][0]["arguments"] == [{"name": "topic", "required": True}]
    assert client.ok("p_zulu") == {} and LISTED not in bay.log
