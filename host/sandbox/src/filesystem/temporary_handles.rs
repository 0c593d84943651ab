//! Gives a guest its temporary folder, and makes that when it is first used.

use crate::call_context::CallContext;
use crate::counted_handles::{Counting, Handle};
use crate::instance::Instance;
use crate::schedule;
use crate::temporary::TemporaryFolder;
use std::sync::atomic::Ordering::SeqCst;
use wasmtime_wasi::OpenMode;
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

impl Instance {
    /// It is `None` if the host has nowhere to put the folder.
    pub(super) fn open_temporary_folder(&mut self) -> wasmtime::Result<Option<Handle>> {
        if let Some(folder) = &self.temporary_folder {
            let descriptor = descriptor_of(&folder.dir, &self.call);
            let counting = counting_of(folder);
            return Ok(Some(self.add_handle(descriptor, Some(counting))?));
        }
        let Some(stand_in) = self.call.resources.temporary_root.stand_in() else { return Ok(None) };
        let handle = self.add_handle(descriptor_of(&stand_in, &self.call), None)?;
        self.counted_handles.mark_as_stand_in(&handle);
        Ok(Some(handle))
    }

    /// Call this before anything is opened or changed through `base`, which may still be the stand-in.
    pub(super) async fn make_if_stand_in(&mut self, base: &Handle) -> Result<(), ErrorCode> {
        if !self.counted_handles.is_stand_in(base) {
            return Ok(());
        }
        // File operations block, so the rest of the call needs a thread of its own.
        self.call.resources.uses_files.store(true, SeqCst);
        schedule::leave_place(&self.call.outlasted).await;
        let folder = TemporaryFolder::make(&self.call).map_err(|error| {
            let summary = format!("{} cannot make its temporary folder", self.call.terms.plugin);
            self.call.refuse_in_private(format!("{summary}: {error:#}"), &summary);
            ErrorCode::Io
        })?;
        for handle in self.counted_handles.take_stand_ins() {
            // The guest may have closed it since.
            if let Ok(held) = self.table.get_mut(&handle) {
                *held = descriptor_of(&folder.dir, &self.call);
                self.counted_handles.set(&handle, Some(counting_of(&folder)));
            }
        }
        self.temporary_folder = Some(Box::new(folder));
        Ok(())
    }
}

/// A plugin that asks for a folder to write to, and has none, may take any whose flags say that it can be changed. It
/// must not choose this one for a file that its user means to keep, so it is not shown that flag.
fn descriptor_of(dir: &Dir, call: &CallContext) -> Descriptor {
    let mut dir = dir.clone();
    if call.resources.lacks_writable_folder {
        dir.open_mode = OpenMode::READ;
    }
    Descriptor::Dir(dir)
}

fn counting_of(folder: &TemporaryFolder) -> Counting {
    Counting { quota: folder.quota.clone(), replacement: None }
}
