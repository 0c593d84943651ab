"""Repositories that the real git makes, and the git plugin's answers beside git's own."""

import difflib
import os
import re
import subprocess

from .client import text

# What git must be told to write as the plugin does.
SETTINGS = ["-c", "core.quotePath=false", "-c", "advice.statusHints=false", "-c", "protocol.file.allow=always"]
LOG_FORMAT = "--format=Commit: %H%nAuthor: %aN%nDate: %aI%nMessage: %B%n"


def numbered(count, word="line"):
    return "".join(f"{word} {number}\n" for number in range(count))


def assert_same(ours, theirs):
    assert ours == theirs, "".join(
        difflib.unified_diff(theirs.splitlines(True), ours.splitlines(True), "git", "plugin")
    )


def comparable(blame):
    """A line that is not committed has the present time, and versions of git differ in how long they make the ids."""
    blame = re.sub(r"(?m)^(\S{7})\S*", r"\1", blame)
    return re.sub(r"(Not Committed Yet +)\S+ \S+ \S+", r"\1", blame)


class Repository:
    def __init__(self, path, client):
        self.path, self.client = path, client
        self.seconds = 1_700_000_000

    def at(self, path):
        return Repository(path, self.client)

    def git(self, *words, stdin=None, check=True, **env):
        """Each command is an hour after the last. Bytes that are not UTF-8 come as the plugin's escapes."""
        self.seconds += 3600
        own = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true"}
        for role in "AUTHOR", "COMMITTER":
            own |= {f"GIT_{role}_NAME": "Zoë Ash", f"GIT_{role}_EMAIL": "zoe@example.com"}
            own[f"GIT_{role}_DATE"] = f"{self.seconds} -0330"
        done = subprocess.run(
            ["git", *SETTINGS, *words], cwd=self.path, env=own | env, input=stdin, capture_output=True
        )
        assert done.returncode == 0 or not check, done.stderr
        escaped = done.stdout.decode(errors="surrogateescape")
        return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) - 0xDC00:02X}", escaped)

    def create(self, *options):
        self.path.mkdir(parents=True)
        self.git("init", "--initial-branch=main", *options)
        return self

    def clone(self, name, *options):
        self.git("clone", *options, self.path.as_uri(), self.path.parent / name)
        return self.at(self.path.parent / name)

    def write(self, files):
        """`None` deletes a file."""
        for name, contents in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if contents is None:
                file.unlink()
            else:
                file.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def commit(self, files, message="A change", *options):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message, *options)
        return self.git("rev-parse", "HEAD").strip()

    def call(self, tool, **arguments):
        """The text and the notes of one result."""
        result = self.client.call(f"git_{tool}", repo_path=str(self.path), **arguments)
        assert not result.get("isError"), text(result)
        body, *notes = (block["text"] for block in result["content"])
        assert len(body.encode()) <= 36_000 and body.count("\n") <= 1800
        return body, "".join(notes)

    def failure(self, tool, **arguments):
        return self.client.failure(f"git_{tool}", repo_path=str(self.path), **arguments)

    def whole(self, tool, **arguments):
        """The text of all results, by following the notes."""
        pages = []
        while True:
            body, notes = self.call(tool, **arguments)
            pages.append(body)
            if not (more := re.search(r"call again with (offset|start_line)=(\d+)", notes)):
                return "".join(pages)
            arguments = arguments | {"offset": 0, more[1]: int(more[2])}

    def check_status(self, *paths):
        assert_same(self.whole("status", paths=paths), "Repository status:\n" + self.git("status", "--", *paths))

    def check_diffs(self, *targets, paths=(), context=3):
        calls = [("diff_unstaged", {}, "Unstaged changes", []), ("diff_staged", {}, "Staged changes", ["--cached"])]
        for target in targets:
            calls.append(("diff", {"target": target}, f"Diff with {target}", [target]))
        for tool, arguments, title, words in calls:
            for names_only, layout in (False, f"--unified={context}"), (True, "--name-status"):
                ours = self.whole(tool, **arguments, paths=paths, context_lines=context, names_only=names_only)
                assert_same(ours, f"{title}:\n" + self.git("diff", layout, *words, "--", *paths))

    def check_working_tree(self):
        self.check_status()
        self.check_diffs("HEAD")

    def check_log(self, revision="HEAD", paths=(), words=(), max_count=1000, **arguments):
        theirs = self.git("log", LOG_FORMAT, f"-{max_count}", *words, revision, "--", *paths)
        # Newer versions of git write UTC as Z.
        theirs = re.sub(r"(?m)^(Date: \S+)T(\S+)", lambda date: f"{date[1]} {date[2].replace('Z', '+00:00')}", theirs)
        ours = self.whole("log", revision=revision, paths=paths, max_count=max_count, **arguments)
        assert_same(ours, "Commit history:\n" + theirs.removesuffix("\n"))

    def check_show(self, revision):
        theirs = self.git("show", "--date=iso", "--no-expand-tabs", "--diff-merges=first-parent", revision)
        assert_same(self.whole("show", revision=revision), theirs)

    def check_blame(self, path, revision=None):
        """The widths of the columns depend on the lines, so git is asked for the same ones as each result has."""
        start, notes = 1, "start_line"
        while "start_line" in notes:
            ours, notes = self.call("blame", path=path, revision=revision, start_line=start)
            if not (count := ours.count("\n")):
                break
            theirs = self.git("blame", f"-L{start},+{count}", *([revision] if revision else []), "--", path)
            assert_same(comparable(ours), comparable(theirs))
            start += count
        assert start - 1 == self.git("blame", "-s", *([revision] if revision else []), "--", path).count("\n")

    def check_branches(self, **conditions):
        words = [f"--{name.replace('not_', 'no-')}={commit}" for name, commit in conditions.items()]
        for kind, flag in ("local", "--list"), ("remote", "--remotes"), ("all", "--all"):
            assert_same(self.whole("branch", branch_type=kind, **conditions), self.git("branch", flag, *words))

    def check_everything(self, path):
        self.check_working_tree()
        self.check_log()
        self.check_show("HEAD")
        self.check_blame(path)
        self.check_branches()
