//! When a call stops waiting for the server.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// The server is told to stop a statement at this time. Its answer is awaited for [`Self::GRACE`] more.
    pub deadline: Instant,
    /// Says whether the caller has gone. It is asked several times a second.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Limits<'_> {
    pub const GRACE: Duration = Duration::from_secs(1);

    /// This is never zero, which both sockets and PostgreSQL take to mean no limit.
    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
    }

    pub(crate) fn has_ended(&self) -> bool {
        Instant::now() >= self.deadline || (self.is_cancelled)()
    }
}
