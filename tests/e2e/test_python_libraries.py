"""pydantic and the asyncio clients in the real sandbox. The plugin is `tests/languages/python-libraries`."""

import contextlib
import gzip
import re
import select
import shutil
import socket
import sys
import threading

import pytest
from harness import ROOT, author

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("python")]
# The seconds after which a mock gives up on what should have come at once.
PATIENCE = 30
CLIENTS = ["httpx", "aiohttp"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = author.new(tmp_path_factory.mktemp("projects"), "libraries", "python")
    author.overlay(ROOT / "tests/languages/python-libraries", project)
    author.toolbay(project, "build")
    return project


@pytest.fixture
def serve(bay, project):
    shutil.copy(project / "libraries.wasm", bay.plugins)
    bay.env["XDG_CACHE_HOME"] = author.ENV["XDG_CACHE_HOME"]
    return lambda *hosts: bay.configure(f"[plugins.libraries]\nprefix = false\nnetwork = {list(hosts)}").connect()


def test_fields_and_validators(serve):
    client = serve()
    how_many = {"type": "integer", "description": "How many", "minimum": 1, "maximum": 5, "default": 3}
    assert client.tools()["take"]["inputSchema"]["properties"] == {"n": how_many}
    assert (client.ok("take"), client.ok("take", n=5)) == ("3", "5")
    assert "`n`" in client.failure("take", n=-19)
    assert client.ok("search", words="ABC", within=None) == ["abc", 3, [], None]
    assert client.ok("search", words="a", limit=1, tags=["b"], within="PT90S") == ["a", 1, ["b"], "PT1M30S"]
    assert "`limit`" in client.failure("search", words="a", limit=0)
    assert "`words`" in client.failure("search", words="a" * 10)


def test_models_in_and_out(serve):
    client = serve()

    def order(**changes):
        return {"lines": [{"code": "A1", "unitPrice": 0.1} | changes], "shop": "https://example.com/", "number": 2**64}

    assert client.ok("place", order=order()) == order() | {"number": 2**64 + 1}
    assert "`order.lines.0.code`: that is sold out" in client.failure("place", order=order(code="A0"))
    assert 'did you mean "unitPrice"' in client.failure("place", order=order(unitprice=1))
    rounded = client.failure("place", order=order(unitPrice=2**53 + 1))
    assert "`order.lines.0.unitPrice`: 9007199254740993 would be rounded" in rounded
    assert "`order.shop`: Input should be a valid URL" in client.failure("place", order=order() | {"shop": "none"})


def test_recursive_models_and_deep_data(serve):
    client = serve()

    def node(name, *children):
        return {"name": name, "children": list(children)}

    assert client.tools()["mirror"]["outputSchema"]["type"] == "object"
    assert client.ok("mirror", tree=node("a", node("b"), node("c"))) == node("a", node("c"), node("b"))
    assert "unknown field" in client.failure("mirror", tree=node("a", node("b", {"name": "c", "size": 1})))
    tree = node("leaf")
    for _ in range(40):
        tree = node("branch", tree)
    assert client.ok("mirror", tree=tree) == tree
    # pydantic's own limits are reached before the stack's, which would end the instance.
    assert client.ok("nest", depth=40) == 90
    assert "depth exceeded" in client.failure("nest", depth=190)
    assert "recursion limit exceeded" in client.failure("nest", depth=100_000)


def test_the_projects_own_python_has_a_native_pydantic(project):
    program = "import signatures; print(signatures.Line(code='A1', unitPrice='2').unit_price)"
    assert author.run(project, ".venv/bin/python", "-c", program) == "2.0\n"


@pytest.mark.parametrize(
    ("version", "programs", "message"),
    [
        ("2.41.5", {}, "is too old to be built for a plugin; depend on `pydantic>=2.13`"),
        ("2.50.5", {}, "but `cargo` is not on PATH; install Rust"),
        (
            "2.50.5",
            {"cargo": "", "rustc": "echo /absent"},
            "but Rust lacks the target wasm32-wasip2; run `rustup target add",
        ),
    ],
)
def test_an_extension_that_cannot_be_built_says_what_is_missing(tmp_path, version, programs, message):
    (tmp_path / f"pydantic_core-{version}.dist-info").mkdir()
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    program = "import native_extensions, pathlib; native_extensions.build_all(pathlib.Path(), pathlib.Path('cache'))"
    variables = {"PATH": str(tmp_path), "PYTHONPATH": str(ROOT / "plugin-sdk/python")}
    output = author.run(tmp_path, sys.executable, "-B", "-c", program, status=1, **variables)
    assert output.startswith(f"pydantic-core {version} ") and message in output


def test_requests_overlap(serve, mock):
    everyone = threading.Barrier(4)

    def meet(request):
        everyone.wait(PATIENCE)
        return 200, {}, request.path[-1]

    server = mock({"/meet": meet, "/quick": (200, {}, "quick")})
    client = serve(server.url)
    urls = [f"{server.url}/meet?{name}" for name in "abcd"]
    for library in CLIENTS:
        assert client.ok("together", client=library, urls=urls) == list("abcd")
        for way in ("TaskGroup", "anyio"):
            assert sorted(client.ok("together", client=library, urls=urls, way=way)) == list("abcd")
        # More than the host sends at once.
        assert client.ok("together", client=library, urls=[f"{server.url}/quick"] * 40, body="a") == ["quick"] * 40
    assert client.ok("in_threads") == [1, 2]


def begin_body(request, *chunks):
    """Sends a response's head and these chunks, and not its end."""
    request.wfile.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
    for chunk in chunks:
        request.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))


@pytest.mark.parametrize("stalls_in_body", [False, True])
def test_a_timeout_ends_the_request(serve, mock, stalls_in_body):
    hung_up = threading.Semaphore(0)

    def stall(request):
        if stalls_in_body:
            begin_body(request, b"part")
        if select.select([request.connection], [], [], PATIENCE)[0]:
            hung_up.release()
        raise ConnectionError

    server = mock({"/stall": stall, "/after": lambda _: (200, {}, str(hung_up.acquire(timeout=PATIENCE)))})
    client = serve(server.url)
    kinds = dict.fromkeys(["wait_for", "timeout", "anyio"], "TimeoutError")
    kinds |= {"httpx": "ReadTimeout", "blocking httpx": "ReadTimeout", "aiohttp": "SocketTimeoutError"}
    for way, kind in kinds.items():
        assert client.ok("late", way=way, url=f"{server.url}/stall", afterwards=f"{server.url}/after") == [kind, "True"]
    if stalls_in_body:
        assert client.ok("abandon", url=f"{server.url}/stall") == "left"


def test_a_body_is_read_as_it_arrives(serve, mock):
    seen = threading.Semaphore(0)

    def lines(request):
        begin_body(request, b"first\n")
        if seen.acquire(timeout=PATIENCE):
            request.wfile.write(b"7\r\nsecond\n\r\n")
            seen.acquire(timeout=PATIENCE)
            request.wfile.write(b"0\r\n\r\n")
        raise ConnectionError

    def acknowledge(_):
        seen.release()
        return 200, {}, "seen"

    server = mock({"/lines": lines, "/seen": acknowledge})
    client = serve(server.url)
    for library in [*CLIENTS, "blocking httpx"]:
        found = client.ok("follow", client=library, url=f"{server.url}/lines", after_each_line=f"{server.url}/seen")
        assert found == ["first", "seen", "second", "seen"]


def test_bodies_redirects_and_failures(serve, mock):
    def break_off(request):
        begin_body(request, b"half")
        raise ConnectionError

    server = mock(
        {
            "/echo": lambda request: (200, {}, request.body),
            "/away": (303, {"location": "/zip"}, ""),
            "/zip": (200, {"content-encoding": "gzip"}, gzip.compress(b"z" * 3_000_000)),
            "/broken": break_off,
            "/cookie": lambda request: (200, {"set-cookie": "a=1"}, request.headers.get("cookie", "")),
        }
    )
    client = serve(server.url)
    big = "é" * 1_200_000
    for library in CLIENTS:
        assert client.ok("together", client=library, urls=[f"{server.url}/echo"], body=big) == [big]
        assert client.ok("upload", client=library, url=f"{server.url}/echo") == "one 0\r\n\r\n two"
        assert client.ok("together", client=library, urls=[f"{server.url}/away"]) == ["z" * 3_000_000]
        assert "broke off" in client.failure("together", client=library, urls=[f"{server.url}/broken"])
        other = mock({})
        denied = client.failure("together", client=library, urls=[other.url])
        assert "toolbay grant libraries --network" in denied and not other.requests
    assert client.ok("cookies", url=f"{server.url}/cookie") == "a=1"


def test_a_socket_and_a_request_wait_together(serve, mock):
    """The request is answered only after the socket's exchange, which begins only once the request has come."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(PATIENCE)
    port = listener.getsockname()[1]

    def talk(_):
        with listener.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            connection.sendall(b"hello\n")
            echoed = connection.recv(100)
            connection.sendall(b"bye")
        return 200, {}, echoed

    with contextlib.closing(listener):
        server = mock({"/": talk})
        client = serve(server.url, f"tcp://127.0.0.1:{port}")
        assert client.ok("beside_a_socket", url=server.url, port=port) == ["hello\n", "bye"]


SETTINGS = """
from pydantic import Field
from pydantic_settings import BaseSettings

class Settings(BaseSettings, env_prefix="shop_"):
    base: str
    token: str = Field(alias="API_TOKEN")

Settings()
"""


def test_a_missing_setting_is_named_as_pydantic_settings_reads_it(project):
    before = {file: file.read_bytes() for file in (project / "plugin.py", project / "libraries.wasm")}
    try:
        (project / "plugin.py").write_text(SETTINGS)
        output = author.toolbay(project, "build")
    finally:
        for file, contents in before.items():
            file.write_bytes(contents)
    assert set(re.findall(r"--env (\w+)=", output)) == {"SHOP_BASE", "API_TOKEN"}
