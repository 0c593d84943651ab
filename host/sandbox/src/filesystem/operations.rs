//! The functions of `wasi:filesystem` that Toolbay replaces with stricter ones.

use super::counted_open::open_counted;
use super::counted_operations;
use super::counted_rename::rename_counted;
use super::entries::{OpenRequest, RenameRequest, open_at, rename_at};
use super::folder_stream;
use super::preopens::open_granted;
use crate::counted_handles::{Counting, Handle, Preopen};
use crate::folders::DiskQuota;
use crate::instance::{Instance, State};
use cap_primitives::fs::FollowSymlinks;
use std::sync::Arc;
use wasmtime::component::Linker;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::{ErrorCode, PathFlags};

const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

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
    types.func_wrap(
        "[method]descriptor.open-at",
        |mut store, (base, how, path, open, access): (Handle, PathFlags, String, _, _)| {
            let instance = store.data_mut();
            let follow = FollowSymlinks::follow(how.contains(PathFlags::SYMLINK_FOLLOW));
            let quota = instance.counted_handles.quota(&base);
            let opened = match instance.dir(&base)? {
                Ok(base) => instance.open(&OpenRequest { base, path: path.into(), follow, open, access }, quota),
                Err(code) => Err(code),
            };
            Ok((match opened {
                Ok((descriptor, counting)) => Ok(instance.add_handle(descriptor, counting)?),
                Err(code) => Err(code),
            },))
        },
    )?;
    types.func_wrap(
        "[method]descriptor.rename-at",
        |store, (from, old, to, new): (Handle, String, Handle, String)| {
            let instance = store.data();
            let quotas = instance.counted_handles.quota(&from).zip(instance.counted_handles.quota(&to));
            let request = match (instance.dir(&from)?, instance.dir(&to)?) {
                (Ok(from), Ok(to)) => RenameRequest { from, old: old.into(), to, new: new.into() },
                (Err(code), _) | (_, Err(code)) => return Ok((Err(code),)),
            };
            Ok((match quotas {
                Some((from, to)) => rename_counted(&request, &from, &to, &instance.call),
                None => rename_at(&request, None),
            },))
        },
    )?;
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
    Ok(())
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
        Ok(directories)
    }

    fn open(
        &mut self,
        request: &OpenRequest,
        quota: Option<Arc<DiskQuota>>,
    ) -> Result<(Descriptor, Option<Counting>), ErrorCode> {
        let Some(quota) = quota else { return Ok((open_at(request)?, None)) };
        let overwrites = self.overwrites.get_or_insert_default();
        let (descriptor, replacement) = open_counted(request, &quota, &self.call, overwrites)?;
        Ok((descriptor, Some(Counting { quota, replacement })))
    }

    fn add_handle(&mut self, descriptor: Descriptor, counting: Option<Counting>) -> wasmtime::Result<Handle> {
        let handle = self.table.push(descriptor)?;
        self.counted_handles.set(&handle, counting);
        Ok(handle)
    }

    fn refuse_link(&self) -> Result<(), ErrorCode> {
        self.call.refuse(format!("{} may not create links, and no grant allows it", self.call.terms.plugin));
        Err(ErrorCode::NotPermitted)
    }
}
