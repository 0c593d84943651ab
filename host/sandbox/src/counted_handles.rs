//! What an instance's files and folders count against.

use crate::folders::{DiskQuota, Replacement};
use std::collections::BTreeMap;
use std::sync::Arc;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, Dir};

/// A file or folder that a guest has open.
pub(crate) type Handle = Resource<Descriptor>;

/// A granted folder that has been opened for a call.
#[derive(Clone)]
pub(crate) struct Preopen {
    pub dir: Dir,
    /// Where the guest sees it.
    pub at: String,
    /// The local user has none.
    pub quota: Option<Arc<DiskQuota>>,
}

/// How the changes through one handle are counted.
#[derive(Clone)]
pub(crate) struct Counting {
    /// That of the granted folder through which it was opened.
    pub quota: Arc<DiskQuota>,
    pub replacement: Option<Replacement>,
}

/// A handle's number is used again once it is closed, so `set` must be called for every new handle.
#[derive(Default)]
pub(crate) struct CountedHandles(BTreeMap<u32, Counting>);

impl CountedHandles {
    pub fn set(&mut self, handle: &Handle, counting: Option<Counting>) {
        match counting {
            Some(counting) => self.0.insert(handle.rep(), counting),
            None => self.0.remove(&handle.rep()),
        };
    }

    pub fn get(&self, handle: &Handle) -> Option<Counting> {
        self.0.get(&handle.rep()).cloned()
    }

    pub fn quota(&self, handle: &Handle) -> Option<Arc<DiskQuota>> {
        self.get(handle).map(|counting| counting.quota)
    }
}
