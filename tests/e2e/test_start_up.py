"""A plugin starts once for each set of variables, and each call gets a copy that holds nothing of any other's."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually
from harness.bay import tenant, wasm
from harness.keeper import METRICS, metric, remember
from harness.registry import with_manifest


def show(client):
    return client.call("starter_show")["structuredContent"]


def starter_tenant(name, *subjects, settings="", quota=""):
    return tenant(name, f"{quota}\n[tenants.{name}.plugins.starter]\n{settings}", *subjects)


def test_calls_begin_where_one_start_ended(bay):
    bay.install("starter", config='[plugins.starter]\nenv = { SETTING = "one", MEBIBYTES = "20" }')
    client = bay.connect(serve=["--log", "debug"])
    first = show(client)
    expected = {"setting": "one", "used": None, "last_byte": 7, "calls": 1, "clock_has_gone_on": True}
    assert first == {"start": first["start"], **expected}
    assert [show(client) for _ in range(3)] == [first] * 3
    # The listing has used the same start.
    assert bay.log.count(" started ") == 1

    bay.configure('[plugins.starter]\nenv.SETTING = "two"')
    eventually(lambda: show(client)["setting"] == "two")
    assert show(client)["start"] == show(client)["start"] != first["start"]


def test_a_plugin_with_the_same_code_and_other_data_shares_the_compiled_shell(bay):
    cache = bay.install("starter").own_cache()
    assert "compiled digest" in bay.run("--log", "debug", "list").stderr
    first = {entry: entry.stat().st_size for entry in cache.iterdir()}

    bay.replace_plugin("other", wasm("starter").read_bytes().replace(b"it lacks a variable", b"it wants a variable"))
    client = bay.connect(serve=["--log", "debug"])
    eventually(lambda: {"starter_lack", "other_lack"} <= client.tools().keys())
    assert client.failure("other_lack", name="") == "it wants a variable"
    assert client.failure("starter_lack", name="") == "it lacks a variable"
    assert "compiled digest" not in bay.log
    added = sum(entry.stat().st_size for entry in cache.iterdir() if entry not in first)
    assert 0 < added < sum(first.values()) / 4


def test_what_the_host_adds_to_a_component_is_not_shown(bay):
    report = json.loads(bay.run("inspect", str(wasm("starter")), "--json").stdout)
    assert all(":" in name for name in report["imports"])


def test_tenants_share_a_start_only_if_their_variables_are_the_same(bay):
    same = 'env.SETTING = "same"'
    tenants = [starter_tenant(name, "ada", settings=same) for name in "ab"]
    tenants.append(starter_tenant("c", "ada", settings='env.SETTING = "other"'))
    url = bay.install("starter", config="".join(tenants)).listen()
    clients = [bay.connect("http", url=url, key=f"{name}-ada") for name in "aabbc"]
    with ThreadPoolExecutor(len(clients)) as pool:
        *equal, other = pool.map(show, clients)
    assert len({each["start"] for each in equal}) == 1
    assert {each["setting"] for each in equal} == {"same"}
    assert other["setting"] == "other"


def test_a_revealed_secret_stays_with_its_user(bay):
    for path, value in {"a/ada": "one secret", "a/bob": "another secret", "b/ada": "one secret"}.items():
        (bay.home / path).parent.mkdir(exist_ok=True)
        (bay.home / path).write_text(value)
    secret = 'secrets.SETTING = { file = "~/{tenant}/{subject}", reveal = true }'
    config = starter_tenant("a", "ada", "bob", settings=secret) + starter_tenant("b", "ada", settings=secret)
    url = bay.install("starter", config=config).listen()
    clients = [bay.connect("http", url=url, key=key) for key in ["a-ada", "a-bob", "b-ada"]]
    starts = [show(client)["start"] for client in clients]
    assert len(set(starts)) == 3
    assert [show(client)["start"] for client in clients] == starts

    (bay.home / "a/ada").write_text("a new secret")
    assert show(clients[0])["start"] not in starts


@pytest.mark.parametrize(
    ("use", "expected"),
    [("tenant", ["a", "b"]), ("subject", ["ada", "bob"]), ("storage", ["None"] * 2), ("file", ["a's", "b's"])],
)
def test_a_start_that_needs_more_than_variables_runs_in_each_call(bay, use, expected):
    for name in "ab":
        (bay.home / name).mkdir()
        (bay.home / name / "note").write_text(f"{name}'s")
    settings = f'env = {{ USE = "{use}", FILE = "/own/note" }}\nstorage = "1MiB"\n'
    settings += 'read = [{ path = "~/{tenant}", at = "/own" }]'
    config = starter_tenant("a", "ada", settings=settings) + starter_tenant("b", "bob", settings=settings)
    url = bay.install("starter", config=config).listen()
    clients = [bay.connect("http", url=url, key=key) for key in ["a-ada", "b-bob"]]
    assert [show(client)["used"] for client in clients] == expected
    assert show(clients[0])["start"] != show(clients[0])["start"]
    assert "as it starts" in bay.logged("it will start again in each call")


@pytest.mark.parametrize(("wish", "cause"), [("no", "asks not to be copied"), ("open", "still has a stream")])
def test_a_plugin_that_declines_or_keeps_a_handle_is_not_copied(bay, wish, cause):
    client = bay.install("starter", config=f'plugins.starter.env.COPY = "{wish}"').connect()
    assert show(client)["start"] != show(client)["start"]
    assert cause in bay.logged("it will start again in each call")


def test_a_stateful_plugin_is_started_once_in_its_own_instance(bay):
    bay.replace_plugin("starter", with_manifest(wasm("starter").read_bytes(), stateful=True))
    client = bay.connect(serve=["--log", "debug"])
    assert [show(client)["calls"] for _ in range(3)] == [1, 2, 3]
    assert " started " not in bay.log


def test_a_start_is_held_to_its_tenants_limits(bay):
    large = 'env.MEBIBYTES = "20"\n'
    config = starter_tenant("small", "ada", settings=f'{large}limits.memory = "8MiB"')
    config += starter_tenant("stuck", "ada", settings='env.HANG = "1"\nlimits.timeout = "1s"')
    config += starter_tenant("roomy", "ada", settings=large)
    url = bay.install("starter", config=config).listen()
    small, stuck, roomy = (bay.connect("http", url=url, key=f"{name}-ada") for name in ["small", "stuck", "roomy"])
    assert small.tools() == {}
    bay.logged("limits.memory")
    assert show(roomy)["start"] == show(roomy)["start"]
    assert stuck.tools() == {}
    bay.logged("ran past its timeout")


def roomy_tenant_after_a_small_one(bay, if_short, small_has_run):
    """Both have the same variables. The roomy one is given the plugin once the log has the text `small_has_run`."""
    variables = f'env = {{ MEBIBYTES = "20", IF_SHORT = "{if_short}" }}\n'
    small = starter_tenant("small", "ada", settings=f'{variables}limits.memory = "8MiB"')
    url = bay.install("starter", config=small + tenant("roomy", "", "ada")).listen("--log", "debug")
    bay.connect("http", url=url, key="small-ada").send("tools/list")
    bay.logged(small_has_run)
    bay.configure(small + starter_tenant("roomy", "ada", settings=variables))
    roomy = bay.connect("http", url=url, key="roomy-ada")
    eventually(roomy.tools)
    return roomy


def test_a_start_that_went_short_of_memory_is_not_given_to_others(bay):
    roomy = roomy_tenant_after_a_small_one(bay, "go on", 'loaded plugin="starter"')
    assert show(roomy)["last_byte"] == 7
    assert show(roomy) == show(roomy)
    assert "limits.memory" in bay.logged("for now it starts in each call")


def test_no_tenant_waits_for_the_start_of_another(bay):
    roomy = roomy_tenant_after_a_small_one(bay, "hang", "it is short of memory")
    assert show(roomy)["last_byte"] == 7
    assert "ran past its timeout" not in bay.log


def test_a_quota_with_room_for_only_one_instance_makes_no_copies(bay):
    config = starter_tenant("a", "ada", settings='env.MEBIBYTES = "20"', quota='quota.memory = "32MiB"')
    url = bay.install("starter", config=config).listen("--log", "debug")
    client = bay.connect("http", url=url, key="a-ada")
    assert [show(client)["last_byte"] for _ in range(2)] == [7, 7]
    assert "quota.memory" in bay.logged("for now it starts in each call")
    assert " started " not in bay.log


def test_a_start_gives_up_its_memory_before_a_users_instance_does(bay):
    plugins = "".join(f'[tenants.a.plugins.{name}]\nenv.MEBIBYTES = "20"\n' for name in ["starter", "second"])
    config = METRICS + tenant("a", f'quota.memory = "56MiB"\n[tenants.a.plugins.keeper]\n{plugins}', "ada")
    url = bay.install("starter", "keeper", second="starter", config=config).listen()
    client = bay.connect("http", url=url, key="a-ada")
    eventually(lambda: {"starter_show", "second_show"} <= client.tools().keys())
    remember(client, "kept")
    first = show(client)
    assert client.call("second_show")["structuredContent"]["last_byte"] == 7
    assert show(client)["start"] != first["start"]
    assert remember(client, "still") == "kept still"
    assert metric(bay, "instances_kept") == 2


def test_a_missing_variable_is_named_with_its_grant(bay):
    client = bay.install("starter", config='plugins.starter.env.SETTING = "one"').connect()
    assert "toolbay grant starter --env API_BASE=VALUE" in client.failure("starter_lack", name="API_BASE")
    for name in ["SETTING", "A; rm -rf ~", ""]:
        assert client.failure("starter_lack", name=name) == "it lacks a variable"
