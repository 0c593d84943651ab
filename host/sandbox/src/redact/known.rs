//! The values that are taken out of what a plugin with an OAuth token sees. They grow as the token is refreshed.

use super::automaton::Automaton;
use super::cache::AutomatonCache;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use std::sync::Arc;
use tokio::sync::Semaphore;

/// How many values are remembered that are no longer in use.
const MAX_EARLIER_VALUES: usize = 4;

/// Some values, ready to be searched for.
pub(super) struct Patterns {
    pub automaton: Arc<Automaton>,
    /// The placeholder of each value, in the automaton's order.
    pub placeholders: Vec<String>,
}

/// All the calls of a kept instance share one, so a response that is still open learns of each new token.
#[derive(Default)]
pub(crate) struct KnownValues {
    /// Each value with its placeholder, and the newest last.
    values: tokio::sync::Mutex<Vec<(String, SecretString)>>,
    patterns: Mutex<Option<Arc<Patterns>>>,
}

impl Patterns {
    /// `values` has each placeholder with its value.
    pub async fn of(values: Vec<(String, &str)>, cache: &AutomatonCache, turns: &Semaphore) -> Self {
        let (placeholders, values): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        Self { automaton: Box::pin(cache.get(&values, turns)).await, placeholders }
    }
}

impl KnownValues {
    pub(super) fn patterns(&self) -> Option<Arc<Patterns>> {
        self.patterns.lock().clone()
    }

    /// Adds the values that are in use now, and forgets the oldest of the others.
    pub(super) async fn learn(&self, in_use: Vec<(String, &str)>, cache: &AutomatonCache, turns: &Semaphore) {
        let mut known = self.values.lock().await;
        if in_use.iter().all(|(_, value)| known.iter().any(|(_, old)| old.expose_secret() == *value)) {
            return;
        }
        let mut values = known.clone();
        values.retain(|(_, old)| in_use.iter().all(|(_, value)| old.expose_secret() != *value));
        values.drain(..values.len().saturating_sub(MAX_EARLIER_VALUES));
        values.extend(in_use.into_iter().map(|(placeholder, value)| (placeholder, value.into())));

        let exposed = values.iter().map(|(placeholder, value)| (placeholder.clone(), value.expose_secret())).collect();
        let patterns = Patterns::of(exposed, cache, turns).await;
        *self.patterns.lock() = Some(Arc::new(patterns));
        *known = values;
    }
}
