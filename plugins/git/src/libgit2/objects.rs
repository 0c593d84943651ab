//! Reads objects, and walks between commits.

use super::ffi::{self, Handle, RawId};
use super::{Library, check, check_found, create};
use crate::id::Id;
use std::ffi::c_int;
use std::ops::Deref;
use std::ptr::{null, null_mut};
use toolbay_sdk::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Commit,
    Tree,
    Blob,
    Tag,
}

impl Kind {
    fn from_number(number: c_int) -> Self {
        match number {
            1 => Self::Commit,
            2 => Self::Tree,
            4 => Self::Tag,
            _ => Self::Blob,
        }
    }
}

/// The contents of an object.
pub struct Object(Handle);

impl Object {
    pub fn kind(&self) -> Kind {
        Kind::from_number(unsafe { ffi::git_odb_object_type(self.0) })
    }
}

impl Deref for Object {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match unsafe { ffi::git_odb_object_size(self.0) } {
            0 => &[],
            size => unsafe { std::slice::from_raw_parts(ffi::git_odb_object_data(self.0), size) },
        }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        unsafe { ffi::git_odb_object_free(self.0) }
    }
}

impl Library {
    pub fn object(&self, id: Id) -> Result<Option<Object>> {
        let mut object = null_mut();
        let is_found = check_found(unsafe { ffi::git_odb_read(&mut object, self.database, &id) })?;
        Ok(is_found.then(|| Object(object)))
    }

    pub fn kind_and_size(&self, id: Id) -> Result<Option<(Kind, usize)>> {
        let mut size = 0;
        let mut kind = 0;
        let is_found = check_found(unsafe { ffi::git_odb_read_header(&mut size, &mut kind, self.database, &id) })?;
        Ok(is_found.then(|| (Kind::from_number(kind), size)))
    }

    /// Whether another object starts with the same digits as `id`.
    pub fn is_ambiguous(&self, id: Id, digits: usize) -> bool {
        let mut found = RawId::default();
        match unsafe { ffi::git_odb_exists_prefix(&mut found, self.database, &id, digits) } {
            0 => found.to_id() != id,
            status => status == ffi::AMBIGUOUS,
        }
    }

    /// The best common ancestors of two commits, the newest first.
    pub fn merge_bases(&self, one: Id, other: Id) -> Result<Vec<Id>> {
        let mut ids = ffi::Ids { start: null(), count: 0 };
        if !check_found(unsafe { ffi::git_merge_bases(&mut ids, self.repository, &one, &other) })? {
            return Ok(Vec::new());
        }
        Ok(unsafe { std::slice::from_raw_parts(ids.start, ids.count) }.iter().map(|id| id.to_id()).collect())
    }

    /// The commits that `tips` lead to and `hidden` do not.
    pub fn commits_between(&self, hidden: &[Id], tips: &[Id]) -> Result<Vec<Id>> {
        let walk = create(|out| unsafe { ffi::git_revwalk_new(out, self.repository) })?;
        for id in tips {
            check(unsafe { ffi::git_revwalk_push(walk, id) })?;
        }
        for id in hidden {
            check(unsafe { ffi::git_revwalk_hide(walk, id) })?;
        }
        let mut commits = Vec::new();
        loop {
            let mut id = RawId::default();
            let status = unsafe { ffi::git_revwalk_next(&mut id, walk) };
            if status == ffi::ITERATION_OVER {
                break;
            }
            check(status)?;
            commits.push(id.to_id());
        }
        unsafe { ffi::git_revwalk_free(walk) };
        Ok(commits)
    }
}
