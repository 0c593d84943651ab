//! Counts what a group of one tenant's `write` folders holds, and refuses what would take it past the quota.
//!
//! A walk of the folders gives the count, and each of the tenant's changes then adjusts it. Another walk now and then
//! takes in what other programs have changed. Everything here blocks.

use super::measure::{BLOCK, charge_for, measure_tenants_folders};
use super::open_files::{FileId, OpenFiles, count_names, file_id, may_have_holes};
use super::reserve::{Disk, MustLeave};
use super::shared_space::SharedSpace;
use super::template::Template;
use super::writing::{append, write_at};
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
    /// The folders that the tenant's plugins may write to.
    pub folders: Vec<Template>,
    /// Those among them that are marked as shared, and that others may fill.
    pub shared: Vec<Template>,
}

/// Why a change that takes space was not made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DiskError {
    #[error("this tenant's folders would hold more than {} (quota.disk)", bytesize::ByteSize(*.0))]
    OverQuota(u64),
    #[error("this shared folder would hold more than {} (quota.disk)", bytesize::ByteSize(*.0))]
    SharedOverQuota(u64),
    #[error("its temporary folder would hold more than {} (limits.temporary)", bytesize::ByteSize(*.0))]
    TemporaryFull(u64),
    #[error("this tenant's temporary folders would hold more than {} (quota.disk)", bytesize::ByteSize(*.0))]
    TemporaryOverQuota(u64),
    #[error("the disk is nearly full")]
    DiskNearlyFull,
    #[error("a folder cannot be measured for quota.disk: {0}")]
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

/// What a file may grow to beyond the quota, because it takes the place of contents that were there.
#[derive(Clone, Copy)]
pub(crate) struct Replacement {
    /// What the earlier contents count for.
    earlier: u64,
    /// What the new contents may count for, which leaves the folders within the quota or no larger than they were.
    max_charge: u64,
    /// What the folders held without any draft.
    used_before: u64,
    /// What the folders may hold while it is written.
    max_used: u64,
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
    /// What the folders held before drafts took them past the quota, until they are back to that. Later replacements
    /// start from it, so that a tenant cannot grow by keeping one draft after another.
    used_before_drafts: Option<u64>,
    last_walk: Option<Walk>,
    /// Only a temporary folder has this.
    pub(super) shared_space: Option<SharedSpace>,
}

struct Walk {
    ended: Instant,
    took: Duration,
    failure: Option<String>,
}

impl Ledger {
    pub(super) fn new(tenant: String, terms: Arc<DiskTerms>, open_files: Arc<OpenFiles>) -> Self {
        Self {
            tenant,
            terms,
            open_files,
            used: 0,
            deleted: HashMap::new(),
            scratch_files: 0,
            used_before_drafts: None,
            last_walk: None,
            shared_space: None,
        }
    }

    pub(super) fn follow(&mut self, terms: Arc<DiskTerms>) {
        if !Arc::ptr_eq(&terms, &self.terms) {
            self.terms = terms;
            self.last_walk = None;
        }
    }

    /// Call this after each change.
    pub(super) fn give_back_unused_space(&mut self) {
        if let Some(space) = &mut self.shared_space {
            space.lower_to(self.used);
        }
    }

    /// What the folders hold now.
    pub fn used(&mut self) -> u64 {
        self.walk_if_stale();
        self.used
    }

    /// Call this before a file of this length is emptied, to be written again.
    pub fn replacement_in_place(&mut self, length: u64) -> Replacement {
        let used = self.used();
        let limit = self.terms.limit;
        self.forget_drafts_if_made_up();
        let used_before = self.used_before_drafts.unwrap_or(used);
        let earlier = charge_for(length);
        let max_charge = earlier.saturating_add(limit.saturating_sub(used));
        Replacement { earlier, max_charge, used_before, max_used: used_before.max(limit) }
    }

    /// Call this before a draft is made of a file of this length. Both are there until the draft takes its name.
    pub fn replacement_by_draft(&mut self, length: u64) -> Replacement {
        let mut replacement = self.replacement_in_place(length);
        replacement.max_used = replacement.max_used.saturating_add(replacement.earlier);
        replacement
    }

    /// Checks that one more file or folder may be made in `folder`. Call `count_entry` once it has been.
    pub fn admit_entry(&mut self, folder: &File, kind: EntryKind) -> Result<(), DiskError> {
        let admitted = self.admit(BLOCK, self.terms.limit);
        let Err(refusal) = admitted.and_then(|()| self.check_disk(folder, BLOCK, MustLeave::All)) else {
            self.scratch_files = 0;
            return Ok(());
        };
        if kind != EntryKind::Scratch || self.scratch_files >= MAX_SCRATCH_FILES {
            return Err(refusal);
        }
        self.check_disk(folder, BLOCK, MustLeave::Quarter)?;
        self.scratch_files += 1;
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
        self.forget_drafts_if_made_up();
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
    pub fn write(
        &mut self,
        file: &File,
        offset: Option<u64>,
        data: &[u8],
        replacement: Option<Replacement>,
    ) -> Result<(), DiskError> {
        if data.is_empty() {
            return Ok(());
        }
        let before = Metadata::from_file(file)?;
        let end = offset.unwrap_or(before.len()).saturating_add(data.len() as u64);
        self.admit_length(&before, end, replacement)?;
        // A write that makes the file no longer may still fill a hole in it.
        let is_overwrite = end <= before.len() && !may_have_holes(&before);
        let must_leave = if is_overwrite { MustLeave::Quarter } else { reserve_to_leave(end, replacement) };
        self.check_disk(file, data.len() as u64, must_leave)?;
        let written = match offset {
            Some(offset) => write_at(file, offset, data),
            None => append(file, data),
        };
        self.count_change(file, &before, written)
    }

    pub fn set_size(&mut self, file: &File, length: u64, replacement: Option<Replacement>) -> Result<(), DiskError> {
        let before = Metadata::from_file(file)?;
        let growth = growth(&before, length);
        self.admit_length(&before, length, replacement)?;
        if growth > 0 {
            self.check_disk(file, growth, reserve_to_leave(length, replacement))?;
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

    fn admit_length(
        &mut self,
        before: &Metadata,
        length: u64,
        replacement: Option<Replacement>,
    ) -> Result<(), DiskError> {
        let growth = growth(before, length);
        let Some(replacement) = replacement.filter(|replacement| charge_for(length) <= replacement.max_charge) else {
            return self.admit(growth, self.terms.limit);
        };
        self.admit(growth, replacement.max_used.max(self.terms.limit))?;
        if self.used.saturating_add(growth) > replacement.used_before.max(self.terms.limit) {
            self.used_before_drafts.get_or_insert(replacement.used_before);
        }
        Ok(())
    }

    fn forget_drafts_if_made_up(&mut self) {
        if self.used_before_drafts.is_some_and(|before| self.used <= before.max(self.terms.limit)) {
            self.used_before_drafts = None;
        }
    }

    /// A tenant that holds little may go further into the reserve, so that a large one cannot shut it out.
    fn check_disk(&mut self, file: &File, bytes: u64, must_leave: MustLeave) -> Result<(), DiskError> {
        let disk = Disk::of(file);
        if disk.has_room(bytes, MustLeave::All) {
            return Ok(());
        }
        let is_small = self.used().saturating_add(bytes) <= disk.small_holding();
        if disk.has_room(bytes, if is_small { MustLeave::Quarter } else { must_leave }) {
            return Ok(());
        }
        Err(DiskError::DiskNearlyFull)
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

    fn check(&mut self, growth: u64, limit: u64) -> Result<(), DiskError> {
        if let Some(Walk { failure: Some(cause), .. }) = &self.last_walk {
            return Err(DiskError::CannotMeasure(cause.clone()));
        }
        let wanted = self.used.saturating_add(growth);
        if let Some(space) = &mut self.shared_space {
            if wanted > limit {
                return Err(DiskError::TemporaryFull(self.terms.limit));
            }
            return space.raise_to(wanted).map_err(DiskError::TemporaryOverQuota);
        }
        if wanted <= limit {
            Ok(())
        } else if self.terms.shared.is_empty() {
            Err(DiskError::OverQuota(self.terms.limit))
        } else {
            Err(DiskError::SharedOverQuota(self.terms.limit))
        }
    }

    pub fn release_closed_files(&mut self) {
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

/// New contents that are no longer than the earlier ones may use some of the reserve, and the shortest may use most.
fn reserve_to_leave(length: u64, replacement: Option<Replacement>) -> MustLeave {
    match replacement {
        Some(_) if length <= BLOCK => MustLeave::Quarter,
        Some(replacement) if length <= replacement.earlier => MustLeave::Half,
        _ => MustLeave::All,
    }
}

/// How much more a file would count for if it had this length.
fn growth(before: &Metadata, length: u64) -> u64 {
    charge_for(length).saturating_sub(charge_for(before.len()))
}
