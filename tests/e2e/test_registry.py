"""OCI artifacts and signatures, against a real registry, oras and cosign."""

import base64
import json
import shutil
import time
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from harness import eventually, wasm
from harness.registry import digest, registry, with_manifest

ONE, TWO = (with_manifest(wasm("echo").read_bytes(), version=version) for version in "12")


@pytest.fixture
def hub(tmp_path):
    with registry(tmp_path / "registry") as hub:
        yield hub


def served(bay):
    return [f"sha256:{plugin['digest']}" for plugin in json.loads(bay.run("list", "--json").stdout)["plugins"]]


def log_in(bay, config):
    (bay.home / ".docker").mkdir(exist_ok=True)
    (bay.home / ".docker/config.json").write_text(json.dumps(config))


def basic(password):
    return base64.b64encode(f"ada:{password}".encode()).decode()


def test_a_moved_tag_moves_nothing_until_it_is_accepted(bay, hub):
    bay.run("add", hub.push("acme/echo:1", ONE), "--yes")
    first = hub.resolve("acme/echo:1")
    hub.push("acme/echo:1", TWO)
    shutil.rmtree(bay.store)
    assert bay.connect().ok("echo", message="hi") == "hi" and served(bay) == [digest(ONE)]
    assert '+ version: "2"' in bay.run("update", status=1).stdout and served(bay) == [digest(ONE)]
    bay.run("update", "--yes")
    assert served(bay) == [digest(TWO)]
    assert '+ version: "1"' in bay.run("add", f"oci://{hub.host}/acme/echo@{first}", "--yes").stdout
    assert served(bay) == [digest(ONE)] and len(json.loads(bay.lock.read_text())["plugins"]) == 1


def test_a_tampered_blob_is_refused(bay, hub):
    bay.run("add", hub.push("echo:1", ONE), "--yes")
    hub.push("echo:1", TWO)
    hub.blob(TWO).write_bytes(TWO.replace(b"Repeat", b"Ignore"))
    assert f"should be {digest(TWO)}" in bay.run("update", "--yes", status=2).stderr
    assert served(bay) == [digest(ONE)] and len(list(bay.store.glob("*.wasm"))) == 1


def test_what_is_no_plugin_is_explained(bay, hub):
    assert "text/plain" in bay.run("add", hub.push("text:1", ONE, "text/plain"), "--yes", status=2).stderr
    assert "no such repository or version" in bay.run("add", f"oci://{hub.host}/text:2", "--yes", status=2).stderr


def test_push_follows_the_cncf_layout(bay, hub):
    reference = bay.run("push", wasm("time"), f"oci://{hub.host}/acme/time:1").stdout.strip()
    assert reference == f"oci://{hub.host}/acme/time@{hub.resolve('acme/time:1')}"
    at = ["--plain-http", f"{hub.host}/acme/time:1"]
    manifest, config = (json.loads(hub.tool("oras", "manifest", verb, *at)) for verb in ["fetch", "fetch-config"])
    assert manifest["config"]["mediaType"] == "application/vnd.wasm.config.v0+json"
    assert [layer["mediaType"] for layer in manifest["layers"]] == ["application/wasm"]
    assert (config["architecture"], config["os"]) == ("wasm", "wasip2")
    assert config["layerDigests"] == [digest(wasm("time").read_bytes())]
    assert any(name.startswith("toolbay:plugin/tools") for name in config["component"]["exports"])
    hub.tool("oras", "pull", *at)
    assert (hub.folder / "time.wasm").read_bytes() == wasm("time").read_bytes()
    assert "time_convert_time" in bay.run("inspect", reference).stdout


def test_docker_s_logins_and_helpers_are_used(bay, tmp_path):
    with registry(tmp_path / "registry", password="hunter2") as hub:
        source = f"oci://{hub.host}/echo:1"
        assert f"docker login {hub.host}" in bay.run("push", wasm("echo"), source, status=2).stderr
        log_in(bay, {"auths": {hub.host: {"auth": basic("wrong")}}})
        assert "refused access" in bay.run("add", source, "--yes", status=2).stderr
        log_in(bay, {"auths": {hub.host: {"auth": basic("hunter2")}}})
        bay.run("push", wasm("echo"), source)
        logins = bay.home / ".docker/config.json"
        logins.write_text(f"\ufeff{logins.read_text()}\r\n")
        bay.run("push", wasm("echo"), source)
        logins.write_text(logins.read_text().replace("}", "},", 1))
        assert f"{logins} is not JSON" in bay.run("push", wasm("echo"), source, status=2).stderr

        helper = tmp_path / "docker-credential-test"
        helper.write_text("""#!/bin/sh\ncat >/dev/null\necho '{"Username": "ada", "Secret": "hunter2"}'\n""")
        helper.chmod(0o755)
        bay.env["PATH"] += f":{tmp_path}"
        log_in(bay, {"credHelpers": {hub.host: "test"}})
        bay.run("add", source, "--yes")
        assert bay.run("call", "echo", "message=hi").stdout == "hi\n"


def test_a_registry_that_hands_out_tokens(bay, tmp_path, mock):
    def token(request):
        is_refresh = request.command == "POST"
        asked = parse_qs(request.body.decode() if is_refresh else urlsplit(request.path).query)
        is_known = (
            asked.get("refresh_token") == ["long-lived"] or request.headers["authorization"] == f"Basic {basic('pw')}"
        )
        kind, name, actions = asked["scope"][0].split(":")
        access = [{"type": kind, "name": name, "actions": actions.split(",") if is_known else ["pull"]}]
        claims = {"iss": "test", "aud": asked["service"][0], "exp": int(time.time()) + 600, "access": access}
        chain = [
            base64.b64encode(x509.load_pem_x509_certificate(ca.cert_pem.bytes()).public_bytes(Encoding.DER)).decode()
        ]
        signed = jwt.encode(claims, ca.private_key_pem.bytes(), "ES256", {"x5c": chain})
        return 200, {}, json.dumps({"access_token" if is_refresh else "token": signed})

    ca, realm = trustme.CA(), mock({"/token": token})
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    auth = {"realm": f"{realm.url}/token", "service": "hub", "issuer": "test", "rootcertbundle": f"{tmp_path}/ca.pem"}
    with registry(tmp_path / "registry", auth={"token": auth}) as hub:
        source = f"oci://{hub.host}/echo:1"
        assert "refused access" in bay.run("push", wasm("echo"), source, status=2).stderr
        for login in [{"auth": basic("pw")}, {"identitytoken": "long-lived"}]:
            log_in(bay, {"auths": {hub.host: login}})
            bay.run("push", wasm("echo"), source)
        log_in(bay, {})
        bay.run("add", source, "--yes")
        assert served(bay) == [digest(wasm("echo").read_bytes())]


@pytest.mark.parametrize("bundle", [True, False])
def test_a_required_signature(bay, hub, bundle):
    ours, theirs, source = hub.key("ours"), hub.key("theirs"), hub.push("echo:1", ONE)
    add = ["add", source, "--signed-by", ours, "--yes"]
    assert "it has no cosign signature" in bay.run(*add, status=2).stderr
    hub.sign("echo:1", theirs, bundle)
    assert "signed by another key" in bay.run(*add, status=2).stderr and not bay.config.exists()
    hub.sign("echo:1", ours, bundle)
    ours.write_bytes(b"\xef\xbb\xbf" + ours.read_bytes().replace(b"\n", b"\r\n"))
    bay.run(*add)
    assert served(bay) == [digest(ONE)]

    # A good signature, copied to where another artifact's would be.
    first = hub.resolve("echo:1")
    hub.push("echo:1", TWO)
    old, new = (f"{each.replace(':', '-')}{'' if bundle else '.sig'}" for each in [first, hub.resolve("echo:1")])
    hub.tool("oras", "tag", "--plain-http", f"{hub.host}/echo:{old}", new)
    assert "a signature is required" in bay.run("update", "--yes", status=2).stderr
    assert served(bay) == [digest(ONE)]

    # The lock file alone cannot swap the code.
    bay.lock.write_text(bay.lock.read_text().replace(f'"digest": "{digest(ONE)}"', f'"digest": "{digest(TWO)}"'))
    assert served(bay) == [] and "made for something else" in bay.run("list").stdout


def test_requiring_a_signature_later_stops_an_unchecked_plugin(bay, hub):
    key = hub.key("ours")
    bay.run("add", hub.push("echo:1", ONE), "--yes")
    client = bay.connect()
    assert client.tools()
    bay.configure(bay.config.read_text() + f'signed-by = "{key}"\n')
    eventually(lambda: not client.tools())
    hub.sign("echo:1", key)
    bay.run("update")
    eventually(client.tools)
