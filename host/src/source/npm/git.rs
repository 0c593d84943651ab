//! Makes a tarball of one commit of a git repository.

use super::folder;
use super::spec::GIT_HOSTS;
use super::subprocess::{run, stderr_of};
use anyhow::{Context, ensure};
use std::path::Path;
use tokio::process::Command;
use toolbay_sandbox::private;

const GIT_IS_MISSING: &str = "it comes from a git repository, and git is not installed";
/// These outrank the repository's own, so its files come out as they were committed and no filter runs on them.
const ATTRIBUTES: &str = "* -text -eol -ident -filter -working-tree-encoding\n";

/// `repository` is as npm writes it in its lock.
pub(super) async fn tarball_of(repository: &str, commit: &str) -> anyhow::Result<Vec<u8>> {
    let is_commit = [40, 64].contains(&commit.len()) && commit.chars().all(|c| c.is_ascii_hexdigit());
    ensure!(is_commit, "{commit:?} is not the id of a commit");
    let clone = private::temporary_folder()?;
    // Without a template, the clone gets no hooks.
    git(clone.path(), &["init", "--quiet", "--template="]).await?;
    std::fs::create_dir_all(clone.path().join(".git/info"))?;
    std::fs::write(clone.path().join(".git/info/attributes"), ATTRIBUTES)?;

    let mut fetched = Ok(());
    for address in addresses(repository) {
        fetched = fetch(clone.path(), &address, commit).await;
        if fetched.is_ok() {
            break;
        }
    }
    fetched?;
    git(clone.path(), &["checkout", "--quiet", "--detach", commit]).await?;
    tokio::task::spawn_blocking(move || folder::pack(clone.path())).await?
}

/// npm records a repository of the large hosts by its SSH address, though a public one needs no key over HTTPS.
fn addresses(repository: &str) -> Vec<String> {
    let address = repository.strip_prefix("git+").unwrap_or(repository);
    let Some(rest) = address.strip_prefix("ssh://") else { return vec![address.into()] };
    let mut addresses = Vec::new();
    if let Some(place) = rest.strip_prefix("git@")
        && GIT_HOSTS.iter().any(|host| place.starts_with(&format!("{host}/")))
    {
        addresses.push(format!("https://{place}"));
    }
    // git takes `git@example.com:team/server.git` only without a scheme.
    addresses.push(if url::Url::parse(address).is_ok() { address } else { rest }.into());
    addresses
}

/// Not every server gives out a single commit.
async fn fetch(clone: &Path, address: &str, commit: &str) -> anyhow::Result<()> {
    if git(clone, &["fetch", "--quiet", "--depth=1", "--", address, commit]).await.is_ok() {
        return Ok(());
    }
    let fetched = git(clone, &["fetch", "--quiet", "--", address, "+refs/*:refs/remotes/all/*"]).await;
    fetched.with_context(|| format!("cannot fetch {address}"))
}

async fn git(clone: &Path, arguments: &[&str]) -> anyhow::Result<()> {
    let mut git = Command::new("git");
    git.current_dir(clone).env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
    // The user's own hooks might run the repository's scripts.
    git.args(["-c", "core.hooksPath=.git/no-hooks"]).args(arguments);
    let output = run(&mut git, GIT_IS_MISSING).await?;
    ensure!(output.status.success(), "git failed: {}", stderr_of(&output));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_hosts_repository_is_tried_over_https_first() {
        let on_github = ["https://github.com/o/r.git", "ssh://git@github.com/o/r.git"];
        assert_eq!(addresses("git+ssh://git@github.com/o/r.git"), on_github);
        assert_eq!(addresses("git+ssh://git@example.com:o/r.git"), ["git@example.com:o/r.git"]);
        assert_eq!(addresses("git+https://example.com/r.git"), ["https://example.com/r.git"]);
    }
}
