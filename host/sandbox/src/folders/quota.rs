//! The quota of a group of one tenant's folders, which all of the tenant's calls share, or of one temporary folder.

use super::ledger::{DiskTerms, Ledger};
use super::open_files::OpenFiles;
use super::shared_space::SharedSpace;
use super::template::Template;
use crate::limits::Budget;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::sync::Arc;

/// Nothing is measured until the tenant writes to one of its folders.
pub(crate) struct DiskQuota {
    terms: Mutex<Arc<DiskTerms>>,
    open_files: Arc<OpenFiles>,
    ledger: Mutex<Ledger>,
    pub is_temporary: bool,
}

impl DiskQuota {
    pub(super) fn new(tenant: &str, terms: DiskTerms, open_files: Arc<OpenFiles>) -> Self {
        let terms = Arc::new(terms);
        let ledger = Ledger::new(tenant.into(), terms.clone(), open_files.clone());
        Self { terms: Mutex::new(terms), open_files, ledger: Mutex::new(ledger), is_temporary: false }
    }

    /// The folder may hold `limit`, and all of the tenant's temporary folders together `tenants_space`.
    pub fn temporary(tenant: &str, folder: Template, limit: u64, tenants_space: Arc<Budget>) -> Self {
        let terms = DiskTerms { limit, folders: vec![folder], shared: Vec::new() };
        let mut quota = Self::new(tenant, terms, Arc::default());
        quota.ledger.get_mut().shared_space = Some(SharedSpace::new(tenants_space));
        quota.is_temporary = true;
        quota
    }

    pub fn set_limit(&self, limit: u64) {
        let mut current = self.terms.lock();
        if current.limit != limit {
            *current = Arc::new(DiskTerms { limit, folders: current.folders.clone(), shared: current.shared.clone() });
        }
    }

    pub fn set_terms(&self, terms: DiskTerms) {
        let mut current = self.terms.lock();
        if **current != terms {
            *current = Arc::new(terms);
        }
    }

    pub(super) fn covers(&self, folder: &Template) -> bool {
        self.terms.lock().folders.contains(folder)
    }

    /// Call this for each file that the tenant opens, even to read. It does not wait for the ledger.
    pub fn note_open(&self, file: &Arc<File>) -> io::Result<()> {
        self.open_files.add(file)
    }

    /// It blocks until it is this change's turn, so that two changes cannot both get the last of the space.
    pub fn change<T>(&self, work: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.ledger.lock();
        ledger.follow(self.terms.lock().clone());
        let outcome = work(&mut ledger);
        ledger.give_back_unused_space();
        outcome
    }
}
