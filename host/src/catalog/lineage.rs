//! What a plugin hands on when a reload replaces it with another version of itself.

use super::last_good::LastGood;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use toolbay_sandbox::Subject;

/// Past this many subjects with lists of their own, all of those lists are made again.
pub(super) const MAX_SUBJECTS: usize = 1024;

#[derive(Default)]
pub(super) struct Lineage {
    /// It counts the times that the plugin has said that its lists changed. A call of an old version may still say so.
    list_changes: AtomicU64,
    common: Mutex<Option<LastGood>>,
    by_subject: Mutex<BTreeMap<Subject, LastGood>>,
}

impl Lineage {
    pub fn list_changes(&self) -> u64 {
        self.list_changes.load(SeqCst)
    }

    pub fn note_list_change(&self) {
        self.list_changes.fetch_add(1, SeqCst);
    }

    pub fn has_personal_lists(&self) -> bool {
        self.common.lock().as_ref().is_some_and(|common| common.is_personal)
    }

    pub fn last_good(&self, subject: Option<&Subject>) -> Option<LastGood> {
        match subject {
            Some(subject) => self.by_subject.lock().get(subject).cloned(),
            None => self.common.lock().clone(),
        }
    }

    pub fn set_last_good(&self, subject: Option<&Subject>, last_good: LastGood) {
        let Some(subject) = subject else {
            *self.common.lock() = Some(last_good);
            return;
        };
        let mut by_subject = self.by_subject.lock();
        if by_subject.len() > MAX_SUBJECTS {
            by_subject.clear();
        }
        by_subject.insert(subject.clone(), last_good);
    }
}
