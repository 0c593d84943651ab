//! A tenant's rate of requests, its open sessions and its use of the relay, against their limits.

use crate::config::Quota;
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, RateLimiter};
use parking_lot::{Mutex, RwLock};
use serde_json::json;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use toolbay_protocol::Error;

/// How fast a tenant's requests may send to other replicas, each of which has to read all of it.
const RELAY_BYTES_PER_SECOND: f64 = (2 << 20) as f64;
/// This much of that pace can be used at once.
const RELAY_BURST: Duration = Duration::from_secs(2);
const LONGEST_RELAY_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Usage {
    terms: RwLock<UsageTerms>,
    open_sessions: Arc<AtomicUsize>,
    /// When the relay will have carried all that the tenant has sent, at the tenant's pace.
    relay_free_at: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct UsageTerms {
    quota: Option<Quota>,
    rate_limiter: Option<DefaultDirectRateLimiter>,
}

/// The right to have one session or listener.
pub struct SessionPermit {
    open_sessions: Arc<AtomicUsize>,
}

impl Drop for SessionPermit {
    fn drop(&mut self) {
        self.open_sessions.fetch_sub(1, SeqCst);
    }
}

impl Usage {
    /// Moves to a new quota, and gives the old one.
    pub(super) fn set_quota(&self, quota: Option<Quota>) -> Option<Quota> {
        let mut terms = self.terms.write();
        let rate = quota.and_then(|quota| quota.rate);
        if rate != terms.quota.and_then(|old| old.rate) {
            terms.rate_limiter = rate.map(|rate| RateLimiter::direct(rate.0));
        }
        std::mem::replace(&mut terms.quota, quota)
    }

    /// The error's `data.retryAfter` is in seconds.
    pub fn count_requests(&self, count: usize) -> Result<(), Error> {
        let terms = self.terms.read();
        let Some(limiter) = &terms.rate_limiter else { return Ok(()) };
        let Some(count) = NonZeroU32::new(count as u32) else { return Ok(()) };
        match limiter.check_n(count) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(later)) => {
                let seconds = later.wait_time_from(limiter.clock().now()).as_secs() + 1;
                let message = format!("this tenant is over its rate (quota.rate); try again in {seconds}s");
                Err(Error::new(Error::OVER_QUOTA, message).with_data(json!({"retryAfter": seconds})))
            }
            Err(_) => Err(Error::invalid_request("the batch is larger than this tenant's rate allows (quota.rate)")),
        }
    }

    /// Counts a message to the other replicas, and says how long it must wait.
    pub fn count_relay_bytes(&self, bytes: usize) -> Result<Duration, Error> {
        let now = Instant::now();
        let mut free_at = self.relay_free_at.lock();
        let start = free_at.map_or(now, |free_at| free_at.max(now));
        let wait = (start - now).saturating_sub(RELAY_BURST);
        if wait > LONGEST_RELAY_WAIT {
            return Err(Error::new(Error::OVER_QUOTA, "this tenant sends too much between replicas; try again later"));
        }
        *free_at = Some(start + Duration::from_secs_f64(bytes as f64 / RELAY_BYTES_PER_SECOND));
        Ok(wait)
    }

    pub fn session_permit(&self) -> Result<SessionPermit, Error> {
        let limit = self.terms.read().quota.map_or(usize::MAX, |quota| quota.sessions);
        let one_more = |open: usize| if open < limit { Some(open + 1) } else { None };
        if self.open_sessions.fetch_update(SeqCst, SeqCst, one_more).is_err() {
            let message = format!("this tenant has its limit of {limit} sessions and listeners (quota.sessions)");
            return Err(Error::new(Error::OVER_QUOTA, message));
        }
        Ok(SessionPermit { open_sessions: self.open_sessions.clone() })
    }

    /// For a session that another replica has admitted.
    pub fn session_permit_regardless(&self) -> SessionPermit {
        self.open_sessions.fetch_add(1, SeqCst);
        SessionPermit { open_sessions: self.open_sessions.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage(rate: Option<&str>, sessions: usize) -> Usage {
        let usage = Usage::default();
        usage.set_quota(Some(Quota {
            storage: 1,
            rate: rate.map(|rate| rate.parse().unwrap()),
            calls: 1,
            memory: 1,
            disk: 1,
            sessions,
        }));
        usage
    }

    #[test]
    fn a_session_of_another_replica_counts_but_is_never_refused() {
        let usage = usage(None, 1);
        let own = usage.session_permit().unwrap();
        let adopted = usage.session_permit_regardless();
        drop(own);
        assert_eq!(usage.session_permit().err().unwrap().code, Error::OVER_QUOTA);
        drop(adopted);
        assert!(usage.session_permit().is_ok());
    }

    #[test]
    fn the_relay_takes_a_burst_at_once_then_has_it_wait_and_then_refuses() {
        let usage = usage(None, 1);
        assert_eq!(usage.count_relay_bytes(12 << 20), Ok(Duration::ZERO));
        assert!(usage.count_relay_bytes(100 << 20).unwrap() > Duration::ZERO);
        assert_eq!(usage.count_relay_bytes(1).unwrap_err().code, Error::OVER_QUOTA);
    }

    #[test]
    fn a_reload_that_keeps_the_rate_does_not_refill_it() {
        let usage = usage(Some("2/h"), 1);
        assert_eq!(usage.count_requests(3).unwrap_err().code, Error::INVALID_REQUEST);
        assert_eq!(usage.count_requests(2), Ok(()));
        let quota = usage.terms.read().quota.unwrap();
        usage.set_quota(Some(Quota { sessions: 9, ..quota }));
        assert_eq!(usage.count_requests(1).unwrap_err().code, Error::OVER_QUOTA);
    }
}
