"""When `dev`, `build` and `call --project` build, and what they leave behind. C is the quickest language to try."""

import shutil
import signal
import subprocess

import pytest
from harness import author, eventually, text
from harness.bay import TOOLBAY
from harness.client import Client
from harness.skills import main_file, write_files
from harness.terminal import converse, terminal
from harness.wires import Stdio

# It stands for a compiler that has started a program of its own, and takes as long as a test wants.
SLOW_CLANG = """#!/bin/sh
if test -e {folder}/hold; then
    sh -c 'echo $$ >> {folder}/started; while test -e {folder}/hold; do sleep 0.02; done'
fi
if test -e {folder}/ask; then
    printf 'Passphrase: ' > /dev/tty
    read -r answer < /dev/tty
    test "$answer" = sesame || exit 1
    rm {folder}/ask
fi
exec {clang} "$@"
"""
AT_START = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void start(void) { %s }
"""
NEEDS_A_REGION = AT_START % 'if (!getenv("REGION")) { fputs("no region\\n", stderr); abort(); }'


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    folder = author.new(tmp_path_factory.mktemp("first"), "hello", "c")
    author.toolbay(folder, "build")
    return folder


class Project:
    def __init__(self, bay, first_build):
        self.bay = bay
        self.folder = shutil.copytree(first_build, bay.folder / "hello")
        self.source = self.folder / "plugin.c"
        self.output = self.folder / "hello.wasm"
        self.template = self.source.read_text()
        self.hold = bay.folder / "hold"
        clang = bay.folder / "bin/clang"
        clang.parent.mkdir()
        clang.write_text(SLOW_CLANG.format(folder=bay.folder, clang=(first_build / ".toolbay/clang").read_text()))
        clang.chmod(0o755)
        (self.folder / ".toolbay/clang").write_text(str(clang))
        bay.env["WASI_SDK_PATH"] = str(bay.folder)

    def save(self, greeting, more=""):
        draft = self.folder / ".draft"
        draft.write_text(self.template.replace("Hello", greeting) + more)
        draft.replace(self.source)

    def start(self, *words):
        with self.bay.log_file.open("ab") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.bay.processes.append(subprocess.Popen([TOOLBAY, *words], cwd=self.folder, env=self.bay.env, **pipes))
        return self.bay.processes[-1]

    def dev(self, *flags):
        self.bay.wires.append(Stdio(self.start("dev", "--stdio", *flags)))
        return Client(self.bay.wires[-1], "2025-11-25")

    def run(self, *words, **options):
        return self.bay.run(*words, cwd=self.folder, **options)

    def held_program(self, number=1):
        """The process that the compiler of this build has started."""
        started = self.bay.folder / "started"
        eventually(lambda: started.exists() and started.read_text().count("\n") >= number)
        return int(started.read_text().split()[number - 1])

    def log_once_stopped(self):
        self.bay.stop()
        return self.bay.log


@pytest.fixture
def project(bay, first_build):
    project = Project(bay, first_build)
    yield project
    project.hold.unlink(missing_ok=True)


def greeting(client):
    return client.ok("hello_greet", name="Ada").removesuffix(", Ada.")


def has_ended(process_id):
    """A container may have nothing that collects a process whose parent has gone."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_a_call_gets_the_last_save_that_builds_and_loads(project):
    project.output.unlink()
    client = project.dev()
    assert greeting(client) == "Hello"
    project.save("Hej")
    assert greeting(client) == "Hej"
    good = project.output.read_bytes()
    for broken in ["nope", NEEDS_A_REGION]:
        project.save("Hola", broken)
        assert greeting(client) == "Hej"
    assert project.output.read_bytes() == good
    project.save("Hola")
    assert greeting(client) == "Hola"
    log = project.log_once_stopped()
    assert (log.count("Building hello"), log.count("Built hello.wasm"), log.count("Save a file")) == (5, 3, 2)
    assert "hello does not load" in log


def test_only_a_change_of_a_source_is_built(project):
    (project.folder / "out").mkdir()
    project.save("Hej", '// It writes "out/log".\n')
    client = project.dev("--write", "out")
    assert greeting(client) == "Hej"
    project.source.touch()
    project.save("Hej", '// It writes "out/log".\n')
    for name in ["README.md", ".plugin.c.swp", "plugin.c~", "test.c", "test", "report.xml", "out/log"]:
        (project.folder / name).write_text("new")
    assert greeting(client) == "Hej"
    project.bay.stop()
    assert greeting(project.dev("--write", "out")) == "Hej"
    log = project.log_once_stopped()
    assert (log.count("Building hello"), log.count("hello.wasm is up to date")) == (1, 1)


def test_the_lock_that_emacs_keeps_is_not_compiled(project):
    (project.folder / ".#plugin.c").symlink_to("ada@home.123")
    project.save("Hej")
    assert greeting(project.dev()) == "Hej"


def test_a_request_for_a_skill_waits_for_the_last_save(project):
    client = project.dev()
    assert greeting(client) == "Hello"
    write_files(project.folder / "skills", {"review/SKILL.md": main_file("review")})
    assert client.request("skills/get", uri="skill://hello/review/SKILL.md")["skill"]["frontmatter"]["name"] == "review"


def test_a_folder_that_is_moved_away_is_not_made_again(project):
    assert greeting(project.dev()) == "Hello"
    project.folder.rename(project.folder.with_name("moved"))
    project.bay.logged("is gone")
    assert not project.folder.exists()


def test_a_save_needs_no_call_to_be_built_even_outside_the_project(project):
    header = project.folder.with_name("shared.h")
    header.write_text('#define WORD "Hej"')
    project.source.write_text('#include "../shared.h"\n' + project.template.replace('"Hello', 'WORD "'))
    client = project.dev()
    assert greeting(client) == "Hej"
    header.write_text('#define WORD "Hola"')
    eventually(lambda: project.bay.log.count("Built hello.wasm") == 2)
    assert greeting(client) == "Hola"


def test_a_save_ends_the_stale_build_and_a_call_waits_for_the_new_one(project):
    project.hold.touch()
    client = project.dev()
    stale = project.held_program()
    call = client.send("tools/call", name="hello_greet", arguments={"name": "Ada"})
    project.save("Hej")
    current = project.held_program(2)
    eventually(lambda: has_ended(stale))
    assert not has_ended(current)
    assert client.request("ping") == {}
    project.hold.unlink()
    assert text(client.result(call)) == "Hej, Ada."
    assert project.log_once_stopped().count("Built hello.wasm") == 1


def test_after_a_failure_a_save_of_the_same_bytes_tries_again(project):
    project.save("Hej", NEEDS_A_REGION)
    client = project.dev()
    project.bay.logged("Save a file to try again")
    project.save("Hej", NEEDS_A_REGION)
    assert greeting(client) == "Hello"
    assert project.log_once_stopped().count("Building hello") == 2


@pytest.mark.parametrize("command", ["dev --stdio", "build"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_process(project, command, ending):
    project.hold.touch()
    process = project.start(*command.split())
    program = project.held_program()
    process.send_signal(ending)
    process.wait()
    eventually(lambda: has_ended(program))


def test_the_end_of_stdin_leaves_no_process(project):
    project.hold.touch()
    process = project.start("dev", "--stdio")
    program = project.held_program()
    process.stdin.close()
    assert process.wait() == 0
    eventually(lambda: has_ended(program))


def test_a_build_tool_can_ask_at_the_terminal(project):
    (project.bay.folder / "ask").touch()
    session = terminal(project.bay, "build", project.folder)
    assert "Built hello.wasm" in converse(session, ("Passphrase: ", "sesame"))


def test_dev_loads_a_build_once_and_with_its_own_grants(project):
    project.save("Hej", NEEDS_A_REGION.replace("if (", 'puts("starting"); fflush(stdout); if ('))
    project.output.unlink()
    assert greeting(project.dev("--env", "REGION=north")) == "Hej"
    plain = project.run("call", "hello_greet", "name=Ada", "--plugin", "hello.wasm", "--env", "REGION=north")
    assert project.log_once_stopped().count("starting") == plain.stderr.count("starting") > 0


def test_a_plugin_that_cannot_load_fails_the_build_unless_it_declares_a_need(project):
    good = project.output.read_bytes()
    project.save("Hej", NEEDS_A_REGION)
    said = project.run("build", status=2).stderr
    assert said.count("no region") == 1 and "declare that as a need" in said
    assert "Built" not in said and "toolbay add" not in said
    assert project.output.read_bytes() == good

    with (project.folder / "plugin.toml").open("a") as settings:
        settings.write('env.REGION = "Where you are"\n')
    assert "warning: with no grants" in project.run("build").stderr
    assert project.output.read_bytes() != good


def test_a_build_deletes_what_another_release_had_in_the_sdk(project):
    sdk = project.folder / ".toolbay/sdk"
    (sdk / ".written-by").write_text("another release")
    (sdk / "stdio.h").write_text("#error this is left over")
    project.run("build")
    assert not (sdk / "stdio.h").exists()


def test_calls_of_a_project_build_it_once(project):
    project.save("Hej")
    (project.folder / "tests").mkdir()
    calls = [project.start("call", "hello_greet", "name=Ada", "--project", "tests") for _ in range(3)]
    assert [call.communicate()[0] for call in calls] == [b"Hej, Ada.\n"] * 3
    assert project.bay.log.count("Building hello") == 1
