//! One tenant's quota on disk, which all of its calls share.

use super::ledger::{DiskTerms, Ledger};
use super::open_files::OpenFiles;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::sync::Arc;
use wasmtime_wasi::runtime::spawn_blocking;

/// Only a tenant that has a `write` folder has one, and nothing is measured until it writes.
pub(crate) struct DiskQuota {
    terms: Mutex<Arc<DiskTerms>>,
    open_files: Arc<OpenFiles>,
    ledger: Arc<tokio::sync::Mutex<Ledger>>,
}

impl DiskQuota {
    pub fn new(tenant: &str, terms: DiskTerms) -> Self {
        let terms = Arc::new(terms);
        let open_files = Arc::new(OpenFiles::default());
        let ledger = Ledger::new(tenant.into(), terms.clone(), open_files.clone());
        Self { terms: Mutex::new(terms), open_files, ledger: Arc::new(ledger.into()) }
    }

    pub fn set_terms(&self, terms: DiskTerms) {
        let mut current = self.terms.lock();
        if **current != terms {
            *current = Arc::new(terms);
        }
    }

    /// Call this for each file that the tenant opens, even to read. It does not wait for the ledger.
    pub fn note_open(&self, file: &Arc<File>) -> io::Result<()> {
        self.open_files.add(file)
    }

    /// Runs a change on a thread that may block.
    ///
    /// A tenant's changes take turns, so that two cannot both get the last of its space, and so that it holds only one
    /// such thread. A change that has begun keeps its turn and is counted, even if its call is cancelled.
    pub async fn change<T: Send + 'static>(&self, work: impl FnOnce(&mut Ledger) -> T + Send + 'static) -> T {
        let mut ledger = self.ledger.clone().lock_owned().await;
        ledger.follow(self.terms.lock().clone());
        spawn_blocking(move || work(&mut ledger)).await
    }
}
