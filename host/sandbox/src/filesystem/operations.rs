//! The functions of `wasi:filesystem` that Toolbay replaces with stricter ones.

use super::counted_open::open_counted;
use super::counted_operations;
use super::entries::{OpenRequest, open_at, rename_at};
use super::preopens::open_granted;
use crate::folders::Ledger;
use crate::instance::{Instance, State};
use cap_primitives::fs::FollowSymlinks;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::types::{ErrorCode, PathFlags};
use wasmtime_wasi::runtime::spawn_blocking;

const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

type Handle = Resource<Descriptor>;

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
    types.func_wrap_async(
        "[method]descriptor.open-at",
        |mut store, (base, how, path, open, access): (Handle, PathFlags, String, _, _)| {
            Box::new(async move {
                let instance = store.data_mut();
                let follow = FollowSymlinks::follow(how.contains(PathFlags::SYMLINK_FOLLOW));
                let opened = match instance.dir(&base)? {
                    Ok(base) => instance.open(OpenRequest { base, path: path.into(), follow, open, access }).await,
                    Err(code) => Err(code),
                };
                Ok((match opened {
                    Ok(descriptor) => Ok(instance.table.push(descriptor)?),
                    Err(code) => Err(code),
                },))
            })
        },
    )?;
    types.func_wrap_async(
        "[method]descriptor.rename-at",
        |store, (from, old, to, new): (Handle, String, Handle, String)| {
            Box::new(async move {
                let from = store.data().dir(&from)?;
                let to = store.data().dir(&to)?;
                let quota = store.data().call.terms.share.disk_quota();
                let rename =
                    move |ledger: Option<&mut Ledger>| rename_at(&from?, old.as_ref(), &to?, new.as_ref(), ledger);
                Ok((match quota {
                    Some(quota) => quota.change(|ledger| rename(Some(ledger))).await,
                    None => spawn_blocking(|| rename(None)).await,
                },))
            })
        },
    )?;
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
            let has_writable = call.terms.grants.folders.iter().any(|folder| folder.write);
            let may_write = has_writable && call.allow_side_effects().await;
            self.preopens = Some(spawn_blocking(move || open_granted(&call, may_write)).await);
        }
        let preopens = self.preopens.iter().flatten().cloned();
        preopens.map(|(dir, at)| Ok((self.table.push(Descriptor::Dir(dir))?, at))).collect()
    }

    async fn open(&mut self, request: OpenRequest) -> Result<Descriptor, ErrorCode> {
        match self.call.terms.share.disk_quota() {
            Some(quota) => {
                let overwrites = self.overwrites.get_or_insert_default().clone();
                open_counted(request, quota, self.call.clone(), overwrites).await
            }
            None => spawn_blocking(move || open_at(&request)).await,
        }
    }

    fn dir(&self, handle: &Handle) -> wasmtime::Result<Result<Dir, ErrorCode>> {
        Ok(match self.table.get(handle)? {
            Descriptor::Dir(dir) => Ok(dir.clone()),
            Descriptor::File(_) => Err(ErrorCode::NotDirectory),
        })
    }

    fn refuse_link(&self) -> Result<(), ErrorCode> {
        self.call.refuse(format!("{} may not create links, and no grant allows it", self.call.terms.plugin));
        Err(ErrorCode::NotPermitted)
    }
}
