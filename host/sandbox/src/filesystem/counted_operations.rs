//! The functions of `wasi:filesystem` that take or free space, and have no other reason to be replaced.
//!
//! Where the handle does not allow the change, or a folder has no quota, each hands the call to Wasmtime's own.

use super::drafts::has_scratch_name;
use super::entries::remove;
use super::refusal::report;
use super::writable_file::{FileStream, WritableFile};
use crate::counted_handles::Handle;
use crate::folders::{DiskError, DiskQuota, EntryKind, Ledger};
use crate::guest_error::for_guest;
use crate::instance::State;
use cap_primitives::fs::{self as beneath, DirOptions, FollowSymlinks};
use std::fs::File;
use std::sync::Arc;
use wasmtime::component::{LinkerInstance, Resource};
use wasmtime_wasi::FsPerms;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::HostDescriptor;
use wasmtime_wasi::p2::{DynOutputStream, FsResult};

pub(super) fn link(types: &mut LinkerInstance<State>) -> wasmtime::Result<()> {
    types.func_wrap("[method]descriptor.write-via-stream", |mut store, (file, offset): (Handle, u64)| {
        for_guest(open_stream(store.data_mut(), file, Some(offset)))
    })?;
    types.func_wrap("[method]descriptor.append-via-stream", |mut store, (file,): (Handle,)| {
        for_guest(open_stream(store.data_mut(), file, None))
    })?;
    types.func_wrap_async("[method]descriptor.write", |mut store, (file, data, offset): (Handle, Vec<u8>, u64)| {
        Box::new(async move { for_guest(write(store.data_mut(), file, data, offset).await) })
    })?;
    types.func_wrap_async("[method]descriptor.set-size", |mut store, (file, length): (Handle, u64)| {
        Box::new(async move { for_guest(set_size(store.data_mut(), file, length).await) })
    })?;
    types.func_wrap_async("[method]descriptor.create-directory-at", |mut store, (base, path): (Handle, String)| {
        Box::new(async move { for_guest(create_directory(store.data_mut(), base, path).await) })
    })?;
    types.func_wrap_async("[method]descriptor.remove-directory-at", |mut store, (base, path): (Handle, String)| {
        Box::new(async move { for_guest(remove_directory(store.data_mut(), base, path).await) })
    })?;
    types.func_wrap_async("[method]descriptor.unlink-file-at", |mut store, (base, path): (Handle, String)| {
        Box::new(async move { for_guest(unlink_file(store.data_mut(), base, path).await) })
    })
}

fn writable_file(state: &State, handle: &Handle) -> Option<WritableFile> {
    match state.table.get(handle) {
        Ok(Descriptor::File(file)) if file.perms == FsPerms::ReadWrite => Some(WritableFile {
            file: file.file.clone(),
            counting: state.counted_handles.get(handle),
            call: state.current_call(),
            earlier_contents: state.overwrites.as_ref().and_then(|overwrites| overwrites.of(&file.file)),
        }),
        _ => None,
    }
}

fn counted_folder(state: &State, handle: &Handle) -> Option<(Arc<File>, Arc<DiskQuota>)> {
    let quota = state.counted_handles.quota(handle)?;
    match state.table.get(handle) {
        Ok(Descriptor::Dir(folder)) if folder.perms == FsPerms::ReadWrite => Some((folder.dir.clone(), quota)),
        _ => None,
    }
}

/// With no `offset`, the stream appends.
fn open_stream(state: &mut State, handle: Handle, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
    match (writable_file(state, &handle), offset) {
        (Some(file), _) => {
            let stream: DynOutputStream = Box::new(FileStream::new(file, offset));
            Ok(state.table.push(stream)?)
        }
        (None, Some(offset)) => state.filesystem().write_via_stream(handle, offset),
        (None, None) => state.filesystem().append_via_stream(handle),
    }
}

async fn write(state: &mut State, handle: Handle, data: Vec<u8>, offset: u64) -> FsResult<u64> {
    let Some(file) = writable_file(state, &handle) else { return state.filesystem().write(handle, data, offset).await };
    file.write(Some(offset), &data)?;
    Ok(data.len() as u64)
}

async fn set_size(state: &mut State, handle: Handle, length: u64) -> FsResult<()> {
    let Some(file) = writable_file(state, &handle) else { return state.filesystem().set_size(handle, length).await };
    Ok(file.set_size(length)?)
}

async fn create_directory(state: &mut State, handle: Handle, path: String) -> FsResult<()> {
    state.make_if_stand_in(&handle).await?;
    let Some((base, quota)) = counted_folder(state, &handle) else {
        return state.filesystem().create_directory_at(handle, path).await;
    };
    let create = |ledger: &mut Ledger| -> Result<(), DiskError> {
        // A folder that exists is reported as that, and not as a lack of space.
        if beneath::stat(&base, path.as_ref(), FollowSymlinks::No).is_err() {
            let kind = if has_scratch_name(path.as_ref()) { EntryKind::Scratch } else { EntryKind::Lasting };
            ledger.admit_entry(&base, kind)?;
        }
        beneath::create_dir(&base, path.as_ref(), &DirOptions::new())?;
        ledger.count_entry();
        Ok(())
    };
    Ok(quota.change(create).map_err(|error| report(&state.call, error))?)
}

async fn remove_directory(state: &mut State, handle: Handle, path: String) -> FsResult<()> {
    state.make_if_stand_in(&handle).await?;
    let Some((base, quota)) = counted_folder(state, &handle) else {
        return state.filesystem().remove_directory_at(handle, path).await;
    };
    Ok(quota.change(|ledger| remove(ledger, &base, path.as_ref(), beneath::remove_dir))?)
}

async fn unlink_file(state: &mut State, handle: Handle, path: String) -> FsResult<()> {
    state.make_if_stand_in(&handle).await?;
    let Some((base, quota)) = counted_folder(state, &handle) else {
        return state.filesystem().unlink_file_at(handle, path).await;
    };
    Ok(quota.change(|ledger| remove(ledger, &base, path.as_ref(), beneath::remove_file))?)
}
