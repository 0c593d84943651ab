//! One compiler's code that is in use, which components share if they differ only in Toolbay's own sections.

use crate::code::Linked;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub(crate) struct SharedCode(Mutex<HashMap<String, Arc<Entry>>>);

#[derive(Default)]
pub(crate) struct Entry {
    /// It is locked while the code is mapped from the cache, so that this happens once.
    pub linked: Mutex<Weak<Linked>>,
    /// It is locked while the code is compiled, so that this happens once.
    pub compiling: Mutex<()>,
}

impl SharedCode {
    pub fn entry(&self, code_digest: &str) -> Arc<Entry> {
        let mut entries = self.0.lock();
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| Arc::strong_count(entry) > 1 || entry.linked.lock().strong_count() > 0);
        }
        entries.entry(code_digest.to_owned()).or_default().clone()
    }
}
