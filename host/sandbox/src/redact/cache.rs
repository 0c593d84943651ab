//! Keeps automata between calls, since building one takes longer than a call does.

use super::automaton::Automaton;
use crate::schedule::spawn_at_low_priority;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// One binding has several when its secrets are rotated, or when each subject has its own.
const MAX_AUTOMATA: usize = 64;

#[derive(Default)]
pub(crate) struct AutomatonCache {
    by_digest: Mutex<BTreeMap<[u8; 32], Arc<Automaton>>>,
}

impl AutomatonCache {
    /// One that is missing is built in the background, with one of the tenant's `turns`.
    pub(super) async fn get(&self, values: &[&str], turns: &Semaphore) -> Arc<Automaton> {
        let mut hasher = Sha256::new();
        for value in values {
            hasher.update(value.len().to_le_bytes());
            hasher.update(value);
        }
        let digest: [u8; 32] = hasher.finalize().into();
        if let Some(automaton) = self.by_digest.lock().get(&digest) {
            return automaton.clone();
        }
        let _turn = turns.acquire().await;
        let values: Vec<_> = values.iter().copied().map(SecretString::from).collect();
        let build = move || Automaton::new(&values.iter().map(ExposeSecret::expose_secret).collect::<Vec<_>>());
        let automaton = Arc::new(spawn_at_low_priority(build).await.expect("building an automaton does not fail"));

        let mut by_digest = self.by_digest.lock();
        if by_digest.len() >= MAX_AUTOMATA {
            // Digests are as good as random, so the new one's neighbour is a fair one to drop.
            let neighbour = by_digest.range(digest..).chain(by_digest.iter()).map(|(digest, _)| *digest).next();
            by_digest.retain(|digest, _| Some(*digest) != neighbour);
        }
        by_digest.insert(digest, automaton.clone());
        automaton
    }
}
