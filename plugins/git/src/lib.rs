//! Reads Git repositories: status, diffs, history and blame.
//!
//! libgit2 reads the formats, and brings Git's own code for comparing lines. Where its answers differ from Git's, as
//! they do for renames, ignore rules and blame, the logic is in this crate.

#![deny(unsafe_code)]

mod config;
mod diff;
#[allow(unsafe_code)]
mod files;
mod history;
mod id;
#[allow(unsafe_code)]
mod libgit2;
mod location;
mod notes;
mod pack_index;
mod page;
mod paths;
mod repository;
mod tools;
mod worktree;

toolbay_sdk::declare_tools!("../tools.json");

// The host puts the plugin's name before each tool's, which gives the names that mcp-server-git has.
#[toolbay_sdk::plugin]
mod git {
    use crate::page::Page;
    use crate::paths::PathFilter;
    use crate::repository::Repository;
    use crate::tools;
    use crate::tools::arguments::{Options, given};
    use crate::tools::diff::Sides;
    use crate::tools::log::Query;
    use toolbay_sdk::{Output, Result};

    /// Show the branch, and which files are staged, changed, untracked or in conflict. The user's global gitignore
    /// applies only if it is granted.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn status(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// Only these files, folders or globs, from the repository's top. `:!` before one excludes it.
        paths: Option<Vec<String>>,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let repository = Repository::find(repo_path)?;
        let mut page = Page::new(offset)?;
        tools::status::write(&repository, &mut page, &PathFilter::new(&repository, paths)?)?;
        page.finish("paths chooses a part of the repository.")
    }

    /// Show the changes in the working tree that are not staged. Untracked files are not among them.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn diff_unstaged(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// How many unchanged lines to show around each change.
        #[arg(default = 3)]
        context_lines: usize,
        /// Only these files, folders or globs, from the repository's top. `:!` before one excludes it.
        paths: Option<Vec<String>>,
        /// List the changed files, without their lines.
        #[arg(default = false)]
        names_only: bool,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let options = Options { context_lines, paths, names_only, offset };
        tools::diff::run(&Repository::find(repo_path)?, Sides::Unstaged, options)
    }

    /// Show the changes that are staged for the next commit.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn diff_staged(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// How many unchanged lines to show around each change.
        #[arg(default = 3)]
        context_lines: usize,
        /// Only these files, folders or globs, from the repository's top. `:!` before one excludes it.
        paths: Option<Vec<String>>,
        /// List the changed files, without their lines.
        #[arg(default = false)]
        names_only: bool,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let options = Options { context_lines, paths, names_only, offset };
        tools::diff::run(&Repository::find(repo_path)?, Sides::Staged, options)
    }

    /// Compare the working tree with a branch or a commit, or compare two of those.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn diff(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// A revision such as `main` or `HEAD~3`. `A..B` compares two, and `A...B` shows what B changed since they parted.
        target: &str,
        /// How many unchanged lines to show around each change.
        #[arg(default = 3)]
        context_lines: usize,
        /// Only these files, folders or globs, from the repository's top. `:!` before one excludes it.
        paths: Option<Vec<String>>,
        /// List the changed files, without their lines.
        #[arg(default = false)]
        names_only: bool,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let options = Options { context_lines, paths, names_only, offset };
        tools::diff::run(&Repository::find(repo_path)?, Sides::Target(target), options)
    }

    /// List commits, the newest first.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    #[allow(clippy::too_many_arguments, reason = "each is an argument of the tool")]
    fn log(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// The most commits to list.
        #[arg(default = 10)]
        max_count: usize,
        /// Only commits since this time, such as `2024-01-15`, `2024-01-15T14:30:25`, `yesterday` or `2 weeks ago`.
        start_timestamp: Option<&str>,
        /// Only commits up to this time. A date alone includes that day.
        end_timestamp: Option<&str>,
        /// The branch or commit to start at, or a range such as `main..topic`. The default is HEAD.
        revision: Option<&str>,
        /// Only these files, folders or globs, from the repository's top. `:!` before one excludes it.
        paths: Option<Vec<String>>,
        /// Only commits whose author's name or address has this text, in any case.
        author: Option<&str>,
        /// Only commits whose message has this text, in any case.
        message: Option<&str>,
        /// How many commits to pass over first.
        #[arg(default = 0)]
        skip: usize,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let repository = Repository::find(repo_path)?;
        let paths = PathFilter::new(&repository, paths)?;
        let query =
            Query { revision, paths, start: start_timestamp, end: end_timestamp, author, message, skip, max_count };
        let mut page = Page::new(offset)?;
        tools::log::write(&repository, &mut page, &query)?;
        page.finish("")
    }

    /// Show a commit with its changes, or a file or a folder as it was in a commit.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn show(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// A commit, a branch or a tag, or `REVISION:PATH` for a file or a folder. `:PATH` is the staged file.
        revision: &str,
        /// How many unchanged lines to show around each change.
        #[arg(default = 3)]
        context_lines: usize,
        /// Only these files, folders or globs, from the repository's top. `:!` before one excludes it.
        paths: Option<Vec<String>>,
        /// List the changed files, without their lines.
        #[arg(default = false)]
        names_only: bool,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let options = Options { context_lines, paths, names_only, offset };
        tools::show::run(&Repository::find(repo_path)?, revision, options)
    }

    /// List branches. `*` marks the current one.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn branch(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// `local`, `remote` or `all`.
        #[arg(default = "local")]
        branch_type: &str,
        /// Only branches that have this commit.
        contains: Option<&str>,
        /// Only branches that lack this commit.
        not_contains: Option<&str>,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let mut page = Page::new(offset)?;
        tools::branch::write(&Repository::find(repo_path)?, &mut page, branch_type, contains, not_contains)?;
        page.finish("")
    }

    /// Show the commit, author and date that last changed each line of a file. It follows renames.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn blame(
        /// The repository, or a folder in it. It can be left out where only one is granted.
        repo_path: Option<&str>,
        /// The file, from the repository's top.
        path: &str,
        /// The commit whose version to look at. The default is the file in the working tree.
        revision: Option<&str>,
        /// The first line, counted from 1.
        #[arg(default = 1)]
        start_line: usize,
        /// The last line.
        end_line: Option<usize>,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let request = tools::blame::Request { path, revision: given(revision), start_line, end_line };
        let mut page = Page::new(offset)?;
        tools::blame::write(&Repository::find(repo_path)?, &mut page, &request)?;
        page.finish("")
    }
}
