//! The quota of a group of one tenant's folders, which all of the tenant's calls share.

use super::ledger::{DiskTerms, Ledger};
use super::open_files::OpenFiles;
use super::template::Template;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::sync::Arc;

/// Nothing is measured until the tenant writes to one of its folders.
pub(crate) struct DiskQuota {
    terms: Mutex<Arc<DiskTerms>>,
    open_files: Arc<OpenFiles>,
    ledger: Mutex<Ledger>,
}

impl DiskQuota {
    pub(super) fn new(tenant: &str, terms: DiskTerms, open_files: Arc<OpenFiles>) -> Self {
        let terms = Arc::new(terms);
        let ledger = Ledger::new(tenant.into(), terms.clone(), open_files.clone());
        Self { terms: Mutex::new(terms), open_files, ledger: Mutex::new(ledger) }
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
        work(&mut ledger)
    }
}
