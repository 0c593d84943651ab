//! `rename-at` for a tenant that has a quota.
//!
//! Between two quotas, a file is copied and then deleted. If it were renamed, a handle that is still open could go on
//! filling its new folder while it counted against the old one.

use super::entries::{OpenRequest, RenameRequest, inherit, open_at, remove, rename_at};
use super::refusal::report;
use crate::call_context::CallContext;
use crate::folders::{DiskError, DiskQuota, EntryKind, Ledger};
use cap_primitives::fs::{self as beneath, FollowSymlinks, Metadata};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags};

const COPY_PIECE: usize = 1 << 20;

pub(super) fn rename_counted(
    request: &RenameRequest,
    old_quota: &Arc<DiskQuota>,
    new_quota: &Arc<DiskQuota>,
    call: &CallContext,
) -> Result<(), ErrorCode> {
    if Arc::ptr_eq(old_quota, new_quota) {
        return old_quota.change(|ledger| rename_at(request, Some(ledger)));
    }
    new_quota.change(|ledger| copy_into_place(request, ledger, call))?;
    Ok(old_quota.change(|ledger| remove(ledger, &request.from.dir, &request.old, beneath::remove_file))?)
}

/// The copy gets its name only once it is whole, so a refusal changes nothing.
fn copy_into_place(request: &RenameRequest, ledger: &mut Ledger, call: &CallContext) -> Result<(), ErrorCode> {
    if request.source()?.is_dir() {
        call.refuse(format!(
            "{} may not move a whole folder into or out of a shared folder\nCreate the folder there, and move each file",
            call.terms.plugin
        ));
        return Err(ErrorCode::CrossDevice);
    }
    let source = open_file(&request.from, &request.old, OpenFlags::empty(), DescriptorFlags::READ)?;
    let folder = &request.to;
    let copy_path = request.new.with_file_name(name_for_copy());
    ledger.admit_entry(&folder.dir, EntryKind::Lasting).map_err(|error| report(call, error))?;
    let copy = open_file(folder, &copy_path, OpenFlags::CREATE | OpenFlags::EXCLUSIVE, DescriptorFlags::WRITE)?;
    ledger.count_entry();

    let last_step = RenameRequest { from: folder.clone(), old: copy_path, ..request.clone() };
    let placed = match copy_contents(&source, &copy, ledger) {
        Ok(()) => rename_at(&last_step, Some(ledger)),
        Err(error) => Err(report(call, error).into()),
    };
    if placed.is_err() {
        remove(ledger, &folder.dir, &last_step.old, beneath::remove_file)?;
    }
    placed
}

fn name_for_copy() -> String {
    static COPIES: AtomicU64 = AtomicU64::new(0);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!(".toolbay-{:x}-{:x}.copy", now.as_nanos(), COPIES.fetch_add(1, Relaxed))
}

fn open_file(base: &Dir, path: &Path, open: OpenFlags, access: DescriptorFlags) -> Result<Arc<File>, ErrorCode> {
    match open_at(&OpenRequest { base: base.clone(), path: path.into(), follow: FollowSymlinks::No, open, access })? {
        Descriptor::File(file) => Ok(file.file),
        Descriptor::Dir(_) => Err(ErrorCode::IsDirectory),
    }
}

fn copy_contents(mut source: &File, copy: &File, ledger: &mut Ledger) -> Result<(), DiskError> {
    let original = Metadata::from_file(source)?;
    inherit(copy, &original)?;
    // A file that cannot fit is refused before any of it is read.
    ledger.set_size(copy, original.len(), None)?;
    let mut piece = vec![0; COPY_PIECE];
    let mut offset = 0;
    loop {
        let length = source.read(&mut piece)?;
        if length == 0 {
            break;
        }
        ledger.write(copy, Some(offset), &piece[..length], None)?;
        offset += length as u64;
    }
    copy.set_modified(original.modified()?.into_std())?;
    Ok(copy.sync_all()?)
}
