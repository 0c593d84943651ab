//! The functions of `wasi:filesystem` that Toolbay replaces with stricter ones.

use super::counted_open::open_counted;
use super::counted_operations;
use super::counted_rename::rename_counted;
use super::entries::{OpenRequest, RenameRequest, open_at, rename_at};
use super::preopens::open_granted;
use super::{file_status, folder_stream};
use crate::counted_handles::{Counting, Handle, Preopen};
use crate::folders::DiskQuota;
use crate::instance::{Instance, State};
use crate::temporary::GUEST_PATH;
use cap_primitives::fs::FollowSymlinks;
use std::sync::Arc;
use wasmtime::component::Linker;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags, PathFlags};

const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

type OpenArguments = (Handle, PathFlags, String, OpenFlags, DescriptorFlags);
type RenameArguments = (Handle, String, Handle, String);

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    // If Wasmtime moved to another version of WASI, guests would reach its functions and not these.
    for (interface, function) in [(TYPES, "[method]descriptor.open-at"), (PREOPENS, "get-directories")] {
        let taken = linker.instance(interface)?.func_wrap(function, |_, (): ()| Ok(())).is_err();
        wasmtime::ensure!(taken, "Wasmtime does not implement {interface}");
    }
    linker.allow_shadowing(true);
    linker.instance(PREOPENS)?.func_wrap_async("get-directories", |mut store, (): ()| {
        Box::new(async move { Ok((store.data_mut().directories().await?,)) })
    })?;

    let mut types = linker.instance(TYPES)?;
    types.func_wrap_async("[method]descriptor.open-at", |mut store, arguments: OpenArguments| {
        Box::new(async move { Ok((store.data_mut().open_at(arguments).await?,)) })
    })?;
    types.func_wrap_async("[method]descriptor.rename-at", |mut store, arguments: RenameArguments| {
        Box::new(async move { Ok((store.data_mut().rename_at(arguments).await?,)) })
    })?;
    folder_stream::link(&mut types)?;
    counted_operations::link(&mut types)?;
    // A symlink would mislead whatever opens it outside the sandbox, and a hard link can copy one.
    types.func_wrap("[method]descriptor.symlink-at", |store, _: (Handle, String, String)| {
        Ok((store.data().refuse_link(),))
    })?;
    types.func_wrap("[method]descriptor.link-at", |store, _: (Handle, PathFlags, String, Handle, String)| {
        Ok((store.data().refuse_link(),))
    })?;
    linker.allow_shadowing(false);
    file_status::link(linker)
}

impl Instance {
    async fn directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        if self.preopens.is_none() && !self.call.terms.grants.folders.is_empty() {
            let call = self.call.clone();
            call.caller.uses_surroundings();
            let has_writable = call.terms.grants.folders.iter().any(|folder| folder.write);
            let may_write = has_writable && call.allow_side_effects().await;
            self.preopens = Some(open_granted(&call, may_write));
        }
        let mut directories = Vec::new();
        for Preopen { dir, at, quota } in self.preopens.clone().unwrap_or_default() {
            let counting = quota.map(|quota| Counting { quota, replacement: None });
            directories.push((self.add_handle(Descriptor::Dir(dir), counting)?, at));
        }
        // Many guests start relative paths in their first folder. So this one comes last, and never in place of a
        // granted folder that could not be opened.
        let lacks_its_folders = directories.is_empty() && !self.call.terms.grants.folders.is_empty();
        if self.call.resources.has_temporary_folder
            && !lacks_its_folders
            && directories.iter().all(|(_, at)| at != GUEST_PATH)
            && let Some(handle) = self.open_temporary_folder()?
        {
            directories.push((handle, GUEST_PATH.into()));
        }
        Ok(directories)
    }

    async fn open_at(&mut self, arguments: OpenArguments) -> wasmtime::Result<Result<Handle, ErrorCode>> {
        let (base, how, path, open, access) = arguments;
        if let Err(code) = self.make_if_stand_in(&base).await.and_then(|()| self.check_room_to_open(&base)) {
            return Ok(Err(code));
        }
        let follow = FollowSymlinks::follow(how.contains(PathFlags::SYMLINK_FOLLOW));
        let quota = self.counted_handles.quota(&base);
        let opened = match self.dir(&base)? {
            Ok(base) => self.open(&OpenRequest { base, path: path.into(), follow, open, access }, quota),
            Err(code) => Err(code),
        };
        Ok(match opened {
            Ok((descriptor, counting)) => Ok(self.add_handle(descriptor, counting)?),
            Err(code) => Err(code),
        })
    }

    async fn rename_at(&mut self, arguments: RenameArguments) -> wasmtime::Result<Result<(), ErrorCode>> {
        let (from, old, to, new) = arguments;
        // The temporary folder is like another disk, whose files a guest copies in order to keep them.
        if self.counted_handles.is_in_temporary_folder(&from) != self.counted_handles.is_in_temporary_folder(&to) {
            return Ok(Err(ErrorCode::CrossDevice));
        }
        if let Err(code) = self.make_if_stand_in(&from).await {
            return Ok(Err(code));
        }
        let quotas = self.counted_handles.quota(&from).zip(self.counted_handles.quota(&to));
        let request = match (self.dir(&from)?, self.dir(&to)?) {
            (Ok(from), Ok(to)) => RenameRequest { from, old: old.into(), to, new: new.into() },
            (Err(code), _) | (_, Err(code)) => return Ok(Err(code)),
        };
        Ok(match quotas {
            Some((from, to)) => rename_counted(&request, &from, &to, &self.call),
            None => rename_at(&request, None),
        })
    }

    fn open(
        &mut self,
        request: &OpenRequest,
        quota: Option<Arc<DiskQuota>>,
    ) -> Result<(Descriptor, Option<Counting>), ErrorCode> {
        let Some(quota) = quota else { return Ok((open_at(request)?, None)) };
        let overwrites = self.overwrites.get_or_insert_default();
        let (descriptor, replacement) = open_counted(request, &quota, &self.call, overwrites)?;
        if quota.is_temporary
            && let Some(folder) = &mut self.temporary_folder
        {
            folder.note_open(&descriptor);
        }
        Ok((descriptor, Some(Counting { quota, replacement })))
    }

    pub(super) fn add_handle(
        &mut self,
        descriptor: Descriptor,
        counting: Option<Counting>,
    ) -> wasmtime::Result<Handle> {
        let handle = self.table.push(descriptor)?;
        self.counted_handles.set(&handle, counting);
        Ok(handle)
    }

    fn refuse_link(&self) -> Result<(), ErrorCode> {
        self.call.refuse(format!("{} may not create links, and no grant allows it", self.call.terms.plugin));
        Err(ErrorCode::NotPermitted)
    }
}
