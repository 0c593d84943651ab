//! Decides which of a binding's calls runs an original.

use super::original::NoCopy;
use parking_lot::Mutex;
use std::time::{Duration, Instant};
use tokio::sync::{RwLock, RwLockWriteGuard};

/// A call whose original fails starts the plugin a second time, so only a few calls should try.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Attempts {
    /// The call that runs an original locks this for writing, and the others wait to read it.
    running: RwLock<()>,
    next: Mutex<NextAttempt>,
}

#[derive(Clone, Copy, Default)]
enum NextAttempt {
    #[default]
    Now,
    After(Instant),
    Never,
}

impl Attempts {
    pub fn is_due(&self) -> bool {
        match *self.next.lock() {
            NextAttempt::Now => true,
            NextAttempt::After(time) => Instant::now() >= time,
            NextAttempt::Never => false,
        }
    }

    /// Gives the right to run an original. If another call has it, this waits for that one and gives `None`.
    ///
    /// A call that has waited never takes over. It has used up some of its time, so under steady traffic each such
    /// call could time out in turn, and no original would ever finish.
    pub async fn begin_or_wait(&self) -> Option<RwLockWriteGuard<'_, ()>> {
        if let Ok(attempt) = self.running.try_write() {
            return Some(attempt);
        }
        drop(self.running.read().await);
        None
    }

    pub fn note_failure(&self, failure: &NoCopy) {
        *self.next.lock() = match failure {
            NoCopy::Ever(_) => NextAttempt::Never,
            NoCopy::Now(_) => NextAttempt::After(Instant::now() + PAUSE_AFTER_FAILURE),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::poll;
    use std::pin::pin;

    #[tokio::test]
    async fn an_abandoned_attempt_passes_to_a_new_call_and_not_to_one_that_has_waited() {
        let attempts = Attempts::default();
        let abandoned = attempts.begin_or_wait().await;
        assert!(abandoned.is_some());
        let mut waiting = pin!(attempts.begin_or_wait());
        assert!(poll!(&mut waiting).is_pending());

        drop(abandoned);
        assert!(waiting.await.is_none());
        assert!(attempts.is_due());
        assert!(attempts.begin_or_wait().await.is_some());
    }
}
