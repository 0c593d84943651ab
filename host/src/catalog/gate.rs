//! Bounded concurrency, with a bounded queue.

use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::Error;

/// One plugin's calls. It has fewer places than the host, so it cannot crowd out the others.
pub struct Gate {
    running: Arc<Semaphore>,
    waiting: Semaphore,
    host: Arc<Semaphore>,
}

/// The right to have one instance.
pub struct Pass(#[expect(dead_code)] [OwnedSemaphorePermit; 2]);

impl Gate {
    pub fn new(calls: usize, queue: usize, host: Arc<Semaphore>) -> Self {
        Self { running: Arc::new(Semaphore::new(calls)), waiting: Semaphore::new(queue), host }
    }

    pub async fn enter(&self, plugin: &str, patience: Duration) -> Result<Pass, Error> {
        let busy = |why: &str| Error::new(Error::BUSY, format!("{plugin} is busy: {why}; try again later"));
        if let Ok(own) = self.running.clone().try_acquire_owned()
            && let Ok(host) = self.host.clone().try_acquire_owned()
        {
            return Ok(Pass([own, host]));
        }
        let _place = self.waiting.try_acquire().map_err(|_| busy("its queue is full (limits.calls, limits.queue)"))?;
        let both = async {
            Some(Pass([
                self.running.clone().acquire_owned().await.ok()?,
                self.host.clone().acquire_owned().await.ok()?,
            ]))
        };
        let entered = tokio::time::timeout(patience, both).await.ok().flatten();
        entered.ok_or_else(|| busy("this call waited its whole timeout for a turn (limits.calls, host.calls)"))
    }
}
