//! One compiler's code for a component: from the code in use, from the cache, or newly compiled.

use crate::cache::Cache;
use crate::engine::Tier;
use crate::linked::{Compiled, Linked};
use crate::schedule::{Urgency, with_own_threads};
use crate::split::{Layout, Parts, Shell, Split};
use std::sync::Arc;
use std::time::Instant;
use wasmtime::Module;
use wasmtime::component::Component;

#[derive(Debug, thiserror::Error)]
#[error("it does not compile: {0:#}")]
pub(crate) struct DoesNotCompile(wasmtime::Error);

/// The cache's entry for a component that was not split.
///
/// It is not the bare digest, under which a release that split nothing may have left one that ought to be split.
fn whole_entry(code_digest: &str) -> String {
    format!("{code_digest}-whole")
}

/// This and the next three name the entries for a component that has been split.
fn memory_entry(code_digest: &str) -> String {
    format!("{code_digest}-memory")
}

fn layout_entry(code_digest: &str) -> String {
    format!("{code_digest}-layout-{}", env!("CARGO_PKG_VERSION"))
}

fn shell_entry(layout: &Layout) -> String {
    format!("{}-shell", layout.shell_digest)
}

fn reader_entry(layout: &Layout) -> String {
    format!("{}-reader", layout.shell_digest)
}

fn cached_layout(cache: &Cache, code_digest: &str) -> Option<Layout> {
    serde_json::from_slice(&cache.get_note(&layout_entry(code_digest))?).ok()
}

impl Tier {
    /// Whether the component would load without the compiler.
    pub fn has_cached(&self, code_digest: &str) -> bool {
        let Some(cache) = &self.cache else { return false };
        if cache.has(&whole_entry(code_digest)) {
            return true;
        }
        let Some(layout) = cached_layout(cache, code_digest) else { return false };
        cache.has(&memory_entry(code_digest)) && cache.has(&shell_entry(&layout))
    }

    pub fn remove_cached(&self, code_digest: &str) {
        let Some(cache) = &self.cache else { return };
        cache.remove(&whole_entry(code_digest));
        if let Some(layout) = cached_layout(cache, code_digest) {
            for entry in [memory_entry(code_digest), shell_entry(&layout), reader_entry(&layout)] {
                cache.remove(&entry);
            }
        }
    }

    /// The code that another component is using already, or else the cache's.
    pub fn find(
        &self,
        code_digest: &str,
        link: impl FnOnce(Compiled) -> anyhow::Result<Linked>,
    ) -> anyhow::Result<Option<Arc<Linked>>> {
        let entry = self.shared.entry(code_digest);
        let mut in_use = entry.linked.lock();
        if let Some(linked) = in_use.upgrade() {
            return Ok(Some(linked));
        }
        let Some(compiled) = self.cached(code_digest) else { return Ok(None) };
        let linked = Arc::new(link(compiled)?);
        *in_use = Arc::downgrade(&linked);
        Ok(Some(linked))
    }

    fn cached(&self, code_digest: &str) -> Option<Compiled> {
        let cache = self.cache.as_ref()?;
        if let Some(component) = cache.get_component(&whole_entry(code_digest)) {
            return Some(Compiled::Whole(component));
        }
        let layout = cached_layout(cache, code_digest)?;
        let memory = cache.get_module(&memory_entry(code_digest))?;
        Some(Compiled::Split(Parts::new(self.find_shell(&layout)?, memory)))
    }

    /// The shell that another component is using already, or else the cache's.
    pub fn find_shell(&self, layout: &Layout) -> Option<Arc<Shell>> {
        let entry = self.shared.entry(&shell_entry(layout));
        let mut in_use = entry.shell.lock();
        if let Some(shell) = in_use.upgrade() {
            return Some(shell);
        }
        let cache = self.cache.as_ref()?;
        let component = cache.get_component(&shell_entry(layout))?;
        let mut reader = None;
        if layout.globals.is_some() {
            reader = Some(cache.get_module(&reader_entry(layout))?);
        }
        let shell = Arc::new(Shell { layout: layout.clone(), component, reader });
        *in_use = Arc::downgrade(&shell);
        Some(shell)
    }

    pub fn compile_whole(&self, code_digest: &str, bytes: &[u8], urgency: Urgency) -> anyhow::Result<Compiled> {
        Ok(Compiled::Whole(self.compile_component(&whole_entry(code_digest), bytes, urgency)?))
    }

    /// It compiles the shell only if no other component has had the same one.
    pub fn compile_parts(&self, code_digest: &str, split: &Split, urgency: Urgency) -> anyhow::Result<Compiled> {
        let memory = self.compile_module(&memory_entry(code_digest), &split.memory, urgency)?;
        let shell = self.find_or_compile_shell(split, urgency)?;
        self.store(|cache| cache.put_note(&layout_entry(code_digest), serde_json::to_vec(&split.layout)?));
        Ok(Compiled::Split(Parts::new(shell, memory)))
    }

    fn find_or_compile_shell(&self, split: &Split, urgency: Urgency) -> anyhow::Result<Arc<Shell>> {
        let layout = &split.layout;
        if let Some(shell) = self.find_shell(layout) {
            return Ok(shell);
        }
        let component = self.compile_component(&shell_entry(layout), &split.shell, urgency)?;
        let mut reader = None;
        if let Some(bytes) = &split.reader {
            reader = Some(self.compile_module(&reader_entry(layout), bytes, urgency)?);
        }
        let shell = Arc::new(Shell { layout: layout.clone(), component, reader });
        *self.shared.entry(&shell_entry(layout)).shell.lock() = Arc::downgrade(&shell);
        Ok(shell)
    }

    /// Code mapped from the cache is shared between processes, and paged in only where it runs. So this gives that.
    fn compile_component(&self, entry: &str, bytes: &[u8], urgency: Urgency) -> anyhow::Result<Component> {
        let started = Instant::now();
        let component = with_own_threads(urgency, || Component::from_binary(&self.engine, bytes))?;
        let component = component.map_err(DoesNotCompile)?;
        tracing::debug!(digest = entry, elapsed = ?started.elapsed(), "compiled");
        self.store(|cache| cache.put(entry, component.serialize()?));
        Ok(self.cache.as_ref().and_then(|cache| cache.get_component(entry)).unwrap_or(component))
    }

    fn compile_module(&self, entry: &str, bytes: &[u8], urgency: Urgency) -> anyhow::Result<Module> {
        let module = with_own_threads(urgency, || Module::from_binary(&self.engine, bytes))?;
        let module = module.map_err(DoesNotCompile)?;
        self.store(|cache| cache.put(entry, module.serialize()?));
        Ok(self.cache.as_ref().and_then(|cache| cache.get_module(entry)).unwrap_or(module))
    }

    fn store(&self, put: impl FnOnce(&Cache) -> anyhow::Result<()>) {
        if let Some(Err(error)) = self.cache.as_ref().map(put) {
            tracing::warn!(cause = ?format!("{error:#}"), "cannot cache compiled code");
        }
    }
}
