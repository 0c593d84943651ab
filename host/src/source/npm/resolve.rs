//! Has npm work out which packages to install, in a folder of its own, where it installs and runs nothing.

use super::subprocess::{run, stderr_of};
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Output;
use tokio::process::Command;

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const OLDEST_NPM: u32 = 9;
const NPM_IS_MISSING: &str = "npm is not installed, or not on PATH; install Node.js 18 or later, which only \
                              `toolbay add` and `toolbay update` need";

/// These outrank the user's own settings of npm, some of which would keep it from writing the lock that is needed.
const FLAGS: [&str; 19] = [
    "--package-lock-only",
    "--ignore-scripts",
    "--package-lock=true",
    "--lockfile-version=3",
    // A package of the registry is then the one kind that has no `resolved`.
    "--omit-lockfile-registry-resolved=true",
    "--save=true",
    "--save-prod=true",
    "--global=false",
    "--location=project",
    "--dry-run=false",
    "--install-strategy=hoisted",
    "--install-links=false",
    "--engine-strict=false",
    "--audit=false",
    "--update-notifier=false",
    "--prefer-online",
    "--fetch-retry-mintimeout=1000",
    "--fetch-retry-maxtimeout=3000",
    "--json",
];

/// To look into a git repository, npm starts a second npm in it, which would obey the repository's own `.npmrc`.
/// Node loads this before either of them, and it ends the second, which the first marks with this variable.
const NO_SECOND_NPM: &str = "if (process.env._PACOTE_NO_PREPARE_) process.exit(0);\n";

/// Gives the text of the `package-lock.json` that installing `argument` in the empty folder `project` would leave.
pub(super) async fn lock_for(argument: &str, project: &Path) -> anyhow::Result<Vec<u8>> {
    // With this file and `--prefix`, npm takes no folder above for the project, and so reads no `.npmrc` there.
    std::fs::write(project.join("package.json"), r#"{"name": "toolbay-plugin", "private": true}"#)?;
    let preload = project.join("no-second-npm.cjs");
    std::fs::write(&preload, NO_SECOND_NPM)?;
    let own_options = std::env::var("NODE_OPTIONS").unwrap_or_default();
    let node_options = format!("{own_options} --require {}", Value::from(preload.to_string_lossy()));

    check_version(project).await?;
    let mut npm = Command::new(NPM);
    npm.current_dir(project).env("NODE_OPTIONS", node_options).env_remove("_PACOTE_NO_PREPARE_");
    npm.arg("install").args(FLAGS).arg("--prefix").arg(project);
    npm.arg("--script-shell").arg(shell_that_runs_nothing(project));
    let output = run(npm.arg("--").arg(argument), NPM_IS_MISSING).await?;
    if !output.status.success() {
        bail!(explain(&output));
    }
    std::fs::read(project.join("package-lock.json")).context("npm wrote no package-lock.json")
}

async fn check_version(project: &Path) -> anyhow::Result<()> {
    let output = run(Command::new(NPM).arg("--version").current_dir(project), NPM_IS_MISSING).await?;
    ensure!(output.status.success(), "npm does not run; install Node.js again. It said: {}", stderr_of(&output));
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let major: u32 = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or_default();
    ensure!(major >= OLDEST_NPM, "npm {version} is too old; install npm {OLDEST_NPM} or later, or a newer Node.js");
    Ok(())
}

/// Up to version 10, npm runs the `prepare` script of a git repository despite `--ignore-scripts`. It does so by
/// handing the script to this program. Where there is no `true`, the script fails to start.
fn shell_that_runs_nothing(project: &Path) -> PathBuf {
    let found = ["/usr/bin/true", "/bin/true"].into_iter().map(PathBuf::from).find(|program| program.exists());
    found.unwrap_or_else(|| project.join("scripts-are-not-run"))
}

fn explain(output: &Output) -> String {
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let error = &report["error"];
    let Some(summary) = error["summary"].as_str() else {
        return format!("npm failed: {}", stderr_of(output));
    };
    let summary = summary.trim();
    match error["code"].as_str().unwrap_or_default() {
        "E404" => format!("there is no such package; check its name, or run `npm login` if it is private ({summary})"),
        "ETARGET" => format!("there is no such version; `npm view PACKAGE versions` lists them ({summary})"),
        "E401" | "E403" | "ENEEDAUTH" => format!("the registry refuses it; run `npm login` ({summary})"),
        _ => format!("npm failed: {summary}\n{}", error["detail"].as_str().unwrap_or_default()).trim_end().into(),
    }
}
