//! Calls whose swaps of one key have failed try again one at a time. All at once, one would succeed in each round.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// The call that has the turn may have given up its swap, and gone on to other things.
const TURN_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type RetryTurn = OwnedMutexGuard<()>;

/// One binding's queues, by subject, bucket and key.
#[derive(Default)]
pub struct Retries(parking_lot::Mutex<HashMap<[String; 3], Weak<Mutex<()>>>>);

impl Retries {
    /// Without a turn, a swap is just as safe.
    pub(crate) async fn wait(&self, place: [String; 3]) -> Option<RetryTurn> {
        let queue = {
            let mut queues = self.0.lock();
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(&place).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(place, Arc::downgrade(&queue));
            queue
        };
        tokio::time::timeout(TURN_TIMEOUT, queue.lock_owned()).await.ok()
    }
}
