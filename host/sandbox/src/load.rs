//! From a `.wasm` file to [`Code`], by way of the cache and the compilers.
//!
//! A large component that is not cached may be compiled twice: by Winch, so that it can serve in a
//! third of the time, and then by Cranelift, whose code takes over for the calls that follow.

use crate::code::{HOW_TO_BUILD, Linked};
use crate::engine::Tier;
use crate::plain::Docs;
use crate::schedule::{self, Urgency};
use crate::sections::{Sections, declared_tools};
use crate::{Code, Manifest, Sandbox};
use anyhow::{anyhow, ensure};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::task::spawn_blocking;
use wasmtime::component::Component;
use wasmtime::wasmparser::Parser;

pub const MAX_COMPONENT: u64 = 256 << 20;
const LARGE: usize = 4 << 20;
/// Lets the first lists be made, and spares the work for a version that is soon replaced.
const BEFORE_OPTIMIZING: Duration = Duration::from_secs(1);

/// Reads a file that begins like a component.
pub fn read_component(path: &Path) -> anyhow::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_COMPONENT, "it is larger than the limit of {} MiB", MAX_COMPONENT >> 20);
    let bytes = std::fs::read(path)?;
    ensure!(!bytes.is_empty(), "it is empty");
    ensure!(!Parser::is_core_wasm(&bytes), "it is a core WebAssembly module, not a component; {HOW_TO_BUILD}");
    ensure!(Parser::is_component(&bytes), "it is not WebAssembly");
    Ok(bytes)
}

struct Wasm {
    bytes: Vec<u8>,
    digest: String,
    docs: Docs,
    sections: Sections,
    manifest: Option<Manifest>,
}

impl Wasm {
    fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = read_component(path)?;
        let (manifest, digest) = (Manifest::read(&bytes)?, hex::encode(Sha256::digest(&bytes)));
        Ok(Self { docs: Docs::read(&bytes), sections: Sections::read(&bytes), digest, manifest, bytes })
    }

    fn code(&self, tier: &Tier, component: &Component) -> anyhow::Result<Arc<Code>> {
        Ok(Arc::new(Code::new(self.digest.clone(), self.manifest.clone(), self.sections, self.link(tier, component)?)))
    }

    fn link(&self, tier: &Tier, component: &Component) -> anyhow::Result<Linked> {
        Linked::new(&tier.linker, component, &self.docs, self.sections.has_start)
    }
}

impl Sandbox {
    /// If the cache lacks the code, `before_compiling` is called, with the tools that the file declares as JSON.
    pub async fn load(
        self: &Arc<Self>,
        path: PathBuf,
        before_compiling: impl FnOnce(Option<&[u8]>) + Send + 'static,
    ) -> anyhow::Result<Arc<Code>> {
        let (reading, this) = (self.reading.acquire().await?, self.clone());
        let find = move || {
            let wasm = Wasm::read(&path)?;
            let cached = this.optimizing.cached(&wasm.digest);
            if cached.is_none() {
                before_compiling(declared_tools(&wasm.bytes));
            }
            anyhow::Ok(cached.map(|component| wasm.code(&this.optimizing, &component)).ok_or((wasm, path)))
        };
        let (wasm, path) = match spawn_blocking(find).await?? {
            Ok(code) => return code,
            Err(uncached) => uncached,
        };
        drop(reading);

        let is_large = wasm.bytes.len() > LARGE;
        let (_turn, this) = (self.compiling[usize::from(is_large)].acquire().await?, self.clone());
        spawn_blocking(move || {
            // Winch lacks some of WebAssembly's features, and Cranelift has the last word on what is valid.
            if let Some(quick) = is_large.then(|| this.quick()).flatten()
                && let Ok(component) = quick.compile(&wasm, Urgency::Awaited)
            {
                let code = wasm.code(quick, &component)?;
                tokio::spawn(this.clone().optimize(Arc::downgrade(&code), path));
                return Ok(code);
            }
            wasm.code(&this.optimizing, &this.optimizing.compile(&wasm, Urgency::Awaited)?)
        })
        .await?
    }

    /// The file is read again, so that components do not wait their turn in memory.
    async fn optimize(self: Arc<Self>, code: Weak<Code>, path: PathBuf) {
        tokio::time::sleep(BEFORE_OPTIMIZING).await;
        let (_turn, this) = (self.improving.acquire().await, self.clone());
        let improve = move || {
            let (Some(code), Ok(wasm)) = (code.upgrade(), Wasm::read(&path)) else { return Ok(()) };
            if wasm.digest == code.digest {
                let component = this.optimizing.compile(&wasm, Urgency::Spare)?;
                code.replace(wasm.link(&this.optimizing, &component)?);
                this.quick().and_then(|quick| quick.cache.as_ref()).inspect(|cache| cache.remove(&wasm.digest));
                tracing::debug!(digest = wasm.digest, "optimized");
            }
            anyhow::Ok(())
        };
        if let Err(error) = spawn_blocking(improve).await.unwrap_or_else(|panic| Err(panic.into())) {
            tracing::warn!(cause = ?format!("{error:#}"), "a plugin goes on with slower code");
        }
    }
}

impl Tier {
    fn cached(&self, digest: &str) -> Option<Component> {
        self.cache.as_ref()?.get(digest)
    }

    fn compile(&self, Wasm { bytes, digest, .. }: &Wasm, urgency: Urgency) -> anyhow::Result<Component> {
        // A copy of this file may have been compiled while this one waited its turn.
        if let Some(component) = self.cached(digest) {
            return Ok(component);
        }
        // In a shared pool a small component would wait for every function of a large one.
        let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| schedule::lower_priority(urgency)).build()?;
        let started = Instant::now();
        let component = pool.install(|| Component::from_binary(&self.engine, bytes));
        let component = component.map_err(|error| anyhow!("it does not compile: {error:#}"))?;
        tracing::debug!(digest, elapsed = ?started.elapsed(), "compiled");
        if let Some(Err(error)) = self.cache.as_ref().map(|cache| cache.put(digest, &component)) {
            tracing::warn!(cause = ?format!("{error:#}"), "cannot cache compiled code");
        }
        // Code mapped from the file is shared between processes, and paged in only where it runs.
        Ok(self.cached(digest).unwrap_or(component))
    }
}
