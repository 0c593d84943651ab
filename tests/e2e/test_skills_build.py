"""`toolbay build` checks a project's skills and ships them. No language has a part in that, so most tests use C."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, author
from harness.author import ALL, languages
from harness.conformance import checks_by_scenario
from harness.isolation import isolated
from harness.skills import SCENARIOS, main_file, write_files

pytestmark = pytest.mark.timeout(900)
REVIEW = {"review/SKILL.md": main_file("review")}
KEY = f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}\n"


@pytest.fixture
def project(tmp_path):
    return author.new(tmp_path, "docs", "c")


def inspected(bay, project):
    return json.loads(bay.run("inspect", project / "docs.wasm", "--json").stdout)["skills"]


@languages(*ALL)
def test_each_language_ships_a_skill(bay, built, language):
    client = bay.connect(serve=[built(language) / "suite.wasm", "--storage", "1MiB", "--env", "COLOR=red"])
    (document,) = client.request("resources/read", uri="skill://suite/greeting/SKILL.md")["contents"]
    assert document["text"] == main_file("greeting")


def test_the_conformance_scenarios_pass(project, tmp_path):
    more = "license: MIT\nmetadata:\n  version: '1.0'\n  level: 2\nallowed-tools: [Read]\n"
    saved_on_windows = "\ufeff" + main_file("review", more=more).replace("\n", "\r\n")
    write_files(project / "skills", {"review/SKILL.md": saved_on_windows, "review/references/list.md": "One"})
    author.toolbay(project, "build")

    folder = tmp_path / "conformance"
    command = [sys.executable, "-m", "harness.skills", folder, BUILD / "test-cache", project / "docs.wasm"]
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": ROOT / "tests/e2e", "TOOLBAY_BUILD": BUILD}
    done = subprocess.run(isolated(command, **variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    found = checks_by_scenario(folder)
    assert sorted(found) == SCENARIOS
    for scenario, checks in found.items():
        assert len(checks) >= 5
        assert [check for check in checks if check["status"] != "SUCCESS"] == [], scenario


def test_what_may_be_private_is_left_out_and_named(bay, project):
    body = "See [a](./shared.md#top), [b](../other/SKILL.md), [c](https://example.com), [d](.env) and `[e](f)`."
    left_out = ["review/.env", "review/__pycache__/a.pyc", "review/token.json", "README.md", "drafts/idea.md"]
    files = {"review/SKILL.md": "\ufeff" + main_file("review", body).replace("\n", "\r\n"), "review/run.bat": "a\r\n"}
    write_files(project / "skills", files | dict.fromkeys(left_out, "PRIVATE") | {"shared.md": "Shared"})
    (project / "skills/review/shared.md").symlink_to("../shared.md")
    (project / ".gitignore").write_text("token.json\n")
    said = author.toolbay(project, "build")
    for name in [".env", "__pycache__", "token.json", "README.md", "drafts"]:
        assert f'{name}" is not shipped' in said
    assert [line.split('"')[1] for line in said.splitlines() if "links to" in line] == ["../other/SKILL.md", ".env"]
    assert b"PRIVATE" not in (project / "docs.wasm").read_bytes()

    client = bay.connect(serve=[project / "docs.wasm"])
    uris = [file["uri"] for file in client.request("skills/list")["skills"][0]["resources"]]
    texts = [client.request("resources/read", uri=uri)["contents"][0]["text"] for uri in uris]
    assert texts == [main_file("review", body), "a\r\n", "Shared"]


def test_every_gitignore_counts_and_no_backup_or_file_of_secrets_is_shipped(bay, project):
    def shipped():
        author.toolbay(project, "build")
        files = [file for skill in inspected(bay, project) for file in skill["resources"]]
        return [file["uri"].removeprefix("skill://docs/") for file in files]

    private = ["SKILL.md~", "#SKILL.md#", "prod.env", "venv/pyvenv.cfg", "real/token.json", "real/local.yaml"]
    write_files(project / "skills/review", dict.fromkeys(private, "PRIVATE") | {"real/a.md": ""})
    write_files(project / "skills", REVIEW | {"review/real/.gitignore": "token.json"})
    (project / "skills/review/linked").symlink_to("real")
    (project.parent / ".gitignore").write_text("local.yaml")
    assert shipped() == ["review/SKILL.md", "review/linked/a.md", "review/real/a.md"]
    assert b"PRIVATE" not in (project / "docs.wasm").read_bytes()

    # A repository above that ignores everything is not the project's.
    (project.parent / ".gitignore").write_text("*")
    (project / "skills/review/real/local.yaml").unlink()
    assert shipped() == ["review/SKILL.md", "review/linked/a.md", "review/real/a.md"]
    (project / ".gitignore").write_text("skills/")
    assert shipped() == []


def test_a_folder_of_skills_that_has_another_purpose_is_noticed_and_can_stay(bay, project):
    write_files(project / "skills", {"team/deploy/SKILL.md": main_file("deploy")})
    assert '"skills/team" is not shipped' in author.toolbay(project, "build")
    write_files(project / "skills", REVIEW)
    assert "Its clients get these folders of skills/: review\n" in author.toolbay(project, "build")
    write_files(project / "skills", {"My Notes/SKILL.md": ""})
    assert "put `skills = false` in plugin.toml" in author.toolbay(project, "build", status=2)

    settings = project / "plugin.toml"
    settings.write_text("skills = false\n" + settings.read_text())
    assert "skills" not in author.toolbay(project, "build").replace(str(project), "")
    assert inspected(bay, project) == []


def test_a_bad_skill_fails_the_build_and_the_last_good_plugin_stays(bay, project):
    skills = project / "skills"
    write_files(skills, REVIEW)
    (project / "secret.txt").write_text("PRIVATE")
    author.toolbay(project, "build")
    good = (project / "docs.wasm").read_bytes()
    for files, link, reason in [
        ({"SKILL.md": ""}, None, "needs a folder of its own"),
        ({"other/skill.md": main_file("other")}, None, "in exactly that spelling"),
        (
            {"other/SKILL.md": main_file("wrong")},
            None,
            'skills/other is not a skill: in its SKILL.md, `name` must be "other"',
        ),
        ({"review/large.bin": bytes(5 << 20)}, None, "4 MiB"),
        ({"review/deploy": KEY}, None, "is a private key"),
        ({}, "../../secret.txt", "leads out of skills/"),
        ({"review/.env": ""}, ".env", "which is not shipped, since it is hidden"),
        ({}, "absent", "a link to nothing"),
        ({}, ".", "in a circle"),
    ]:
        shutil.rmtree(skills)
        write_files(skills, REVIEW | files)
        if link:
            (skills / "review/link").symlink_to(link)
        assert reason in author.toolbay(project, "build", status=2)
        assert (project / "docs.wasm").read_bytes() == good

    # A folder of this name with no SKILL.md may be a package of the plugin's code.
    shutil.rmtree(skills)
    write_files(skills, {"parsing/notes.txt": ""})
    assert "skills" not in author.toolbay(project, "build").replace(str(project), "")
    assert inspected(bay, project) == []
