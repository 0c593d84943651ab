"""`node:fs` behaves as Node's does on granted folders, on the package's files and in /tmp, and explains the rest."""

import json
import shutil
import tempfile

import pytest
from harness.node import SCRIPT_SERVER, connect_to_script, pack, run_in_node, run_in_toolbay
from harness.node_scripts import script, scripts_in

FAILURE = """
    const fs = require('fs');
    const failure = (attempt) => { try { attempt(); return 'succeeded' } catch (error) { return error.code } };
"""


@pytest.fixture
def work(bay):
    folder = bay.home / "work"
    folder.mkdir()
    return folder


def call(client, source):
    """What the script printed, and the notes that follow it."""
    result = client.request("tools/call", name="script", arguments={"source": FAILURE + source})
    first, *notes = (block["text"] for block in result["content"])
    return first if result.get("isError") else json.loads(first), "\n".join(notes)


@pytest.mark.parametrize("place", ["granted", "memory"])
@pytest.mark.parametrize("name", scripts_in("fs"))
def test_a_script_prints_what_it_does_under_node(bay, work, name, place):
    source = script("fs", name)
    with tempfile.TemporaryDirectory() as folder:
        expected = run_in_node(f"process.chdir({json.dumps(folder)});\n{source}")
    client = connect_to_script(bay, f'write = ["{work}"]')
    folder = json.dumps(str(work)) if place == "granted" else "require('fs').mkdtempSync('/tmp/')"
    assert run_in_toolbay(client, f"process.chdir({folder});\n{source}") == expected


def test_the_packages_files_can_be_read_and_not_written(bay):
    source = """
        const own = '/toolbay/node_modules/server';
        print(fs.readdirSync(own), fs.readFileSync(`${own}/index.cjs`).length === fs.statSync(`${own}/index.cjs`).size);
        print(fs.statSync(own).isDirectory(), fs.realpathSync(`${own}/../server`), failure(() => fs.statSync(`${own}/.env`)));
        print(failure(() => fs.writeFileSync(`${own}/memory.json`, '')), failure(() => fs.mkdirSync(own, { recursive: true })));
    """
    printed, notes = call(connect_to_script(bay), source)
    assert printed == [[["index.cjs"], True], [True, "/toolbay/node_modules/server", "ENOENT"], ["EROFS", "succeeded"]]
    assert "did not let the server write /toolbay/node_modules/server/memory.json" in notes
    assert "--write DIR" in notes


def test_what_is_not_granted_is_missing_but_the_way_to_a_grant_is_there(bay, work):
    (bay.home / "secret.txt").write_text("secret")
    source = """
        const home = require('os').homedir();
        print([`${home}/secret.txt`, `${home}/work/../secret.txt`, '/proc/self/cgroup', '.env'].map((path) => failure(() => fs.readFileSync(path))));
        print(fs.statSync(home).isDirectory(), fs.realpathSync(`${home}/work`), fs.mkdirSync(`${home}/work/a/b`, { recursive: true }));
    """
    printed, notes = call(connect_to_script(bay, f'write = ["{work}"]'), source)
    assert printed == [["ENOENT"] * 4, [True, str(work), str(work / "a")]]
    assert notes == ""
    assert (work / "a" / "b").is_dir()


def test_relative_paths_start_in_the_first_folder_that_can_be_written(bay, work):
    for name in ["read", "written later"]:
        (bay.home / name).mkdir()
    client = connect_to_script(bay, f'read = ["~/read"]\nwrite = ["{work}", "~/written later"]')
    assert call(client, "fs.writeFileSync('saved', 'here'); print(process.cwd())") == ([str(work)], "")
    assert (work / "saved").read_text() == "here"


def test_a_listing_of_a_folder_that_only_leads_to_a_grant_says_that_it_is_not_whole(bay, work):
    client = connect_to_script(bay, f'read = [{{ path = "{work}", at = "/srv/data" }}]')
    printed, notes = call(client, "print(fs.readdirSync('/srv'))")
    assert printed == [["data"]]
    assert "/srv is not granted" in notes


def test_a_call_that_fails_for_want_of_a_grant_names_it(bay):
    _, notes = call(connect_to_script(bay), "fs.readFileSync('/srv/my data/report.csv')")
    assert "toolbay grant script --read '/srv/my data'" in notes


@pytest.mark.parametrize(
    "attempt, grant",
    [
        ("fs.writeFileSync('/srv/data/a.json', '')", "/srv/data"),
        ("{ fs.mkdirSync('downloads'); fs.writeFileSync('downloads/a', '') }", "DIR"),
        ("fs.mkdirSync('/srv/data/deep', { recursive: true })", "/srv/data/deep"),
        ("fs.mkdirSync('/home/user/Documents')", "~/Documents"),
        ("{ fs.mkdirSync('/home/user/.server'); fs.writeFileSync('/home/user/.server/token', '') }", "~/.server"),
        ("fs.writeFileSync(`${require('os').homedir()}/.server.json`, '')", "DIR"),
    ],
)
def test_a_refused_write_names_its_grant_even_if_the_server_hides_the_error(bay, attempt, grant):
    printed, notes = call(connect_to_script(bay), f"print(failure(() => {attempt}))")
    assert printed == ["EACCES"]
    assert f"toolbay grant script --write {grant}" in notes


def test_a_folder_that_is_granted_for_reading_is_not_changed(bay, work):
    (work / "file").write_text("kept")
    source = f"""
        process.chdir({json.dumps(str(work))});
        print([
            () => fs.writeFileSync('file', ''), () => fs.rmSync('file'), () => fs.renameSync('file', '/tmp/file'),
            () => fs.mkdirSync('new'), () => fs.accessSync('file', fs.constants.W_OK), () => fs.readFileSync('file'),
        ].map(failure));
    """
    printed, notes = call(connect_to_script(bay, f'read = ["{work}"]'), source)
    assert printed == [["EACCES"] * 5 + ["succeeded"]]
    assert f"--write '{work}'" in notes
    assert (work / "file").read_text() == "kept"


def test_a_symlink_is_followed_only_within_its_grant(bay, work):
    (work / "real").mkdir()
    (work / "real" / "file").write_text("inside")
    (bay.home / "outside").write_text("outside")
    for name, target in {"near": "real", "out": "../outside", "far": bay.home / "outside", "loop": "loop"}.items():
        (work / name).symlink_to(target)
    source = f"""
        process.chdir({json.dumps(str(work))});
        print(fs.realpathSync('near/file'), fs.readlinkSync('near'), fs.lstatSync('near').isSymbolicLink());
        print(['out', 'far', 'loop'].map((name) => failure(() => fs.readFileSync(name))), failure(() => fs.realpathSync('loop')));
        print(failure(() => fs.symlinkSync('real', 'new')));
        fs.rmSync('near', {{ recursive: true, force: true }});
    """
    printed, notes = call(connect_to_script(bay, f'write = ["{work}"]'), source)
    assert printed == [[str(work / "real/file"), "real", True], [["EPERM", "EPERM", "ELOOP"], "ELOOP"], "EPERM"]
    assert "cannot create links" in notes
    assert (work / "real" / "file").exists()
    assert not (work / "near").exists()


def test_a_draft_in_tmp_can_be_moved_into_a_grant_without_a_note(bay, work):
    source = f"""
        const draft = `${{fs.mkdtempSync('/tmp/')}}/draft`;
        fs.writeFileSync(draft, 'done');
        fs.renameSync(draft, {json.dumps(str(work / "final"))});
        print(fs.existsSync(draft));
    """
    assert call(connect_to_script(bay, f'write = ["{work}"]'), source) == ([False], "")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"final": "done"}


@pytest.mark.parametrize(
    "source, settings",
    [
        ("const path = ['/tmp', 'kept.png'].join('/'); fs.writeFileSync(path, ''); print(path)", ""),
        ("fs.writeFileSync('/tmp/kept.png', '')", ""),
        ("fs.writeFileSync(process.env.STORE, '')", 'env.STORE = "/tmp/kept.png"'),
    ],
    ids=["in the result", "in the arguments", "in the settings"],
)
def test_a_file_in_tmp_that_is_meant_for_the_user_is_said_to_be_out_of_reach(bay, source, settings):
    _, notes = call(connect_to_script(bay, settings), source)
    assert "/tmp/kept.png is only in the sandbox's memory" in notes


@pytest.mark.parametrize(
    "log",
    ["/home/user/.local/state/server/2025-01-01.log", "logs/errors.txt", "/toolbay/node_modules/server/logs/a.log"],
)
def test_a_server_needs_no_grant_for_its_log_which_cannot_fill_the_memory(bay, log):
    client = connect_to_script(bay, f'env.LOG = "{log}"')
    source = """
        fs.mkdirSync(require('path').dirname(process.env.LOG), { recursive: true, mode: 0o700 });
        for (let count = 0; count < 25; count++) fs.appendFileSync(process.env.LOG, Buffer.alloc(100_000));
        print(fs.statSync(process.env.LOG).size);
    """
    assert call(client, source) == ([500_000], "")
    _, notes = call(client, "fs.writeFileSync(process.env.LOG, ''); print(require('path').resolve(process.env.LOG))")
    assert f"{log} is only in the sandbox's memory" in notes


def test_a_mode_that_cannot_be_set_is_noted(bay, work):
    source = f"fs.writeFileSync({json.dumps(str(work / 'token'))}, 'x', {{ mode: 0o600 }})"
    _, notes = call(connect_to_script(bay, f'write = ["{work}"]'), source)
    assert "was not given the mode 600" in notes


def test_descriptor_2_is_the_log(bay):
    call(connect_to_script(bay), "fs.writeSync(2, 'by descriptor\\n'); fs.appendFileSync('/dev/stderr', 'by path\\n')")
    assert bay.logged("by descriptor")
    assert bay.logged("by path")


def test_a_missing_browser_is_not_blamed_on_a_grant(bay):
    failure = connect_to_script(bay).failure("script", source="require('fs').accessSync('/opt/google/chrome/chrome')")
    assert "The sandbox cannot start a browser" in failure
    assert "toolbay grant" not in failure


def test_a_server_with_no_folder_still_has_a_home(bay):
    source = "print(process.env.HOME, require('os').homedir())"
    assert connect_to_script(bay).ok("script", source=source) == '[["/home/user","/home/user"]]'


def test_folders_that_a_library_lists_unasked_bring_no_note(bay):
    program = "require('fs').readdirSync('/home');\n" + SCRIPT_SERVER.read_text()
    shutil.copy(pack({"index.cjs": program}, "index.cjs"), bay.plugins / "script.wasm")
    source = "require('fs').readdirSync('/'); print('https://example.com/home')"
    assert bay.connect().ok("script", source=source) == '["https://example.com/home"]'
