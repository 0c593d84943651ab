//! Tells whether a running Toolbay serves an owner's data from SQLite, so that nothing takes it away meanwhile.

use super::dataset::Dataset;
use crate::store::sqlite::Sqlite;
use anyhow::Context;
use sha2::{Digest, Sha256};
use std::fs::{File, TryLockError};

/// The system releases it when its process ends, however that happens.
pub(super) struct ServingLock {
    _file: File,
}

fn lock_file(sqlite: &Sqlite, dataset: &Dataset) -> anyhow::Result<File> {
    let folder = sqlite.path().with_file_name("serving");
    let open = || {
        std::fs::create_dir_all(&folder)?;
        File::create(folder.join(hex::encode(&Sha256::digest(&dataset.owner)[..8])))
    };
    open().with_context(|| format!("cannot make a lock in {}", folder.display()))
}

impl ServingLock {
    /// Any number of hosts can have one.
    pub fn to_serve(sqlite: &Sqlite, dataset: &Dataset) -> anyhow::Result<Self> {
        let file = lock_file(sqlite, dataset)?;
        file.try_lock_shared().context("its data is being moved to a database")?;
        Ok(Self { _file: file })
    }

    /// It is `None` while a host has one.
    pub fn to_move(sqlite: &Sqlite, dataset: &Dataset) -> anyhow::Result<Option<Self>> {
        let file = lock_file(sqlite, dataset)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}
