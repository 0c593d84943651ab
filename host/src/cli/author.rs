//! `toolbay new`, `build` and `dev`

use super::grant_flags::GrantFlags;
use super::options::Global;
use super::prompt::TerminalProgress;
use super::serve;
use super::terminal::note;
use crate::admin::candidate::Candidate;
use crate::admin::catalog_reader::{Stamp, plugin_name};
use crate::app::builder_of;
use crate::config::DEFAULT_TENANT;
use crate::config::values::Address;
use crate::project::{Builder, Language, Project};
use anyhow::{anyhow, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use toolbay_sandbox::quote;

const POLL: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct New {
    /// The folder to make. Its last part is the plugin's name
    name: PathBuf,
    #[arg(long)]
    lang: Language,
}

impl New {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let name = plugin_name(&std::path::absolute(&self.name)?.with_added_extension("wasm"))
            .map_err(|why| anyhow!("{:?}: {why}", self.name))?;
        ensure!(
            name.starts_with(char::is_alphabetic) && name != "toolbay",
            "choose a name that begins with a letter, other than toolbay"
        );
        Project::create(&self.name, &name, self.lang)?;
        let folder = quote(&self.name.to_string_lossy());
        note(&format!(
            "Made {folder}. Its tools are in {}. Next:\n  cd {folder}\n  toolbay build",
            self.lang.main_file()
        ));
        note(&format!(
            "  toolbay call {} name=Ada --plugin {name}.wasm",
            if name == "greet" { name.clone() } else { format!("{name}_greet") }
        ));
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Build {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Build {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let project = build(&builder_of(&config_source), &self.folder).await?;
        let file = project.output();
        let flag = config_source.config_flag();
        // Some mistakes show only when it runs. Its first call then finds it compiled.
        let candidate = Candidate::local(&config_source, &project.name, file.clone());
        let plugin = candidate.compile_without_grants(&TerminalProgress).await?;
        match plugin.served_entries().await {
            Ok(served) => {
                for why in &served.left_out {
                    note(&format!("warning: {why}"));
                }
            }
            Err(why) => note(&format!("warning: with no grants, {why}")),
        }
        note(&format!(
            "To serve it with your other plugins, run: toolbay add {}{flag}",
            toolbay_sandbox::quote(&file.to_string_lossy())
        ));
        Ok(ExitCode::SUCCESS)
    }
}

async fn build(builder: &Builder, folder: &Path) -> anyhow::Result<Project> {
    let project = Project::open(folder)?;
    builder.build(&project).await?;
    note(&format!("Built {}.wasm ({})", project.name, bytesize::ByteSize(project.output().metadata()?.len())));
    Ok(project)
}

#[derive(clap::Args)]
pub struct Dev {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The port or loopback address to serve on [default: 127.0.0.1:8420]
    #[arg(long, value_name = "ADDR")]
    http: Option<Address>,
    /// Serve over stdio, for a client that starts this command
    #[arg(long, conflicts_with = "http")]
    stdio: bool,
    #[command(flatten)]
    grants: GrantFlags,
}

impl Dev {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let project = Project::open(&self.folder)?;
        // The file is not there until the first build succeeds.
        let config_source = crate::config::ConfigSource {
            paths: vec![project.output()],
            ..global.config_source(std::slice::from_ref(&project.folder), &self.grants)?
        };
        tokio::spawn(rebuild_on_change(builder_of(&config_source), project.folder));
        serve::serve(config_source, (!self.stdio).then_some(self.http), DEFAULT_TENANT).await
    }
}

async fn rebuild_on_change(builder: Builder, folder: PathBuf) {
    let folder = &folder;
    let mut built = Vec::new();
    loop {
        let sources = sources(folder);
        tokio::time::sleep(POLL).await;
        // Two looks that agree mean that the editor has finished saving.
        if sources != built && sources == self::sources(folder) {
            built = sources;
            if let Err(error) = build(&builder, folder).await {
                note(&format!("error: {error:#}\nSave a file to try again."));
            }
        }
    }
}

/// Everything but hidden files and what builds write.
fn sources(folder: &Path) -> Vec<(PathBuf, Option<Stamp>)> {
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let stamps = |entry: std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = entry.path();
        let is_built =
            ["target", "node_modules", "__pycache__", "Cargo.lock", "package-lock.json"].contains(&name.as_str());
        match entry.file_type() {
            _ if is_built || name.starts_with('.') || name.ends_with(".wasm") || name.ends_with('~') => Vec::new(),
            Ok(kind) if kind.is_dir() => sources(&path),
            _ => vec![(path.clone(), Stamp::of(&path))],
        }
    };
    entries.into_iter().flat_map(stamps).collect()
}
