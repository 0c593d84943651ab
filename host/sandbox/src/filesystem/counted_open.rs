//! `open-at` for a tenant that has a quota.

use super::drafts::{draft_of, has_scratch_name};
use super::entries::{OpenRequest, open_at};
use super::refusal::report;
use crate::call_context::CallContext;
use crate::folders::{DiskQuota, EntryKind, Ledger, Replacement};
use crate::overwrite::Overwrites;
use cap_primitives::fs::{self as beneath, FollowSymlinks};
use wasmtime_wasi::FsPerms;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags};

/// A new handle, and what it may hold beyond the quota if it replaces a file.
type Opened = (Descriptor, Option<Replacement>);

pub(super) fn open_counted(
    request: &OpenRequest,
    quota: &DiskQuota,
    call: &CallContext,
    overwrites: &Overwrites,
) -> Result<Opened, ErrorCode> {
    if !request.changes_folder() || request.base.perms != FsPerms::ReadWrite {
        return note_open((open_at(request)?, None), quota);
    }
    quota.change(|ledger| note_open(create_or_empty(request, ledger, call, overwrites)?, quota))
}

fn note_open(opened: Opened, quota: &DiskQuota) -> Result<Opened, ErrorCode> {
    if let (Descriptor::File(file), _) = &opened {
        quota.note_open(&file.file)?;
    }
    Ok(opened)
}

fn create_or_empty(
    request: &OpenRequest,
    ledger: &mut Ledger,
    call: &CallContext,
    overwrites: &Overwrites,
) -> Result<Opened, ErrorCode> {
    match beneath::stat(&request.base.dir, &request.path, request.follow) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound && request.open.contains(OpenFlags::CREATE) => {
            let replacement = length_of_original(request).map(|length| ledger.replacement_by_draft(length));
            let is_scratch = replacement.is_some() || has_scratch_name(&request.path);
            let kind = if is_scratch { EntryKind::Scratch } else { EntryKind::Lasting };
            ledger.admit_entry(&request.base.dir, kind).map_err(|error| report(call, error))?;
            let descriptor = open_at(request)?;
            ledger.count_entry();
            Ok((descriptor, replacement))
        }
        Ok(before) if before.is_file() && request.open.contains(OpenFlags::TRUNCATE) => {
            let replacement = ledger.replacement_in_place(before.len());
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
            Ok((descriptor, Some(replacement)))
        }
        Ok(_) => Ok((open_at(request)?, None)),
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

/// The length of the file that this would be a draft of.
fn length_of_original(request: &OpenRequest) -> Option<u64> {
    let original = beneath::stat(&request.base.dir, &draft_of(&request.path)?, FollowSymlinks::No).ok()?;
    Some(original.len())
}
