"""The python plugin's session: what a call returns, what lasts, and what it says of the things that it lacks."""

import hashlib
import re
import time

import pytest
from harness import ROOT, eventually
from harness.python_plugin import Session

DEEP = "deep = []\nfor n in range(20_000): deep = [{n: deep}]"
NOTHING = "[The code ran, and printed nothing.]"


def test_variables_last_until_a_reset(python):
    assert python.ok("import json\nx = 20\njson.dumps = None\nopen('/tmp/note', 'w').close()").startswith(NOTHING)
    assert python.ok("x + 1") == "21"
    assert python.ok("_ * 2") == "42"
    python.client.ok("python_reset")
    assert python.ok("import json, os\n'x' in dir(), json.dumps(1), os.listdir('/tmp')") == "(False, '1', [])"


@pytest.mark.parametrize(
    "code, shown",
    [
        ("'a'", "'a'"),
        ("print('a', end='')\n1", "a\n1"),
        ("'é';  # quiet", NOTHING),
        ("None", NOTHING),
        ("", NOTHING),
        ("for n in range(2):\n    n", NOTHING),
        ("print('\\ud800')", "\\ud800"),
        ("10**5000 % 7, len(str(10**5000))", "(2, 5001)"),
        ("if __name__ == '__main__':\n    print('main')", "main"),
        ("import pickle\nclass A: pass\ntype(pickle.loads(pickle.dumps(A()))) is A", "True"),
        ("def f():\n    'Its text.'\n    return f\nf.__doc__", "'Its text.'"),
        ("import inspect\ndef f(): pass\ninspect.getsource(f)", "'def f(): pass\\n'"),
        ("import enum\nclass E(enum.Enum):\n    A, B = (n for n in (1, 2))\nlist(E)", "[<E.A: 1>, <E.B: 2>]"),
        ("next = 1\n[n for n in range(3) if n]", "[1, 2]"),
    ],
)
def test_the_last_value(python, code, shown):
    assert python.ok(code) == shown


def test_everything_printed_comes_in_order(python):
    printed = python.ok("""
        import logging, os, sys, warnings
        print(1)
        print(2, file=sys.stderr)
        sys.stdout.buffer.write(b"3\\xff\\n")
        logging.basicConfig(format="%(message)s")
        logging.warning(4)
        os.write(1, b"5\\n")
        print("nowhere", file=open(os.devnull, "w"))
        warnings.warn("6")
    """)
    assert printed.splitlines()[:6] == ["1", "2", "3\\xff", "4", "5", "<call 1>:10: UserWarning: 6"]
    assert python.ok("import io\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('wrapped')") == "wrapped"
    assert python.ok("print('a')\nsys.stdout.close()\nlogging.warning('b')") == "a\nb"
    assert ["again" in python.ok("warnings.warn('again')") for _ in range(2)] == [True, True]


def test_a_traceback_has_the_lines_of_earlier_calls_and_none_of_the_plugin(python):
    python.ok("def read():\n    return open('absent')")
    failure = python.failure("print('before')\nread()")
    assert failure.startswith('before\nTraceback (most recent call last):\n  File "<call 2>", line 2, in <module>')
    assert "File \"<call 1>\", line 2, in read\n    return open('absent')" in failure
    assert failure.count("File ") == 2
    assert python.failure("x = 1\nx +").startswith('  File "<call 3>", line 2\n    x +')


def test_await(python):
    python.ok("import asyncio\nasync def double(n):\n    await asyncio.sleep(0.01)\n    return 2 * n")
    assert python.ok("task = asyncio.create_task(double(4))\nawait asyncio.gather(double(1), double(2))") == "[2, 4]"
    assert python.ok("await task") == "8"
    assert python.ok("asyncio.run(double(5))") == "10"
    assert python.ok("await asyncio.to_thread(abs, -1)") == "1"
    assert "nothing can wake one" in python.failure("await asyncio.Event().wait()")


@pytest.mark.parametrize(
    "code, message",
    [
        ("import sys; sys.exit(3)", "SystemExit: 3"),
        ("import os; os._exit(4)", "SystemExit: 4"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("input('Name? ')", "nobody can type here"),
        ("breakpoint()", "no debugger"),
        ("def f(): f()\nf()", "RecursionError"),
        (
            "import functools, sys\nsys.setrecursionlimit(10**6)\nf = functools.cache(lambda: f())\nf()",
            "RecursionError",
        ),
        ("a, b = [], []\na.append(a), b.append(b)\na == b", "RecursionError"),
        ("import json; json.loads('[{\"a\":' * 100_000)", "RecursionError"),
        (f"{DEEP}\nrepr(deep)", "RecursionError"),
        (f"{DEEP}\nimport json; json.dumps(deep)", "RecursionError"),
        (f"{DEEP}\nimport pickle; pickle.dumps(deep)", "RecursionError"),
        ("import queue; queue.Queue().get()", "would wait for ever"),
        ("import sys\nsys.setrecursionlimit(200_000)\ndef f(): f()\nf()", "frames are left out"),
        ("bytes(10**9)", "reached limits.memory"),
        ("class E(Exception):\n    def __str__(self): 1 / 0\nraise E", "E: <exception str() failed>"),
        ("import numpy", "there are openpyxl, requests"),
        ("import pandas as pd", "csv, collections or sqlite3"),
        ("import matplotlib.pyplot as plt", "charts.line"),
        ("import nonesuch", "Nothing can be installed"),
        ("!pip install numpy", "Nothing can be installed"),
        ("import ssl", "urllib.request and requests"),
        ("import http.client; http.client.HTTPSConnection", "urllib.request and requests"),
        ("import subprocess; subprocess.run(['ls'])", "cannot start a process"),
        ("import os; os.system('ls')", "cannot start a process"),
        ("import os; os.fork()", "cannot start a process"),
        ("import multiprocessing; multiprocessing.Pool(2)", "cannot start a process"),
        ("import threading; threading.Thread(target=print).start()", "no threads"),
    ],
)
def test_a_failure_says_why_and_keeps_the_session(python, code, message):
    assert message in python.failure(f"kept = 1\n{code}" if "!" not in code else code)
    assert python.ok("globals().get('kept')") == ("1" if "!" not in code else NOTHING)


def test_a_clean_exit_is_a_success(python):
    assert python.ok("x = 1\nprint('done')\nexit()\nprint('never')") == "done"
    assert python.ok("import io, sys\nsys.stdin = io.StringIO('typed\\n')\nx, input()") == "(1, 'typed')"


def test_a_long_chain_of_objects_can_be_freed(python):
    python.ok("class Node: pass\nhead = nested = None")
    python.ok("for _ in range(50_000):\n    node = Node()\n    node.next, head, nested = head, node, [nested]")
    assert python.ok("del head, node, nested\nNode.__name__") == "'Node'"


def test_functions_whose_frames_the_build_enlarges_give_the_stack_back(python):
    code = """
        import contextlib, json
        class Odd:
            __eq__ = __repr__ = None
        for _ in range(3000):
            for work in [lambda: json.loads('[{"a": ['), lambda: json.dumps([Odd]), lambda: [Odd()] == [1], [Odd()].__repr__]:
                with contextlib.suppress(TypeError, ValueError):
                    work()
        text = "[" * 900 + "]" * 900
        json.dumps(json.loads(text)) == repr(json.loads(text)) == text
    """
    assert python.ok(code) == "True"


def test_the_session_outlives_a_full_memory(bay):
    python = Session(bay, "limits.memory = '64MiB'")
    python.ok("rows = []")
    for _ in range(3):
        assert "MemoryError" in python.failure("while True: rows.append('x' * (200 + len(rows) % 2))")
    python.ok("del rows\nrows = []")
    code = "try:\n    while True: rows.append('x' * (200 + len(rows) % 2))\nexcept MemoryError:\n    pass"
    python.call(code)
    assert python.ok("count = len(rows)\ndel rows\ncount > 10_000") == "True"


ENDLESS = {
    "while": "while True:\n    try: pass\n    except BaseException: pass",
    "generator": "import itertools\nsum(n for n in itertools.count())",
    "recursion": "def f(n): return n and f(n - 1) + f(n - 1)\nf(99)",
    "sleep": "import time\ntime.sleep(999)",
    "await": "import asyncio\nawait asyncio.sleep(999)",
    "library": "exec('rows = []\\nwhile True: rows = [[] for _ in range(5000)]')",
    "sqlite": (
        "import sqlite3\nsqlite3.connect(':memory:')"
        ".execute('with recursive n(i) as (select 1 union all select i from n) select count(*) from n')"
    ),
}


@pytest.mark.parametrize("code", ENDLESS.values(), ids=ENDLESS)
def test_cancelled_code_stops_and_keeps_the_session(python, code):
    started = python.work / "started"
    started.unlink(missing_ok=True)
    request = python.client.send(
        "tools/call", name="python", arguments={"code": f"kept = 1\nopen('started', 'w').close()\n{code}"}
    )
    eventually(started.exists)
    python.client.notify("notifications/cancelled", requestId=request)
    assert python.ok("kept") == "1"


def test_code_stops_before_the_timeout_and_shows_how_far_it_came(bay, mock):
    server = mock({"/": lambda _: time.sleep(60)})
    python = Session(bay, f"limits.timeout = '3s'\nnetwork = ['{server.url}']")
    failure = python.failure("print('begun')\ntry:\n    while True: pass\nfinally:\n    print('cleaned up')")
    assert failure.startswith("begun\ncleaned up\nTraceback") and "Stopped: the call ran out of time" in failure
    assert "Stopped" in python.failure(f"import requests\nkept = 1\nrequests.get('{server.url}')")
    assert python.ok("kept") == "1"


def test_randomness_and_clocks_are_not_the_builds(python):
    code = "import os, random, secrets, sqlite3, tempfile, uuid\n"
    code += "print(*sqlite3.connect('').execute('select random(), hex(randomblob(16))').fetchone())\n"
    code += "print(random.random(), secrets.token_hex(), uuid.uuid4(), tempfile.mktemp())"
    first = python.ok(code).split()
    python.client.ok("python_reset")
    assert set(first).isdisjoint(python.ok(code).split())
    before = time.time()
    now, used = map(float, python.ok("import time\nprint(time.time(), time.process_time())").split())
    assert before <= now <= time.time() and used > 0


@pytest.mark.parametrize("line", ["'é€' * 30 + str(n)", "n", "str(n) * 3000"], ids=["prose", "short", "long"])
def test_a_long_output_keeps_both_ends_and_can_be_read_in_full(python, line):
    count = 20 if "3000" in line else 4000
    whole = "".join(f"{eval(line, {'n': n})}\n" for n in range(count))
    result = python.ok(f"for n in range({count}): print({line})")
    start, offset, end = re.split(r"\n\[\d+ bytes are left out here\. show_output\((\d+)\) prints them\.\]\n", result)
    assert whole.startswith(start) and whole.endswith(f"{end}\n")

    pages = [result]
    read = whole.encode()[: int(offset)].decode()
    while offset:
        pages.append(python.ok(f"show_output({offset})"))
        page, offset = re.fullmatch(
            r"(.*?)(?:\n\[\d+ bytes are left\. show_output\((\d+).*)?", pages[-1], re.S
        ).groups()
        read += page
    assert read.replace("\n", "") == whole.replace("\n", "")
    assert all(len(page.encode()) < 36_200 and page.count("\n") <= 1802 for page in pages)


def test_a_flood_of_output_is_not_kept_and_does_not_hide_the_error(python):
    failure = python.failure("for n in range(300): print('x' * 100_000)\n1 / 0")
    assert "only the first 8388608 bytes were kept" in failure and failure.endswith("division by zero")
    assert len(python.ok("import sys\nsys.stdout.buffer.write(b'\\xff' * 30_000);")) < 36_200


def test_the_budget_can_be_set(bay):
    python = Session(bay, "env.MAX_RESULT_BYTES = '100000'")
    assert python.ok("print('x' * 90_000)") == "x" * 90_000
    bay.configure("plugins.python.env.MAX_RESULT_BYTES = 'much'")
    assert "at least 1000" in bay.connect().failure("python", code="1")


def test_every_module_of_the_standard_library_imports_or_says_why_not(python):
    code = """
        import importlib, sys, warnings
        warnings.simplefilter("ignore")
        for name in sorted(sys.stdlib_module_names - {"antigravity", "this"}):
            try:
                name.startswith("_") or importlib.import_module(name)
            except ImportError:
                print(name)
    """
    absent = set(python.ok(code).split()) - {"msvcrt", "nt", "winreg", "winsound"}
    page = (ROOT / "docs/plugins/python.md").read_text()
    assert 10 < len(absent) < 25
    for name in absent:
        assert f"`{name}`" in page
        advice = python.failure(f"import {name}").splitlines()[-1]
        assert not advice.startswith("ModuleNotFoundError"), name
        assert name in ("ensurepip", "venv") or "Nothing can be installed" not in advice, name


def test_the_packages(python):
    key = hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 50, 70).hex()
    for code, result in [
        ("import bs4; bs4.BeautifulSoup('<p class=a>é</p>', 'html.parser').select_one('p.a').text", "'é'"),
        ("import yaml; yaml.safe_load('a: [1, 2]')", "{'a': [1, 2]}"),
        ("import dateutil.parser; print(dateutil.parser.parse('3 May 2026 4pm'))", "2026-05-03 16:00:00"),
        (
            "import dateutil.tz, datetime; print(datetime.datetime(2026, 7, 1, tzinfo=dateutil.tz.gettz('Europe/Oslo')))",
            "2026-07-01 00:00:00+02:00",
        ),
        ("import tabulate; print(tabulate.tabulate([[1, 'a']], tablefmt='plain'))", "1  a"),
        (f"import hashlib; hashlib.pbkdf2_hmac('sha256', b'word', b'salt', 50, 70).hex() == '{key}'", "True"),
    ]:
        assert python.ok(code) == result
