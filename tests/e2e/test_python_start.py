"""How a Python project is built and started: what is bundled, what runs once, and what runs in each call."""

import contextlib
import io
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import zlib

import pytest
from harness import ROOT, author
from harness.skills import main_file, write_files

sys.path.append(str(ROOT / "plugin-sdk/python"))
from toolbay_archive import Archive  # noqa: E402

pytestmark = [pytest.mark.timeout(900), pytest.mark.xdist_group("python")]

KEY = "-----BEGIN PRIVATE KEY-----\n" + "bm90IGEga2V5" * 8 + "\n-----END PRIVATE KEY-----\n"
PRIVATE_FILES = {
    ".env": "SECRET=1",
    "credentials.json": "{}",
    "local.yaml": "password: 1",
    "server.pem": KEY,
    "data/deploy.txt": KEY,
    "prompts/production.env": "SECRET=1",
    "prompts/.hidden": "",
    "unnamed.txt": "",
}


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    project = author.new(tmp_path_factory.mktemp("projects"), "start", "python")
    author.overlay(ROOT / "tests/languages/python-start", project)
    (project / "data").mkdir()
    for name, contents in PRIVATE_FILES.items():
        (project / name).write_text(contents)
    write_files(project / "skills", {"run/SKILL.md": main_file("run"), "run/scripts/run.py": "import subprocess"})
    with (project / ".gitignore").open("a") as ignored:
        ignored.write("local.yaml\n/data\n")
    with contextlib.closing(sqlite3.connect(project / "data/towns.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE towns AS SELECT 'Oslo' AS name")
    return project, author.toolbay(project, "build")


@pytest.fixture
def project(first_build):
    return first_build[0]


@pytest.fixture
def serve(bay, project):
    shutil.copy(project / "start.wasm", bay.plugins)
    (bay.home / "work").mkdir()

    def start(settings="", **variables):
        env = "".join(f"env.{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in variables.items())
        return bay.configure(f"[plugins.start]\nprefix = false\n{settings}\n{env}").connect()

    return start


def evaluate(client, code):
    return client.ok("evaluate", code=code)["result"]


def test_named_files_are_bundled_and_secrets_are_not(first_build):
    project, output = first_build
    archive = Archive.in_file(io.BytesIO((project / ".toolbay/python/project.packed").read_bytes()))
    bundled = [
        "config.yaml",
        "data/towns.db",
        "plugin.py",
        "prompts/review.md",
        "src/towns/__init__.py",
        "statistics.py",
    ]
    assert sorted(archive.files) == [f"/0/{name}" for name in [".build.json", *bundled]]
    assert zlib.decompress(archive.compressed_contents("/0/config.yaml")) == b"greeting: hello\n"
    assert archive.compressed_code("/0/plugin.py")

    assert "Bundling what the code names: config.yaml, prompts/\n" in output
    for name, reason in [
        (".env", "it is hidden"),
        ("credentials.json", "its name suggests a secret. To bundle it, move it into data/"),
        ("local.yaml", "Git ignores it"),
        ("server.pem", "it holds a private key"),
        ("data/deploy.txt", "it holds a private key"),
        ("prompts/production.env", "such a file holds secrets"),
    ]:
        assert f"note: {name} is not in the plugin, since {reason}" in output


def test_bundled_files_are_found_as_in_a_native_run(bay, serve):
    client = serve('write = ["~/work"]')
    for code, result in [
        ("result = open('config.yaml').read()", "greeting: hello\n"),
        ("import pathlib; result = (pathlib.Path.cwd() / 'config.yaml').read_text()", "greeting: hello\n"),
        ("import pathlib; result = pathlib.Path('config.yaml').resolve().read_text()", "greeting: hello\n"),
        ("import plugin; result = plugin.prompt_text('review')", "Review this.\n"),
        ("import glob; result = glob.glob('prompts/*.md') + glob.glob('*.yaml')", ["prompts/review.md", "config.yaml"]),
        ("import pathlib; result = [str(each) for each in pathlib.Path('prompts').iterdir()]", ["prompts/review.md"]),
        (
            "import os; os.chdir('prompts'); result = [os.listdir(), os.path.exists('../plugin.py')]",
            [["review.md"], True],
        ),
        ("import os; os.chdir(os.path.expanduser('~/work')); result = os.path.exists('config.yaml')", False),
        (
            "import sqlite3; result = sqlite3.connect('data/towns.db').execute('SELECT * FROM towns').fetchone()",
            ["Oslo"],
        ),
        (
            "import sqlite3; towns = sqlite3.connect('file:data/towns.db?mode=ro', uri=True)\n"
            "result = towns.execute('SELECT * FROM towns').fetchone()",
            ["Oslo"],
        ),
        ("import statistics; result = statistics.IS_OWN", True),
        ("import towns; result = towns.CAPITAL", "Oslo"),
        (
            "from os.path import samefile as same; result = [same('plugin.py', __file__), same('data', '.')]",
            [True, False],
        ),
        (
            "import os, shutil; result = os.listdir(shutil.copytree('prompts', os.path.expanduser('~/work/p')))",
            ["review.md"],
        ),
        ("import zipfile; result = zipfile.ZipInfo.from_file('config.yaml').file_size", 16),
    ]:
        assert evaluate(client, code) == result, code
    assert "read-only" in client.failure("evaluate", code="open('config.yaml', 'w')")
    assert "move it into data/" in client.failure("evaluate", code="open('unnamed.txt')")


@pytest.mark.parametrize("name", ["notes", "prompts"])
def test_a_relative_path_leads_into_a_granted_folder_even_if_the_project_has_its_name(bay, serve, name):
    (bay.home / "work/review.md").write_text("granted")
    path = f"./{name}/review.md"
    client = serve(f'read = [{{ path = "~/work", at = "/{name}" }}]', IN_PROJECT=f"seen = open({path!r}).read()")
    assert client.ok("loading")["project"] == "granted"
    code = f"import os, pathlib; path = pathlib.Path({path!r})\n"
    code += f"result = [str(path.resolve()), str(path.absolute()), os.path.abspath({path!r})]"
    assert evaluate(client, code) == [f"/{name}/review.md"] * 3


SHARED_TOP_LEVEL = """
import logging, random, sqlite3, sys, tempfile, dotenv, zoneinfo
dotenv.load_dotenv()
logging.basicConfig(level="INFO")
logging.info("logged at the top")
print("printed at the top", sys.stdout.isatty())
sqlite3.connect("data/towns.db").execute("SELECT * FROM towns")
own_generator = random.Random()
restored_generator = random.Random()
restored_generator.setstate(random.Random(1).getstate())
seen = [os.environ["COLOR"], random.Random(1).random() < 1, tempfile.gettempdir(), str(zoneinfo.ZoneInfo("Asia/Tokyo"))]
"""
RANDOM_VALUES = """
import plugin, random, secrets, steady, tempfile, uuid
generators = [random, plugin.own_generator, steady.GENERATOR]
result = [*(each.random() for each in generators), str(uuid.uuid4()), secrets.token_hex(), tempfile.mkdtemp()]
"""


def test_a_top_level_that_reads_settings_and_logs_runs_once(bay, serve):
    client = serve(IN_PROJECT=SHARED_TOP_LEVEL, IN_DEPENDENCY="seen = os.getcwd()", COLOR="red")
    first = client.ok("loading")
    assert first == client.ok("loading")
    assert (first["project"], first["project_loads"]) == (["red", True, "/.tmp", "Asia/Tokyo"], 1)

    values = evaluate(client, RANDOM_VALUES) + evaluate(client, RANDOM_VALUES)
    assert len(set(values)) == len(values)
    assert evaluate(client, "import plugin; result = plugin.restored_generator.random()") == random.Random(1).random()
    code = "import logging; print('printed in a call'); logging.info('logged in a call'); result = 1"
    assert evaluate(client, code) == 1
    code = "import logging, time; result = logging.makeLogRecord({}).relativeCreated / 1000 - time.monotonic()"
    assert evaluate(client, code) <= 0.001
    bay.stop()
    for line in ("printed at the top False", "logged at the top", "printed in a call", "logged in a call"):
        assert bay.log.count(line) == 1, bay.log


@pytest.mark.parametrize(
    "code",
    [
        "from time import time_ns; seen = time_ns()",
        "import datetime; seen = str(datetime.datetime.now())",
        "import random; seen = random.randrange(10**18)",
        "seen = steady.GENERATOR.random()",
        "import uuid; seen = str(uuid.uuid4())",
        "import tempfile; seen = tempfile.mkdtemp()",
        "from toolbay import storage\ntry: seen = storage.increment('n')\nexcept: seen = 0",
    ],
)
def test_a_top_level_that_needs_a_call_runs_in_each_with_its_dependencies_loaded(serve, code):
    client = serve('storage = "1MiB"', IN_PROJECT=code)
    first, second = client.ok("loading"), client.ok("loading")
    assert first["project"] != second["project"]
    assert (first["looker"], first["steady"]) == (second["looker"], second["steady"])


def test_a_top_level_that_runs_again_does_not_find_its_own_work(serve):
    code = """
import logging, time
logging.getLogger("own").addHandler(logging.StreamHandler())
seen = [os.environ.pop("ONCE"), os.environ.get("LATER"), len(logging.getLogger("own").handlers)]
os.environ["LATER"] = str(time.time())
"""
    loading = serve(IN_PROJECT=code, ONCE="given").ok("loading")
    assert (loading["project"], loading["project_loads"]) == (["given", None, 1], 2)


@pytest.mark.parametrize("place", ["project", "dependency"])
def test_a_look_for_a_file_costs_nothing_until_the_file_is_there(bay, serve, place):
    file = bay.home / "work/settings"
    code = f"seen = open({str(file)!r}).read() if os.path.exists({str(file)!r}) else 'absent'"
    client = serve('read = ["~/work"]', **{f"IN_{place.upper()}": code})
    first = client.ok("loading")
    assert (first[place], first["project_loads"], first) == ("absent", 1, client.ok("loading"))

    for contents in ("one", "two"):
        file.write_text(contents)
        later = client.ok("loading")
        assert later[place] == contents
        assert (later["looker"] == first["looker"]) == (place == "project")
    file.unlink()
    assert client.ok("loading") == first


def test_only_the_dependency_that_needs_a_call_is_loaded_in_each(serve):
    code = "import tempfile\ntry: seen = os.path.isdir(tempfile.mkdtemp())\nexcept Exception: seen = False"
    client = serve(IN_DEPENDENCY=code)
    first, second = client.ok("loading"), client.ok("loading")
    assert first["dependency"] and first["looker"] != second["looker"] and first["steady"] == second["steady"]
    # This one hides that it was stopped, so nothing of that loading can be trusted.
    assert serve(IN_DEPENDENCY=code.replace("except Exception", "except")).ok("loading")["dependency"]


@pytest.mark.parametrize("code", ["seen = os.urandom(8).hex()", "import random; seen = random.randrange(10**15)"])
def test_calls_do_not_share_a_random_number_that_a_dependency_draws_as_it_loads(serve, code):
    client = serve(IN_DEPENDENCY=code)
    first, second = client.ok("loading"), client.ok("loading")
    assert first["dependency"] != second["dependency"] and first["steady"] == second["steady"]


def test_a_dependencys_own_tool_is_served_when_the_project_runs_again(serve):
    own_tool = "from toolbay import tool\n@tool\ndef extra() -> str: return 'served'"
    assert serve(IN_DEPENDENCY=own_tool, IN_PROJECT="import time; time.time()").ok("extra") == "served"


LOCAL_TIMES = """
import datetime, time
result = []
for moment in (1768478400, 1784116800, 1792891800):
    local = datetime.datetime.fromtimestamp(moment)
    result += [time.strftime("%F %T %Z %z", time.localtime(moment)), str(local.astimezone()), local.timestamp()]
ahead = datetime.datetime.now() - datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
result += [time.timezone, time.strftime("%z"), round(ahead.total_seconds() / 900)]
"""


@pytest.mark.parametrize("zone", ["Europe/Oslo", "AEST-10AEDT,M10.1.0,M4.1.0/3", "<+0545>-5:45", "UTC+3"])
def test_local_time_follows_tz_as_native_python_does(serve, zone):
    program = f"{LOCAL_TIMES}\nimport json\nprint(json.dumps(result))"
    native = subprocess.run([sys.executable, "-c", program], env={"TZ": zone}, capture_output=True, check=True)
    assert evaluate(serve(TZ=zone), LOCAL_TIMES) == json.loads(native.stdout)


def test_without_tz_local_time_is_the_users(bay, serve):
    bay.env["TZ"] = "Asia/Tokyo"
    code = "import time; result = time.strftime('%z')"
    assert evaluate(serve(), code) == "+0900"
    assert evaluate(serve(TZ="UTC"), code) == "+0000"


def test_an_unknown_zone_is_reported_and_tzset_changes_the_zone(bay, serve):
    client = serve(TZ="Europe/Olso")
    assert evaluate(client, "import time; result = time.strftime('%z')") == "+0000"
    bay.logged("neither an IANA name")
    code = "import os, time; os.environ['TZ'] = 'Asia/Tokyo'; time.tzset(); result = time.strftime('%z')"
    assert evaluate(client, code) == "+0900"


@contextlib.contextmanager
def edited(project, **sources):
    """Gives the files of these names other contents, and afterwards restores them and the plugin."""
    files = {project / name.replace("_", "."): source for name, source in sources.items()}
    before = {file: file.read_bytes() for file in [*files, project / "start.wasm"]}
    try:
        for file, source in files.items():
            file.write_text(source)
        yield
    finally:
        for file, contents in before.items():
            file.write_bytes(contents)


@pytest.mark.parametrize(
    "source, message",
    [
        ("os.getenv('BASE')\nopen(os.path.dirname(__file__) + '/absent.yaml')", "move it into data/"),
        ("os.getenv('BASE')\nopen('local.yaml')", "local.yaml is not in the plugin, since Git ignores it"),
        ("import dotenv; dotenv.load_dotenv(); os.getenv('BASE', 'usual')\n1 / 0", "ZeroDivisionError"),
        ("import urllib.request; urllib.request.getproxies()\n1 / 0", "ZeroDivisionError"),
        ("os.getenv('BASE')\nimport absent", "No module named 'absent'"),
    ],
)
def test_a_plugin_that_cannot_load_fails_the_build_with_one_traceback(project, source, message):
    last_good = (project / "start.wasm").read_bytes()
    with edited(project, plugin_py=f"import os\n{source}"):
        output = author.toolbay(project, "build", status=2)
        assert (project / "start.wasm").read_bytes() == last_good
    assert message in output
    assert (output.count("Traceback"), output.count('File "'), output.count('File "plugin.py", line 3')) == (1, 1, 1)


@pytest.mark.parametrize(
    "source, advice",
    [
        ("os.getenv('OTHER')\nos.environ['API_KEY']", "--env API_KEY"),
        ("if not os.getenv('API_KEY'):\n    raise SystemExit('no key')", "--env API_KEY"),
        ("assert 'DECLARED' in dict(os.environ)", "--env DECLARED"),
        ("open('/notes/index.md')", "Granted folders: none"),
        ("assert os.path.isdir('/notes')", "Granted folders: none"),
    ],
)
def test_a_plugin_that_lacks_only_a_grant_is_built(project, source, advice):
    with edited(project, plugin_py=f"import os\n{source}"):
        output = author.toolbay(project, "build")
    assert "warning: with no grants" in output and advice in output and "--env OTHER" not in output


def test_a_relative_path_may_be_in_a_folder_that_the_plugin_declares(project):
    description = (project / "plugin.toml").read_text() + 'read = "the notes"\n'
    with edited(project, plugin_py="open('notes/index.md')", plugin_toml=description):
        assert "Granted folders: none" in author.toolbay(project, "build")


def test_a_stateful_plugin_loads_once_and_keeps_its_globals(bay, serve, project):
    description = "stateful = true\n" + (project / "plugin.toml").read_text()
    with edited(project, plugin_toml=description):
        assert "runtime" not in author.toolbay(project, "build")
        shutil.copy(project / "start.wasm", bay.plugins)
    client = serve(IN_PROJECT="import time; seen = time.time()")
    first = client.ok("loading")
    evaluate(client, "import plugin; plugin.seen += 1; result = None")
    assert client.ok("loading") == first | {"project": first["project"] + 1, "project_loads": 1}
    draw = "import random; result = random.random()"
    assert evaluate(client, draw) != evaluate(serve(), draw)
