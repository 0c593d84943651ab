//! The slow part of loading a plugin, and what is known of its tools meanwhile.

use crate::source::Definitions;
use std::time::Duration;
use tokio::sync::SetOnce;
use tokio::time::Instant;

/// How long after a plugin's preparation has begun a list still waits for it, if its tools are not known. Many clients
/// never ask twice, and Claude Code, run from a script, goes on without a server after two seconds.
const GRACE: Duration = Duration::from_secs(1);

/// It is set if a plugin must be fetched or compiled, and never for one that is loaded from the cache.
#[derive(Default)]
pub(super) struct Preparation(SetOnce<Begun>);

pub(super) struct Begun {
    /// The tools that its lock file records, or that its file declares.
    pub expected_tools: Option<Definitions>,
    pub grace_ends: Instant,
}

impl Preparation {
    /// Only the first call counts.
    pub fn begin(&self, expected_tools: Option<Definitions>) {
        let _ = self.0.set(Begun { expected_tools, grace_ends: Instant::now() + GRACE });
    }

    pub async fn begun(&self) -> &Begun {
        self.0.wait().await
    }
}
