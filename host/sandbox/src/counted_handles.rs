//! What an instance's files and folders count against.

use crate::folders::{DiskQuota, Replacement};
use std::collections::{BTreeMap, BTreeSet};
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
pub(crate) struct CountedHandles {
    counted: BTreeMap<u32, Counting>,
    /// The handles of the temporary folder, while that has yet to be made.
    stand_ins: BTreeSet<u32>,
}

impl CountedHandles {
    pub fn set(&mut self, handle: &Handle, counting: Option<Counting>) {
        self.stand_ins.remove(&handle.rep());
        match counting {
            Some(counting) => self.counted.insert(handle.rep(), counting),
            None => self.counted.remove(&handle.rep()),
        };
    }

    pub fn get(&self, handle: &Handle) -> Option<Counting> {
        self.counted.get(&handle.rep()).cloned()
    }

    pub fn quota(&self, handle: &Handle) -> Option<Arc<DiskQuota>> {
        self.get(handle).map(|counting| counting.quota)
    }

    pub fn is_in_temporary_folder(&self, handle: &Handle) -> bool {
        self.is_stand_in(handle) || self.quota(handle).is_some_and(|quota| quota.is_temporary)
    }

    pub fn mark_as_stand_in(&mut self, handle: &Handle) {
        self.stand_ins.insert(handle.rep());
    }

    pub fn is_stand_in(&self, handle: &Handle) -> bool {
        self.stand_ins.contains(&handle.rep())
    }

    pub fn take_stand_ins(&mut self) -> Vec<Handle> {
        std::mem::take(&mut self.stand_ins).into_iter().map(Resource::new_borrow).collect()
    }
}
