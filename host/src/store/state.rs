//! Whether the database is fit for use, as readiness sees it.

use parking_lot::Mutex;
use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DatabaseState {
    #[default]
    NeverOpened,
    /// It has been opened, though it may be down at this moment.
    Usable,
    SchemaTooNew,
}

/// The error for a database that has had more migrations than this program knows. It holds the schema's version.
#[derive(Clone, Copy, Debug)]
pub struct SchemaTooNew(pub i64);

impl fmt::Display for SchemaTooNew {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a newer Toolbay wrote it (schema version {})", self.0)
    }
}

impl DatabaseState {
    /// The state after an attempt to use the database has failed.
    pub(super) fn after(self, error: &anyhow::Error) -> Self {
        if error.is::<SchemaTooNew>() { Self::SchemaTooNew } else { self }
    }
}

/// The state of a database that nothing opens until it is needed.
#[derive(Default)]
pub struct FirstOpening {
    state: Mutex<DatabaseState>,
    last_failure: Mutex<String>,
}

impl FirstOpening {
    /// Runs `open`, unless that has worked before.
    pub async fn state<T>(&self, timeout: Duration, open: impl Future<Output = anyhow::Result<T>>) -> DatabaseState {
        if *self.state.lock() == DatabaseState::Usable {
            return DatabaseState::Usable;
        }
        let opened = tokio::time::timeout(timeout, open).await;
        let mut state = self.state.lock();
        match opened {
            Ok(Ok(_)) => *state = DatabaseState::Usable,
            Ok(Err(error)) => {
                *state = state.after(&error);
                let cause = format!("{error:#}");
                let mut last_failure = self.last_failure.lock();
                if *last_failure != cause {
                    tracing::error!(cause, "cannot open the database");
                    *last_failure = cause;
                }
            }
            Err(_still_opening) => {}
        }
        *state
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::anyhow;
    use std::future::{pending, ready};

    #[tokio::test(start_paused = true)]
    async fn a_database_that_has_once_been_opened_stays_usable() {
        let opening = FirstOpening::default();
        let state_after = async |opened: anyhow::Result<()>| opening.state(Duration::ZERO, ready(opened)).await;
        let too_slow = opening.state(Duration::from_secs(1), pending::<anyhow::Result<()>>());
        assert_eq!(too_slow.await, DatabaseState::NeverOpened);
        assert_eq!(state_after(Err(anyhow!("no disk"))).await, DatabaseState::NeverOpened);
        let too_new = anyhow!(SchemaTooNew(9)).context("cannot open it");
        assert_eq!(state_after(Err(too_new)).await, DatabaseState::SchemaTooNew);
        assert_eq!(state_after(Ok(())).await, DatabaseState::Usable);
        assert_eq!(state_after(Err(anyhow!("no disk"))).await, DatabaseState::Usable);
    }
}
