//! What comes of a call.

use super::history::SavedCall;
use super::job::Job;
use super::round::Holdings;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Error, Reply};

pub struct Finished {
    pub outcome: Outcome,
    pub holdings: Holdings,
}

pub enum Outcome {
    /// There is a result, or a failure of the plugin's.
    Replied(Reply),
    /// The host would not run the call, or would not go on with it.
    Refused(Error),
    Paused(Box<Paused>),
    /// The call is to go on as a task. Whoever gets this must `run` it or `abandon` it, or it has no end on record.
    Detached(Box<Job>),
    Cancelled,
}

/// A call that goes on when its caller makes it again, with the answers and with `saved`.
pub struct Paused {
    pub questions: Vec<(String, Question)>,
    pub saved: SavedCall,
    /// Roughly the size of both as text.
    pub size: usize,
}

impl From<Outcome> for Finished {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, holdings: Holdings::default() }
    }
}
