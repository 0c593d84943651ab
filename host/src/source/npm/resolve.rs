//! Has npm work out which packages to install, in a folder of its own, where it installs and runs nothing.

use super::subprocess::{run, stderr_of};
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::path::Path;
use std::process::Output;
use tokio::process::Command;

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const OLDEST_NPM: u32 = 9;
const NPM_IS_MISSING: &str = "npm is not installed, or not on PATH; install Node.js 18 or later, which only \
                              `toolbay add` and `toolbay update` need";

/// These outrank the user's own settings of npm, some of which would keep it from writing the lock that is needed.
const FLAGS: [&str; 20] = [
    "--package-lock-only",
    "--ignore-scripts",
    "--git=git",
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

/// The file that keeps npm from running anything of a package's.
const GUARD: &str = "only-git.cjs";

/// Gives the text of the `package-lock.json` that installing `argument` in the empty folder `project` would leave.
pub(super) async fn lock_for(argument: &str, project: &Path) -> anyhow::Result<Vec<u8>> {
    // With this file and `--prefix`, npm takes no folder above for the project, and so reads no `.npmrc` there.
    std::fs::write(project.join("package.json"), r#"{"name": "toolbay-plugin", "private": true}"#)?;
    std::fs::write(project.join(GUARD), include_str!("only-git.cjs"))?;
    check_npm(project).await?;
    let output = run(npm(project).arg("install").args(FLAGS).arg("--").arg(argument), NPM_IS_MISSING).await?;
    if !output.status.success() {
        bail!(explain(&output));
    }
    std::fs::read(project.join("package-lock.json")).context("npm wrote no package-lock.json")
}

fn npm(project: &Path) -> Command {
    let own_options = std::env::var("NODE_OPTIONS").unwrap_or_default();
    let quoted_guard = Value::from(project.join(GUARD).to_string_lossy());
    let mut npm = Command::new(NPM);
    npm.env("NODE_OPTIONS", format!("{own_options} --require {quoted_guard}"));
    npm.current_dir(project).arg("--prefix").arg(project);
    npm
}

async fn check_npm(project: &Path) -> anyhow::Result<()> {
    let output = run(npm(project).arg("--version"), NPM_IS_MISSING).await?;
    ensure!(output.status.success(), "npm does not run; install Node.js again. It said: {}", stderr_of(&output));
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let major: u32 = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or_default();
    ensure!(major >= OLDEST_NPM, "npm {version} is too old; install npm {OLDEST_NPM} or later, or a newer Node.js");
    ensure!(
        project.join(GUARD).with_added_extension("loaded").exists(),
        "the npm on PATH ignores NODE_OPTIONS, and so cannot be kept from running a package's scripts; put the npm \
         that comes with Node.js before it"
    );
    Ok(())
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
