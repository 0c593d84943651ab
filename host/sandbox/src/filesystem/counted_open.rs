//! `open-at` for a tenant that has a quota.

use super::entries::{OpenRequest, draft_of, open_at};
use super::refusal::report;
use crate::call_context::CallContext;
use crate::folders::{DiskQuota, EntryKind, Ledger};
use crate::overwrite::Overwrites;
use cap_primitives::fs::{self as beneath, FollowSymlinks};
use std::sync::Arc;
use wasmtime_wasi::FsPerms;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags};
use wasmtime_wasi::runtime::spawn_blocking;

pub(super) async fn open_counted(
    request: OpenRequest,
    quota: Arc<DiskQuota>,
    call: Arc<CallContext>,
    overwrites: Arc<Overwrites>,
) -> Result<Descriptor, ErrorCode> {
    if !request.changes_folder() || request.base.perms != FsPerms::ReadWrite {
        return spawn_blocking(move || note_open(open_at(&request)?, &quota)).await;
    }
    let same_quota = quota.clone();
    quota.change(move |ledger| note_open(create_or_empty(&request, ledger, &call, &overwrites)?, &same_quota)).await
}

fn note_open(descriptor: Descriptor, quota: &DiskQuota) -> Result<Descriptor, ErrorCode> {
    if let Descriptor::File(file) = &descriptor {
        quota.note_open(&file.file)?;
    }
    Ok(descriptor)
}

fn create_or_empty(
    request: &OpenRequest,
    ledger: &mut Ledger,
    call: &CallContext,
    overwrites: &Overwrites,
) -> Result<Descriptor, ErrorCode> {
    match beneath::stat(&request.base.dir, &request.path, request.follow) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound && request.open.contains(OpenFlags::CREATE) => {
            ledger.admit_entry(&request.base.dir, entry_kind(request)).map_err(|error| report(call, error))?;
            let descriptor = open_at(request)?;
            ledger.count_entry();
            Ok(descriptor)
        }
        Ok(before) if before.is_file() && request.open.contains(OpenFlags::TRUNCATE) => {
            let mut earlier_contents = None;
            if let Ok(Descriptor::File(file)) = open_at(&to_read(request)) {
                earlier_contents = overwrites.read(&file.file, call, ledger);
            }
            let descriptor = open_at(request)?;
            ledger.count_resize(&before, 0);
            if let Some(contents) = earlier_contents
                && let Descriptor::File(file) = &descriptor
            {
                overwrites.keep(&file.file, contents);
            }
            Ok(descriptor)
        }
        Ok(_) => open_at(request),
        Err(error) => Err(error.into()),
    }
}

/// A request for the same file that changes nothing.
fn to_read(request: &OpenRequest) -> OpenRequest {
    OpenRequest {
        base: request.base.clone(),
        path: request.path.clone(),
        follow: request.follow,
        open: OpenFlags::empty(),
        access: DescriptorFlags::READ,
    }
}

/// To replace a file, a plugin such as `files` makes `.toolbay-NUMBER.lock` and a draft beside it.
fn entry_kind(request: &OpenRequest) -> EntryKind {
    let name = request.path.file_name().unwrap_or_default().to_string_lossy();
    let is_lock = name.starts_with(".toolbay-") && name.ends_with(".lock");
    let exists = |original: std::path::PathBuf| beneath::stat(&request.base.dir, &original, FollowSymlinks::No).is_ok();
    if is_lock || draft_of(&request.path).is_some_and(exists) { EntryKind::Scratch } else { EntryKind::Lasting }
}
