//! Lets the tasks of this process take turns at one stored value. It keeps nothing for a value that none of them wants.

use crate::store::data::SecretName;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use tokio::sync::OwnedMutexGuard;

type Turn = tokio::sync::Mutex<()>;

pub(super) struct Turns(Mutex<BTreeMap<SecretName, Weak<Turn>>>);

impl Turns {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub async fn take(&self, name: SecretName) -> OwnedMutexGuard<()> {
        self.turn_of(name).lock_owned().await
    }

    fn turn_of(&self, name: SecretName) -> Arc<Turn> {
        let mut turns = self.0.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let kept = turns.entry(name).or_default();
        let turn = kept.upgrade().unwrap_or_default();
        *kept = Arc::downgrade(&turn);
        turn
    }
}
