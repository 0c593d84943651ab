//! What a paused call remembers of the sign-in that it waits for.

use super::consent::Consent;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use toolbay_protocol::question::Topic;
use toolbay_protocol::{Error, Object};

/// The key of the host's question. A plugin is never given the answer, even if it has a question with the same key.
pub(super) const SIGN_IN_KEY: &str = "toolbay/sign-in";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AwaitedSignIn {
    /// The name of the secret.
    pub secret: String,
    pub link_id: String,
    /// The id of the sign-in that is to be replaced, if there is one.
    pub old_sign_in: Option<String>,
}

/// The same, once the client has made the call again.
pub(super) struct ResumedSignIn {
    pub awaited: AwaitedSignIn,
    /// It is `None` if the client has not answered.
    pub consent: Option<Consent>,
    pub time_left: Duration,
}

impl ResumedSignIn {
    /// Other answers are ignored, so none can replace one that the plugin was given earlier.
    pub fn new(awaited: AwaitedSignIn, mut answers: Object, time_left: Duration) -> Result<Self, Error> {
        let mut consent = None;
        if let Some(answer) = answers.get_mut(SIGN_IN_KEY) {
            Topic::Elicitation.check_answer(SIGN_IN_KEY, answer)?;
            consent = Some(Consent::of(answer));
        }
        Ok(Self { awaited, consent, time_left })
    }
}
