//! Builds a project into `NAME.wasm`, which only a plugin that loads may replace.

use super::compile::{Compiled, compile};
use super::context::BuildContext;
use super::folder::Project;
use super::kit::THIS_PROGRAM;
use super::language::Language;
use super::runtimes::KeptRuntimes;
use super::sources::{Scanner, Sources};
use crate::app::{App, build_catalog};
use crate::catalog::{Catalog, FailedTrial, FileWatch, Stamp, plugin_name};
use crate::config::{ConfigSource, UserFolders};
use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::task::spawn_blocking;
use toolbay_sandbox::Compilers;

const LOCK_POLL: Duration = Duration::from_millis(20);
/// Python's C library refuses a path without asking the host, so its SDK says this in place of a denial.
const NO_FOLDERS: &str = "Granted folders: none";
const REGISTER_IN_INIT: &str = "it offers nothing; call toolbay.AddTool in an init function, since main never runs";
const DECLARE_NEEDS: &str = "A build loads it with no grants. If it cannot start without one, declare that as a need.";

/// Builds one project, and keeps what makes its next build quicker.
pub struct Builder {
    /// The project as it was at first. Each build reads `plugin.toml` again.
    pub project: Project,
    user_folders: UserFolders,
    /// A draft is loaded here. It is the server's, or else one with no grants that the first build makes.
    catalog: OnceLock<Arc<Catalog>>,
    server: Option<FileWatch>,
    runtimes: KeptRuntimes,
    scanner: Arc<Mutex<Scanner>>,
}

/// No other process builds the project while this is held.
pub struct BuildLock {
    _file: File,
}

pub struct Built {
    pub size: u64,
    /// The names of the skills that it ships.
    pub skills: Vec<String>,
    /// What the plugin lacks or cannot serve, apart from what a server logs itself.
    pub warnings: Vec<String>,
}

impl Builder {
    pub fn new(project: Project, user_folders: UserFolders) -> Self {
        Self::with_writable_folders(project, user_folders, Vec::new())
    }

    /// A builder whose drafts are loaded with the grants of this server, which then serves them.
    pub fn for_server(project: Project, user_folders: UserFolders, app: &App) -> Self {
        let builder = Self::with_writable_folders(project, user_folders, app.catalog.config().writable_folders());
        Self { catalog: app.catalog.clone().into(), server: app.file_watch.get().cloned(), ..builder }
    }

    fn with_writable_folders(project: Project, user_folders: UserFolders, writable: Vec<PathBuf>) -> Self {
        let scanner = Arc::new(Mutex::new(Scanner::new(&project, writable)));
        let runtimes = KeptRuntimes::default();
        Self { project, user_folders, catalog: OnceLock::new(), server: None, runtimes, scanner }
    }

    pub async fn sources(&self) -> anyhow::Result<Sources> {
        let scanner = self.scanner.clone();
        Ok(spawn_blocking(move || scanner.lock().scan()).await?)
    }

    /// `before_waiting` is called if another process has the lock.
    pub async fn lock(&self, before_waiting: impl FnOnce()) -> anyhow::Result<BuildLock> {
        // Making the kit must not bring back a folder that has been moved away.
        ensure!(self.project.folder.is_dir(), "the folder {} is gone", self.project.folder.display());
        let kit = self.project.kit();
        let file = std::fs::create_dir_all(&kit).and_then(|()| File::create(kit.join("lock")));
        let file = file.with_context(|| format!("cannot write in {}", kit.display()))?;
        let mut before_waiting = Some(before_waiting);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(BuildLock { _file: file }),
                Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the project"),
                Err(TryLockError::WouldBlock) => {}
            }
            if let Some(before_waiting) = before_waiting.take() {
                before_waiting();
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    /// Whether this program made `NAME.wasm` of these sources.
    pub fn is_up_to_date(&self, sources: &Sources) -> bool {
        std::fs::read_to_string(self.record_file()).is_ok_and(|record| record == self.record_of(sources))
    }

    fn record_file(&self) -> PathBuf {
        self.project.kit().join("last-build")
    }

    fn record_of(&self, sources: &Sources) -> String {
        format!("{}\n{:?}\n{}\n", *THIS_PROGRAM, Stamp::of(&self.project.output()), sources.digest())
    }

    /// `sources` are from before it begins. If it fails or is dropped, `NAME.wasm` stays as it was.
    pub async fn build(&self, sources: &Sources, _lock: &BuildLock) -> anyhow::Result<Built> {
        let project = Project::open(&self.project.folder)?;
        ensure!(
            project.name == self.project.name && project.language == self.project.language,
            "the name or the language in plugin.toml has changed, so start this command again"
        );
        let catalog = self.catalog()?;
        let cache = self.user_folders.build_cache();
        let machine = catalog.machine();
        let context = BuildContext { project: &project, cache: &cache, machine: &machine, runtimes: &self.runtimes };
        let Compiled { component, skills } = compile(&context).await?;
        let mut warnings = skills.warnings;

        // The last draft may still be in use, so this one must be a new file.
        let draft = project.kit().join("draft");
        let _ = std::fs::remove_file(&draft);
        std::fs::write(&draft, &component)?;
        let output = project.output();
        let name = plugin_name(&output).map_err(anyhow::Error::msg)?;
        let trial = match catalog.try_draft(&name, &output, &draft).await? {
            Ok(trial) => Some(trial),
            Err(failure) if self.server.is_none() && may_lack_a_grant(project.language, &failure) => {
                warnings.push(format!("with no grants, {}", failure.cause));
                None
            }
            Err(failure) if self.server.is_none() && !project.language.is_interpreted() => {
                bail!("{name} does not load, since {}\n{DECLARE_NEEDS}", failure.cause)
            }
            Err(failure) => bail!("{name} does not load, since {}", failure.cause),
        };
        let offers_nothing = trial.as_ref().is_some_and(|trial| trial.loaded.listing.count() == 0);
        if offers_nothing && project.language == Language::Go {
            warnings.push(REGISTER_IN_INIT.into());
        }

        // The draft stays where it is, since the optimizing compiler reads it later.
        let copy = project.kit().join("next");
        std::fs::write(&copy, &component)?;
        let later = self.sources().await?;
        let replace = || std::fs::rename(&copy, &output);
        let replaced = match (trial, &self.server) {
            (Some(trial), Some(server)) => server.replace_file(&output, trial, replace),
            (trial, _) => {
                warnings.extend(trial.iter().flat_map(|trial| trial.loaded.problems()).cloned());
                replace()
            }
        };
        replaced.with_context(|| format!("cannot write {}", output.display()))?;
        // A save during the build may or may not be in the plugin.
        if sources.with_lock_files_of(&later).digest() == later.digest() {
            std::fs::write(self.record_file(), self.record_of(&later))?;
        }
        Ok(Built { size: component.len() as u64, skills: skills.names, warnings })
    }

    /// Ends once the server has `NAME.wasm` as it is now.
    pub async fn serve_output(&self) {
        if let Some(server) = &self.server {
            server.catch_up_with(&self.project.output()).await;
        }
    }

    fn catalog(&self) -> anyhow::Result<&Arc<Catalog>> {
        if let Some(catalog) = self.catalog.get() {
            return Ok(catalog);
        }
        let source = ConfigSource::empty(self.user_folders.clone());
        let config = source.load()?;
        let catalog = build_catalog(source, config, self.compilers())?;
        Ok(self.catalog.get_or_init(|| catalog))
    }

    /// What a command that soon ends should compile with. Code that every build has is worth optimizing once.
    pub fn compilers(&self) -> Compilers {
        if self.project.language.is_interpreted() { Compilers::Optimizing } else { Compilers::QuickWhileEditing }
    }
}

/// A compiled language's SDK cannot tell which variable its code lacked, so a declared need stands for that.
fn may_lack_a_grant(language: Language, failure: &FailedTrial) -> bool {
    if language.is_interpreted() {
        failure.was_denied || failure.cause.lines().any(|line| line == NO_FOLDERS)
    } else {
        failure.was_denied || failure.declares_needs
    }
}
