//! From a `.wasm` file to [`Code`], by way of the code in use, the cache and the compilers.
//!
//! A large component that is not cached may be compiled twice: by Winch, so that it can serve in a
//! third of the time, and then by Cranelift, whose code takes over for the calls that follow.

use crate::attachments::Attachments;
use crate::code::Linked;
use crate::component_file::ComponentFile;
use crate::engine::Tier;
use crate::file_facts::FileFacts;
use crate::plain::Docs;
use crate::schedule::{self, Urgency};
use crate::sections::{Sections, declared_tools, lost_export};
use crate::{Code, Manifest, Sandbox};
use anyhow::bail;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::task::spawn_blocking;
use wasmtime::component::Component;

/// The bytes of code, attachments apart, beyond which a component is slow to compile.
const LARGE: usize = 4 << 20;
/// Lets the first lists be made, and spares the work for a version that is soon replaced.
const BEFORE_OPTIMIZING: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("it does not compile: {0:#}")]
struct DoesNotCompile(wasmtime::Error);

/// What has been read of a file. See [`ComponentFile`].
struct Wasm {
    bytes: Vec<u8>,
    digest: String,
    code_digest: String,
    attachments: Option<Attachments>,
    sections: Sections,
    manifest: Option<Manifest>,
}

impl Wasm {
    fn read(path: &Path) -> anyhow::Result<Self> {
        let ComponentFile { bytes, digest, code_digest, attachments, ends_with_attachment } =
            ComponentFile::read(path)?;
        let manifest = Manifest::read(&bytes)?;
        let mut sections = Sections::read(&bytes);
        sections.end_with_custom |= ends_with_attachment;
        if !sections.end_with_custom
            && let Some(interface) = lost_export(&bytes)
        {
            bail!("it seems to be cut short, since it ends before it exports {interface}; copy it again");
        }
        Ok(Self { bytes, digest, code_digest, attachments, sections, manifest })
    }

    fn into_code(self, linked: Arc<Linked>) -> Arc<Code> {
        let Self { bytes, digest, code_digest, attachments, sections, manifest } = self;
        Arc::new(Code::new(digest, code_digest, bytes.len(), manifest, attachments, sections, linked))
    }

    fn link(&self, tier: &Tier, component: &Component) -> anyhow::Result<Linked> {
        Linked::new(&tier.linker, component, &Docs::read(&self.bytes), self.sections.has_start)
    }

    fn is_large(&self) -> bool {
        self.bytes.len() > LARGE
    }

    /// A kept instance stays on the code that it began with, so on Winch's it would be slow for as long as it lives.
    fn suits_quick_start(&self) -> bool {
        self.is_large() && !self.is_stateful()
    }

    fn is_stateful(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.stateful)
    }
}

impl Sandbox {
    /// Loads a file that has not changed since it gave [`Code::file_facts`], without reading it. It gives `None` if the
    /// code is not in the cache, since only what has been hashed is compiled. It blocks.
    pub fn load_known(&self, path: &Path, facts: FileFacts) -> Option<Arc<Code>> {
        let FileFacts { digest, code_digest, code_size, manifest, sections, attachments: by_name } = facts;
        let file = File::open(path).ok()?;
        let attachments = if by_name.is_empty() { None } else { Some(Attachments::new(file, by_name)) };
        let tier = self.optimizing_for(manifest.as_ref().is_some_and(|manifest| manifest.stateful)).ok()?;
        let link = |component: &Component| Linked::new(&tier.linker, component, &Docs::default(), sections.has_start);
        let linked = tier.find_by_digest(&code_digest, link).ok()??;
        Some(Arc::new(Code::new(digest, code_digest, code_size, manifest, attachments, sections, linked)))
    }

    /// Makes an instance for the first call of `code`. It blocks.
    pub fn make_spare(&self, code: &Code) {
        self.spares.make(code.linked());
    }

    /// If the cache lacks the code, `before_compiling` is called, with the tools that the file declares as JSON.
    pub async fn load(
        self: &Arc<Self>,
        path: PathBuf,
        before_compiling: impl FnOnce(Option<&[u8]>) + Send + 'static,
    ) -> anyhow::Result<Arc<Code>> {
        let reading = self.reading.acquire().await?;
        let this = self.clone();
        let file = path.clone();
        let find = move || {
            let wasm = Wasm::read(&file)?;
            let found = this.optimizing_for(wasm.is_stateful())?.find(&wasm)?;
            if found.is_none() {
                before_compiling(declared_tools(&wasm.bytes));
            }
            anyhow::Ok((wasm, found))
        };
        let (wasm, found) = spawn_blocking(find).await??;
        drop(reading);
        if let Some(linked) = found {
            return Ok(wasm.into_code(linked));
        }

        let _turn = self.compiling[usize::from(wasm.is_large())].acquire().await?;
        let this = self.clone();
        spawn_blocking(move || this.compile(wasm, path)).await?
    }

    fn compile(self: Arc<Self>, wasm: Wasm, path: PathBuf) -> anyhow::Result<Arc<Code>> {
        // The same code may have been compiled while this file waited its turn.
        if let Some(linked) = self.optimizing_for(wasm.is_stateful())?.find(&wasm)? {
            return Ok(wasm.into_code(linked));
        }
        if wasm.suits_quick_start()
            && let Some(quick) = self.quick()
        {
            match quick.compile(&wasm, Urgency::Awaited) {
                Ok(linked) => {
                    let code = wasm.into_code(linked);
                    tokio::spawn(self.clone().optimize(Arc::downgrade(&code), path));
                    return Ok(code);
                }
                // Winch lacks some of WebAssembly's features, and Cranelift has the last word on what is valid.
                Err(error) if error.is::<DoesNotCompile>() => {}
                Err(error) => return Err(error),
            }
        }
        let linked = self.compile_optimized(&wasm, Urgency::Awaited)?;
        Ok(wasm.into_code(linked))
    }

    /// Cranelift's two engines share the cache, so they take turns, and whichever comes second finds the code there.
    fn compile_optimized(&self, wasm: &Wasm, urgency: Urgency) -> anyhow::Result<Arc<Linked>> {
        let entry = self.optimizing.shared.entry(&wasm.code_digest);
        let _alone = entry.compiling.lock();
        self.optimizing_for(wasm.is_stateful())?.compile(wasm, urgency)
    }

    /// The file is read again, so that components do not wait their turn in memory.
    async fn optimize(self: Arc<Self>, code: Weak<Code>, path: PathBuf) {
        tokio::time::sleep(BEFORE_OPTIMIZING).await;
        let _turn = self.improving.acquire().await;
        let this = self.clone();
        let improve = move || {
            let Some(code) = code.upgrade() else { return Ok(()) };
            let Ok(wasm) = Wasm::read(&path) else { return Ok(()) };
            if wasm.digest == code.digest {
                code.replace(this.compile_optimized(&wasm, Urgency::Spare)?);
                if let Some(cache) = this.quick().and_then(|quick| quick.cache.as_ref()) {
                    cache.remove(&wasm.code_digest);
                }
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
    fn cached(&self, code_digest: &str) -> Option<Component> {
        self.cache.as_ref()?.get(code_digest)
    }

    fn find(&self, wasm: &Wasm) -> anyhow::Result<Option<Arc<Linked>>> {
        self.find_by_digest(&wasm.code_digest, |component| wasm.link(self, component))
    }

    /// The code that another component is using already, or else the cache's.
    fn find_by_digest(
        &self,
        code_digest: &str,
        link: impl FnOnce(&Component) -> anyhow::Result<Linked>,
    ) -> anyhow::Result<Option<Arc<Linked>>> {
        let entry = self.shared.entry(code_digest);
        let mut in_use = entry.linked.lock();
        if let Some(linked) = in_use.upgrade() {
            return Ok(Some(linked));
        }
        let Some(component) = self.cached(code_digest) else { return Ok(None) };
        let linked = Arc::new(link(&component)?);
        *in_use = Arc::downgrade(&linked);
        Ok(Some(linked))
    }

    fn compile(&self, wasm: &Wasm, urgency: Urgency) -> anyhow::Result<Arc<Linked>> {
        if let Some(linked) = self.find(wasm)? {
            return Ok(linked);
        }
        let digest = &wasm.code_digest;
        // In a shared pool a small component would wait for every function of a large one.
        let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| schedule::lower_priority(urgency)).build()?;
        let started = Instant::now();
        let component = pool.install(|| Component::from_binary(&self.engine, &wasm.bytes));
        let component = component.map_err(DoesNotCompile)?;
        tracing::debug!(digest, elapsed = ?started.elapsed(), "compiled");
        if let Some(Err(error)) = self.cache.as_ref().map(|cache| cache.put(digest, &component)) {
            tracing::warn!(cause = ?format!("{error:#}"), "cannot cache compiled code");
        }
        // Code mapped from the file is shared between processes, and paged in only where it runs.
        if let Some(linked) = self.find(wasm)? {
            return Ok(linked);
        }
        let linked = Arc::new(wasm.link(self, &component)?);
        *self.shared.entry(digest).linked.lock() = Arc::downgrade(&linked);
        Ok(linked)
    }
}
