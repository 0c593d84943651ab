//! A file whose growth counts against its tenant's quota, and the stream that writes to it.

use super::refusal::{no_space, report};
use crate::call_context::CallContext;
use crate::folders::{DiskError, DiskQuota, Ledger, Replacement};
use crate::overwrite::EarlierContents;
use bytes::Bytes;
use std::fs::File;
use std::io;
use std::sync::Arc;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::runtime::{AbortOnDropJoinHandle, spawn};

/// The most that a stream takes in one write.
const WRITE_CAPACITY: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct CountedFile {
    pub file: Arc<File>,
    pub quota: Arc<DiskQuota>,
    pub replacement: Option<Replacement>,
    pub call: Arc<CallContext>,
    pub earlier_contents: Option<Arc<EarlierContents>>,
}

impl CountedFile {
    /// Writes all of `data` or none of it. With no `offset` it goes at the end.
    pub async fn write(self, offset: Option<u64>, data: Bytes) -> io::Result<()> {
        let replacement = self.replacement;
        self.change(move |ledger, file| ledger.write(file, offset, &data, replacement)).await
    }

    pub async fn set_size(self, length: u64) -> io::Result<()> {
        let replacement = self.replacement;
        self.change(move |ledger, file| ledger.set_size(file, length, replacement)).await
    }

    async fn change(
        self,
        work: impl FnOnce(&mut Ledger, &File) -> Result<(), DiskError> + Send + 'static,
    ) -> io::Result<()> {
        let Self { file, quota, call, earlier_contents, .. } = self;
        let change_or_restore = move |ledger: &mut Ledger| {
            let Some(earlier_contents) = earlier_contents else { return work(ledger, &file) };
            if earlier_contents.is_restored() {
                return Err(no_space().into());
            }
            let outcome = work(ledger, &file);
            if !matches!(outcome, Ok(()) | Err(DiskError::Io(_))) {
                earlier_contents.restore(&file, ledger);
            }
            outcome
        };
        quota.change(change_or_restore).await.map_err(|error| report(&call, error))
    }
}

pub(super) struct CountedStream {
    file: CountedFile,
    /// Where the next write goes. `None` stands for the end of the file.
    offset: Option<u64>,
    state: StreamState,
}

enum StreamState {
    Ready,
    Writing(AbortOnDropJoinHandle<io::Result<()>>),
    /// The guest has yet to hear of the error.
    Failed(io::Error),
    Closed,
}

impl CountedStream {
    pub fn new(file: CountedFile, offset: Option<u64>) -> Self {
        Self { file, offset, state: StreamState::Ready }
    }

    fn next_write(&mut self, data: Bytes) -> impl Future<Output = io::Result<()>> + use<> {
        let offset = self.offset;
        self.offset = offset.map(|offset| offset.saturating_add(data.len() as u64));
        self.file.clone().write(offset, data)
    }

    fn finish_write(&mut self, outcome: io::Result<()>) {
        self.state = match outcome {
            Ok(()) => StreamState::Ready,
            Err(error) => StreamState::Failed(error),
        };
    }

    /// A failure is given once, and the stream is closed from then on.
    fn check_open(&mut self) -> StreamResult<()> {
        if matches!(self.state, StreamState::Ready | StreamState::Writing(_)) {
            return Ok(());
        }
        match std::mem::replace(&mut self.state, StreamState::Closed) {
            StreamState::Failed(error) => Err(StreamError::LastOperationFailed(error.into())),
            _ => Err(StreamError::Closed),
        }
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for CountedStream {
    async fn ready(&mut self) {
        if let StreamState::Writing(task) = &mut self.state {
            let outcome = task.await;
            self.finish_write(outcome);
        }
    }
}

#[wasmtime_wasi::async_trait]
impl OutputStream for CountedStream {
    fn check_write(&mut self) -> StreamResult<usize> {
        self.check_open()?;
        Ok(if matches!(self.state, StreamState::Ready) { WRITE_CAPACITY } else { 0 })
    }

    fn write(&mut self, data: Bytes) -> StreamResult<()> {
        if self.check_write()? == 0 {
            return Err(StreamError::trap("it wrote to a stream that was not ready"));
        }
        self.state = StreamState::Writing(spawn(self.next_write(data)));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.check_open()
    }

    /// Most guests write in this way, which needs no task.
    async fn blocking_write_and_flush(&mut self, data: Bytes) -> StreamResult<()> {
        self.ready().await;
        self.check_open()?;
        let outcome = self.next_write(data).await;
        self.finish_write(outcome);
        self.check_open()
    }

    /// A write that the stream has taken is finished before the stream goes.
    async fn cancel(&mut self) {
        self.ready().await;
    }
}
