"""What the git plugin does with its grants, and how it compares with the server that it replaces."""

import re

from harness import BUILD
from harness.git import Repository, numbered
from harness.isolation import connect_to_original


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_it_runs_nothing_and_writes_nothing_even_where_it_may_write(bay):
    repository = Repository(bay.home / "project", None).create()
    repository.commit({".gitattributes": "a filter=own\nb diff=own\n", "a": "1\n", "b": "1\n", "c": "1\n"})
    program = f"touch '{repository.path}/ran'"
    for name in "core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "filter.own.clean":
        repository.git("config", name, program)
    repository.write({"a": "2\n", "b": "2\n", "c": "1\n"})
    before = snapshot(repository.path)

    client = bay.install("git", config=f"plugins.git.write = ['{repository.path}']").connect()
    needed = {"git_diff": {"target": "HEAD"}, "git_show": {"revision": "HEAD"}, "git_blame": {"path": "b"}}
    for name, tool in client.tools().items():
        assert tool["annotations"]["readOnlyHint"]
        assert client.ok(name, **needed.get(name, {}))
    assert "their diff driver is a program: b" in client.ok("git_diff_unstaged")
    assert snapshot(repository.path) == before


def test_a_worktree_says_which_grant_it_needs_and_the_users_settings_can_be_given(bay):
    repository = Repository(bay.home / "main", None).create()
    repository.commit({"a": "1\n"})
    repository.git("worktree", "add", "../linked")
    linked = repository.at(bay.home / "linked")
    linked.write({"a": "1\r\n", "scratch.swp": "", "../.config/git/ignore": "*.swp\n"})
    bay.install("git", config=f"plugins.git.read = ['{linked.path}']")

    assert "may not read" in bay.run("call", "git_log", f"repo_path={repository.path}", status=1).stderr
    assert f"--read '{repository.path}/.git'" in bay.run("call", "git_log", status=1).stderr
    bay.run("grant", "git", "--read", repository.path / ".git")
    assert "scratch.swp" in bay.run("call", "git_status").stdout
    assert "M\ta" in bay.run("call", "git_diff_unstaged", "names_only=true").stdout

    linked.write({"../.config/git/config": "[core]\nabbrev = 20\nautocrlf = false\n"})
    settings = ["GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.autocrlf", "GIT_CONFIG_VALUE_0=input"]
    bay.run("grant", "git", "--read", bay.home / ".config/git", *(f"--env={setting}" for setting in settings))
    assert "scratch.swp" not in bay.run("call", "git_status").stdout
    assert re.search(r"index 0{20}\.\.", bay.run("call", "git_show", "revision=HEAD").stdout)
    assert "M\ta" not in bay.run("call", "git_diff_unstaged", "names_only=true").stdout


def test_includes_that_start_at_the_home_folder_are_read_as_git_reads_them(bay):
    repository = Repository(bay.home / "project", None).create()
    repository.commit({"a": "1\n"})
    config = """
        [include]
        path = ~/not granted
        [includeIf "gitdir:~/project/"]
        path = ~/.config/git/long
        [includeIf "gitdir:~/elsewhere/"]
        path = short
        [status]
        showUntrackedFiles = no
    """
    files = {"config": config, "long": "[core]\nabbrev = 20\n", "short": "[core]\nabbrev = 9\n"}
    users = repository.at(bay.home / ".config/git")
    users.write(files)
    repository.write({"untracked": ""})
    client = bay.install("git", config=f"plugins.git.read = ['{repository.path}', '{users.path}']").connect()
    assert re.search(r"index 0{20}\.\.", client.ok("git_show", revision="HEAD"))
    assert "untracked" not in client.ok("git_status")


def test_a_grant_above_or_within_a_repository_gets_the_next_step(bay):
    one, two = (Repository(bay.home / "code" / name, None).create() for name in ("one", "two"))
    one.commit({"src/a": "1\n"})

    def refusal(folders, *arguments):
        bay.install("git", config=f"plugins.git.read = {[str(folder) for folder in folders]}")
        return bay.run("call", "git_status", *arguments, status=1).stderr

    assert f"as repo_path: {one.path}, {two.path}" in refusal([one.path.parent])
    assert "Several folders are granted" in refusal([one.path, two.path], "repo_path=.")
    for part in "src", ".git":
        assert f"--read '{one.path}'" in refusal([one.path / part])
    assert "A change" in bay.run("call", "git_log").stdout


def test_it_answers_as_mcp_server_git_does(bay):
    repository = Repository(bay.home / "project", None).create()
    first = repository.commit({"src/a": numbered(20), "b": "1\n"})
    repository.git("branch", "old")
    repository.commit({"src/a": numbered(21)}, "Second\n\nWith a body")
    repository.write({"b": "2\n"})
    repository.git("add", "b")
    repository.write({"src/a": numbered(19), "new": ""})
    repository.git("config", "advice.statusHints", "false")
    ours = bay.install("git", config=f"plugins.git.read = ['{repository.path}']").connect()
    theirs = connect_to_original(bay, [BUILD / "tools/originals/bin/mcp-server-git"], PATH=bay.env["PATH"])

    own_tools = ours.tools()
    reading = {name: tool for name, tool in theirs.tools().items() if tool["annotations"]["readOnlyHint"]}
    assert own_tools.keys() == reading.keys() | {"git_blame"}
    for name, tool in reading.items():
        own = own_tools[name]["inputSchema"]
        assert own_tools[name]["annotations"] == tool["annotations"]
        assert set(own.get("required", [])) <= set(tool["inputSchema"]["required"])
        for argument, schema in tool["inputSchema"]["properties"].items():
            assert schema.get("default") in (None, own["properties"][argument].get("default"))

    def answers(tool, **arguments):
        return [client.ok(tool, repo_path=str(repository.path), **arguments).rstrip() for client in (ours, theirs)]

    for tool, arguments in [
        ("git_status", {}),
        ("git_diff_unstaged", {"context_lines": 1}),
        ("git_diff_staged", {}),
        ("git_diff", {"target": "old"}),
        ("git_log", {}),
        ("git_log", {"max_count": 1, "start_timestamp": "Jan 15 2020", "end_timestamp": "yesterday"}),
        ("git_log", {"start_timestamp": "2 weeks ago", "end_timestamp": None}),
        ("git_show", {"revision": "HEAD:src/a"}),
        ("git_show", {"revision": "HEAD^{tree}"}),
        ("git_branch", {"branch_type": "all", "contains": first, "not_contains": "main"}),
    ]:
        own, original = answers(tool, **arguments)
        assert own == original
    # The original leaves out the lines with which git begins each file.
    own, original = answers("git_show", revision="HEAD")
    assert re.sub(r"(?m)^(diff --git|index) .*\n", "", own) == original
