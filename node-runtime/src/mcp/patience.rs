//! How long the server runs: not on and on when it will never answer, and a little past its answer.

use crate::engine::{Engine, Next};
use crate::{exit, notes, waiting};
use std::time::{Duration, Instant};
use wasip2::io::poll::Pollable;

/// A server that has met something which the sandbox cannot do may sleep so long without making a request.
const MAX_SLEEP_AFTER_OBSTACLE: Duration = Duration::from_secs(10);
/// An answer is held back so long at most. layer/process/late-work.ts has the same limit for timers.
const MAX_LATE_WORK: Duration = Duration::from_secs(1);

/// Tells when waiting for one answer has become pointless.
#[derive(Default)]
pub struct Patience {
    slept: Duration,
}

impl Patience {
    /// It is asked before each wait, and gives the reason not to wait.
    pub fn reason_to_give_up(&mut self, next: Next) -> Option<&'static str> {
        if !waiting::is_empty() {
            self.slept = Duration::ZERO;
            return None;
        }
        let Next::Timer(delay) = next else {
            return Some("the server has nothing left to wait for, and has not answered");
        };
        if notes::has_obstacle() {
            self.slept += delay;
        }
        if self.slept > MAX_SLEEP_AFTER_OBSTACLE {
            return Some("the server has not answered, and seems to wait for something that cannot happen");
        }
        None
    }
}

/// Lets the server finish what a call began and did not wait for, since there may be no later call in which it could.
/// `earlier_waits` is the [`waiting::mark`] from before the call.
pub fn finish_late_work(engine: &Engine, mut next: Next, earlier_waits: u64, cancelled: &Pollable) {
    let time_for_timers = match next {
        Next::Timer(delay) if delay <= MAX_LATE_WORK => engine.time_for_late_timers(),
        _ => Duration::ZERO,
    };
    if time_for_timers.is_zero() && !waiting::has_any_since(earlier_waits) {
        return;
    }
    let answered_at = Instant::now();
    let mut elapsed = Duration::ZERO;
    while exit::status().is_none() && !cancelled.ready() {
        let limit = if waiting::has_any_since(earlier_waits) { MAX_LATE_WORK } else { time_for_timers };
        if elapsed >= limit {
            return;
        }
        let delay = match next {
            Next::Timer(delay) => delay.min(limit - elapsed),
            Next::Nothing => limit - elapsed,
        };
        engine.wait(Next::Timer(delay), Some(cancelled));
        elapsed = answered_at.elapsed();
        next = engine.run_due();
    }
}
