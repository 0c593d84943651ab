//! One instance's temporary folder, once it has been made.

use crate::call_context::CallContext;
use crate::folders::temporary_root::{for_guest, remove_or_warn};
use crate::folders::{DiskQuota, Template};
use crate::schedule::spawn_at_low_priority;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use wasmtime_wasi::FsPerms;
use wasmtime_wasi::filesystem::{Descriptor, Dir};

/// Dropping it deletes the folder.
pub(crate) struct TemporaryFolder {
    path: PathBuf,
    pub dir: Dir,
    pub quota: Arc<DiskQuota>,
    /// A stream keeps its file open after the guest has closed the handle, so the files themselves are counted.
    opened: Vec<Weak<File>>,
}

impl TemporaryFolder {
    /// It blocks.
    pub fn make(call: &CallContext) -> anyhow::Result<Self> {
        let (path, opened) = call.resources.temporary_root.make_folder()?;
        let template = Template::new(path.clone()).map_err(anyhow::Error::msg)?;
        let terms = &call.terms;
        let tenants_space = terms.share.temporary_space.clone();
        let quota = DiskQuota::temporary(&terms.share.tenant, template, terms.limits.temporary, tenants_space);
        Ok(Self { path, dir: for_guest(opened, FsPerms::ReadWrite), quota: Arc::new(quota), opened: Vec::new() })
    }

    pub fn note_open(&mut self, descriptor: &Descriptor) {
        self.opened.push(match descriptor {
            Descriptor::File(file) => Arc::downgrade(&file.file),
            Descriptor::Dir(folder) => Arc::downgrade(&folder.dir),
        });
    }

    pub fn count_open(&mut self) -> usize {
        self.opened.retain(|file| file.strong_count() > 0);
        self.opened.len()
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.path);
        let quota = self.quota.clone();
        let remove = move || {
            remove_or_warn(&path);
            // The tenant gets the space back only now that it is free.
            drop(quota);
        };
        if tokio::runtime::Handle::try_current().is_ok() {
            spawn_at_low_priority(remove);
        } else {
            remove();
        }
    }
}
