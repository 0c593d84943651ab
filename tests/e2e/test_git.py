"""The git plugin's answers are compared with those of the real git, letter for letter."""

import hashlib
import os
import random
import shutil

import pytest
from harness import BUILD
from harness.bay import Bay
from harness.git import Repository, numbered

# More seeds try more histories.
SEEDS = range(int(os.environ.get("TOOLBAY_GIT_SEEDS", "1")))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server for all tests, and the folder that it may read."""
    bay = Bay(tmp_path_factory.mktemp("git"), BUILD / "test-cache")
    granted = bay.home / "work"
    granted.mkdir()
    yield bay.install("git", config=f"plugins.git.read = ['{granted}']").connect(), granted
    bay.close()


@pytest.fixture
def repository(served, tmp_path):
    client, granted = served
    return Repository(granted / tmp_path.name / "main", client).create()


def test_a_branch_with_no_commits(repository):
    repository.check_status()
    repository.write({"a": "one\n", "b": "two\n"})
    repository.check_status()
    repository.git("add", "a")
    repository.check_status()
    repository.check_diffs()
    repository.check_branches()
    assert repository.call("log") == ("Commit history:\n", "[The current branch has no commits yet.]")
    assert "no commits yet" in repository.failure("show", revision="HEAD")


def test_every_kind_of_change(repository):
    code = "".join(f"def f{number}():\n" + numbered(9, "    step") for number in range(5))
    names = ["gone", "mode", "to link", "to folder", 'odd "é"\t\n', "a.b", "a/b", "a0", "linked/file"]
    files = {name: f"{name}\n" for name in names} | {"moved": numbered(30), "edited": numbered(30, "row")}
    files |= {"code.py": code, "binary": b"\0\1", "latin": b"caf\xe9\n", "unended": "x", "emptied": "y\n", "x.dat": "1"}
    (repository.path / "link").symlink_to("gone")
    repository.commit(files | {".gitattributes": "*.py diff=python\n*.dat -diff\n"})

    for name in "gone", "to link", "to folder", "link", "moved", "edited":
        (repository.path / name).unlink()
    (repository.path / "mode").chmod(0o755)
    (repository.path / "to link").symlink_to("a/b")
    (repository.path / "link").symlink_to("nowhere")
    (repository.path / "linked").rename(repository.path / "real")
    (repository.path / "linked").symlink_to("real")
    changed = {"code.py": code.replace("step 6", "leap 6"), "binary": b"\0\2", "latin": b"th\xe9\n", "unended": "x\nz"}
    changed |= {"to folder/inner": "i\n", "new/moved": numbered(30), "renamed": numbered(27, "row"), "emptied": ""}
    repository.write(changed | {"empty": "", names[4]: "other\n", "a/b": "c\n", "x.dat": "2"})
    repository.check_working_tree()
    repository.git("add", "--intent-to-add", "renamed", "empty")
    repository.check_working_tree()
    repository.git("add", "--all")
    repository.write({"renamed": numbered(28, "row"), "empty": None})
    repository.check_working_tree()
    repository.check_diffs("HEAD", context=0)
    for paths in ["a"], ["*.py", "new/"], [":!a*"], ["a", ":!a/b"]:
        repository.check_diffs("HEAD", paths=paths, context=1)
    repository.commit({}, "Two\n\n\tparagraphs  \n")
    repository.check_show("HEAD")
    repository.git("notes", "add", "--message", "Reviewed", "HEAD~")
    repository.check_show("HEAD~")
    assert "escapes such as" in repository.call("show", revision="HEAD:latin")[1]
    assert "binary" in repository.failure("show", revision="HEAD:binary")


def test_an_edit_that_keeps_the_size_and_the_time_is_found_and_a_touch_is_not(repository):
    for name in "edited", "touched", "assumed":
        repository.write({name: "one\n"})
        os.utime(repository.path / name, (1e9, 1e9))
    repository.commit({})
    repository.git("update-index", "--assume-unchanged", "assumed")
    repository.write({"edited": "two\n", "assumed": "three\n"})
    os.utime(repository.path / "edited", (1e9, 1e9))
    os.utime(repository.path / "touched")
    assert repository.call("diff_unstaged", names_only=True) == ("Unstaged changes:\nM\tedited\n", "")

    # A file whose size and times are as they were is not even read.
    repository.git("config", "core.trustctime", "false")
    assert repository.call("diff_unstaged", names_only=True) == ("Unstaged changes:\n", "")


def test_a_file_that_was_only_announced_and_is_gone(repository):
    repository.commit({"a": "1\n"})
    repository.write({"announced": "1\n"})
    repository.git("add", "--intent-to-add", "announced")
    repository.write({"announced": None})
    repository.check_working_tree()


def test_a_repository_that_ignores_case(repository):
    repository.commit({"B": "1\n", "a": "1\n", "c/D": "1\r\n", "c/a": "1\n", ".gitattributes": "* -text\n"})
    repository.git("config", "core.ignoreCase", "true")
    repository.write({"B": "2\n", "c/a": "2\n"})
    repository.git("add", "B", "c/a")
    repository.write({"a": "2\n", "c/D": "2\r\n", ".gitattributes": "* text=auto\n"})
    repository.check_working_tree()


def test_a_path_that_matches_nothing_does_not_pass_for_an_unchanged_one(repository):
    repository.commit({"src/same": "1\n", "gone": "1\n"})
    repository.commit({"gone": None, "other": "1\n"})
    repository.write({"untracked": "1\n"})
    note = "[No tracked file matches these paths, which start at the top of the repository: {}]"
    tools = {name: {} for name in ("status", "diff_unstaged", "diff_staged", "log")}
    for tool, arguments in (tools | {"diff": {"target": "HEAD~.."}, "show": {"revision": "HEAD"}}).items():
        assert repository.call(tool, paths=["src/same", "*me", "src", ":!absent"], **arguments)[1] == ""
        assert repository.call(tool, paths=["src/same", "same"], **arguments)[1] == note.format("same")
    assert repository.call("log", paths=["gone"])[1] == repository.call("status", paths=["untracked"])[1] == ""
    assert repository.call("diff_unstaged", paths=["untracked"])[1] == note.format("untracked")
    assert "does not track the file" in repository.failure("blame", path="untracked")


def test_a_wrong_revision_is_told_by_its_cause(repository):
    # The ids of these two blobs start with the same four digits.
    repository.commit({"src/a": "195\n", "b": "389\n"})
    for target, cause in {
        "src/a": "is a path",
        "main HEAD": "is not understood",
        "--cached": "is an option",
        "HEAD~5": "does not go back that far",
        "@{u}": "no upstream",
        "abc": "names nothing",
        repository.git("rev-parse", "HEAD:b")[:4]: "several objects",
    }.items():
        assert cause in repository.failure("diff", target=target)


def test_ignore_rules(repository):
    rules = "\ufeff*.log\r\n!keep.log\n/top\nbuild/\ndeep/**/x\n\\#hash\nspace\\ \n# comment\n[a-c].tmp  \n**/any\n"
    repository.commit({".gitignore": rules, "src/.gitignore": "!*.log\nown\n", "src/tracked": "", "Case": ""})
    names = "a.log keep.log top src/top src/b.log src/own own build/x src/build deep/x deep/1/2/x deep/y #hash"
    names += " b.tmp d.tmp any src/any only/ignored.log new/deep/file new/other excluded"
    repository.write(dict.fromkeys([*names.split(), "space "], "") | {".git/info/exclude": "excluded\n"})
    (repository.path / "hollow/inner").mkdir(parents=True)
    repository.at(repository.path / "nested").create()
    os.mkfifo(repository.path / "pipe")
    for paths in [], ["src"], ["new/deep"], ["*.log"]:
        repository.check_status(*paths)
    for shown in "all", "no":
        repository.git("config", "status.showUntrackedFiles", shown)
        repository.check_status()


@pytest.mark.parametrize("setting", ["false", "true", "input"])
def test_line_ends(repository, setting):
    repository.commit({"stored as crlf": "a\r\nb\r\n"})
    repository.git("config", "core.autocrlf", setting)
    attributes = "*.txt text eol=crlf\n*.auto text=auto\n*.raw -text\n*.c ident\n"
    names = ["plain", "a.txt", "a.auto", "a.raw", "a.c"]
    repository.commit({".gitattributes": attributes} | dict.fromkeys(names, "$Id$\nb\n"))
    repository.write(dict.fromkeys(names, "$Id: 12 $\r\nb\r\n") | {"stored as crlf": "a\r\nc\r\n"})
    repository.check_status()
    repository.check_blame("a.txt")
    repository.check_diffs("HEAD")


def diverge(repository):
    """Makes `main` and `topic` conflict in every way."""
    base = numbered(40)
    repository.commit({"text": base, "ours gone": "a\n", "theirs gone": "b\n", "binary": b"\0", "clean": "c\n"})
    repository.git("switch", "--create", "topic")
    theirs = base.replace("line 9\n", "theirs\n").replace("line 20\n", "").replace("line 39\n", "their end\n")
    repository.commit({"text": theirs, "ours gone": "A\n", "theirs gone": None, "binary": b"\0t", "both": "t\n"})
    repository.commit({"clean": "C\n"})
    repository.git("switch", "main")
    ours = base.replace("line 9\n", "ours\n").replace("line 30\n", "only ours\n").replace("line 39\n", "our end\n")
    repository.commit({"text": ours, "ours gone": None, "theirs gone": "B\n", "binary": b"\0o", "both": "o\n"})


def test_a_merge_with_conflicts(repository):
    diverge(repository)
    repository.git("merge", "topic", check=False)
    repository.check_everything("text")
    repository.check_diffs(context=0)
    assert repository.whole("show", revision=":3:text") == repository.git("show", "topic:text")
    repository.write({"text": numbered(40).replace("line 9\n", "neither\n"), "both": "t\n", "binary": None})
    repository.check_working_tree()
    repository.git("add", "--all")
    repository.check_status()
    repository.commit({}, "Merge")
    repository.check_everything("text")
    assert "first parent" in repository.call("show", revision="HEAD")[1]


@pytest.mark.parametrize(
    "command",
    [
        "rebase main topic",
        "rebase --apply main topic",
        "cherry-pick topic~",
        "revert topic~",
        "bisect start main main~",
    ],
)
def test_other_operations_in_progress(repository, command):
    diverge(repository)
    repository.git(*command.split(), check=False)
    repository.check_status()
    repository.check_branches()


def test_branches_tags_and_a_detached_head(repository):
    diverge(repository)
    repository.git("tag", "--annotate", "--message", "First\n\nrelease", "v1", "main~")
    clone = repository.clone("clone")
    clone.check_everything("text")
    clone.check_show("v1")
    for command in "reset --hard v1", "commit --allow-empty -m Ours", "update-ref -d refs/remotes/origin/main":
        clone.git(*command.split())
        clone.check_status()
    clone.git("fetch")
    for command in "checkout v1", "commit --allow-empty -m Loose", "checkout origin/topic", "checkout HEAD~":
        clone.git(*command.split())
        clone.check_status()
        clone.check_branches()
    clone.check_branches(contains="origin/topic~")
    clone.check_branches(contains="v1", not_contains="origin/topic")
    clone.check_diffs("main..origin/topic", "origin/main...origin/topic", "v1")


def test_the_filters_of_the_log(repository):
    repository.commit({".mailmap": "Bo Real <bo@example.com> <OLD@example.com>\n"}, "Start")
    repository.commit({"a": "1\n"}, "Fix the Parser", "--author", "bo <old@example.com>")
    middle = repository.seconds
    repository.git("config", "i18n.commitEncoding", "ISO-8859-1")
    repository.git("commit", "--allow-empty", "--author", "Al <al@example.com>", "--file", "-", stdin=b"Caf\xe9 parser")
    repository.git("config", "--unset", "i18n.commitEncoding")
    repository.commit({"a": "1\n2\n"})
    repository.check_everything("a")
    repository.check_log(words=["--skip=1"], skip=1, max_count=2)
    repository.check_log(words=["-i", "--grep=parser"], message="PARSER")
    repository.check_log(words=["--author=Bo Real"], author="bo real")
    repository.check_log(words=[f"--since={middle}"], start_timestamp=f"@{middle}")
    repository.check_log(words=["--until=2023-11-15T04:00:00Z"], end_timestamp="2023-11-15T04:00:00Z")
    assert "2 weeks ago" in repository.failure("log", start_timestamp="soonish")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_history_with_merges_and_renames(repository, seed):
    chance = random.Random(seed)

    def edit():
        file = chance.choice(sorted(repository.path.glob("*/*.txt")))
        lines = file.read_text().splitlines(keepends=True)
        for _ in range(3):
            start = chance.randrange(len(lines))
            new = [chance.choice(["}\n", "\n", f"word {chance.random()}\n"]) for _ in range(chance.randrange(4))]
            lines[start : start + chance.randrange(3)] = new
        if chance.random() < 0.25:
            file.unlink()
            file = file.with_stem(str(chance.randrange(1000)))
        repository.commit({file: "".join(lines)})

    repository.commit({f"{folder}/{name}.txt": numbered(90, folder + name) for folder in "ab" for name in "xy"})
    repository.git("branch", "topic")
    for _ in range(10):
        here, other = chance.sample(["main", "topic"], 2)
        repository.git("switch", here)
        edit()
        edit()
        if chance.random() < 0.5:
            repository.git("merge", "--no-commit", other, check=False)
            repository.check_diffs()
            repository.commit({}, "Merge")
    repository.git("gc", "--aggressive")
    for revision in "main", "main..topic", "topic~3..main", "main~2...topic":
        for paths in [], ["a"], ["b/x.txt", "*y.txt"]:
            repository.check_log(revision, paths)
    commits = repository.git("rev-list", "HEAD").split()
    for commit in commits:
        repository.check_show(commit)
        repository.git("branch", f"at-{commit[:7]}", commit)
    repository.check_branches(contains=commits[-5], not_contains=commits[3])
    for path in repository.git("ls-files", "*.txt").split():
        repository.check_blame(path, "HEAD")


def test_worktrees_and_shallow_bare_and_borrowing_clones(repository):
    for count in 3, 4, 5:
        repository.commit({"src/a": numbered(count)})
    repository.git("worktree", "add", "../linked")
    repository.git("clone", "--shared", ".", "../borrowing")
    others = [repository.at(repository.path.parent / name) for name in ("linked", "borrowing")]
    shallow = repository.clone("shallow", "--depth=2")
    for each in repository, shallow, *others:
        each.write({"src/a": "changed\n" + numbered(5)})
        each.check_everything("src/a")
    shallow.check_show("HEAD~")
    assert "--unshallow" in shallow.call("log")[1]
    assert "--unshallow" in shallow.failure("show", revision="HEAD~2")
    repository.git("branch", "early", "HEAD~2")
    tips = repository.clone("tips", "--depth=1", "--no-single-branch")
    assert "--unshallow" in tips.failure("diff", target="origin/early...main")
    assert "shallow clone" in tips.call("branch", contains="origin/early")[1]

    bare = repository.clone("bare.git", "--bare")
    bare.check_log()
    bare.check_blame("src/a")
    bare.check_branches()
    assert bare.whole("diff", target="HEAD~..").endswith(bare.git("diff", "HEAD~.."))
    assert "bare repository" in bare.failure("status")

    for inside in "src", "src/a", ".git":
        assert repository.at(repository.path / inside).call("status") == repository.call("status")
    assert repository.call("log", paths=[str(repository.path / "src")]) == repository.call("log")
    assert "outside the repository" in repository.failure("log", paths=["../linked"])


def test_submodules(repository):
    inner = repository.at(repository.path.parent / "inner").create()
    inner.commit({"a": "1\n"})
    repository.git("submodule", "add", inner.path.as_uri(), "lib")
    repository.commit({})
    repository.check_show("HEAD")
    repository.clone("without").check_working_tree()
    checked_out = repository.at(repository.path / "lib")
    for files in {"untracked": ""}, {"a": "2\n"}:
        checked_out.write(files)
        repository.check_working_tree()
    checked_out.commit({})
    checked_out.write({"a": "3\n"})
    checked_out.check_everything("a")
    for ignored in "none", "dirty", "all":
        repository.git("config", "submodule.lib.ignore", ignored)
        repository.check_status()
    assert "give it as repo_path" in repository.failure("show", revision="HEAD:lib")


@pytest.mark.parametrize(
    "command",
    [
        "-c pack.indexVersion=1 repack -ad",
        "-c repack.useDeltaBaseOffset=false repack -ad --write-midx",
        "commit-graph write --reachable",
        "update-index --index-version 4",
        "sparse-checkout set --no-sparse-index src",
        "config diff.algorithm histogram",
    ],
)
def test_other_ways_to_store_a_repository(repository, command):
    for count in 300, 400:
        repository.commit({"src/a": numbered(count), "docs/b": numbered(count + 1)})
    repository.git(*command.split())
    repository.write({"src/a": numbered(399)})
    repository.check_everything("src/a")
    repository.write({"docs/b": "back\n"})
    repository.check_diffs()


def test_sha256(repository):
    other = repository.at(repository.path.parent / "sha256").create("--object-format=sha256")
    other.commit({"a": "1\n", "b/c": ""})
    other.git("gc")
    other.commit({"a": "1\n2\n"})
    other.write({"a": "1\n2\n3\n"})
    other.check_everything("a")


def test_a_pack_far_larger_than_memory(repository):
    """The pack has a hole of 5 GiB before its objects, and its index gives them offsets of 64 bits."""
    repository.commit({"a": numbered(3)})
    expected = repository.call("show", revision="HEAD")
    repository.git("repack", "-ad")
    (pack,) = repository.path.glob(".git/objects/pack/*.pack")
    contents, index = pack.read_bytes(), pack.with_suffix(".idx").read_bytes()
    hole, objects = 5 << 30, 3
    start = 8 + 1024 + objects * 24
    offsets = [int.from_bytes(index[start + 4 * row :][:4]) for row in range(objects)]
    # At least one object must keep a small offset.
    moved = [offset + hole for offset in offsets[1:]]
    rows = [offsets[0], 1 << 31, (1 << 31) + 1]
    table = b"".join(row.to_bytes(4) for row in rows) + b"".join(offset.to_bytes(8) for offset in moved)
    for file in pack, pack.with_suffix(".idx"):
        file.unlink()
    pack.with_suffix(".idx").write_bytes(index[:start] + table + index[-40:])
    with pack.open("wb") as file:
        file.write(contents)
        file.seek(hole)
        file.write(contents)
    assert repository.call("show", revision="HEAD") == expected
    pack.unlink()


def test_what_cannot_be_read_is_refused_with_its_remedy(repository):
    repository.commit({"src/a": "1\n", "docs/b": "b\n"})
    repository.commit({"src/a": "2\n"})
    repository.git("config", "uploadpack.allowFilter", "true")
    partial = repository.clone("partial", "--filter=blob:none")
    assert "partial clone" in partial.failure("show", revision="HEAD")
    partial.check_status()
    partial.check_log(paths=["src"])

    for name, command in ("split", "update-index --split-index"), ("sparse", "sparse-checkout set --sparse-index src"):
        clone = repository.clone(name)
        clone.git(*command.split())
        refusal = clone.failure("status")
        assert f"{name} index" in refusal
        clone.check_show("HEAD")
        for step in refusal.split("`")[1].split(" && "):
            clone.git(*step.split()[1:])
        clone.check_status()

    linked = repository.at(repository.path / "src")
    (linked.path / ".git").symlink_to(partial.path / ".git")
    assert "is a symlink" in linked.failure("log")
    (linked.path / ".git").unlink()

    repository.git("replace", "--graft", "HEAD")
    assert "not applied" in repository.call("log")[1]
    blob = repository.git("rev-parse", "HEAD:src/a")
    (repository.path / ".git/objects" / blob[:2] / blob[2:].strip()).unlink()
    assert "git fsck" in repository.failure("show", revision="HEAD:src/a")


def test_files_that_cannot_be_compared_are_named(repository):
    (repository.path / "link").symlink_to("/one")
    repository.commit({".gitattributes": "*.secret filter=crypt\n", "a.secret": "1\n", os.fsdecode(b"caf\xe9"): ""})
    repository.write({"a.secret": "2\n", "link": None})
    (repository.path / "link").symlink_to("/two")
    body, notes = repository.call("diff_unstaged")
    assert body == "Unstaged changes:\n"
    assert "not compared: a.secret]" in notes and "not compared: link]" in notes and '"caf\\351"' in notes


def test_large_file_storage_needs_no_program(repository):
    def pointer(contents):
        digest = hashlib.sha256(contents).hexdigest()
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(contents)}\n"

    repository.commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer(b"\0old")})
    (repository.path / ".git/lfs").mkdir()
    repository.write({"a.bin": b"\0old"})
    assert repository.call("diff_unstaged") == ("Unstaged changes:\n", "")
    repository.write({"a.bin": b"\0new"})
    ours = repository.call("diff_unstaged")
    repository.write({"a.bin": pointer(b"\0new")})
    assert ours == ("Unstaged changes:\n" + repository.git("diff"), "")


def test_long_output_comes_in_pages(repository):
    repository.commit({"long": numbered(2500), "wide": "é" * 30_000 + "\nshort\n"}, "word " * 9000)
    repository.write({"long": numbered(2500, "row"), "huge": bytes(33 << 20)})
    assert "names_only=true" in repository.call("diff_unstaged")[1]
    repository.check_working_tree()
    repository.check_log()
    repository.check_show("HEAD")
    repository.check_blame("long", "HEAD")
    assert repository.whole("blame", path="wide") == repository.git("blame", "wide")
    assert "start_line=2 and no offset" in repository.call("blame", path="wide", offset=50_000)[1]
    assert "the output has" in repository.failure("status", offset=10_000)
    assert "lines 1 to 2500" in repository.failure("blame", path="long", start_line=2501)

    repository.git("add", "--intent-to-add", "huge")
    body, notes = repository.call("diff_unstaged", paths=["huge"])
    assert repository.git("hash-object", "huge")[:7] in body and "million lines are left out: huge" in notes
    shutil.rmtree(repository.path)
