//! Keeps automata between calls, since building one takes longer than a call does.

use super::automaton::Automaton;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::sync::Arc;

/// One binding has several when its secrets are rotated, or when each subject has its own.
const MAX_AUTOMATA: usize = 64;

#[derive(Default)]
pub(crate) struct AutomatonCache {
    by_digest: Mutex<HashMap<[u8; 32], Arc<Automaton>>>,
}

impl AutomatonCache {
    pub(super) fn get(&self, values: &[&str]) -> Arc<Automaton> {
        let mut hasher = Sha256::new();
        for value in values {
            hasher.update(value.len().to_le_bytes());
            hasher.update(value);
        }
        let digest: [u8; 32] = hasher.finalize().into();
        if let Some(automaton) = self.by_digest.lock().get(&digest) {
            return automaton.clone();
        }
        let automaton = Arc::new(Automaton::new(values));
        let mut by_digest = self.by_digest.lock();
        if by_digest.len() >= MAX_AUTOMATA {
            by_digest.clear();
        }
        by_digest.insert(digest, automaton.clone());
        automaton
    }
}
