//! What outlives one call of a kept instance learns here whether the instance is running.

use crate::denial::{Denial, MAX_DENIALS};
use crate::redact::KnownValues;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

/// The most responses that stay open while an instance is idle.
const MAX_OPEN_RESPONSES: usize = 64;

/// All the calls of one kept instance share it.
pub(crate) struct Activity {
    pub phase: watch::Sender<Phase>,
    pub open_responses: Semaphore,
    /// It has a permit for each byte that the host may read ahead for the idle guest.
    pub read_ahead: Arc<Semaphore>,
    pub known_values: Arc<KnownValues>,
    /// The sum of its [`HeldBytes`].
    held_bytes: AtomicUsize,
    /// Requests may go on until then, since a call that has asked a question may need them once it has the answer.
    kept_open_until: Mutex<Option<Instant>>,
    /// What was refused after its call had ended. The next call to end reports it.
    late_denials: Mutex<Vec<Denial>>,
}

/// Memory that a request or a response has outside the instance. It counts whenever the instance becomes idle.
pub(crate) struct HeldBytes {
    activity: Arc<Activity>,
    bytes: usize,
}

impl Drop for HeldBytes {
    fn drop(&mut self) {
        self.activity.held_bytes.fetch_sub(self.bytes, SeqCst);
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Phase {
    /// While the instance is idle, this is the deadline of its last call, or of an answer that a call waits for.
    pub idle_with_deadline: Option<Instant>,
    /// It counts the times that the instance has become idle, since two of them can have one deadline.
    pub idle_periods: u64,
    /// It counts the times that the value of a secret has changed.
    pub rotations: u64,
}

impl Activity {
    pub fn new(max_read_ahead: u64) -> Self {
        Self {
            phase: watch::Sender::default(),
            open_responses: Semaphore::new(MAX_OPEN_RESPONSES),
            read_ahead: Arc::new(Semaphore::new(max_read_ahead.min(u32::MAX.into()) as usize)),
            known_values: Arc::default(),
            held_bytes: AtomicUsize::new(0),
            kept_open_until: Mutex::default(),
            late_denials: Mutex::default(),
        }
    }

    pub fn hold(self: &Arc<Self>, bytes: usize) -> HeldBytes {
        self.held_bytes.fetch_add(bytes, SeqCst);
        HeldBytes { activity: self.clone(), bytes }
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes.load(SeqCst)
    }

    pub fn rotations(&self) -> u64 {
        self.phase.borrow().rotations
    }

    pub fn keep_open_until(&self, time: Instant) {
        let mut until = self.kept_open_until.lock();
        *until = (*until).max(Some(time));
    }

    /// `deadline` is that of the call which has just ended.
    pub fn become_idle(&self, deadline: Instant) {
        let deadline = (*self.kept_open_until.lock()).max(Some(deadline));
        self.phase.send_modify(|phase| {
            phase.idle_with_deadline = deadline;
            phase.idle_periods += 1;
        });
    }

    pub fn is_idle(&self) -> bool {
        self.phase.borrow().idle_with_deadline.is_some()
    }

    pub async fn until(&self, condition: impl Fn(&Phase) -> bool) -> Phase {
        let mut phases = self.phase.subscribe();
        *phases.wait_for(condition).await.expect("this has the sender")
    }

    /// Ends once the instance is idle, and its last call's deadline has passed.
    pub async fn until_overdue(&self) {
        loop {
            let deadline = self.phase.borrow().idle_with_deadline;
            let next_phase = self.until(|phase| phase.idle_with_deadline != deadline);
            match deadline {
                Some(deadline) => {
                    if tokio::time::timeout_at(deadline, next_phase).await.is_err() {
                        return;
                    }
                }
                None => {
                    next_phase.await;
                }
            }
        }
    }

    pub fn add_late_denial(&self, denial: &Denial) {
        let mut denials = self.late_denials.lock();
        if denials.len() < MAX_DENIALS {
            denials.push(denial.clone());
        }
    }

    pub fn take_late_denials(&self) -> Vec<Denial> {
        std::mem::take(&mut self.late_denials.lock())
    }
}
