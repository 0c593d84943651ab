//! Turns a `.wasm` file into code that is ready to instantiate, or says why it is no plugin.

use crate::bindings::exports::toolbay::plugin::{completions, prompts, resources, tools};
use crate::instance::Instance;
use crate::plain::{Docs, Plain};
use crate::{Manifest, Sandbox};
use anyhow::{Context, anyhow, bail, ensure};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::task::spawn_blocking;
use wasmtime::component::{Component, InstancePre};
use wasmtime::wasmparser::Parser;

pub const MAX_COMPONENT: u64 = 256 << 20;
const LARGE: usize = 4 << 20;
const HOW_TO_BUILD: &str = "`toolbay new` starts a plugin, and a Rust one is a `cdylib` built for wasm32-wasip2";

/// A compiled and linked component. It holds nothing of any tenant's.
pub struct Code {
    /// The file's SHA-256, in hex.
    pub digest: String,
    pub manifest: Option<Manifest>,
    pub(crate) pre: InstancePre<Instance>,
    /// For a component that does not export the contract.
    pub(crate) plain: Option<Plain>,
    pub(crate) tools: Option<tools::GuestIndices>,
    pub(crate) resources: Option<resources::GuestIndices>,
    pub(crate) prompts: Option<prompts::GuestIndices>,
    pub(crate) completions: Option<completions::GuestIndices>,
}

impl Code {
    /// The exported functions that are not served as tools, each with the reason.
    pub fn left_out(&self) -> &[String] {
        self.plain.as_ref().map_or(&[], |plain| &plain.left_out)
    }

    pub fn imports(&self) -> Vec<String> {
        let component = self.pre.component();
        component.component_type().imports(component.engine()).map(|(name, _)| name.to_owned()).collect()
    }

    pub fn exports(&self) -> Vec<String> {
        let component = self.pre.component();
        component.component_type().exports(component.engine()).map(|(name, _)| name.to_owned()).collect()
    }
}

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

impl Sandbox {
    pub async fn load(self: &Arc<Self>, path: PathBuf) -> anyhow::Result<Code> {
        let reading = self.reading.acquire().await?;
        let this = self.clone();
        let (docs, bytes, digest, manifest, cached) = spawn_blocking(move || {
            let bytes = read_component(&path)?;
            let manifest = Manifest::read(&bytes)?;
            let digest = hex::encode(Sha256::digest(&bytes));
            let cached = this.cache.as_ref().and_then(|cache| cache.get(&digest));
            anyhow::Ok((Docs::read(&bytes), bytes, digest, manifest, cached))
        })
        .await??;
        drop(reading);

        let component = match cached {
            Some(component) => component,
            None => {
                let _turn = self.compiling[usize::from(bytes.len() > LARGE)].acquire().await?;
                let (this, digest) = (self.clone(), digest.clone());
                spawn_blocking(move || this.compile(&bytes, &digest)).await??
            }
        };
        self.link(&component, digest, manifest, &docs)
    }

    fn compile(&self, bytes: &[u8], digest: &str) -> anyhow::Result<Component> {
        // A copy of this file may have been compiled while this one waited its turn.
        if let Some(component) = self.cache.as_ref().and_then(|cache| cache.get(digest)) {
            return Ok(component);
        }
        // In a shared pool a small component would wait for every function of a large one.
        let pool = rayon::ThreadPoolBuilder::new().start_handler(|_| crate::schedule::lower_priority()).build()?;
        let started = std::time::Instant::now();
        let component = pool.install(|| Component::from_binary(&self.engine, bytes));
        let component = component.map_err(|error| anyhow!("it does not compile: {error:#}"))?;
        tracing::debug!(digest, elapsed = ?started.elapsed(), "compiled");
        let Some(cache) = &self.cache else { return Ok(component) };
        if let Err(error) = cache.put(digest, &component) {
            tracing::warn!(cause = ?format!("{error:#}"), "cannot cache compiled code");
        }
        // Code mapped from the file is shared between processes, and paged in only where it runs.
        Ok(cache.get(digest).unwrap_or(component))
    }

    fn link(
        &self,
        component: &Component,
        digest: String,
        manifest: Option<Manifest>,
        docs: &Docs,
    ) -> anyhow::Result<Code> {
        let pre = self
            .linker
            .instantiate_pre(component)
            .map_err(|error| anyhow!("it needs something that Toolbay lacks: {error:#}"))?;
        let component_type = component.component_type();
        let exported = |prefix: &str| component_type.exports(&self.engine).any(|(name, _)| name.starts_with(prefix));
        macro_rules! indices {
            ($interface:ident) => {
                exported(concat!("toolbay:plugin/", stringify!($interface), "@"))
                    .then(|| $interface::GuestIndices::new(&pre))
                    .transpose()
                    .map_err(anyhow::Error::from)
                    .context("it was built for another version of the plugin contract")?
            };
        }
        let plain = (!exported("toolbay:plugin/")).then(|| Plain::new(component, docs));
        if let Some(plain) = plain.as_ref().filter(|plain| plain.is_empty()) {
            let kind = if exported("wasi:cli/run") {
                "it is a command with a `main`"
            } else {
                "it exports no function that can be a tool"
            };
            bail!("{kind}; {}{HOW_TO_BUILD}", plain.left_out.iter().map(|why| format!("{why}; ")).collect::<String>());
        }
        Ok(Code {
            digest,
            manifest,
            plain,
            tools: indices!(tools),
            resources: indices!(resources),
            prompts: indices!(prompts),
            completions: indices!(completions),
            pre,
        })
    }
}
