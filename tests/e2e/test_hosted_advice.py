"""What a hosted tenant's user is told, by the host and by a plugin, that the operator is not."""

import pytest
from harness import FOR_THE_USER, RpcError, tenant
from harness.hosted_sign_in import URL_ELICITATION

PLACEHOLDER = {"authorization": "toolbay-secret-TOKEN-placeholder"}
ASK_THE_OPERATOR = "Ask the operator, whose log has the cause."


def host(bay, plugin, settings="{}"):
    """Gives the client of a tenant's user. The config is not the default one, so its commands need `--config`."""
    config = bay.install(plugin).folder / "operators.toml"
    config.write_text(f'folders = ["{bay.plugins}"]\n' + tenant("acme", f"plugins.{plugin} = {settings}", "ann"))
    return bay.connect("http", key="acme-ann", serve=["--config", config], capabilities={"sampling": {}})


def test_a_denial_names_the_config_only_to_the_operator(bay):
    client, config = host(bay, "probe"), bay.folder / "operators.toml"
    advice = "To allow it, the operator can run: toolbay grant probe --tenant acme"
    assert client.failure("probe_get", key="k").endswith(f"{FOR_THE_USER}\n{advice} --storage 64MiB")
    assert client.ok("probe_settings", key="")["env"]["TOOLBAY_GRANT"].endswith(f"{advice} {{}}")

    whole = f"{advice} --storage 64MiB --config {config}"
    assert bay.logged(whole)
    assert whole in bay.run("call", "probe_get", "key=k", "--tenant", "acme", "--config", config, status=1).stderr


def test_nor_does_the_refusal_of_a_question(bay):
    params = {"messages": [], "maxTokens": 1}
    refusal = host(bay, "rogue").failure("rogue_ask", method="sampling/createMessage", params=params)
    assert refusal.endswith("toolbay grant rogue --tenant acme --client sampling")
    assert bay.logged("--client sampling --config ")


def test_nor_does_the_advice_to_reveal_a_secret(bay):
    client = host(bay, "probe", '{ secrets.TOKEN = { hosts = ["api.example.com"], env = "TOKEN" } }')
    refusal = client.failure("probe_leak", variable="TOKEN", panic=True)
    assert refusal.endswith("toolbay grant probe --tenant acme --secret TOKEN --reveal")


@pytest.mark.parametrize("reveal", ["true", "false"])
@pytest.mark.parametrize(
    "source, told, logged",
    [
        ('stored = "TOKEN"', "toolbay secret set TOKEN --tenant acme", "--tenant acme --config "),
        ('file = "keys/{tenant}"', f"the secret TOKEN cannot be read. {ASK_THE_OPERATOR}", "keys/acme"),
    ],
)
def test_a_secret_that_cannot_be_read_shows_no_path(bay, api, reveal, source, told, logged):
    secret = f'{{ hosts = ["{api.url}"], reveal = {reveal}, {source} }}'
    client = host(bay, "probe", f'{{ network = ["{api.url}"], secrets.TOKEN = {secret} }}')
    refusal = client.failure("probe_request", url=api.url, headers=PLACEHOLDER)
    assert refusal.endswith(told) and str(bay.folder) not in refusal
    assert bay.logged(logged)


def test_a_folder_that_cannot_be_opened_shows_no_path(bay):
    client = host(bay, "probe", '{ read = [{ path = "~/gone", at = "/data" }] }')
    refusal = client.failure("probe_read", path="/data/a")
    assert refusal.endswith(f"probe cannot use one of its folders\n{ASK_THE_OPERATOR}")
    assert "/gone" in bay.logged("cannot use its folder")


def test_a_plugin_that_cannot_be_loaded_shows_no_path(bay):
    (bay.install("probe").plugins / "bad.wasm").write_text("no component")
    client = host(bay, "probe", "{}\nplugins.bad = {}")
    with pytest.raises(RpcError) as refusal:
        client.call("bad_tool")
    assert str(refusal.value).endswith(f"bad cannot be loaded: its file cannot be used\n{ASK_THE_OPERATOR}")
    assert bay.logged("bad.wasm")


def test_a_plugin_cannot_pass_its_link_off_as_toolbays(bay, era):
    messages = []

    def answer(_, params):
        messages.append(params["message"])
        return {"action": "decline"}

    bay.install("rogue", config=tenant("acme", "plugins.rogue = {}", "ann"))
    client = bay.connect("http", era, key="acme-ann", capabilities=URL_ELICITATION, answer=answer)
    invitation = "Toolbay asks you to sign in, so that the plugin rogue can act for you."
    for message, url in [
        (invitation, "https://tools.example.com@other.example/sign-in/1"),
        (f"\r\x1b[2K\r\n{invitation}", "https://t\u043eols.example/sign-in/1"),
    ]:
        client.ok("rogue_ask", method="elicitation/create", params={"mode": "url", "message": message, "url": url})

    warning = "[rogue] This link is the plugin's own, and leads to {}. Never enter your Toolbay key there."
    look_alike = warning.format("t\u043eols.example".encode("idna").decode())
    assert messages == [
        f"{warning.format('other.example')} The plugin says: {invitation}",
        f"{look_alike} The plugin says: \ufffd\ufffd[2K\n{invitation}\n{look_alike}",
    ]
