//! Keeps a runtime from one build to the next, so that `toolbay dev` reads and loads it once.

use crate::catalog::Stamp;
use crate::source::runtime::{CompilingPacker, Packer, Runtime, RuntimeKind};
use crate::source::{Machine, Unwatched};
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolbay_sandbox::Code;

/// A project has one runtime at a time, so only the last is kept.
#[derive(Default)]
pub struct KeptRuntimes {
    read: Mutex<Option<ReadRuntime>>,
    /// The sandbox keeps compiled code only while something holds it.
    code: Mutex<Option<Arc<Code>>>,
}

struct ReadRuntime {
    file: PathBuf,
    stamp: Option<Stamp>,
    runtime: Arc<Runtime>,
}

impl KeptRuntimes {
    pub async fn read(&self, kind: RuntimeKind, file: &Path) -> anyhow::Result<Arc<Runtime>> {
        let stamp = Stamp::of(file);
        if let Some(kept) = &*self.read.lock()
            && kept.file == file
            && kept.stamp == stamp
        {
            return Ok(kept.runtime.clone());
        }
        let runtime = Arc::new(Runtime::read_file(kind, file.into()).await?);
        *self.read.lock() = Some(ReadRuntime { file: file.into(), stamp, runtime: runtime.clone() });
        Ok(runtime)
    }

    pub async fn packer(&self, runtime: &Runtime, machine: &Machine) -> anyhow::Result<Packer> {
        let packer = CompilingPacker::start(runtime, machine)?.ready(&Unwatched).await?;
        *self.code.lock() = Some(packer.code.clone());
        Ok(packer)
    }
}
