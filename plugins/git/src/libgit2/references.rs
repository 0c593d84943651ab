//! Branches, tags and the other names of objects.

use super::ffi::{self, Buffer, RawId};
use super::{Library, c_text, check, check_found, copy_text, create, take_buffer};
use crate::id::Id;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use toolbay_sdk::{Error, Result};

/// Why a revision gave no object.
pub enum RevisionFault {
    Missing,
    Malformed,
    Ambiguous,
    Unreadable(Error),
}

impl Library {
    pub fn parse_revision(&self, revision: &str) -> Result<Id, RevisionFault> {
        let revision = c_text(revision).map_err(|_| RevisionFault::Malformed)?;
        let mut object = null_mut();
        match unsafe { ffi::git_revparse_single(&mut object, self.repository, revision.as_ptr()) } {
            ffi::NOT_FOUND => return Err(RevisionFault::Missing),
            ffi::INVALID_NAME => return Err(RevisionFault::Malformed),
            ffi::AMBIGUOUS => return Err(RevisionFault::Ambiguous),
            status => check(status).map_err(RevisionFault::Unreadable)?,
        }
        unsafe {
            let id = (*ffi::git_object_id(object)).to_id();
            ffi::git_object_free(object);
            Ok(id)
        }
    }

    /// The object that a reference leads to, by its full name.
    pub fn resolve(&self, name: impl AsRef<[u8]>) -> Result<Option<Id>> {
        let mut id = RawId::default();
        let status = unsafe { ffi::git_reference_name_to_id(&mut id, self.repository, c_text(name)?.as_ptr()) };
        Ok(check_found(status)?.then(|| id.to_id()))
    }

    /// The name of the reference that this one points to, if it points to one.
    pub fn symbolic_target(&self, name: impl AsRef<[u8]>) -> Result<Option<String>> {
        let mut reference = null_mut();
        unsafe {
            if !check_found(ffi::git_reference_lookup(&mut reference, self.repository, c_text(name)?.as_ptr()))? {
                return Ok(None);
            }
            let target = copy_text(ffi::git_reference_symbolic_target(reference));
            ffi::git_reference_free(reference);
            Ok(if target.is_empty() { None } else { Some(target) })
        }
    }

    /// The full name for one such as `main` or `v1.0`.
    pub fn full_name(&self, short_name: &str) -> Option<String> {
        let short_name = c_text(short_name).ok()?;
        unsafe {
            let reference = create(|out| ffi::git_reference_dwim(out, self.repository, short_name.as_ptr())).ok()?;
            let name = copy_text(ffi::git_reference_name(reference));
            ffi::git_reference_free(reference);
            Some(name)
        }
    }

    /// The full names that start with `prefix`, sorted.
    pub fn references_in(&self, prefix: &str) -> Result<Vec<Vec<u8>>> {
        unsafe extern "C" fn receive(name: *const c_char, names: *mut c_void) -> c_int {
            unsafe { (*names.cast::<Vec<Vec<u8>>>()).push(CStr::from_ptr(name).to_bytes().to_vec()) };
            0
        }
        let glob = c_text(format!("{prefix}*"))?;
        let mut names = Vec::<Vec<u8>>::new();
        let context = (&raw mut names).cast();
        check(unsafe { ffi::git_reference_foreach_glob(self.repository, glob.as_ptr(), receive, context) })?;
        names.sort();
        Ok(names)
    }

    /// The full name of the branch that this one follows.
    pub fn upstream(&self, branch: &str) -> Option<String> {
        let mut name = Buffer::EMPTY;
        unsafe {
            check(ffi::git_branch_upstream_name(&mut name, self.repository, c_text(branch).ok()?.as_ptr())).ok()?;
            Some(String::from_utf8_lossy(&take_buffer(name)).into_owned())
        }
    }

    /// The latest entry in HEAD's log whose message starts with `prefix`: the message, and the commit that HEAD went
    /// to.
    pub fn last_move_of_head(&self, prefix: &str) -> Result<Option<(String, Id)>> {
        unsafe {
            let log = create(|out| ffi::git_reflog_read(out, self.repository, c"HEAD".as_ptr()))?;
            let mut found = None;
            for position in 0..ffi::git_reflog_entrycount(log) {
                let entry = ffi::git_reflog_entry_byindex(log, position);
                let message = copy_text(ffi::git_reflog_entry_message(entry));
                if message.starts_with(prefix) {
                    found = Some((message, (*ffi::git_reflog_entry_id_new(entry)).to_id()));
                    break;
                }
            }
            ffi::git_reflog_free(log);
            Ok(found)
        }
    }
}
