//! A tenant's rate of requests and its open sessions, against its quota.

use crate::config::Quota;
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, RateLimiter};
use parking_lot::RwLock;
use serde_json::json;
use std::num::NonZeroU32;
use std::sync::Arc;
use toolbay_protocol::Error;

#[derive(Default)]
pub struct Usage {
    terms: RwLock<(Option<Quota>, Option<DefaultDirectRateLimiter>)>,
    /// Each [`Seat`] holds a clone.
    seats: Arc<()>,
}

/// One session or listener.
pub struct Seat(#[expect(dead_code)] Arc<()>);

impl Usage {
    /// Moves to a new quota, and gives the old one.
    pub(super) fn follow(&self, quota: Option<Quota>) -> Option<Quota> {
        let mut terms = self.terms.write();
        let rate = quota.and_then(|quota| quota.rate);
        if rate != terms.0.and_then(|old| old.rate) {
            terms.1 = rate.map(|rate| RateLimiter::direct(rate.0));
        }
        std::mem::replace(&mut terms.0, quota)
    }

    /// The error's `data.retryAfter` is in seconds.
    pub fn count_requests(&self, count: usize) -> Result<(), Error> {
        let terms = self.terms.read();
        let (Some(limiter), Some(count)) = (&terms.1, NonZeroU32::new(count as u32)) else { return Ok(()) };
        let never = |_| Error::invalid_request("the batch is larger than this tenant's rate allows (quota.rate)");
        limiter.check_n(count).map_err(never)?.map_err(|later| {
            let seconds = later.wait_time_from(limiter.clock().now()).as_secs() + 1;
            Error::new(Error::OVER_QUOTA, format!("this tenant is over its rate (quota.rate); try again in {seconds}s"))
                .with_data(json!({"retryAfter": seconds}))
        })
    }

    pub fn take_seat(&self) -> Result<Seat, Error> {
        let seat = self.take_seat_regardless();
        match self.terms.read().0.filter(|quota| Arc::strong_count(&self.seats) - 1 > quota.sessions) {
            Some(Quota { sessions, .. }) => Err(Error::new(
                Error::OVER_QUOTA,
                format!("this tenant has its limit of {sessions} sessions and listeners (quota.sessions)"),
            )),
            None => Ok(seat),
        }
    }

    /// For a session that another replica has admitted.
    pub fn take_seat_regardless(&self) -> Seat {
        Seat(self.seats.clone())
    }
}
