"""OCI artifacts and signatures, against a real registry, oras and cosign."""

import base64
import collections
import gzip
import json
import shutil
import tarfile
import time
from urllib.parse import parse_qs, urlsplit

import httpx
import jwt
import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from harness import eventually, wasm
from harness.registry import DOCKER, OCI, archive, digest, registry, served, with_manifest

ONE, TWO = (with_manifest(wasm("echo").read_bytes(), version=version) for version in "12")


@pytest.fixture
def hub(tmp_path):
    with registry(tmp_path / "registry") as hub:
        yield hub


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


def credential_program(bay, name, prints, status=0):
    program = bay.folder / f"docker-credential-{name}"
    program.write_text(f"#!/bin/sh\ncat >/dev/null\necho '{prints}'\nexit {status}\n")
    program.chmod(0o755)
    bay.env["PATH"] += f":{bay.folder}"


@pytest.fixture
def front(hub, mock):
    """Passes requests on to the registry, unless `front.overrides` has a function for the start of the path."""

    def answer(request):
        for start, override in front.overrides.items():
            if request.path.startswith(start) and (page := override(request)):
                return page
        headers = {"accept": request.headers["accept"]}
        passed = httpx.get(f"http://{hub.host}{request.path}", headers=headers, trust_env=False)
        return passed.status_code, {"content-type": passed.headers["content-type"]}, passed.content

    front = mock(collections.UserDict())
    front.pages.get = lambda *_: answer
    front.overrides, front.host = {}, front.url.removeprefix("http://")
    return front


def test_an_empty_login_is_none_and_the_first_that_docker_would_use_is_sent(bay, hub, front):
    def demand_a_token(request):
        if request.headers["authorization"] != "Bearer granted":
            return 401, {"www-authenticate": f'Bearer realm="{front.url}/token"'}, ""

    def login_sent(config):
        log_in(bay, config)
        front.requests.clear()
        said = bay.run("inspect", f"oci://{front.host}/echo:1", "--log", "debug").stderr
        assert "hunter2" not in said and basic("hunter2") not in said
        (request,) = (each for each in front.requests if each["path"].startswith("/token"))
        assert request["method"] == "GET"
        return request["headers"].get("authorization", "").removeprefix("Basic ")

    hub.push("echo:1", ONE)
    front.overrides = {"/token": lambda _: (200, {}, '{"token": "", "access_token": "granted"}'), "/": demand_a_token}
    credential_program(bay, "full", '{"Username": "ada", "Secret": "stored"}')
    credential_program(bay, "blank", '{"ServerURL": "", "Username": "", "Secret": ""}')
    credential_program(bay, "bare", "{}")
    credential_program(bay, "none", "credentials not found in native keychain", status=1)
    inline = {"auths": {front.host: {"auth": basic("inline"), "identitytoken": ""}}}

    assert login_sent({"credsStore": "", "auths": {front.host: {"auth": "", "identitytoken": ""}}}) == ""
    assert login_sent({"auths": {front.host: {"auth": "Og=="}}}) == ""
    for program in ["blank", "bare", "none"]:
        assert login_sent(inline | {"credsStore": program}) == ""
    assert login_sent(inline | {"credsStore": "full"}) == basic("stored")
    assert login_sent(inline | {"credsStore": "none", "credHelpers": {front.host: "full"}}) == basic("stored")
    assert login_sent(inline | {"credsStore": "full", "credHelpers": {front.host: ""}}) == basic("inline")
    bay.env |= {"DOCKER_CONFIG": "", "DOCKER_AUTH_CONFIG": ""}
    assert login_sent(inline | {"credsStore": ""}) == basic("inline")

    bay.env["DOCKER_AUTH_CONFIG"] = json.dumps({"auths": {front.host: {"auth": basic("hunter2")}}})
    assert login_sent({"credsStore": "full"}) == basic("hunter2")
    for useless in [bay.env["DOCKER_AUTH_CONFIG"].replace(front.host, "other.test"), '{"auths": "hunter2']:
        bay.env["DOCKER_AUTH_CONFIG"] = useless
        assert login_sent(inline) == basic("inline")
    log_in(bay, {"credsStore": "absent"})
    assert "docker-credential-absent" in bay.run("inspect", f"oci://{front.host}/echo:1", status=2).stderr


def test_a_signature_is_found_however_the_registry_lists_referrers(bay, hub, front, mock):
    def page(entries, link=None):
        headers = {"content-type": OCI[3]} | ({"link": f'<{link}>; rel="next"'} if link else {})
        return 200, headers, json.dumps({"manifests": entries})

    def add(referrers, status=0):
        front.overrides = {"/v2/echo/referrers/": referrers}
        bay.lock.unlink(missing_ok=True)
        return bay.run("add", f"oci://{front.host}/echo:1", "--signed-by", key, "--yes", status=status).stderr

    key = hub.key("ours")
    hub.push("echo:1", ONE)
    hub.sign("echo:1", key)
    for refusal in [(400, {}, ""), (406, {}, ""), (200, {"content-type": "text/html"}, "<html>")]:
        assert digest(ONE) in add(lambda _, refusal=refusal: refusal)
    assert "500" in add(lambda _: (500, {}, ""), status=2)

    listed = hub.tool(
        "oras", "manifest", "fetch", "--plain-http", f"{hub.host}/echo:{hub.resolve('echo:1').replace(':', '-')}"
    )
    (signature,) = json.loads(listed)["manifests"]
    signature["artifactType"] = "application/vnd.dev.sigstore.bundle.v0.3+json"
    others = [{"mediaType": OCI[0], "digest": digest(b"%d" % number), "artifactType": "sbom"} for number in range(80)]
    pages = {"": page(others, "?page=2"), "page=2": page([signature], "?page=3"), "page=3": page(others)}
    assert digest(ONE) in add(lambda request: pages[urlsplit(request.path).query])

    assert "longer than the limit" in add(lambda _: page([], "?again"), status=2)
    elsewhere = mock({})
    assert "another server" in add(lambda _: page([], elsewhere.url), status=2) and elsewhere.requests == []


def packed(component):
    return gzip.compress(archive({"plugin.wasm": component}), mtime=0)


def zstd(data):
    """A frame whose blocks are all stored as they are."""
    blocks = [data[start : start + 65536] for start in range(0, len(data), 65536)]
    stored = b"".join((len(block) << 3).to_bytes(3, "little") + block for block in blocks)
    return b"\x28\xb5\x2f\xfd\x00\x50" + stored + b"\x01\0\0"


def push_files(hub, name, files, *arguments):
    for path, contents in files.items():
        (hub.folder / path).parent.mkdir(exist_ok=True)
        (hub.folder / path).write_bytes(contents)
    hub.tool("oras", "push", "--plain-http", f"{hub.host}/{name}", *(arguments or files))


PUSHES = {
    "docker": lambda hub, name, code: hub.push_image(name, packed(b"old"), packed(code), archive({"README": b"x"})),
    "docker list": lambda hub, name, code: hub.push_index(name, packed(code), kinds=DOCKER),
    "buildx": lambda hub, name, code: hub.push_index(name, gzip.compress(archive({"./app/echo.wasm": code}))),
    "zstd": lambda hub, name, code: hub.push_index(
        name, zstd(archive({"a.wasm": code})), kinds=[kind.replace("gzip", "zstd") for kind in OCI]
    ),
    "artifact in an index": lambda hub, name, code: hub.push_index(
        name, code, kinds=[*OCI[:2], "application/wasm", OCI[3]]
    ),
    "oras": lambda hub, name, code: push_files(hub, name, {"echo.wasm": code, "README.md": b"Read me"}),
    "oras folder": lambda hub, name, code: push_files(hub, name, {"dist/echo.wasm": code}, "dist"),
}


@pytest.mark.parametrize("push", PUSHES.values(), ids=PUSHES)
def test_a_component_in_an_image_is_installed_and_pinned(bay, hub, push):
    push(hub, "echo:1", ONE)
    bay.run("add", f"oci://{hub.host}/echo:1", "--yes")
    assert "up to date" in bay.run("update").stderr
    push(hub, "echo:1", TWO)
    shutil.rmtree(bay.store)
    assert bay.run("call", "echo", "message=hi").stdout == "hi\n" and served(bay) == [digest(ONE)]
    bay.run("update", "--yes")
    assert served(bay) == [digest(TWO)]
    bay.run("remove", "echo")
    assert [*bay.store.glob("*.wasm"), *bay.store.glob("*.image")] == []


@pytest.mark.parametrize("kind", ["docker", "buildx", "oras"])
def test_an_image_s_signature_covers_its_component_and_no_other(bay, hub, kind):
    key, source = hub.key("ours"), f"oci://{hub.host}/echo:1"
    PUSHES[kind](hub, "echo:1", ONE)
    assert "it has no cosign signature" in bay.run("add", source, "--signed-by", key, "--yes", status=2).stderr
    hub.sign("echo:1", key)
    bay.run("add", source, "--signed-by", key, "--yes")
    shutil.rmtree(bay.store)
    assert served(bay) == [digest(ONE)]

    # Another config brings unsigned code into the store, and the lock file is edited to name that.
    PUSHES[kind](hub, "echo:1", TWO)
    assert "a signature is required" in bay.run("update", "--yes", status=2).stderr
    bay.run("add", source, "--yes", "--config", bay.home / "other.toml")
    (unsigned,) = json.loads((bay.home / "other.lock").read_text())["plugins"]
    lock = json.loads(bay.lock.read_text())
    for field, cause in [("digest", "not what the lock file says"), ("image", "made for something else")]:
        lock["plugins"][0][field] = unsigned[field]
        bay.lock.write_text(json.dumps(lock))
        assert cause in bay.run("list").stdout
        bay.run("call", "echo", "message=hi", status=2)


def test_the_same_code_in_a_new_image_is_pinned_to_that_image(bay, hub):
    hub.push_image("echo:1", packed(ONE))
    bay.run("add", f"oci://{hub.host}/echo:1", "--yes")
    rebuilt = hub.push_image("echo:1", packed(ONE), archive({"README": b"new"}))
    bay.run("update")
    lock = json.loads(bay.lock.read_text())
    assert lock["plugins"][0]["image"] == rebuilt["digest"] and "earlier" not in lock


def test_an_image_that_is_too_large_or_unclear_is_refused(bay, hub):
    def zeros(name, megabytes):
        entry = tarfile.TarInfo(name)
        entry.size = megabytes << 20
        return gzip.compress(entry.tobuf()) + gzip.compress(bytes(1 << 20)) * megabytes

    link = tarfile.TarInfo("plugin.wasm")
    link.type, link.linkname = tarfile.SYMTYPE, str(wasm("echo"))
    for layers, cause in [
        ([zeros("plugin.wasm", 1024)], "unpacks to more than the limit of 256"),
        ([zeros("filler", 1), zeros("more", 256), packed(ONE)], "unpacks to more than the limit of 256"),
        ([packed(ONE)] * 33, "32 layers"),
        ([archive({"a.wasm": ONE, "b.wasm": TWO})], "several .wasm files"),
        ([link.tobuf()], "no .wasm file"),
        ([packed(ONE)[:5000]], "cannot unpack a layer"),
    ]:
        hub.push_image("echo:1", *layers)
        assert cause in bay.run("add", f"oci://{hub.host}/echo:1", "--yes", status=2).stderr
    assert not bay.config.exists() and not list(bay.store.glob("*.wasm"))
