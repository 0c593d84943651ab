"""What a server does, asks and meets belongs to the call that caused it, and no call waits in vain."""

import http.server
import json
import shutil
import threading

import pytest
from harness import ROOT, accept, text
from harness.node import pack

QUESTION = "ask('elicitation/create', { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } })"
SWALLOWED = "try { require('child_process').execSync('git') } catch {}"
CANNOT = "The sandbox cannot start a child process (git)."
SLEEP = "await new Promise((done) => setTimeout(done, 20));"


def configure(bay, settings=""):
    plugin = pack({"index.cjs": (ROOT / "tests/node/bare-server.cjs").read_bytes()}, "index.cjs")
    shutil.copy(plugin, bay.plugins / "s.wasm")
    return bay.configure(f"[plugins.s]\nprefix = false\n{settings}\n")


def texts(result):
    return [block["text"] for block in result["content"]]


def answer_to(client, paused, source):
    answers = {key: accept() for key in paused["inputRequests"]}
    resumed = {"inputResponses": answers, "requestState": paused["requestState"]}
    return client.request("tools/call", name="run", arguments={"source": source}, **resumed)


def test_a_save_that_follows_the_last_answer_is_not_lost(bay, tmp_path):
    folder = tmp_path / "saved"
    folder.mkdir()
    configure(bay, f'write = ["{folder}"]')
    source = "setTimeout(() => require('fs').promises.writeFile('late', 'kept'), 300)"
    bay.run("call", "run", json.dumps({"source": source}))
    assert (folder / "late").read_text() == "kept"


def test_requests_that_follow_the_last_answer_are_not_lost(bay):
    received = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, len(self.rfile.read(int(self.headers["content-length"])))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        configure(bay, f'network = ["{origin}"]')
        source = f"""
            const post = (path, size) => fetch('{origin}' + path, {{ method: 'POST', body: new Uint8Array(size) }});
            setTimeout(() => post('/first', 300000).then(() => post('/second', 1)));
        """
        bay.run("call", "run", json.dumps({"source": source}))
        server.shutdown()
    assert received == [("/first", 300000), ("/second", 1)]


@pytest.mark.parametrize(
    "timer, can_save",
    [("setTimeout(note, 900)", False), ("setInterval(note, 900)", True), ("setTimeout(note, 900).unref()", True)],
)
def test_an_answer_does_not_wait_for_a_timer_that_is_no_save(bay, tmp_path, timer, can_save):
    (tmp_path / "saved").mkdir()
    configure(bay, f'write = ["{tmp_path / "saved"}"]' if can_save else "")
    source = f"const note = () => {{ {SWALLOWED} }}; {timer}"
    assert CANNOT not in bay.run("call", "run", json.dumps({"source": source})).stdout


@pytest.mark.parametrize("timer", ["setInterval(() => {}, 60000)", "setTimeout(() => {}, 300000)"])
def test_a_call_that_waits_for_what_cannot_happen_says_so_and_keeps_the_state(bay, timer):
    client = configure(bay).connect()
    listen = "require('http').createServer().on('error', () => {}).listen(0)"
    failure = client.failure("run", source=f"state.kept = 1; {timer}; {listen}; await new Promise(() => {{}})")
    assert "seems to wait for something that cannot happen\nThe sandbox cannot listen on a socket" in failure
    assert client.ok("run", source=f"{SLEEP} return state.kept") == "1"


def test_a_server_may_sleep_after_it_has_done_without_something(bay):
    assert texts(configure(bay).connect().call("run", source=f"{SWALLOWED} {SLEEP} return 1")) == ["1", CANNOT]


def test_the_note_of_a_prompt_goes_to_the_log_and_not_to_the_next_call(bay):
    client = configure(bay).connect()
    client.request("prompts/get", name="run", arguments={"source": SWALLOWED})
    assert texts(client.call("run", source="return 1")) == ["1"]
    bay.logged(CANNOT)


def test_the_note_of_a_paused_call_stays_with_it(bay):
    client = configure(bay).connect(capabilities={"elicitation": {}})
    source = f"{SWALLOWED} await {QUESTION}; return 1"
    paused = client.call("run", source=source)
    assert texts(client.call("run", source="return 2")) == ["2"]
    assert texts(answer_to(client, paused, source)) == ["1", CANNOT]


def test_a_question_whose_call_has_ended_is_not_put_to_the_next(bay):
    client = configure(bay).connect(capabilities={"elicitation": {}})
    client.ok("run", source=f"{QUESTION}.then((answer) => (state.answer = answer))")
    assert client.ok("run", source=f"{SLEEP} return state.answer.action") == '"cancel"'


def test_questions_beyond_one_round_stay_with_their_call(bay):
    client = configure(bay).connect(capabilities={"elicitation": {}})
    source = f"return (await Promise.all(Array.from({{ length: 17 }}, () => {QUESTION}))).length"
    paused = client.call("run", source=source)
    assert client.ok("run", source=f"{SLEEP} return 2") == "2"
    assert text(answer_to(client, answer_to(client, paused, source), source)) == "17"


def test_a_server_has_its_roots_before_its_first_call(bay, era):
    options = {"capabilities": {"roots": {}}, "answer": lambda *_: {"roots": [{"uri": "file:///project"}]}}
    client = configure(bay, 'client = ["roots"]').connect(revision=era, **options)
    assert client.ok("run", source="return state.roots?.[0].uri") == '"file:///project"'


def test_a_resource_is_subscribed_to_once(bay):
    client = configure(bay).connect()
    for _ in range(3):
        client.request("resources/read", uri="own://note")
    assert client.ok("run", source="return state.subscriptions") == "1"


def test_a_call_is_told_that_the_server_had_exited_before_it(bay):
    client = configure(bay).connect()
    assert client.ok("run", source="setImmediate(() => process.exit(3)); return 1") == "1"
    assert "status 3. That was before it got this request" in client.failure("run", source="return 2")
    assert texts(client.call("run", source="return 3"))[0] == "3"


def test_memory_does_not_grow_with_the_number_of_calls(bay):
    client = configure(bay).connect()
    source = """
        const cycle = { bytes: Buffer.alloc(200000), signal: AbortSignal.timeout(1) };
        cycle.self = cycle;
        return process.memoryUsage().rss;
    """
    sizes = [int(client.ok("run", source=source)) for _ in range(300)]
    assert sizes[-1] - sizes[150] < 1 << 20
