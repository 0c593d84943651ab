//! Counts what one tenant's `write` folders hold, and refuses what would take them past the quota.
//!
//! A walk of the folders gives the count, and each of the tenant's changes then adjusts it. Another walk now and then
//! takes in what other programs have changed. Everything here blocks.

use super::measure::{BLOCK, charge_for, measure_tenants_folders};
use super::open_files::{FileId, OpenFiles, count_names, file_id};
use super::reserve::disk_has_room;
use super::template::Template;
use cap_primitives::fs::Metadata;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A count is trusted for at least this long.
const MIN_TRUST: Duration = Duration::from_secs(1);
/// It is also trusted for this many times as long as its walk took, so that large folders are seldom walked.
const TRUST_FACTOR: u32 = 100;
/// A refusal rests on a count that is newer than that, since space may have been freed from outside.
const TRUST_FACTOR_TO_REFUSE: u32 = 20;
/// How many scratch files a tenant may have beyond its quota.
const MAX_SCRATCH_FILES: u32 = 16;

/// What a tenant's quota is, and what it covers.
#[derive(Debug, PartialEq)]
pub struct DiskTerms {
    pub limit: u64,
    /// Every folder that any of the tenant's plugins may write to.
    pub folders: Vec<Template>,
}

/// Why a change that takes space was not made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DiskError {
    #[error("this tenant's folders would hold more than {} (quota.disk)", bytesize::ByteSize(*.0))]
    OverQuota(u64),
    #[error("the disk is nearly full")]
    DiskNearlyFull,
    #[error("this tenant's folders cannot be measured for quota.disk: {0}")]
    CannotMeasure(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What a new file or folder is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EntryKind {
    Lasting,
    /// A lock or a draft. A few may go past the quota, or a full tenant could not replace a large file with a small one.
    Scratch,
}

pub(crate) struct Ledger {
    tenant: String,
    terms: Arc<DiskTerms>,
    open_files: Arc<OpenFiles>,
    /// It includes the files in `deleted`.
    used: u64,
    /// The length of each file that was still open when it was deleted.
    deleted: HashMap<FileId, u64>,
    /// How many files have been let past the quota, and not yet made up for by a deletion.
    scratch_files: u32,
    last_walk: Option<Walk>,
}

struct Walk {
    ended: Instant,
    took: Duration,
    failure: Option<String>,
}

impl Ledger {
    pub(super) fn new(tenant: String, terms: Arc<DiskTerms>, open_files: Arc<OpenFiles>) -> Self {
        Self { tenant, terms, open_files, used: 0, deleted: HashMap::new(), scratch_files: 0, last_walk: None }
    }

    pub(super) fn follow(&mut self, terms: Arc<DiskTerms>) {
        if !Arc::ptr_eq(&terms, &self.terms) {
            self.terms = terms;
            self.last_walk = None;
        }
    }

    /// What the folders hold now.
    pub fn used(&mut self) -> u64 {
        self.walk_if_stale();
        self.used
    }

    /// Checks that one more file or folder may be made in `folder`. Call `count_entry` once it has been.
    pub fn admit_entry(&mut self, folder: &File, kind: EntryKind) -> Result<(), DiskError> {
        if !disk_has_room(folder, BLOCK) {
            return Err(DiskError::DiskNearlyFull);
        }
        match self.admit(BLOCK, self.terms.limit) {
            Ok(()) => self.scratch_files = 0,
            Err(_) if kind == EntryKind::Scratch && self.scratch_files < MAX_SCRATCH_FILES => self.scratch_files += 1,
            Err(refusal) => return Err(refusal),
        }
        Ok(())
    }

    pub fn count_entry(&mut self) {
        self.used = self.used.saturating_add(BLOCK);
    }

    /// Gives back the space of a file or folder that has lost a name. `before` is from when it still had that.
    pub fn count_removal(&mut self, before: &Metadata) {
        // The growth of a folder, or of a file under another of its names, is not counted until the next walk.
        if before.is_dir() || count_names(before) > 1 {
            self.used = self.used.saturating_sub(BLOCK);
        } else if let Some(id) = file_id(before)
            && self.open_files.contains(id)
        {
            // An id can be here already, from a file that has been closed since.
            if let Some(length) = self.deleted.insert(id, before.len()) {
                self.used = self.used.saturating_sub(charge_for(length));
            }
        } else {
            self.used = self.used.saturating_sub(charge_for(before.len()));
            self.scratch_files = self.scratch_files.saturating_sub(1);
        }
    }

    /// Like `count_removal`, for what a rename has replaced. A rename from one name of a file to another does nothing.
    pub fn count_replacement(&mut self, moved: &Metadata, replaced: &Metadata) {
        if file_id(moved).is_none() || file_id(moved) != file_id(replaced) {
            self.count_removal(replaced);
        }
    }

    /// Counts a change of a file's length. `before` is from before the change.
    pub fn count_resize(&mut self, before: &Metadata, length: u64) {
        self.used = self.used.saturating_sub(charge_for(before.len())).saturating_add(charge_for(length));
        if count_names(before) == 0
            && let Some(counted) = file_id(before).and_then(|id| self.deleted.get_mut(&id))
        {
            *counted = length;
        }
    }

    /// Writes all of `data` or none of it. With no `offset` it goes at the end.
    pub fn write(&mut self, file: &File, offset: Option<u64>, data: &[u8]) -> Result<(), DiskError> {
        if data.is_empty() {
            return Ok(());
        }
        let before = Metadata::from_file(file)?;
        let end = offset.unwrap_or(before.len()).saturating_add(data.len() as u64);
        self.admit(growth(&before, end), self.terms.limit)?;
        // A write that makes the file no longer may still fill a hole in it.
        if !disk_has_room(file, data.len() as u64) {
            return Err(DiskError::DiskNearlyFull);
        }
        let written = match offset {
            Some(offset) => write_at(file, offset, data),
            None => append(file, data),
        };
        self.count_change(file, &before, written)
    }

    pub fn set_size(&mut self, file: &File, length: u64) -> Result<(), DiskError> {
        let before = Metadata::from_file(file)?;
        let growth = growth(&before, length);
        self.admit(growth, self.terms.limit)?;
        if growth > 0 && !disk_has_room(file, growth) {
            return Err(DiskError::DiskNearlyFull);
        }
        self.count_change(file, &before, file.set_len(length))
    }

    /// Puts back what a file held when the folders held `used_then`. That may be over the quota, as it was then.
    pub fn restore(&mut self, file: &File, contents: &[u8], used_then: u64) -> Result<(), DiskError> {
        let before = Metadata::from_file(file)?;
        let length = contents.len() as u64;
        self.admit(growth(&before, length), self.terms.limit.max(used_then))?;
        let restored = file.set_len(length).and_then(|()| write_at(file, 0, contents));
        self.count_change(file, &before, restored)
    }

    /// A change that fails may still have been made in part.
    fn count_change(&mut self, file: &File, before: &Metadata, outcome: io::Result<()>) -> Result<(), DiskError> {
        self.count_resize(before, file.metadata()?.len());
        Ok(outcome?)
    }

    /// What takes no more space is always allowed, so that a tenant that is over its quota can get back under it.
    fn admit(&mut self, growth: u64, limit: u64) -> Result<(), DiskError> {
        if growth == 0 {
            return Ok(());
        }
        self.walk_if_stale();
        if self.check(growth, limit).is_ok() {
            return Ok(());
        }
        self.release_closed_files();
        let may_walk =
            self.last_walk.as_ref().is_none_or(|walk| walk.ended.elapsed() > walk.took * TRUST_FACTOR_TO_REFUSE);
        if may_walk && self.check(growth, limit).is_err() {
            self.walk();
        }
        self.check(growth, limit)
    }

    fn check(&self, growth: u64, limit: u64) -> Result<(), DiskError> {
        if let Some(Walk { failure: Some(cause), .. }) = &self.last_walk {
            return Err(DiskError::CannotMeasure(cause.clone()));
        }
        if self.used.saturating_add(growth) > limit {
            return Err(DiskError::OverQuota(self.terms.limit));
        }
        Ok(())
    }

    fn release_closed_files(&mut self) {
        for (_, length) in self.deleted.extract_if(|id, _| !self.open_files.contains(*id)) {
            self.used = self.used.saturating_sub(charge_for(length));
        }
    }

    fn walk_if_stale(&mut self) {
        if self.last_walk.as_ref().is_none_or(|walk| walk.ended.elapsed() > MIN_TRUST.max(walk.took * TRUST_FACTOR)) {
            self.walk();
        }
    }

    fn walk(&mut self) {
        let started = Instant::now();
        let mut failure = None;
        match measure_tenants_folders(&self.terms.folders, &self.tenant) {
            Ok(size) => {
                self.deleted = self.open_files.deleted();
                self.used =
                    self.deleted.values().map(|length| charge_for(*length)).fold(size.charged, u64::saturating_add);
            }
            Err(error) => failure = Some(error.to_string()),
        }
        self.last_walk = Some(Walk { ended: Instant::now(), took: started.elapsed(), failure });
    }
}

/// How much more a file would count for if it had this length.
fn growth(before: &Metadata, length: u64) -> u64 {
    charge_for(length).saturating_sub(charge_for(before.len()))
}

#[cfg(unix)]
fn write_at(file: &File, offset: u64, data: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, data, offset)
}

#[cfg(not(unix))]
fn write_at(mut file: &File, offset: u64, data: &[u8]) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Write::write_all(&mut file, data)
}

/// The system finds the end, so that what another tenant or replica appends at the same time is not overwritten.
#[cfg(unix)]
fn append(mut file: &File, data: &[u8]) -> io::Result<()> {
    use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
    let flags = fcntl_getfl(file)?;
    fcntl_setfl(file, flags | OFlags::APPEND)?;
    let written = io::Write::write_all(&mut file, data);
    fcntl_setfl(file, flags)?;
    written
}

#[cfg(not(unix))]
fn append(file: &File, data: &[u8]) -> io::Result<()> {
    write_at(file, file.metadata()?.len(), data)
}
