//! From a `.wasm` file to [`Code`], by way of the code in use, the cache and the compilers.
//!
//! A large component that is not cached may be compiled twice: by Winch, so that it can serve in a
//! third of the time, and then by Cranelift, whose code takes over for the calls that follow.

use crate::attachments::Attachments;
use crate::compile::DoesNotCompile;
use crate::component_file::ComponentFile;
use crate::engine::{Compilers, InstanceKind, Tier};
use crate::file_facts::FileFacts;
use crate::linked::{Compiled, Linked};
use crate::plain::Docs;
use crate::schedule::Urgency;
use crate::sections::{Sections, declared_tools, lost_export};
use crate::split::{Split, split};
use crate::{Code, Manifest, Sandbox};
use anyhow::bail;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::task::spawn_blocking;

/// The bytes of code, attachments apart, beyond which a component is slow to compile.
const LARGE: usize = 4 << 20;
/// Lets the first lists be made, and spares the work for a version that is soon replaced.
const BEFORE_OPTIMIZING: Duration = Duration::from_secs(1);
/// Optimizing would slow the build of the next edit.
const BEFORE_OPTIMIZING_AN_EDIT: Duration = Duration::from_secs(15);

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

    fn link(&self, tier: &Tier, compiled: Compiled) -> anyhow::Result<Linked> {
        Linked::new(&tier.linker, compiled, &Docs::read(&self.bytes), self.sections.has_start)
    }

    fn find_in(&self, tier: &Tier) -> anyhow::Result<Option<Arc<Linked>>> {
        tier.find(&self.code_digest, |compiled| self.link(tier, compiled))
    }

    /// It gives `None` for a component that is better compiled whole, or that must be.
    fn split(&self) -> Option<Split> {
        match split(&self.bytes, self.sections.has_start_up) {
            Ok(parts) => Some(parts),
            Err(why) => {
                tracing::trace!(digest = self.code_digest, cause = %why, "not split");
                None
            }
        }
    }

    fn compile(&self, tier: &Tier, parts: Option<&Split>, urgency: Urgency) -> anyhow::Result<Arc<Linked>> {
        if let Some(linked) = self.find_in(tier)? {
            return Ok(linked);
        }
        let digest = &self.code_digest;
        let compiled = match parts {
            Some(parts) => tier.compile_parts(digest, parts, urgency)?,
            None => tier.compile_whole(digest, &self.bytes, urgency)?,
        };
        let linked = Arc::new(self.link(tier, compiled)?);
        *tier.shared.entry(digest).linked.lock() = Arc::downgrade(&linked);
        Ok(linked)
    }

    fn is_large(&self) -> bool {
        self.bytes.len() > LARGE
    }

    /// A kept instance stays on the code that it began with, so on Winch's it would be slow for as long as it lives.
    /// An author's lives only until the next edit.
    fn suits_quick_start(&self, compilers: Compilers) -> bool {
        compilers == Compilers::QuickWhileEditing || (self.is_large() && self.instance_kind() != InstanceKind::Kept)
    }

    fn instance_kind(&self) -> InstanceKind {
        instance_kind(self.manifest.as_ref(), &self.sections)
    }
}

fn instance_kind(manifest: Option<&Manifest>, sections: &Sections) -> InstanceKind {
    if manifest.is_some_and(|manifest| manifest.stateful) {
        InstanceKind::Kept
    } else if sections.has_start_up {
        InstanceKind::Copied
    } else {
        InstanceKind::Usual
    }
}

impl Sandbox {
    /// Loads a file that has not changed since it gave [`Code::file_facts`], without reading it. It gives `None` if the
    /// code is not in the cache, since only what has been hashed is compiled. It blocks.
    pub fn load_known(&self, path: &Path, facts: FileFacts) -> Option<Arc<Code>> {
        let FileFacts { digest, code_digest, code_size, manifest, sections, attachments: by_name } = facts;
        let file = File::open(path).ok()?;
        let attachments = if by_name.is_empty() { None } else { Some(Attachments::new(file, by_name)) };
        let tier = self.optimizing_for(instance_kind(manifest.as_ref(), &sections)).ok()?;
        let link = |compiled| Linked::new(&tier.linker, compiled, &Docs::default(), sections.has_start);
        let linked = tier.find(&code_digest, link).ok()??;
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
            let found = wasm.find_in(this.optimizing_for(wasm.instance_kind())?)?;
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
        let optimizing = self.optimizing_for(wasm.instance_kind())?;
        // The same code may have been compiled while this file waited its turn.
        if let Some(linked) = wasm.find_in(optimizing)? {
            return Ok(wasm.into_code(linked));
        }
        let parts = wasm.split();
        let optimized_shell = parts.as_ref().and_then(|parts| optimizing.find_shell(&parts.layout));
        if wasm.suits_quick_start(self.options.compilers)
            && optimized_shell.is_none()
            && let Some(quick) = self.quick()
        {
            match wasm.compile(quick, parts.as_ref(), Urgency::Awaited) {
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
        let linked = self.compile_optimized(&wasm, parts, Urgency::Awaited)?;
        Ok(wasm.into_code(linked))
    }

    /// Cranelift's engines share the cache, so they take turns, and whichever comes later finds the code there.
    fn compile_optimized(&self, wasm: &Wasm, parts: Option<Split>, urgency: Urgency) -> anyhow::Result<Arc<Linked>> {
        let code_digest = parts.as_ref().map_or(&wasm.code_digest, |parts| &parts.layout.shell_digest);
        let entry = self.optimizing.shared.entry(code_digest);
        let _alone = entry.compiling.lock();
        let tier = self.optimizing_for(wasm.instance_kind())?;
        match wasm.compile(tier, parts.as_ref(), urgency) {
            // The whole may do without something that its parts need, and its error is about the file as it is.
            Err(error) if parts.is_some() && error.is::<DoesNotCompile>() => wasm.compile(tier, None, urgency),
            compiled => compiled,
        }
    }

    /// The file is read again, so that components do not wait their turn in memory.
    async fn optimize(self: Arc<Self>, code: Weak<Code>, path: PathBuf) {
        let is_edited = self.options.compilers == Compilers::QuickWhileEditing;
        tokio::time::sleep(if is_edited { BEFORE_OPTIMIZING_AN_EDIT } else { BEFORE_OPTIMIZING }).await;
        let _turn = self.improving.acquire().await;
        let this = self.clone();
        let improve = move || {
            let Some(code) = code.upgrade() else { return Ok(()) };
            let Ok(wasm) = Wasm::read(&path) else { return Ok(()) };
            if wasm.digest == code.digest {
                code.replace(this.compile_optimized(&wasm, wasm.split(), Urgency::Spare)?);
                if let Some(quick) = this.quick() {
                    quick.remove_cached(&wasm.code_digest);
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
