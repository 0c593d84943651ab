"""Which of a Python project's files the build chooses."""

import sys

import pytest
from harness import ROOT
from harness.skills import write_files

sys.path.append(str(ROOT / "plugin-sdk/python"))
from build_tools.bundle import Bundle  # noqa: E402


def bundle_of(folder, files, ignored=()):
    write_files(folder, files)
    return Bundle(folder, is_ignored=lambda path: path in ignored)


@pytest.mark.parametrize(
    "code",
    [
        'Path(__file__).parent / "orders"',
        "HERE/'orders'",
        'Path("orders")',
        'os.path.join(HERE, "orders", name)',
        'FileSystemLoader(\n    ["orders"]\n)',
        'Jinja2Templates(directory="orders")',
        'ORDERS_DIR = "orders"',
        'load("./orders")',
        'load(f"orders/{name}.txt")',
        'open(f"{HERE}/orders/{name}.txt")',
    ],
)
def test_a_folder_that_the_code_uses_is_bundled(tmp_path, code):
    bundle = bundle_of(tmp_path, {"plugin.py": code, "orders/1.txt": ""})
    assert (list(bundle.files), bundle.named, bundle.left_out) == (["plugin.py", "orders/1.txt"], ["orders/"], {})


@pytest.mark.parametrize(
    "code",
    [
        'result = {"orders": []}',
        'open(settings["orders"])',
        'Path(settings.get("orders"))',
        'kind: Literal["orders", "users"]',
        'client.get(f"{BASE}/orders/{number}")',
        'client.get(BASE + "/orders")',
        'logging.getLogger("orders")',
    ],
)
def test_a_folder_that_only_shares_a_word_with_the_code_is_not(tmp_path, code):
    bundle = bundle_of(tmp_path, {"plugin.py": code, "orders/1.txt": ""})
    assert list(bundle.files) == ["plugin.py"]
    assert 'write "./orders"' in bundle.left_out["orders"]


def test_a_package_keeps_its_generated_data_and_not_its_local_settings(tmp_path):
    generated = ["shop/locale/de/messages.mo", "shop/table.json"]
    private = ["scripts/dump.csv", "shop/config.local.json", "shop/debug.log", "shop/own.yaml", "shop/token.json"]
    files = dict.fromkeys(["scripts/load.py", "shop/__init__.py", *generated, *private], "")
    bundle = bundle_of(tmp_path, files, ignored=generated + private)
    assert list(bundle.files) == ["scripts/load.py", "shop/__init__.py", *generated]
    assert (bundle.ignored, list(bundle.left_out)) == (generated, private)


def test_a_named_link_out_of_the_project_is_not_followed(tmp_path):
    write_files(tmp_path, {"elsewhere.yaml": "", "project/plugin.py": 'open("config.yaml")'})
    (tmp_path / "project/config.yaml").symlink_to(tmp_path / "elsewhere.yaml")
    bundle = bundle_of(tmp_path / "project", {})
    assert list(bundle.files) == ["plugin.py"]
    assert "out of the project" in bundle.left_out["config.yaml"]


@pytest.mark.parametrize(
    "code, is_bundled",
    [("def run():\n    from skills.review import check", True), ("import skills_of_others  # No skills.", False)],
)
def test_a_folder_of_skills_is_bundled_if_the_code_imports_it(tmp_path, code, is_bundled):
    bundle = bundle_of(tmp_path, {"plugin.py": code, "skills/review/SKILL.md": "", "skills/review/check.py": ""})
    assert ("skills/review/check.py" in bundle.sources) == is_bundled
