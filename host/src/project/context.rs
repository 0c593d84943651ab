//! What each language's build is given.

use super::folder::Project;
use super::runtimes::KeptRuntimes;
use crate::source::Machine;
use crate::source::runtime::{Packer, Runtime, RuntimeKind};
use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use tokio::process::Command;

/// One build of one project.
///
/// A newer save ends a build by dropping it at any `await`. So what a build keeps for the next must be written in one
/// step, and long work that does not wait belongs in `spawn_blocking`.
pub struct BuildContext<'a> {
    pub project: &'a Project,
    /// A folder in the user's cache, for what projects have in common. It may not exist yet.
    pub cache: &'a Path,
    pub machine: &'a Machine,
    pub(super) runtimes: &'a KeptRuntimes,
}

impl BuildContext<'_> {
    /// A program to run in the project's folder, with [`run`](super::programs::run) or its like.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // Under `toolbay dev`, stdin and stdout may be a client's.
        command.current_dir(&self.project.folder).stdin(Stdio::null()).stdout(std::io::stderr());
        command
    }

    /// The runtime that is installed with Toolbay.
    pub async fn installed_runtime(&self, kind: RuntimeKind) -> anyhow::Result<Arc<Runtime>> {
        self.runtimes.read(kind, &Runtime::installed_file(kind, self.machine)?).await
    }

    /// The runtime in a file that a build has made.
    pub async fn runtime_in(&self, kind: RuntimeKind, file: &Path) -> anyhow::Result<Arc<Runtime>> {
        self.runtimes.read(kind, file).await
    }

    /// Makes the runtime ready to run its `pack` tool.
    pub async fn packer(&self, runtime: &Runtime) -> anyhow::Result<Packer> {
        self.runtimes.packer(runtime, self.machine).await
    }
}
