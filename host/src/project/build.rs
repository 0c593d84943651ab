//! Builds a project into `NAME.wasm`.

use super::context::BuildContext;
use super::folder::Project;
use super::language::Language;
use super::runtimes::KeptRuntimes;
use super::{c, go, kit, python, rust, typescript};
use crate::source::Machine;
use std::path::PathBuf;

/// Builds projects, and keeps what makes the next build quicker.
pub struct Builder {
    machine: Machine,
    cache: PathBuf,
    runtimes: KeptRuntimes,
}

impl Builder {
    /// `cache` is a folder for what projects have in common.
    pub fn new(machine: Machine, cache: PathBuf) -> Self {
        Self { machine, cache, runtimes: KeptRuntimes::default() }
    }

    /// Writes `NAME.wasm` in one step, so a failed build leaves the last good one.
    pub async fn build(&self, project: &Project) -> anyhow::Result<()> {
        let kit_folder = project.kit();
        std::fs::create_dir_all(&kit_folder)?;
        let lock = std::fs::File::create(kit_folder.join("lock"))?;
        lock.lock()?;
        kit::write_sdk(project.language, &kit_folder)?;
        let context = BuildContext { project, cache: &self.cache, machine: &self.machine, runtimes: &self.runtimes };
        let mut component = match project.language {
            Language::Rust => rust::build(&context).await?,
            Language::Python => python::build(&context).await?,
            Language::Typescript => typescript::build(&context).await?,
            Language::Go => go::build(&context).await?,
            Language::C => c::build(&context).await?,
        };
        if let Some(manifest) = &project.manifest {
            manifest.append_to(&mut component)?;
        }
        let draft = kit_folder.join("draft");
        std::fs::write(&draft, component)?;
        Ok(std::fs::rename(draft, project.output())?)
    }
}
