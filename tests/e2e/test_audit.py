"""The audit log."""

import fcntl
import hashlib
import json
import os
import re
import resource
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import TASKS, TOOLBAY, RpcError, accept, eventually, post, puppet, reach, tenant, wasm
from harness.load import message

PLUGINS = """
plugins.echo = {}
plugins.time = {}
plugins.probe = {}
plugins.showcase.storage = "1MiB"
plugins.puppet = { storage = "1MiB", write = ["~/work"] }
"""


def configure(bay, settings=""):
    (bay.home / "work").mkdir()
    bay.install("echo", "time", "probe", "showcase", "puppet")
    bay.configure(f"{settings}\n" + tenant("a", PLUGINS, "ann"))


def hosted_client(bay, settings="", **options):
    configure(bay, settings)
    return bay.connect("http", key="a-ann", **options)


def outcomes(lines):
    return [line["outcome"] for line in lines]


def test_the_audit_log_has_each_call_and_no_arguments(bay):
    client = hosted_client(bay, capabilities=TASKS)
    client.ok("echo", message="private")
    client.failure("probe_get", key="private")
    client.failure("echo")
    with pytest.raises(RpcError):
        client.call('no"\n{')
    task = client.call("showcase_slow", seconds=600)["taskId"]
    reach(client, task, statusMessage="working hard")
    client.request("tasks/cancel", taskId=task)
    lines = bay.audit(at_least=6)
    assert [(line["name"], line["outcome"]) for line in lines] == [
        ("echo", "ok"),
        ("probe_get", "failed"),
        ("echo", "invalid"),
        ('no"\n{', "invalid"),
        ("showcase_slow", "started"),
        ("showcase_slow", "cancelled"),
    ]
    digest = "sha256:" + hashlib.sha256(wasm("echo").read_bytes()).hexdigest()
    assert lines[0].items() >= {"tenant": "a", "subject": "ann", "plugin": "echo", "digest": digest}.items()
    assert re.fullmatch(r"[\d-]+T[\d:.]+Z", lines[0]["time"]) and lines[0]["ms"] > 0
    assert lines[1]["denials"] == ["probe may not use storage"]
    assert "private" not in json.dumps(lines)
    assert bay.audit_file.stat().st_mode & 0o777 == 0o600

    ids = [line["id"] for line in lines]
    assert all(re.fullmatch("[0-9a-f]{32}", id) for id in ids)
    assert len(set(ids)) == 5, "each call has an id of its own"
    assert ids[4] == ids[5], "both lines of the task have its id"


def test_the_audit_log_has_arguments_if_asked_and_rotates(bay):
    client = hosted_client(bay, 'audit = { arguments = true, size = "1KiB" }')
    client.ok("echo", message="x" * 2000)
    bay.audit(at_least=1)
    client.ok("echo", message="next")
    rotated = bay.audit_file.with_name("audit.jsonl.1")
    eventually(lambda: rotated.exists() and bay.audit_file.exists())
    assert json.loads(rotated.read_text())["arguments"] == {"message": "x" * 2000}
    assert bay.audit(at_least=1)[0]["arguments"] == {"message": "next"}
    assert bay.audit_file.stat().st_mode & 0o777 == 0o600


def test_no_call_goes_unaudited_from_the_first_tenant_on(bay):
    def status():
        return post(url, "tools/call", key="a-ann", name="echo", arguments={"message": "hi"}).status_code

    url = bay.install("echo").listen()
    bay.configure(tenant("a", "plugins.echo = {}", "ann"))
    bay.logged("reloaded")
    eventually(lambda: post(url, "tools/list").status_code == 401)
    assert status() == 200 and bay.audit(at_least=1)[0]["tenant"] == "a"
    bay.audit_file.unlink()
    bay.audit_file.mkdir()
    for _ in range(2):
        status()
        bay.logged("cannot write the audit log")
    assert status() == 503
    bay.audit_file.rmdir()
    eventually(lambda: status() == 200)


def test_a_failure_has_its_cause_and_a_success_has_none(bay):
    client = hosted_client(bay, 'plugins.puppet.limits.timeout = "1s"')
    client.ok("echo", message="hi")
    client.failure("puppet_run", steps=[{"sleep": 600}])
    client.failure("echo")
    success, timed_out, invalid = bay.audit(at_least=3)
    assert "cause" not in success
    assert "ran past its timeout of 1s" in timed_out["cause"]
    assert "required" in invalid["cause"]


@pytest.mark.parametrize("with_arguments", [False, True])
def test_a_cause_repeats_an_argument_only_if_arguments_are_logged(bay, with_arguments):
    client = hosted_client(bay, f"audit.arguments = {json.dumps(with_arguments)}")
    assert "Mars/Base" in client.failure("time_get_current_time", timezone="Mars/Base")
    assert "nested words" in client.failure("puppet_run", steps=[{"fail": "nested words"}])
    assert "not a number" in client.failure("showcase_add", a="not a number", b=1)
    from_plugin, nested, from_schema = (line["cause"] for line in bay.audit(at_least=3))
    assert "Invalid timezone" in from_plugin
    assert ("Mars/Base" in from_plugin) == with_arguments
    assert ("nested words" in nested) == with_arguments
    assert ("not a number" in from_schema) == with_arguments


def test_only_a_call_with_side_effects_has_a_started_line_and_it_has_one(bay):
    client = hosted_client(bay)
    puppet.run(client, {"say_counter": "n"})
    append = {"append": str(bay.home / "work/file")}
    puppet.run(client, {"increment": "n"}, append, {"increment": "n"}, append)
    bay.stop()
    lines = bay.audit()
    assert outcomes(lines) == ["ok", "started", "ok"]
    _, started, ended = lines
    for field in ["id", "tenant", "subject", "name", "plugin", "digest"]:
        assert started[field] == ended[field]


def test_the_started_line_is_in_the_file_before_a_request_leaves(bay, mock):
    def page_with_the_audit_log(_request):
        return 200, {}, json.dumps(outcomes(bay.audit()))

    api = mock({"/": page_with_the_audit_log})
    bay.install("probe", config=tenant("a", f'plugins.probe.network = ["{api.url}"]', "ann"))
    response = bay.connect("http", key="a-ann").ok("probe_request", url=api.url)
    assert json.loads(response["body"]) == ["started"]
    assert outcomes(bay.audit(at_least=2)) == ["started", "ok"]


@pytest.mark.parametrize("ending", ["the host is killed", "the client dies"])
@pytest.mark.parametrize("side_effect", ["folder", "storage"])
def test_a_side_effect_is_on_record_after_an_abrupt_exit(bay, side_effect, ending):
    configure(bay)
    first_steps = {"folder": {"append": str(bay.home / "work/file")}, "storage": {"increment": "n"}}
    steps = [first_steps[side_effect], "progress", {"sleep": 600}]
    request = json.loads(message(1, "tools/call", name="puppet_run", arguments={"steps": steps}))
    request["params"]["_meta"]["progressToken"] = 1
    host = bay.start("--tenant", "a")
    host.stdin.write(json.dumps(request).encode() + b"\n")
    host.stdin.flush()
    assert json.loads(host.stdout.readline())["method"] == "notifications/progress"

    if ending == "the host is killed":
        host.kill()
    else:
        host.stdout.close()
        host.stdin.close()
    host.wait()
    assert [(line["name"], line["outcome"]) for line in bay.audit()] == [("puppet_run", "started")]


def test_a_cause_repeats_no_number_key_mended_json_or_answer(bay):
    schema = {"type": "object", "additionalProperties": False}
    schema["properties"] = {"note": {"type": "object", "additionalProperties": {"type": "boolean"}}}
    client = hosted_client(bay, f"plugins.puppet.{puppet.schema_setting(schema)}", capabilities={"elicitation": {}})
    assert "my private text" in client.failure("puppet_checked", note='{"text": "my private text"}')
    assert "4111111111111111" in client.failure("puppet_checked", note={"card": 4111111111111111})
    assert "ann@example.com" in client.failure("puppet_checked", **{"ann@example.com": True})
    answers = {"name": accept(text="Ann")}
    client.request(
        "tools/call", name="puppet_run", arguments={"steps": [{"fail_with_answer": "name"}]}, inputResponses=answers
    )
    assert [line["cause"] for line in bay.audit(at_least=4)] == [
        "invalid arguments for … is not of type …",
        "invalid arguments for … is not of type …",
        "invalid arguments for … unknown argument … (it takes note)",
        "no such person",
    ]


def test_a_cause_repeats_no_url_that_the_plugin_has_encoded(bay, mock):
    api = mock({})
    bay.install("fetch", config=tenant("a", f'plugins.fetch.network = ["{api.url}"]', "ann"))
    assert "token=T0K" in bay.connect("http", key="a-ann").failure("fetch", url=f"{api.url}/Jane Doe?token=T0K")
    assert bay.audit(at_least=2)[1]["cause"] == "Failed to fetch … status code 404"


def test_an_interrupted_command_line_call_is_recorded_as_cancelled(bay):
    configure(bay)
    arguments = json.dumps({"steps": [{"increment": "n"}, {"sleep": 600}]})
    command = subprocess.Popen([TOOLBAY, "call", "puppet_run", arguments, "--tenant", "a"], env=bay.env)
    eventually(lambda: bay.audit_file.exists() and bay.audit())
    command.send_signal(signal.SIGINT)
    assert command.wait() == 130
    assert outcomes(bay.audit()) == ["started", "cancelled"]


def test_a_call_keeps_its_id_across_requests_and_a_replay_gets_its_own(bay):
    client = hosted_client(bay, capabilities={"elicitation": {}})
    call = {"name": "puppet_run", "arguments": {"steps": [{"ask": ["confirm"]}]}}
    state = client.request("tools/call", **call)["requestState"]
    client.request("tools/call", **call, requestState=state, inputResponses={"confirm": accept()})
    with pytest.raises(RpcError):
        client.request("tools/call", **call, requestState=state, inputResponses={"confirm": accept()})
    asked, ended, replayed = bay.audit(at_least=3)
    assert outcomes([asked, ended, replayed]) == ["asked", "ok", "invalid"]
    assert asked["id"] == ended["id"] != replayed["id"]


def beside(bay, suffix):
    return bay.audit_file.with_name(f"audit.jsonl.{suffix}")


def old_lines(name, count):
    return "".join(json.dumps({"time": str(n), "tenant": name}, separators=(",", ":")) + "\n" for n in range(count))


def waits_for_a_lock(process):
    return re.search(rf"-> FLOCK +ADVISORY +WRITE +{process.pid} ", Path("/proc/locks").read_text())


def test_two_processes_that_find_the_file_full_rotate_it_once(bay):
    configure(bay, 'audit.size = "4KiB"')
    full = old_lines("a", 200)
    bay.audit_file.write_text(full)
    clients = [bay.connect(serve=["--tenant", "a"]) for _ in range(2)]
    with bay.audit_file.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        for client in clients:
            client.ok("echo", message="hi")
        eventually(lambda: all(waits_for_a_lock(process) for process in bay.processes))
    bay.stop()
    assert beside(bay, "1").read_text() == full
    assert outcomes(bay.audit()) == ["ok", "ok"]
    assert "cannot write" not in bay.log


def test_a_flood_costs_a_quiet_tenant_no_line_and_the_log_stays_bounded(bay):
    size = 16 << 10
    tenants = "".join(tenant(name, "plugins.echo = {}", "ann") for name in ["quiet", "flood"])
    url = bay.install("echo", config=f'audit = {{ size = "{size}B", arguments = true }}\n{tenants}').listen()
    quiet, flood = (bay.connect("http", url=url, key=f"{name}-ann") for name in ["quiet", "flood"])
    for number in range(5):
        quiet.ok("echo", message=str(number))
        for _ in range(40):
            flood.ok("echo", message='"tenant":"quiet"' + "x" * 1000)
    bay.stop()

    files = [beside(bay, "kept"), beside(bay, "1"), bay.audit_file]
    assert set(bay.audit_file.parent.glob("audit*")) == {*files, beside(bay, "lock")}
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert [line["arguments"]["message"] for line in lines if line["tenant"] == "quiet"] == list("01234")
    assert len({line["id"] for line in lines}) == len(lines) < 150
    assert files[0].stat().st_size <= size / 2
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_calls_go_on_while_old_lines_are_sifted_and_a_restart_finishes_the_work(bay):
    configure(bay, 'audit.size = "4KiB"')
    bay.audit_file.write_text(old_lines("flood", 200))
    beside(bay, "1").write_text(old_lines("quiet", 3) + old_lines("flood", 200))
    # Opening a pipe that has no writer holds the sifting up for ever.
    os.mkfifo(beside(bay, "kept"))
    client = bay.connect("http", key="a-ann")
    for _ in range(2):
        puppet.run(client, {"increment": "n"})
    assert outcomes(bay.audit(at_least=4)) == ["started", "ok"] * 2
    assert beside(bay, "expiring").exists()

    killed = bay.processes.pop()
    killed.kill()
    killed.wait()
    beside(bay, "kept").unlink()
    bay.listen()
    eventually(beside(bay, "kept").exists)
    assert beside(bay, "kept").read_text().startswith(old_lines("quiet", 3))
    assert not beside(bay, "expiring").exists()


def test_a_line_that_a_killed_host_left_torn_spoils_no_other(bay):
    configure(bay)
    bay.audit_file.write_text(old_lines("old", 1) + '{"time":"2027-01-01T00:00:00.000Z","id":"12')
    called = bay.run("call", "echo", "message=hi", "--tenant", "a")
    assert [line["tenant"] for line in bay.audit()] == ["old", "a"]
    assert "part of a line" in called.stderr


def test_a_write_that_runs_out_of_room_leaves_whole_lines_and_loses_none(bay):
    configure(bay, "audit.arguments = true")
    # The limit on a file's size must be above what the host's other files reach.
    bay.audit_file.write_text(old_lines("old", 5000))
    before = bay.audit_file.read_text()
    # A process that ignores this signal gets an error at the limit, as it does from a full disk.
    url = bay.listen(preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN))
    client = bay.connect("http", url=url, key="a-ann")
    client.tools()
    host = bay.processes[0].pid
    limits = resource.prlimit(host, resource.RLIMIT_FSIZE, (len(before) + 100, resource.RLIM_INFINITY))
    client.ok("echo", message="first")
    bay.logged("cannot write the audit log")
    with bay.audit_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert file.read() == before

    resource.prlimit(host, resource.RLIMIT_FSIZE, limits)
    bay.logged("the audit log is being written again")
    assert [line["arguments"] for line in bay.audit()[5000:]] == [{"message": "first"}]


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "~/link"])
@pytest.mark.parametrize("stdout", ["socket", "pipe", "file"])
def test_an_http_host_writes_the_log_to_any_kind_of_stdout(bay, stdout, path):
    (bay.home / "link").symlink_to("/dev/stdout")
    bay.install(
        "echo", config=f'audit = {{ file = "{path}", size = "1B" }}\n' + tenant("a", "plugins.echo = {}", "ann")
    )
    if stdout == "socket":
        reading, writing = (end.detach() for end in socket.socketpair())
    elif stdout == "pipe":
        reading, writing = os.pipe()
    else:
        writing = os.open(bay.folder / "out", os.O_WRONLY | os.O_CREAT)
        reading = os.open(bay.folder / "out", os.O_RDONLY)
    client = bay.connect("http", url=bay.listen(stdout=writing), key="a-ann")
    os.close(writing)
    with open(reading) as stream:
        for _ in range(2):
            client.ok("echo", message="hi")
            assert json.loads(eventually(stream.readline))["name"] == "echo"
        bay.stop()
        assert stream.read() == ""


def test_the_log_goes_to_stderr_where_stdout_carries_answers(bay):
    configure(bay, 'audit.file = "/dev/stdout"')
    called = bay.run("call", "echo", "message=hi", "--tenant", "a")
    assert called.stdout == "hi\n"
    assert json.loads(called.stderr)["name"] == "echo"

    request = message(1, "tools/call", name="echo", arguments={"message": "hi"}).decode()
    served = bay.run("serve", "--tenant", "a", stdin=request + "\n")
    assert json.loads(served.stdout)["result"]["content"][0]["text"] == "hi"
    assert [json.loads(line)["name"] for line in served.stderr.splitlines() if line.startswith("{")] == ["echo"]


@pytest.mark.parametrize(
    "path, cause",
    [("~/work", "it is a directory"), ("~/plain/audit.jsonl", "not a directory"), ("/proc/audit.jsonl", '"/proc"')],
)
def test_check_reports_a_log_that_cannot_be_written_and_serve_refuses_it(bay, path, cause):
    configure(bay)
    (bay.home / "plain").touch()
    bay.configure(f'audit.file = "{path}"\n' + tenant("a", "plugins.echo = {}"))
    [problem] = json.loads(bay.run("check", "--json", status=1).stdout)["problems"]
    assert "cannot write the audit log" in problem and "`audit.file`" in problem and cause in problem
    assert "cannot write the audit log" in bay.run("serve", "--http", "0", status=2).stderr


@pytest.mark.parametrize("path", ["~/new/folder/audit.jsonl", "~/pipe", "/dev/stdout", "/dev/null"])
def test_check_accepts_a_log_that_can_be_written_and_creates_nothing(bay, path):
    os.mkfifo(bay.home / "pipe")
    bay.install("echo", config=f'audit.file = "{path}"')
    before = set(bay.home.rglob("*"))
    assert "problems: 0" in bay.run("check").stdout
    assert set(bay.home.rglob("*")) == before
