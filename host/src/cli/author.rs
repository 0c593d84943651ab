//! `toolbay new`, `build` and `dev`

use super::builds::{Rebuilder, build};
use super::call::INTERRUPTED;
use super::grant_flags::GrantFlags;
use super::options::Global;
use super::serve;
use super::terminal::note;
use crate::catalog::{BuildGate, plugin_name};
use crate::config::values::Address;
use crate::config::{ConfigSource, DEFAULT_TENANT};
use crate::project::{Builder, Language, Project};
use anyhow::{anyhow, ensure};
use std::path::PathBuf;
use std::process::ExitCode;
use toolbay_sandbox::{Compilers, quote};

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
        let builder = Builder::new(Project::open(&self.folder)?, config_source.user_folders.clone());
        tokio::select! {
            built = build(&builder) => built?,
            // Dropping the build deletes its temporary folders.
            Ok(()) = tokio::signal::ctrl_c() => return Ok(ExitCode::from(INTERRUPTED)),
        }
        let file = quote(&builder.project.output().to_string_lossy());
        note(&format!("To serve it with your other plugins, run: toolbay add {file}{}", config_source.config_flag()));
        Ok(ExitCode::SUCCESS)
    }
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
        let config_source = ConfigSource {
            paths: vec![project.output()],
            ..global.config_source(std::slice::from_ref(&project.folder), &self.grants)?
        };
        let user_folders = config_source.user_folders.clone();
        let app = serve::start(config_source, Compilers::QuickWhileEditing, !self.stdio)?;
        let (gate, requests) = BuildGate::new();
        app.build_gate.get_or_init(|| gate);
        let rebuilder = Rebuilder::new(Builder::for_server(project, user_folders, &app), requests);
        tokio::select! {
            served = serve::serve(&app, (!self.stdio).then_some(self.http), DEFAULT_TENANT) => served,
            Err(error) = rebuilder.run() => Err(error),
        }
    }
}
