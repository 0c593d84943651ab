import tempfile
from pathlib import Path

import pytest
from harness import BUILD, MODERN, REVISIONS, ROOT, Bay, author, schema
from harness.files import Files
from harness.hosted_sign_in import Hosted
from harness.mock import Mock
from harness.npm_registry import NpmRegistry
from harness.packer import Packer
from harness.provider import Provider
from harness.python_plugin import python, python_host  # noqa: F401
from harness.remote_server import RemoteServer
from harness.services import Postgres
from harness.skills import main_file, write_files
from harness.sql import sql  # noqa: F401


def pytest_sessionstart(session):
    """Compiles the plugins ahead, as `toolbay add` does, since a list waits only briefly for the compiler."""
    if hasattr(session.config, "workerinput"):
        return
    with tempfile.TemporaryDirectory() as folder:
        bay = Bay(Path(folder), BUILD / "test-cache")
        for plugin in (ROOT / "target").glob("*plugins/*.wasm"):
            bay.run("inspect", plugin)


def pytest_terminal_summary(terminalreporter):
    if not schema.FOLDER:
        terminalreporter.write_line("MCP_SCHEMAS is not set, so messages were not checked against the official schemas")


@pytest.fixture
def bay(tmp_path):
    bay = Bay(tmp_path, BUILD / "test-cache")
    yield bay
    bay.close()


@pytest.fixture
def files(bay):
    return Files(bay)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Builds a language's plugin in `tests/languages`, once."""
    projects = {}

    def build(language):
        if language not in projects:
            project = author.new(tmp_path_factory.mktemp("é projects"), "suite", language)
            author.overlay(ROOT / "tests/languages" / language, project)
            write_files(project / "skills", {"greeting/SKILL.md": main_file("greeting")})
            author.toolbay(project, "build")
            projects[language] = project
        return projects[language]

    return build


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["one host", "two replicas"])
def serve(bay, request):
    """Serves a config, and gives two addresses. They are one host's, or those of two replicas on one database."""

    def start(config):
        if request.param == "one host":
            return [bay.configure(config).listen()] * 2
        database = request.getfixturevalue("postgres").new_database()
        bay.configure(f'database = "{database}"\n{config}')
        return [bay.listen(), bay.listen()]

    return start


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The line that goes at the top of a config, for each kind of database."""
    if request.param == "sqlite":
        return ""
    return f'database = "{request.getfixturevalue("postgres").new_database()}"\n'


@pytest.fixture
def hosted(bay):
    hosted = Hosted(bay)
    yield hosted
    hosted.close()


@pytest.fixture
def npm(bay):
    """The user's npm registry, which is empty. The user has the runtime for npm servers."""
    registry = NpmRegistry().serve_to(bay)
    yield registry
    registry.close()


@pytest.fixture(scope="module")
def packer(tmp_path_factory):
    """The bare OpenAPI runtime, which keeps nothing between calls."""
    bay = Bay(tmp_path_factory.mktemp("packer"), BUILD / "test-cache")
    yield Packer(bay)
    bay.close()


@pytest.fixture
def api(mock):
    """A server that a plugin can send a secret to."""
    return mock({"/": (200, {}, "")})


@pytest.fixture
def mock():
    servers = []

    def start(pages, tls=None):
        servers.append(Mock(pages, tls))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def remote():
    """Starts a remote MCP server, and checks at the end that all of its requests were well formed."""
    servers = []

    def start(*arguments, **options):
        servers.append(RemoteServer(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.socket.close()
        assert server.faults == []


@pytest.fixture(params=["stdio", "headers", "http", "sse"])
def transport(request):
    return request.param


@pytest.fixture(params=REVISIONS)
def revision(request):
    return request.param


@pytest.fixture(params=["2025-11-25", MODERN])
def era(request):
    """The newest revision with a handshake, and the stateless one."""
    return request.param


@pytest.fixture
def provider():
    with Provider() as server:
        yield server
        server.shutdown()
