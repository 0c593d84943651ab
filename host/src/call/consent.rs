//! A user's answer to the question whether they will sign in, which the calls of one session share.

use serde_json::Value;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// Calls that a model makes together arrive within this time. After it, the user may have lost the page.
const ACCEPTANCE_LASTS: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consent {
    /// The client opens the link. The user may have yet to sign in there.
    Accepted,
    Declined,
}

impl Consent {
    /// Reads a client's answer to the question.
    pub(super) fn of(answer: &Value) -> Self {
        if answer["action"] == "accept" { Self::Accepted } else { Self::Declined }
    }
}

/// It keeps many calls at once from putting one question many times.
#[derive(Default)]
pub struct SharedConsent {
    /// Whoever holds this is asking.
    last: Mutex<Option<Box<LastAnswer>>>,
}

struct LastAnswer {
    link: String,
    consent: Consent,
    /// It counts for the calls that came before this time.
    counts_until: Instant,
}

impl SharedConsent {
    /// Awaits `asking`, unless another call gets the answer about this link first.
    pub(super) async fn get_or_ask<E>(
        &self,
        link: &str,
        asking: impl Future<Output = Result<Consent, E>>,
    ) -> Result<Consent, E> {
        let arrived = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(answer) = &*last
            && answer.link == link
            && arrived < answer.counts_until
        {
            return Ok(answer.consent);
        }
        let consent = asking.await?;
        let counts_until = match consent {
            Consent::Accepted => Instant::now() + ACCEPTANCE_LASTS,
            Consent::Declined => Instant::now(),
        };
        *last = Some(Box::new(LastAnswer { link: link.into(), consent, counts_until }));
        Ok(consent)
    }
}
