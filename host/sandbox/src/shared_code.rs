//! One compiler's code that is in use. Components share all of it if they differ only in Toolbay's own sections, and
//! the shell if they differ in their memory too.

use crate::linked::Linked;
use crate::split::Shell;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub(crate) struct SharedCode(Mutex<HashMap<String, Arc<Entry>>>);

#[derive(Default)]
pub(crate) struct Entry {
    /// It is locked while the code is mapped from the cache, so that this happens once.
    pub linked: Mutex<Weak<Linked>>,
    /// The same, in the entry of a shell.
    pub shell: Mutex<Weak<Shell>>,
    /// It is locked while the code is compiled, so that this happens once.
    pub compiling: Mutex<()>,
}

impl Entry {
    fn is_in_use(&self) -> bool {
        self.linked.lock().strong_count() > 0 || self.shell.lock().strong_count() > 0
    }
}

impl SharedCode {
    pub fn entry(&self, code_digest: &str) -> Arc<Entry> {
        let mut entries = self.0.lock();
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| Arc::strong_count(entry) > 1 || entry.is_in_use());
        }
        entries.entry(code_digest.to_owned()).or_default().clone()
    }
}
