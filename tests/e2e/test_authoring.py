"""`new`, `build`, `dev` and `check`, with the code in the guides and the examples."""

import json
import re
import subprocess

import pytest
from harness import ROOT, author, eventually
from harness.author import ALL, languages
from harness.bay import TOOLBAY
from harness.client import Client
from harness.wires import Stdio

pytestmark = pytest.mark.timeout(900)
MAIN = {"rust": "src/lib.rs", "python": "plugin.py", "typescript": "plugin.ts", "go": "plugin.go", "c": "plugin.c"}
TEST = {
    "rust": "cargo test",
    "python": ".venv/bin/python -m unittest",
    "typescript": "npm test",
    "go": "go test",
    "c": "cc -I .toolbay/sdk test.c plugin.c .toolbay/sdk/toolbay.c -o test && ./test",
}


def call(project, tool, status=0, grants=(), **arguments):
    words = ["call", tool, json.dumps(arguments), "--plugin", f"{project.name}.wasm", "--log", "error", *grants]
    return author.toolbay(project, *words, status=status).strip()


@languages(*ALL)
def test_a_new_project_and_then_its_guide(tmp_path, language):
    project = author.new(tmp_path, "hello", language)
    author.toolbay(project, "build")
    assert call(project, "hello_greet", name="Ada") == "Hello, Ada."
    author.run(project, "sh", "-c", TEST[language])

    guide = (ROOT / f"docs/{language}.md").read_text()
    (project / MAIN[language]).write_text(re.search(f"```{language}\n(.*?)```", guide, re.S)[1])
    for setting in re.findall(r"`(dependencies = .*?)`", guide):
        (project / "pyproject.toml").write_text(f"[project]\n{setting}\n")
    author.toolbay(project, "build")
    command, result = re.search(r"^toolbay (call .*?) +# (.*)$", guide, re.M).groups()
    printed = author.run(project, TOOLBAY, *command.split(), "--log", "error", XDG_DATA_HOME=str(tmp_path))
    assert result in printed.splitlines()


EXAMPLES = {
    "typescript": ("yaml", "yaml_to_json", "yaml", "18446744073709551617", "18446744073709551617", "a: [", "line 1"),
    "go": ("gofmt", "gofmt", "source", "x:=1", "x := 1", "x := (", "expected"),
    "c": ("calc", "calc", "expression", "-2^2 + sqrt(16) / 8", "-3.5", "2 +", "at"),
}
LOST = "the result depends on digits that were lost in rounding; use smaller numbers"
CALCULATIONS = {
    "9007199254740993 % 2": "1",
    "2^100 + 1": str(2**100 + 1),
    "2^53 + 1 - 2^53": "1",
    "0.3 % 0.1": "0",
    "-7.5 % 2": "-1.5",
    "round(2.675 * 100)": "268",
    "floor(log10(10^15))": "15",
    "1 / 3": "0.333333333333333",
    "1.05^30": "4.3219423751507 (to 14 significant digits)",
    "3^100 % 7": LOST,
    "2^200 + 1 - 2^200": LOST,
    "sin(10^23)": LOST,
}
EXACT_NUMBERS = {
    "c": [("calc", "expression", expression, result) for expression, result in CALCULATIONS.items()],
    "typescript": [
        ("yaml_to_json", "yaml", "-.12345678901234567890123", "-0.12345678901234567890123"),
        (
            "yaml_from_json",
            "json",
            "[0.12345678901234567890123, 1e400, 1.5]",
            "- 0.12345678901234567890123\n- 1.0e+400\n- 1.5",
        ),
    ],
}


@languages(*EXAMPLES)
def test_the_example(tmp_path, language):
    name, tool, argument, good, result, bad, message = EXAMPLES[language]
    project = tmp_path / name
    author.overlay(ROOT / "plugins/examples" / name, project)
    author.toolbay(project, "build")
    assert call(project, tool, **{argument: good}) == result
    assert message in call(project, tool, status=1, **{argument: bad})
    for tool, argument, given, expected in EXACT_NUMBERS.get(language, []):
        assert call(project, tool, status=int(expected == LOST), **{argument: given}) == expected


def test_dev_serves_each_save_and_outlives_a_broken_one(bay):
    source = author.new(bay.folder, "hello", "c") / "plugin.c"
    good = source.read_text()
    with bay.log_file.open("ab") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        bay.processes.append(subprocess.Popen([TOOLBAY, "dev", "--stdio"], cwd=source.parent, env=author.ENV, **pipes))
    client = Client(Stdio(bay.processes[-1]), "2025-11-25")
    eventually(client.tools)
    source.write_text("nope")
    bay.logged("Save a file to try again")
    assert client.ok("hello_greet", name="Ada") == "Hello, Ada."
    source.write_text(good.replace("Hello", "Hej"))
    eventually(lambda: client.ok("hello_greet", name="Ada") == "Hej, Ada.")


def test_check_finds_missing_grants_and_what_clients_reject(bay):
    bay.install("memory", "echo")
    assert "toolbay grant memory --storage" in bay.run("check", status=1).stdout
    bay.run("grant", "memory", "--storage")
    assert json.loads(bay.run("check", "--json").stdout) == {"problems": [], "warnings": []}
    bay.install(**{f"time{n}": "time" for n in range(65)})
    assert "VS Code takes at most 128 tools" in bay.run("check").stdout


def test_new_keeps_what_is_there(bay):
    source = author.new(bay.folder, "hello", "c") / "plugin.c"
    source.write_text("mine")
    assert "hello" in bay.run("new", "hello", "--lang", "c", status=2).stderr
    assert source.read_text() == "mine"
