//! Keeps what a file held when a call emptied it, so that it can be put back if the new contents are refused.

use crate::call_context::CallContext;
use crate::folders::Ledger;
use crate::meter::MemoryCharge;
use parking_lot::Mutex;
use std::fs::File;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

/// The most bytes that one call keeps at once.
const MAX_KEPT: u64 = 8 << 20;

/// What a file held before it was opened with `truncate`.
pub(crate) struct EarlierContents {
    bytes: Vec<u8>,
    /// What the tenant's folders held at that time.
    used_then: u64,
    is_restored: AtomicBool,
    _memory: MemoryCharge,
}

/// The earlier contents of the files that one call is overwriting.
#[derive(Default)]
pub(crate) struct Overwrites(Mutex<Vec<(Weak<File>, Arc<EarlierContents>)>>);

impl Overwrites {
    /// Reads a file that is about to be emptied. It gives `None` if there is nothing to keep, or no room to keep it.
    pub fn read(&self, file: &File, call: &CallContext, ledger: &mut Ledger) -> Option<EarlierContents> {
        let length = file.metadata().ok()?.len();
        if length == 0 || length > self.room_left() {
            return None;
        }
        let memory = MemoryCharge::take(call, length).ok()?;
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut bytes).ok()?;
        Some(EarlierContents { bytes, used_then: ledger.used(), is_restored: false.into(), _memory: memory })
    }

    pub fn keep(&self, file: &Arc<File>, contents: EarlierContents) {
        self.0.lock().push((Arc::downgrade(file), Arc::new(contents)));
    }

    pub fn of(&self, file: &Arc<File>) -> Option<Arc<EarlierContents>> {
        let kept = self.0.lock();
        let (_, contents) = kept.iter().find(|(other, _)| other.as_ptr() == Arc::as_ptr(file))?;
        Some(contents.clone())
    }

    /// It first lets go of the contents of the files that have been closed.
    fn room_left(&self) -> u64 {
        let mut kept = self.0.lock();
        kept.retain(|(file, _)| file.strong_count() > 0);
        MAX_KEPT.saturating_sub(kept.iter().map(|(_, contents)| contents.bytes.len() as u64).sum())
    }
}

impl EarlierContents {
    /// Puts them back, unless the space that they had has been taken since.
    pub fn restore(&self, file: &File, ledger: &mut Ledger) {
        if ledger.restore(file, &self.bytes, self.used_then).is_ok() {
            self.is_restored.store(true, SeqCst);
        }
    }

    /// From then on, the rest of the new contents must not be written over them.
    pub fn is_restored(&self) -> bool {
        self.is_restored.load(SeqCst)
    }
}
