//! Git's own code for comparing lines, matching globs and hashing, which libgit2 carries.

use super::ffi::{self, Handle};
use crate::id::{Algorithm, Id};
use std::ffi::{CString, c_int, c_long, c_ulong, c_void};
use std::ops::Range;
use toolbay_sdk::{Error, Result};

const INDENT_HEURISTIC: c_ulong = 1 << 23;
const GLOB_IGNORES_CASE: u32 = 1;
const GLOB_STOPS_AT_SLASHES: u32 = 2;

/// The values of `diff.algorithm`, by xdiff's flags.
#[derive(Clone, Copy)]
pub enum LineAlgorithm {
    Myers = 0,
    Minimal = 1,
    Patience = 1 << 14,
    Histogram = 1 << 15,
}

/// These lines of the old text became those of the new one. Lines count from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn compare_lines(old: &[u8], new: &[u8], algorithm: LineAlgorithm) -> Result<Vec<Edit>> {
    unsafe extern "C" fn receive(
        old: c_long,
        removed: c_long,
        new: c_long,
        added: c_long,
        edits: *mut c_void,
    ) -> c_int {
        let edit = Edit { old: old as usize..(old + removed) as usize, new: new as usize..(new + added) as usize };
        unsafe { (*edits.cast::<Vec<Edit>>()).push(edit) };
        0
    }
    let mut edits = Vec::<Edit>::new();
    let status = unsafe {
        ffi::bridge_compare_lines(
            old.as_ptr(),
            old.len() as c_long,
            new.as_ptr(),
            new.len() as c_long,
            algorithm as c_ulong | INDENT_HEURISTIC,
            receive,
            (&raw mut edits).cast(),
        )
    };
    if status < 0 {
        return Err(Error::new(
            "A file has too many lines to compare in this plugin's memory. Raise its limits.memory",
        ));
    }
    Ok(edits)
}

pub struct Glob {
    pattern: CString,
    flags: u32,
    /// What the pattern has before its first special character and after its last. Most texts fail on these.
    literal_start: Vec<u8>,
    literal_end: Vec<u8>,
}

impl Glob {
    /// As in a pathspec, `*` matches `/` too.
    pub fn across_folders(pattern: &[u8]) -> Self {
        Self::new(pattern, 0)
    }

    /// As in `.gitignore`, only `**` matches `/`.
    pub fn within_folders(pattern: &[u8], ignores_case: bool) -> Self {
        Self::new(pattern, GLOB_STOPS_AT_SLASHES | if ignores_case { GLOB_IGNORES_CASE } else { 0 })
    }

    fn new(pattern: &[u8], flags: u32) -> Self {
        // `**/` can match nothing at all, so a slash is no part of the literal end.
        let literal_start = pattern.split(|byte| b"*?[\\".contains(byte)).next().unwrap_or_default().to_vec();
        let literal_end = pattern.rsplit(|byte| b"*?[]\\/".contains(byte)).next().unwrap_or_default().to_vec();
        Self { pattern: CString::new(pattern).unwrap_or_default(), flags, literal_start, literal_end }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        let Some(start) = text.get(..self.literal_start.len()) else { return false };
        let end = &text[text.len().saturating_sub(self.literal_end.len())..];
        if !start.eq_ignore_ascii_case(&self.literal_start) || !end.eq_ignore_ascii_case(&self.literal_end) {
            return false;
        }
        let Ok(text) = CString::new(text) else { return false };
        unsafe { ffi::wildmatch(self.pattern.as_ptr(), text.as_ptr(), self.flags) == 0 }
    }
}

pub struct Hasher {
    handle: Handle,
    algorithm: Algorithm,
}

impl Hasher {
    pub fn new(algorithm: Algorithm) -> Self {
        let handle = unsafe { ffi::bridge_new_hash(algorithm as c_int) };
        assert!(!handle.is_null(), "there is no memory left");
        Self { handle, algorithm }
    }

    /// It gives the id of a blob, once it has been given the `size` bytes of that.
    pub fn for_blob(algorithm: Algorithm, size: u64) -> Self {
        let mut hasher = Self::new(algorithm);
        hasher.add(format!("blob {size}\0").as_bytes());
        hasher
    }

    pub fn add(&mut self, bytes: &[u8]) {
        unsafe { ffi::git_hash_update(self.handle, bytes.as_ptr(), bytes.len()) };
    }

    pub fn finish(self) -> Id {
        let mut digest = [0; 32];
        unsafe { ffi::bridge_finish_hash(digest.as_mut_ptr(), self.handle) };
        Id::from_bytes(self.algorithm, &digest).expect("no digest has more than 32 bytes")
    }
}
