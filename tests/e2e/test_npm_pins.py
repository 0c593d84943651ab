"""An npm plugin after it has been added: other machines and releases, updates, rollbacks and publishing."""

import json
import shutil
import ssl
import subprocess
import uuid

import pytest
import trustme
from harness import Bay, wasm
from harness.npm_registry import NpmRegistry, tarball
from harness.npm_server import (
    ask,
    pinned_packages,
    pins,
    publish_library,
    publish_server,
    remove_node,
    server,
    write_files,
)
from harness.registry import registry, served, with_manifest
from harness.sources import copy_config, install_runtime


@pytest.fixture
def other(bay, tmp_path):
    """Another machine, which has the runtime and no Node."""
    (tmp_path / "other").mkdir()
    other = Bay(tmp_path / "other", bay.env["XDG_CACHE_HOME"])
    install_runtime(other)
    remove_node(other)
    yield other
    other.close()


@pytest.fixture
def mirror():
    mirror = NpmRegistry(token="mirror-token")
    yield mirror
    mirror.close()


def add_notes(bay, npm, source="npm:notes-mcp"):
    publish_library(npm, "@team/a")
    publish_server(npm, dependencies={"@team/a": "1"})
    bay.run("add", source, "--yes")


def upgrade_runtime(bay, release):
    """Gives the runtime other bytes, as a new release would, in a way that needs no new compile."""
    runtime = install_runtime(bay)
    runtime.write_bytes(with_manifest(runtime.read_bytes(), description=release))


def token_line(registry, token):
    return f"{registry.url.removeprefix('http:')}/:_authToken={token}\n"


def test_another_machine_builds_the_same_plugin_without_node(bay, npm, other):
    add_notes(bay, npm)
    publish_library(npm, "@team/a", "1.1.0")
    copy_config(bay, other)
    other.env["NPM_CONFIG_REGISTRY"] = npm.url
    assert other.connect().ok("notes_load", name="@team/a") == '"@team/a 1.0.0"'
    assert served(other) == served(bay) and other.lock.read_text() == bay.lock.read_text()


def test_another_machine_uses_its_own_registries_and_each_token_goes_only_to_its_own(bay, npm, other, mirror, mock):
    add_notes(bay, npm)
    copy_config(bay, other)
    # This registry has its tarballs at a path of its own, and that leads to another server.
    files = {"package.json": {"name": "@team/a", "version": "1.0.0"}, "index.js": 'module.exports = "@team/a 1.0.0";'}
    path = mirror.publish_tarball(tarball(files), path="/download/1")
    storage = mock({"/blob": (200, {}, tarball(files))})
    mirror.pages[path] = (302, {"location": f"{storage.url}/blob"}, "")

    npmrc = f"registry={npm.url}\n@team:registry={mirror.url}\n"
    (other.home / ".npmrc").write_text(npmrc)
    assert "401 Unauthorized; put a token for it in ~/.npmrc" in other.run("call", "notes_argv", status=None).stderr

    (other.home / ".npmrc").write_text(npmrc + token_line(mirror, "${TEAM_TOKEN}"))
    other.env["TEAM_TOKEN"] = mirror.token
    assert ask(other, "notes_load", name="@team/a") == "@team/a 1.0.0"
    assert storage.requests and not any("authorization" in seen["headers"] for seen in storage.requests + npm.requests)


def test_npms_global_file_is_found_where_its_installation_says(bay, npm, other):
    add_notes(bay, npm)
    copy_config(bay, other)
    files = {
        "share/npm/bin/npm-cli.js": "",
        "share/npm/npmrc": f"globalconfig={other.folder}/etc/npmrc\nregistry={npm.url}/wrong\n",
        "etc/npmrc": f"registry={npm.url}\n",
    }
    write_files(other.folder, files)
    (other.folder / "npm").symlink_to("share/npm/bin/npm-cli.js")
    other.env["PATH"] = str(other.folder)
    # Were neither file read, this would keep the download from going to the public registry.
    other.env["npm_config_https_proxy"] = npm.url
    assert ask(other, "notes_load", name="@team/a") == "@team/a 1.0.0"


def test_a_private_registrys_token_and_host_stay_out_of_all_that_is_written(bay, mirror):
    mirror.serve_to(bay)
    publish_server(mirror)
    assert "run `npm login`" in bay.run("add", "npm:notes-mcp", "--yes", status=2).stderr
    (bay.home / ".npmrc").write_text(token_line(mirror, mirror.token))
    bay.run("add", "npm:notes-mcp", "--yes")
    for file in [bay.config, bay.lock, *bay.store.glob("*.builds/*.wasm")]:
        assert mirror.token.encode() not in file.read_bytes() and mirror.url[7:].encode() not in file.read_bytes()


def test_a_registry_is_trusted_by_npms_cafile(bay):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(bay.home / "ca.pem")
    (bay.home / ".npmrc").write_text(f"cafile={bay.home}/ca.pem\n")
    npm = NpmRegistry(tls=tls).serve_to(bay)
    add_notes(bay, npm)
    npm.close()
    assert ask(bay, "notes_argv") == []


def test_what_npm_has_in_its_cache_is_added_with_no_network(bay, npm):
    publish_server(npm)
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-update-notifier", "--prefix", ".", "notes-mcp"]
    subprocess.run(install, cwd=bay.folder, env=bay.env, check=True, capture_output=True)
    npm.requests.clear()
    bay.env["npm_config_offline"] = "true"
    bay.run("add", "npm:notes-mcp", "--yes")
    assert ask(bay, "notes_argv") == []
    shutil.rmtree(bay.store)
    shutil.rmtree(bay.home / ".npm")
    assert "`offline` is on" in bay.run("call", "notes_argv", status=None).stderr and npm.requests == []


def test_a_download_that_fails_once_is_tried_again(bay, npm):
    path = publish_server(npm)
    answers = iter([lambda _: (503, {}, ""), npm.pages[path]])
    npm.pages[path] = lambda request: next(answers)(request)
    bay.run("add", "npm:notes-mcp", "--yes")
    assert [seen["path"] for seen in npm.requests].count(path) == 2


def test_other_code_than_what_is_pinned_is_never_served(bay, npm):
    add_notes(bay, npm)
    shutil.rmtree(bay.store)
    publish_library(npm, "@team/a", description="published again")
    error = bay.run("call", "notes_argv", status=None).stderr
    assert "cannot get @team/a@1.0.0" in error and "its integrity is" in error

    lock = json.loads(bay.lock.read_text())
    republished = npm.packages["@team/a"]["versions"]["1.0.0"]
    lock["plugins"][0]["npm"]["packages"][1]["integrity"] = republished["dist"]["integrity"]
    bay.lock.write_text(json.dumps(lock))
    assert "are not those that were accepted" in bay.run("call", "notes_argv", status=None).stderr


def test_a_damaged_component_is_built_again_with_no_network(bay, npm):
    add_notes(bay, npm)
    npm.pages.clear()
    [component] = bay.store.glob("*.builds/*.wasm")
    whole = component.read_bytes()
    component.write_bytes(whole[:-1] + b"!")
    assert ask(bay, "notes_argv") == [] and component.read_bytes() == whole


def test_an_upgrade_brings_its_runtime_with_no_network_or_node_and_leaves_the_lock_alone(bay, npm):
    add_notes(bay, npm)
    lock, digests, path = bay.lock.read_text(), served(bay), bay.env["PATH"]
    remove_node(bay)
    npm.requests.clear()
    for release in ["second release", "third release"]:
        upgrade_runtime(bay, release)
        assert ask(bay, "notes_load", name="@team/a") == "@team/a 1.0.0"
        digests += served(bay)
    assert len(set(digests)) == 3 and npm.requests == []
    components = [file.read_bytes() for file in bay.store.glob("*.builds/*.wasm")]
    assert len(components) == 2 and all(b" release" in component for component in components)

    bay.env["PATH"] = path
    assert "notes is up to date" in bay.run("update").stderr and bay.lock.read_text() == lock


@pytest.mark.parametrize("trouble", ["no runtime", "a runtime that cannot pack", "no tarballs"])
def test_an_upgrade_that_cannot_build_a_plugin_goes_on_serving_it(bay, npm, trouble):
    add_notes(bay, npm)
    npm.pages.clear()
    if trouble == "no runtime":
        install_runtime(bay).unlink()
    elif trouble == "a runtime that cannot pack":
        install_runtime(bay, contents=wasm("echo").read_bytes())
    else:
        upgrade_runtime(bay, "second release")
        for file in bay.store.glob("*.builds/*.tarball"):
            file.unlink()
    assert bay.connect().ok("notes_argv") == "[]"
    bay.logged("goes on with the runtime of another release")


def test_an_upgrade_that_breaks_a_server_goes_on_with_the_build_that_worked(bay, npm):
    publish_server(npm, code=server('if (!/node$/.test(process.execPath)) throw new Error("a strange runtime");'))
    bay.run("add", "npm:notes-mcp", "--yes")
    working = served(bay)
    for broken in [b"/usr/bin/nod2", b"/usr/bin/nod3"]:
        runtime = install_runtime(bay)
        runtime.write_bytes(runtime.read_bytes().replace(b"/usr/bin/node", broken))
        called = bay.run("call", "notes_argv")
        assert called.stdout == "[]\n" and "the old version is still served" in called.stderr
        assert bay.connect().ok("notes_argv") == "[]" and served(bay) == working
    assert "a strange runtime" in bay.run("check", status=1).stdout

    upgrade_runtime(bay, "a release that mends it")
    assert bay.run("call", "notes_argv").stderr == "" and served(bay) != working


def test_a_build_that_has_started_once_is_not_tried_out_again(bay, npm):
    publish_server(npm, code=server('console.error("it starts");'))
    bay.run("add", "npm:notes-mcp", "--yes")
    # Tests share a cache, which must not know this build from an earlier run.
    upgrade_runtime(bay, f"release {uuid.uuid4()}")
    assert [bay.run("call", "notes_argv").stderr.count("it starts") for _ in range(2)] == [2, 1]


def test_update_shows_versions_dependencies_and_tools_and_rollback_undoes_it_offline(bay, npm):
    for name in ["kept", "dropped", "added", "moved"]:
        publish_library(npm, name)
    publish_server(npm, dependencies={"kept": "1", "dropped": "1", "moved": "1"})
    bay.run("add", "npm:notes-mcp", "--yes")
    first = pins(bay)
    publish_library(npm, "moved", "1.1.0")
    newer = server(more_tools=["erase"])
    publish_server(npm, version="2.0.0", code=newer, dependencies={"kept": "1", "added": "1", "moved": "1"})

    npm.requests.clear()
    shown = bay.run("update", status=1).stdout
    changes = {line for line in shown.splitlines() if line.startswith(("- ", "+ "))}
    assert changes >= {"- notes-mcp 1.0.0", "+ notes-mcp 2.0.0", "- moved 1.0.0", "+ moved 1.1.0"}
    assert changes >= {"+ added 1.0.0", "- dropped 1.0.0"} and not any("kept" in line for line in changes)
    assert "New tool erase" in shown and "Removed tool" not in shown
    assert not any("kept-1.0.0.tgz" in seen["path"] for seen in npm.requests)
    assert pins(bay) == first and len(list(bay.store.glob("*.builds"))) == 1

    bay.run("update", "--yes")
    assert ask(bay, "notes_load", name="moved") == "moved 1.1.0"
    npm.pages.clear()
    remove_node(bay)
    assert "+ notes-mcp 1.0.0" in bay.run("rollback", "notes", "--yes").stdout
    assert pins(bay) == first and ask(bay, "notes_load", name="moved") == "moved 1.0.0"

    bay.run("remove", "notes")
    assert not list(bay.store.glob("*.builds"))


def test_another_version_is_the_same_plugin_and_another_package_is_not(bay, npm):
    for name, version in [("notes-mcp", "1.0.0"), ("notes-mcp", "2.0.0"), ("mcp-notes", "1.0.0")]:
        publish_server(npm, name, version)
    bay.run("add", "npm:notes-mcp@1", "--yes", "--", "--tidy")
    assert "+ notes-mcp 2.0.0" in bay.run("add", "npm:notes-mcp@2", "--yes").stdout
    assert pinned_packages(bay) == ["notes-mcp@2.0.0"] and ask(bay, "notes_argv") == ["--tidy"]
    assert "add --replace" in bay.run("add", "npm:mcp-notes", "--yes", status=2).stderr
    bay.run("add", "npm:mcp-notes", "--yes", "--replace")
    assert ask(bay, "notes_argv") == []


def test_a_pushed_plugin_is_signed_and_served_with_no_node_runtime_or_network(bay, npm, other, tmp_path):
    publish_server(npm)
    bay.run("add", "npm:notes-mcp", "--yes", "--env", "TEAM=a-setting-5e1f", "--", "an-argument-5e1f")
    install_runtime(other).unlink()
    with registry(tmp_path / "registry") as hub:
        reference = f"oci://{hub.host}/acme/notes:1"
        bay.run("push", "notes", reference)
        hub.sign("acme/notes:1", key := hub.key("acme"))
        other.run("add", reference, "--signed-by", key, "--yes", "--", "its own")
    assert ask(other, "notes_argv") == ["its own"] and served(other) == served(bay)
    [component] = other.store.glob("*.wasm")
    assert b"-5e1f" not in component.read_bytes()
