//! Gives a guest its temporary folder, and makes that when it is first used.

use super::folder_stream::FolderStream;
use crate::counted_handles::{Counting, Handle};
use crate::instance::Instance;
use crate::temporary::TemporaryFolder;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

/// Each takes one of the host's descriptors, and no grant is needed for them.
const MAX_OPEN: usize = 256;

impl Instance {
    /// It is `None` if the host has nowhere to put the folder.
    pub(super) fn open_temporary_folder(&mut self) -> wasmtime::Result<Option<Handle>> {
        if let Some(folder) = &self.temporary_folder {
            let descriptor = Descriptor::Dir(folder.dir.clone());
            let counting = counting_of(folder);
            return Ok(Some(self.add_handle(descriptor, Some(counting))?));
        }
        let Some(stand_in) = self.call.resources.temporary_root.stand_in() else { return Ok(None) };
        let handle = self.add_handle(Descriptor::Dir(stand_in), None)?;
        self.counted_handles.mark_as_stand_in(&handle);
        Ok(Some(handle))
    }

    /// Call this before anything is opened or changed through `base`, which may still be the stand-in.
    pub(super) async fn make_if_stand_in(&mut self, base: &Handle) -> Result<(), ErrorCode> {
        if !self.counted_handles.is_stand_in(base) {
            return Ok(());
        }
        self.call.move_to_own_thread().await;
        let folder = TemporaryFolder::make(&self.call).map_err(|error| {
            let summary = format!("{} cannot make its temporary folder", self.call.terms.plugin);
            self.call.refuse_in_private(format!("{summary}: {error:#}"), &summary);
            ErrorCode::Io
        })?;
        for handle in self.counted_handles.take_stand_ins() {
            // The guest may have closed it since.
            if let Ok(held) = self.table.get_mut(&handle) {
                *held = Descriptor::Dir(folder.dir.clone());
                self.counted_handles.set(&handle, Some(counting_of(&folder)));
            }
        }
        self.temporary_folder = Some(Box::new(folder));
        Ok(())
    }

    /// Call this before a file, a folder or a listing is opened through `base`.
    pub(super) fn check_room_to_open(&mut self, base: &Handle) -> Result<(), ErrorCode> {
        if !self.counted_handles.is_in_temporary_folder(base) {
            return Ok(());
        }
        let listings = self.table.iter_mut().filter(|resource| resource.is::<FolderStream>()).count();
        let files = self.temporary_folder.as_mut().map_or(0, |folder| folder.count_open());
        if listings + files < MAX_OPEN {
            return Ok(());
        }
        let plugin = &self.call.terms.plugin;
        self.call.refuse(format!("{plugin} may not have more than {MAX_OPEN} temporary files open"));
        Err(ErrorCode::Quota)
    }
}

fn counting_of(folder: &TemporaryFolder) -> Counting {
    Counting { quota: folder.quota.clone(), replacement: None }
}
