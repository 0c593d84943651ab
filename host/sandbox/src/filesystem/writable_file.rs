//! A file that a guest may change, and the stream that writes to it. Everything here blocks.

use super::refusal::{no_space, report};
use crate::counted_handles::Counting;
use crate::current_call::CurrentCall;
use crate::folders::{DiskError, DiskQuota, Ledger, append, write_at};
use crate::overwrite::EarlierContents;
use bytes::Bytes;
use std::fs::File;
use std::io;
use std::sync::Arc;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

/// The most that a stream takes in one write.
const WRITE_CAPACITY: usize = 64 << 10;

pub(super) struct WritableFile {
    pub file: Arc<File>,
    /// How its growth counts against its tenant's quota. The local user has no quota.
    pub counting: Option<Counting>,
    pub call: CurrentCall,
    pub earlier_contents: Option<Arc<EarlierContents>>,
}

impl WritableFile {
    /// With no `offset` the data goes at the end. A write that the quota refuses changes nothing.
    pub fn write(&self, offset: Option<u64>, data: &[u8]) -> io::Result<()> {
        match (&self.counting, offset) {
            (Some(Counting { quota, replacement }), _) => {
                self.change_within(quota, |ledger| ledger.write(&self.file, offset, data, *replacement))
            }
            (None, Some(offset)) => write_at(&self.file, offset, data),
            (None, None) => append(&self.file, data),
        }
    }

    pub fn set_size(&self, length: u64) -> io::Result<()> {
        match &self.counting {
            Some(Counting { quota, replacement }) => {
                self.change_within(quota, |ledger| ledger.set_size(&self.file, length, *replacement))
            }
            None => self.file.set_len(length),
        }
    }

    fn change_within(
        &self,
        quota: &DiskQuota,
        work: impl FnOnce(&mut Ledger) -> Result<(), DiskError>,
    ) -> io::Result<()> {
        let change_or_restore = |ledger: &mut Ledger| {
            let Some(earlier_contents) = &self.earlier_contents else { return work(ledger) };
            if earlier_contents.is_restored() {
                return Err(no_space().into());
            }
            let outcome = work(ledger);
            if !matches!(outcome, Ok(()) | Err(DiskError::Io(_))) {
                earlier_contents.restore(&self.file, ledger);
            }
            outcome
        };
        quota.change(change_or_restore).map_err(|error| report(&self.call.get(), error))
    }
}

/// It has no buffer, so each write is in the file by the time that it returns.
pub(super) struct FileStream {
    file: WritableFile,
    /// Where the next write goes. `None` stands for the end of the file.
    offset: Option<u64>,
    has_failed: bool,
}

impl FileStream {
    pub fn new(file: WritableFile, offset: Option<u64>) -> Self {
        Self { file, offset, has_failed: false }
    }

    /// A failure is given once, and the stream is closed from then on.
    fn check_open(&self) -> StreamResult<()> {
        if self.has_failed { Err(StreamError::Closed) } else { Ok(()) }
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

#[wasmtime_wasi::async_trait]
impl OutputStream for FileStream {
    fn check_write(&mut self) -> StreamResult<usize> {
        self.check_open()?;
        Ok(WRITE_CAPACITY)
    }

    fn write(&mut self, data: Bytes) -> StreamResult<()> {
        self.check_open()?;
        if let Err(error) = self.file.write(self.offset, &data) {
            self.has_failed = true;
            return Err(StreamError::LastOperationFailed(error.into()));
        }
        self.offset = self.offset.map(|offset| offset.saturating_add(data.len() as u64));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.check_open()
    }
}
