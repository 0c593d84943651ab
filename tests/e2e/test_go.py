"""What is particular to Go: copies of a started plugin, requests that overlap, and net/http's transports."""

import shutil
import threading

import pytest
from harness import ROOT, author

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("go")]


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    project = author.new(tmp_path_factory.mktemp("go"), "copies", "go")
    author.overlay(ROOT / "tests/languages/go-copies", project)
    assert "warning" not in author.toolbay(project, "build")
    return project / "copies.wasm"


@pytest.fixture
def serve_copies(bay, copies):
    shutil.copy(copies, bay.plugins)
    return lambda config="": bay.configure(f"[plugins.copies]\nprefix = false\n{config}").connect()


@pytest.fixture
def serve_suite(bay, built):
    shutil.copy(built("go") / "suite.wasm", bay.plugins)

    def start(url, config=""):
        grants = f"storage = '1MiB'\nnetwork = ['{url}']\n{config}"
        return bay.configure(f"[plugins.suite]\nprefix = false\n{grants}").connect()

    return start


def calls_of_one_initialization(client):
    first, second = client.ok("observe"), client.ok("observe")
    assert first["Initialization"] == second["Initialization"]
    return first, second


def test_calls_share_the_initialization_and_nothing_else(serve_copies):
    for color in ("red", "blue"):
        first, second = calls_of_one_initialization(serve_copies(f'env.COLOR = "{color}"'))
        assert [(call["Color"], call["Calls"], call["Collections"]) for call in (first, second)] == [(color, 1, 0)] * 2
        assert len({*first["Random"], *second["Random"]}) == 8


@pytest.mark.parametrize(
    "reading",
    ["clock", "timer", "ticker", "sleep", "math/rand", "math/rand/v2", "crypto/rand", "hash/maphash", "file", "folder"],
)
def test_an_initialization_that_reads_what_a_copy_cannot_share_runs_in_each_call(serve_copies, reading):
    client = serve_copies(f'env.INIT = "{reading}"')
    assert len({client.ok("observe")["Initialization"] for _ in range(5)}) == 5


def test_a_stateful_plugin_is_initialized_once_and_keeps_its_globals(bay, copies):
    project = copies.parent
    description, plugin = (project / "plugin.toml").read_text(), copies.read_bytes()
    try:
        (project / "plugin.toml").write_text(f"stateful = true\n{description}")
        author.toolbay(project, "build")
        shutil.copy(copies, bay.plugins)
    finally:
        (project / "plugin.toml").write_text(description)
        copies.write_bytes(plugin)
    client = bay.connect()
    assert [client.ok("copies_observe")["Calls"] for _ in range(3)] == [1, 2, 3]


def test_a_copy_finds_its_own_folders_and_streams(bay, serve_copies):
    work = bay.home / "work"
    work.mkdir()
    client = serve_copies('write = ["~/work"]')
    calls_of_one_initialization(client)
    assert client.ok("write", path="note.txt", text="é") == str(work)
    assert (work / "note.txt").read_text() == "é"
    bay.logged('text="writing"')

    client = serve_copies()
    calls_of_one_initialization(client)
    assert client.ok("write", path="/.tmp/note.txt") == ""
    assert "Granted folders: none" in client.failure("write", path="note.txt")


@pytest.mark.parametrize(("way", "reason"), [("panic", "out of cheese"), ("fatal", "set KEY first")])
def test_a_failed_initialization_says_why(bay, copies, way, reason):
    done = bay.run("call", "copies_observe", "--plugin", copies, "--env", f"INIT={way}", status=None)
    assert done.returncode != 0 and reason in done.stdout + done.stderr


def test_a_build_warns_of_tools_that_are_registered_in_main(tmp_path):
    project = author.new(tmp_path, "late", "go")
    source = project / "plugin.go"
    source.write_text(source.read_text().replace("func main() {}", "").replace("func init()", "func main()"))
    assert "warning: it offers nothing; call toolbay.AddTool in an init function" in author.toolbay(project, "build")


def test_the_official_sdks_tag_describes_a_field(serve_copies):
    properties = serve_copies().tools()["write"]["inputSchema"]["properties"]
    assert [properties[name]["description"] for name in ("path", "text")] == ["where the note is", "What to write."]


def test_local_time_follows_tz(bay, serve_copies):
    winter, summer = 1767268800, 1782907200
    for zone in ("Europe/Oslo", ":Europe/Oslo", "CET-1CEST,M3.5.0,M10.5.0/3"):
        client = serve_copies(f'env.TZ = "{zone}"')
        assert client.ok("local", seconds=winter) == "2026-01-01 13:00 CET +0100"
        assert client.ok("local", seconds=summer) == "2026-07-01 14:00 CEST +0200"
    bay.env["TZ"] = "Asia/Kathmandu"
    assert serve_copies().ok("local", seconds=winter) == "2026-01-01 17:45 +0545 +0545"
    client = serve_copies('env.TZ = "Europe/Olso"')
    assert 'TZ is "Europe/Olso", which is not a time zone' in client.failure("local", seconds=winter)
    assert client.ok("observe")["Calls"] == 1


def test_a_plugin_carries_only_the_network_code_that_it_needs(copies, built):
    without_requests, with_requests = copies.read_bytes(), (built("go") / "suite.wasm").read_bytes()
    assert b"net/http.(*Client)" in with_requests and b"net/http.(*Client)" not in without_requests
    assert b"crypto/tls.(*Conn).clientHandshake" not in with_requests


def test_requests_from_goroutines_overlap(bay, serve_suite, mock):
    all_four = threading.Barrier(4, timeout=60)

    def meet(request):
        all_four.wait()
        return 200, {}, request.path

    server = mock({"/meet": meet, "/": lambda request: (200, {}, request.path)})
    client = serve_suite(server.url)
    assert client.ok("together", url=f"{server.url}/meet", count=4) == [f"/meet?{index}" for index in range(4)]
    assert client.ok("together", url=f"{server.url}/", count=100) == [f"/?{index}" for index in range(100)]
    assert client.ok("spin", url=f"{server.url}/") == "/"
    bay.stop()
    assert "start again in each call" not in bay.log


def test_timers_end_a_request_that_waits(serve_suite, mock):
    over = threading.Event()

    def hang(_):
        over.wait()
        return 200, {}, "late"

    def stall(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf")
        return hang(request)

    server = mock({"/hang": hang, "/stall": stall})
    client = serve_suite(server.url)
    try:
        for path, how, is_timeout, message in [
            ("hang", "deadline", "true", "context deadline exceeded"),
            ("stall", "deadline", "true", "context deadline exceeded"),
            ("hang", "cancel", "false", "context canceled"),
            ("hang", "client", "true", "Client.Timeout exceeded"),
            ("hang", "header", "true", "timeout awaiting response headers"),
        ]:
            outcome = client.ok("give_up", url=f"{server.url}/{path}", how=how)
            assert outcome.startswith(is_timeout) and message in outcome
    finally:
        over.set()


def test_a_response_that_the_host_withholds_is_explained(bay, serve_suite, mock):
    server = mock({"/": (200, {"content-encoding": "gzip"}, "packed")})
    bay.env["TOKEN"] = "dummy-token"
    client = serve_suite(server.url, config=f'secrets.TOKEN = {{ env = "TOKEN", hosts = ["{server.url}"] }}')
    assert '": the response is compressed' in client.failure("through", url=server.url, how="own")


def test_an_ordinary_transport_works_and_a_restricting_one_is_refused(serve_suite, mock):
    server = mock({"/": (200, {}, "reached")})
    secure = server.url.replace("http:", "https:")
    client = serve_suite(server.url)
    for how in ("own", "clone", "tuned"):
        assert client.ok("through", url=server.url, how=how) == "reached"
        assert "grants do not allow" in client.failure("through", url=secure, how=how)
    for how, setting in [
        ("guarded dialer", "DialContext"),
        ("own dialer", "DialContext"),
        ("proxy", "Proxy"),
        ("roots", "TLSClientConfig.RootCAs"),
        ("version", "TLSClientConfig.MinVersion"),
    ]:
        assert f"cannot use Transport.{setting}," in client.failure("through", url=secure, how=how)
    assert len(server.requests) == 3
