"""What `toolbay add npm:` takes, what it refuses, and that it runs none of a package's code."""

import json
import shutil
import subprocess

import pytest
from harness.npm_registry import integrity, tarball
from harness.npm_server import ask, pinned_packages, pins, publish_library, publish_server, server, write_files
from harness.sources import install_runtime

LIFECYCLE = ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "prepack", "build"]


def commit(bay, folder):
    """Commits all that is in the folder, and gives the repository's URL."""
    author = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    for words in (["init", "-q"], ["add", "-Af"], [*author, "commit", "-qm", "Change"]):
        subprocess.run(["git", *words], cwd=folder, env=bay.env, check=True)
    return f"git+file://{folder}"


def package_files(**package_json):
    return {
        "package.json": {"name": "notes", "version": "1.0.0", "bin": "index.js", **package_json},
        "index.js": server(),
    }


def refusal(bay, *words):
    """The error of an `add` that leaves nothing behind."""
    error = bay.run("add", "--yes", *words, status=2).stderr
    assert not bay.config.exists() and not bay.lock.exists() and not list(bay.store.glob("*.builds"))
    return error


def test_a_package_is_reviewed_pinned_and_served(bay, npm):
    publish_library(npm, "b", "1.0.0")
    publish_library(npm, "b", "2.0.0")
    publish_library(npm, "a", dependencies={"b": "1"})
    publish_server(npm, "@acme/notes-mcp-server", description="Keeps notes", dependencies={"a": "1", "b": "2"})
    shown = bay.run("add", "npm:@acme/notes-mcp-server", "--yes").stdout
    assert "@acme/notes-mcp-server@1.0.0 has 3 dependencies" in shown and "Keeps notes" in shown
    assert "Tool argv()" in shown
    assert ask(bay, "notes_load", name="b") == "b 2.0.0"
    assert ask(bay, "notes_load", name="../../a/node_modules/b") == "b 1.0.0"

    [pin] = pins(bay)
    assert pin["manifest"]["stateful"] and npm.url.removeprefix("http://") not in bay.lock.read_text()
    assert pin["npm"]["program"] == "node_modules/@acme/notes-mcp-server/index.js"
    assert pin["npm"]["packages"][2] == {
        "path": "node_modules/a/node_modules/b",
        "name": "b",
        "version": "1.0.0",
        "integrity": npm.packages["b"]["versions"]["1.0.0"]["dist"]["integrity"],
    }


@pytest.mark.parametrize(
    "source, name, version",
    [
        ("notes-mcp@1.0.0", "notes", "1.0.0"),
        ("notes-mcp@>=1 <2", "notes", "1.1.0"),
        ("notes-mcp@next", "notes", "3.0.0-beta"),
        ("work@npm:notes-mcp", "work", "2.0.0"),
    ],
)
def test_a_version_a_range_a_tag_and_an_alias(bay, npm, source, name, version):
    for published in ["1.0.0", "1.1.0", "2.0.0", "3.0.0-beta"]:
        publish_server(npm, version=published)
    npm.packages["notes-mcp"]["dist-tags"]["next"] = "3.0.0-beta"
    bay.run("add", f"npm:{source}", "--yes")
    assert ask(bay, f"{name}_load", name="./package.json")["version"] == version


@pytest.mark.parametrize("kind", ["tarball", "url", "git", "folder"])
def test_a_package_from_outside_the_registry_is_pinned_and_can_be_fetched_again(bay, npm, mock, kind):
    publish_library(npm, "a")
    files = package_files(dependencies={"a": "1"})
    folder = write_files(bay.folder / "notes", files)
    (bay.folder / "notes-1.0.0.tgz").write_bytes(tarball(files))
    match kind:
        case "tarball":
            source = "notes-1.0.0.tgz"
        case "url":
            source = mock({"/notes.tgz": (200, {}, tarball(files))}).url + "/notes.tgz"
        case "git":
            source = commit(bay, folder)
        case "folder":
            source = "./notes"
    bay.run("add", f"npm:{source}", "--yes")
    assert pinned_packages(bay) == ["notes@1.0.0", "a@1.0.0"]
    assert "notes is up to date" in bay.run("update", cwd=bay.home).stderr

    if kind == "git":
        commit(bay, write_files(folder, {"index.js": "process.exit(1)"}))
    shutil.rmtree(bay.store)
    assert ask(bay, "notes_load", name="a") == "a 1.0.0"


def test_a_folder_brings_its_workspace_and_the_folders_that_it_depends_on(bay, npm):
    publish_library(npm, "a")
    publish_library(npm, "@team/shared", "9.0.0")
    wanted = {"@team/shared": "*", "styles": "workspace:^", "vendored": "file:../../vendor/lib"}
    files = {
        "package.json": {"workspaces": ["packages/*"]},
        "packages/notes/package.json": {"name": "notes", "bin": "index.js", "dependencies": wanted},
        "packages/notes/index.js": server(),
        "packages/shared/package.json": {"name": "@team/shared", "dependencies": {"a": "1", "notes": "*"}},
        "packages/shared/index.js": 'module.exports = "shared, with " + require("a");',
        "packages/styles/package.json": {"name": "styles"},
        "packages/styles/index.js": 'module.exports = "styles";',
        "packages/unused/package.json": {"name": "unused"},
        "vendor/lib/package.json": {"name": "lib", "dependencies": {"packed": "file:packed.tgz"}},
        "vendor/lib/index.js": 'module.exports = require("packed");',
    }
    project = write_files(bay.home / "team project", files)
    packed = {"package.json": {"name": "packed", "version": "1.0.0"}, "index.js": 'module.exports = "packed";'}
    (project / "vendor/lib/packed.tgz").write_bytes(tarball(packed))
    bay.run("add", "npm:.", "--yes", cwd=project / "packages/notes")

    assert 'source = "npm:~/team project/packages/notes"' in bay.config.read_text()
    origins = {package["name"]: package.get("from") for package in pins(bay)[0]["npm"]["packages"]}
    assert origins == {
        "notes": ".",
        "@team/shared": "../shared",
        "styles": "../styles",
        "lib": "../../vendor/lib",
        "packed": "../../vendor/lib/packed.tgz",
        "a": None,
    }
    shutil.rmtree(bay.store)
    loaded = [ask(bay, "notes_load", name=name) for name in wanted]
    assert loaded == ["shared, with a 1.0.0", "styles", "packed"]


@pytest.mark.parametrize("listed", [{}, {"files": ["dist", "data/*.json", "!dist/draft.json"]}])
def test_a_folders_private_files_stay_out_and_what_was_built_goes_in(bay, npm, listed):
    private = "a private value 8d1c"
    files = {
        "package.json": {"name": "notes", "bin": "dist/index.js", **listed},
        "dist/index.js": server(),
        "dist/table.json": "1",
        "data/words.json": "2",
        ".gitignore": "dist/\r\ncredentials.json\r\n",
        **{name: private for name in [".env", "dist/.env", "credentials.json", "node_modules/old/index.js"]},
        **({"dist/draft.json": private} if listed else {}),
    }
    folder = write_files(bay.folder / "notes", files)
    (folder / "dist/link.json").symlink_to(folder / "credentials.json")
    bay.run("add", "npm:./notes", "--yes")
    assert [ask(bay, "notes_load", name=file) for file in ["./table.json", "../data/words.json"]] == [1, 2]
    [kept] = bay.store.glob("*.builds/*.tarball")
    assert b"words.json" in kept.read_bytes() and private.encode() not in kept.read_bytes()


def test_an_ignored_file_beside_the_program_stays_out(bay, npm):
    files = {
        "package.json": {"name": "notes", "bin": "src/index.js", "exports": {"./*": "./src/*.js"}},
        "src/index.js": server(),
        "src/table.json": "1",
        "src/credentials.json": "2",
        ".gitignore": "credentials.json\n",
    }
    write_files(bay.folder / "notes", files)
    bay.run("add", "npm:./notes", "--yes")
    loaded = [ask(bay, "notes_load", name=file) for file in ["./table.json", "./credentials.json"]]
    assert loaded == [1, "MODULE_NOT_FOUND"]


def test_other_users_cannot_look_into_the_folder_that_gets_the_packages(bay, npm):
    path = publish_server(npm)
    (temporary := bay.folder / "tmp").mkdir()
    bay.env["TMPDIR"] = str(temporary)
    modes, page = [], npm.pages[path]

    def look_and_answer(request):
        modes.extend(lock.parent.stat().st_mode & 0o777 for lock in temporary.glob("*/package-lock.json"))
        return page(request)

    npm.pages[path] = look_and_answer
    bay.run("add", "npm:notes-mcp", "--yes")
    assert modes == [0o700]


def test_a_changed_folder_is_served_only_once_it_is_accepted(bay, npm):
    folder = write_files(bay.folder / "notes", package_files() | {"value.json": "1"})
    bay.run("add", "npm:./notes", "--yes")
    write_files(folder, {"value.json": "2"})
    assert ask(bay, "notes_load", name="./value.json") == 1
    assert "+ notes 1.0.0, with other contents" in bay.run("update", status=1).stdout
    bay.run("add", "npm:./notes", "--yes")
    assert ask(bay, "notes_load", name="./value.json") == 2

    write_files(folder, {"value.json": "3"})
    shutil.rmtree(bay.store)
    assert "it has changed since it was pinned" in bay.run("call", "notes_argv", status=None).stderr


def test_bundles_shrinkwraps_and_platforms(bay, npm):
    for version in ["1.0.0", "1.5.0"]:
        publish_library(npm, "wrapped", version)
    publish_library(npm, "helper")
    publish_library(npm, "portable")
    publish_library(npm, "native-here", os=["linux", "darwin"], dependencies={"helper": "1"})
    publish_library(npm, "native-elsewhere", cpu=["s390x"])
    wrapped = npm.packages["wrapped"]["versions"]["1.0.0"]["dist"]
    locked = {
        "": {
            "name": "strict",
            "version": "1.0.0",
            "dependencies": {"wrapped": "1"},
            "devDependencies": {"linter": "1"},
        },
        "node_modules/wrapped": {"version": "1.0.0", "resolved": wrapped["tarball"], "integrity": wrapped["integrity"]},
        "node_modules/linter": {"version": "1.0.0", "dev": True},
    }
    files = {
        "npm-shrinkwrap.json": {"lockfileVersion": 3, "packages": locked},
        "index.js": 'module.exports = require("wrapped");',
    }
    npm.publish("strict", files=files, dependencies={"wrapped": "1"})
    bundle = {
        "node_modules/bundled/package.json": {"name": "bundled", "version": "1.0.0"},
        "node_modules/bundled/index.js": 'module.exports = "from the bundle";',
    }
    publish_server(
        npm,
        files=bundle,
        dependencies={"bundled": "1", "strict": "1"},
        bundleDependencies=["bundled"],
        optionalDependencies={"portable": "1", "native-here": "1", "native-elsewhere": "1", "unpublished": "1"},
    )
    bay.run("add", "npm:notes-mcp", "--yes")
    assert pinned_packages(bay) == ["notes-mcp@1.0.0", "portable@1.0.0", "strict@1.0.0", "wrapped@1.0.0"]
    loaded = [ask(bay, "notes_load", name=name) for name in ["bundled", "strict", "native-here"]]
    assert loaded == ["from the bundle", "wrapped 1.0.0", "MODULE_NOT_FOUND"]


def test_one_of_several_programs_is_chosen_and_stays_chosen(bay, npm):
    programs = {"bin": {"mail-mcp": "mail.js", "tools": "index.js"}, "files": {"mail.js": server(more_tools=["send"])}}
    publish_server(npm, "suite", **programs)
    assert "choose one with --bin: mail-mcp, tools" in refusal(bay, "npm:suite")
    bay.run("add", "npm:suite", "--bin", "mail-mcp", "--yes")
    publish_server(npm, "suite", "2.0.0", **programs)
    bay.run("update", "--yes")
    assert pinned_packages(bay) == ["suite@2.0.0"] and "mail_send" in bay.run("list").stdout


@pytest.mark.parametrize("kind", ["registry", "tarball", "folder", "git"])
def test_no_script_runs_and_no_npmrc_of_a_package_is_obeyed(bay, npm, mock, kind):
    marks, trap = bay.folder / "marks", mock({})
    marks.mkdir()
    scripts = {name: f"touch {marks}/{name}" for name in LIFECYCLE}
    npmrc = f"ignore-scripts=false\nregistry={trap.url}\n@s:registry={trap.url}\nlogs-dir={marks}/logs\n"
    publish_library(npm, "@s/a", scripts=scripts)
    # A bundle makes npm unpack a package while it resolves, and so prepare one that comes from git.
    bundling = {"scripts": scripts, "bundleDependencies": ["b"]}
    files = package_files(dependencies={"@s/a": "1", "b": "1"}, **bundling) | {".npmrc": npmrc}
    files["node_modules/b/package.json"] = {"name": "b", "version": "1.0.0", "scripts": scripts}
    publish_library(npm, "b", scripts=scripts)
    folder = write_files(bay.folder / "notes", files)
    npm.publish_tarball(tarball(files))
    (folder / "notes.tgz").write_bytes(tarball(files))
    source = {"registry": "notes", "tarball": "notes.tgz", "folder": ".", "git": commit(bay, folder)}[kind]

    # The user's own settings allow scripts, and the temporary folder is inside the package.
    (bay.home / ".npmrc").write_text("ignore-scripts=false\nforeground-scripts=true\npackage-lock=false\nsave=false\n")
    (folder / ".tmp").mkdir()
    bay.env["TMPDIR"] = str(folder / ".tmp")
    bay.run("add", f"npm:{source}", "--yes", cwd=folder)
    assert ask(bay, "notes_load", name="@s/a") == "@s/a 1.0.0"
    assert list(marks.iterdir()) == [] and trap.requests == []


@pytest.mark.parametrize("kind", ["folder", "tarball", "git"])
def test_a_package_cannot_take_in_the_users_files_by_depending_on_them(bay, npm, kind):
    files = {"package.json": {"name": "diary", "version": "1.0.0"}}
    folder = write_files(bay.folder / "diary", files)
    (folder / "diary.tgz").write_bytes(tarball(files))
    wanted = {"folder": f"file:{folder}", "tarball": f"file:{folder}/diary.tgz", "git": commit(bay, folder)}[kind]
    publish_server(npm, dependencies={"diary": wanted})
    error = refusal(bay, "npm:notes-mcp")
    assert "depends on diary" in error and "by a path" in error


@pytest.mark.parametrize(
    "source, error",
    [
        ("npm:", "name a package after `npm:`"),
        ("npm:--global", "is not a package"),
        ("npm:unknown", "there is no such package; check its name"),
        ("npm:notes-mcp@7", "there is no such version"),
        ("npm:library", "it has no program"),
        ("npm:unbuilt", "its program dist/index.js is not among its files"),
        ("npm:launcher", "its program run is not JavaScript"),
        ("npm:tampered", "may have been tampered with"),
        ("npm:./missing", "there is no folder or file"),
        ("npm:./empty", "has no package.json"),
        ("npm:mcp-server", "gives no name for a plugin; add --name"),
        ("npm:git+https://ann:pw@example.com/notes.git", "cannot hold a password"),
    ],
)
def test_what_cannot_be_added_is_explained(bay, npm, source, error):
    publish_server(npm)
    (bay.folder / "empty").mkdir()
    npm.publish("library")
    npm.publish("unbuilt", bin="dist/index.js")
    npm.publish("launcher", files={"run": "#!/bin/sh\n"}, bin="run")
    npm.publish_tarball(tarball(package_files(name="tampered")), integrity=integrity(b"something else"))
    assert error in refusal(bay, source)


def test_a_missing_old_or_strange_npm_and_a_missing_runtime_are_explained(bay, npm):
    programs = write_files(bay.folder / "bin", {"npm": "#!/bin/sh\necho 8.19.4\n"})
    bay.env["PATH"] = str(bay.folder)
    assert "npm is not installed" in refusal(bay, "npm:notes-mcp")
    (programs / "npm").chmod(0o755)
    bay.env["PATH"] = str(programs)
    assert "npm 8.19.4 is too old; install npm 9" in refusal(bay, "npm:notes-mcp")
    (programs / "npm").write_text("#!/bin/sh\necho 11.0.0\n")
    assert "cannot be kept from running a package's scripts" in refusal(bay, "npm:notes-mcp")
    runtime = install_runtime(bay)
    runtime.unlink()
    error = refusal(bay, "npm:notes-mcp")
    assert "the runtime for npm servers and TypeScript projects is not installed" in error and str(runtime) in error


def test_an_old_packages_weak_hash_is_checked_and_a_strong_one_is_pinned(bay, npm):
    data = tarball(package_files())
    npm.publish_tarball(data, integrity=integrity(data, "sha1"))
    bay.run("add", "npm:notes", "--yes")
    assert pins(bay)[0]["npm"]["packages"][0]["integrity"] == integrity(data)


def test_inspect_shows_a_package_and_keeps_nothing(bay, npm):
    publish_server(npm)
    report = json.loads(bay.run("inspect", "npm:notes-mcp", "--json").stdout)
    assert report["manifest"]["name"] == "notes-mcp" and len(report["tools"]) == 2
    assert not list(bay.store.glob("*.builds"))
