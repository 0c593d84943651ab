"""`new`, `build`, `dev` and `check`, with the code in the guides and the examples."""

import json
import re
import shutil

import pytest
from harness import ROOT, author
from harness.author import ALL, languages
from harness.bay import TOOLBAY

pytestmark = pytest.mark.timeout(900)
MAIN = {"rust": "src/lib.rs", "python": "plugin.py", "typescript": "plugin.ts", "go": "plugin.go", "c": "plugin.c"}
TEST = {
    "rust": "cargo test",
    "python": ".venv/bin/python -m unittest",
    "typescript": "npm test",
    "go": "go test",
    "c": "cc -I .toolbay/sdk test.c plugin.c .toolbay/sdk/toolbay.c -o test && ./test",
}
# Each finds the imports of the template's code as the language's editors do.
RESOLVE = {
    "rust": "cargo metadata --format-version 1",
    "python": "mypy --cache-dir /dev/null --python-executable .venv/bin/python plugin.py",
    "typescript": "tsc --project .",
    "go": "go vet",
    "c": "cc -fsyntax-only @compile_flags.txt plugin.c",
}
SANDBOX_TEST = {
    "rust": "tests/sandbox.rs",
    "python": "test_plugin.py",
    "typescript": "plugin.test.ts",
    "go": "plugin_test.go",
}


def code_in(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def call(project, tool, status=0, grants=(), **arguments):
    words = ["call", tool, json.dumps(arguments), "--plugin", f"{project.name}.wasm", "--log", "error", *grants]
    return author.toolbay(project, *words, status=status).strip()


@languages(*ALL)
def test_a_clone_of_a_new_project_and_then_its_guides(tmp_path, language):
    project = author.new(tmp_path, "hello", language)
    author.run(project, "sh", "-c", "git init --quiet && git clean --force -dX")
    main = project / MAIN[language]
    template = main.read_text()
    main.write_text("this does not build (")
    author.toolbay(project, "build", status=2)
    main.write_text(template)
    author.run(project, "sh", "-c", RESOLVE[language])

    author.toolbay(project, "build")
    assert call(project, "hello_greet", name="Ada") == "Hello, Ada."
    author.run(project, "sh", "-c", TEST[language])
    if language in SANDBOX_TEST:
        follow_the_guide_to_testing(project, language)
    follow_the_guide(project, language)


def follow_the_guide_to_testing(project, language):
    shutil.copy(ROOT / "tests/mocked" / (project / MAIN[language]).name, project / MAIN[language])
    test = project / SANDBOX_TEST[language]
    test.parent.mkdir(exist_ok=True)
    test.write_text(code_in("testing.md", language))
    built = (project / "hello.wasm").read_bytes()
    author.run(project, "sh", "-c", TEST[language], TOOLBAY=str(TOOLBAY))
    assert (project / "hello.wasm").read_bytes() != built
    test.unlink()


def follow_the_guide(project, language):
    guide = (ROOT / f"docs/{language}.md").read_text()
    (project / MAIN[language]).write_text(code_in(f"{language}.md", language))
    for setting in re.findall(r"`(dependencies = .*?)`", guide):
        (project / "pyproject.toml").write_text(f"[project]\n{setting}\n")
    author.toolbay(project, "build")
    command, result = re.search(r"^toolbay (call .*?) +# (.*)$", guide, re.M).groups()
    users_data = {"XDG_DATA_HOME": str(project.with_name("data"))}
    printed = author.run(project, TOOLBAY, *command.split(), "--log", "error", **users_data)
    assert result in printed.splitlines()

    if "--storage" in command:
        # The guide's tool counts, so it gives that result only on storage that was empty.
        of_project = [*command.replace("--plugin hello.wasm", "--project .").split(), "--log", "error"]
        kept = [*of_project, "--data", project.with_name("kept")]
        printed = [author.toolbay(project, *words, **users_data) for words in (of_project, of_project, kept, kept)]
        assert [result in each.splitlines() for each in printed] == [True, True, True, False]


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
