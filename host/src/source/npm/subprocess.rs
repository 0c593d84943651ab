//! Runs npm or git to its end.

use anyhow::{Context, anyhow};
use std::process::{Output, Stdio};
use std::time::Duration;
use tokio::process::Command;

const TIMEOUT: Duration = Duration::from_secs(600);

/// `if_missing` is the error for a program that is not installed.
pub(super) async fn run(command: &mut Command, if_missing: &'static str) -> anyhow::Result<Output> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    // A server's stdin is its client's, and nobody would see a question.
    command.stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0").kill_on_drop(true);
    // Inside a git hook these name the user's own repository.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let finished = tokio::time::timeout(TIMEOUT, command.output()).await;
    match finished.with_context(|| format!("{program} took more than 10 minutes"))? {
        Ok(output) => Ok(output),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(anyhow!(if_missing)),
        Err(error) => Err(error).with_context(|| format!("cannot run {program}")),
    }
}

pub(super) fn stderr_of(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().into()
}
