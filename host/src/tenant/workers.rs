//! Where the host does long work for one tenant: checking values, and reading and writing large JSON.
//!
//! On a thread that does I/O, such work would hold up every other tenant's requests.

use futures_util::FutureExt;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_sandbox::{CORES, LARGE, spawn_at_low_priority};

/// Even on a small machine, a tenant's slow checks of one plugin leave it workers for other things.
const LEAST_WORKERS: usize = 4;
/// About the most that one message takes while it is a tree of values.
const LARGE_JSON_MEMORY: u64 = 128 << 20;
const NEVER_CLOSED: &str = "workers are never closed";

/// One tenant's turns on threads of low priority.
pub struct Workers {
    turns: Arc<Semaphore>,
    own_large_json: Arc<Semaphore>,
    host_large_json: Arc<Semaphore>,
}

/// The right to have one large message as a tree of values, which takes many times the memory of its text.
pub struct LargeJsonPermit {
    _own: OwnedSemaphorePermit,
    host: Option<OwnedSemaphorePermit>,
}

impl LargeJsonPermit {
    /// Call it once the message is text again. What waits for a slow reader from then on holds up only its own tenant.
    pub fn release_hosts_part(&mut self) {
        self.host = None;
    }
}

/// The host's places for large JSON. There are at least two, so that no one tenant has them all.
pub(super) fn large_json_places(host_memory: u64) -> Arc<Semaphore> {
    Arc::new(Semaphore::new((host_memory / 2 / LARGE_JSON_MEMORY).clamp(2, 1024) as usize))
}

impl Workers {
    /// `memory` is the tenant's quota.
    pub(super) fn new(memory: u64, host_large_json: Arc<Semaphore>) -> Self {
        let large_at_once = (memory / 2 / LARGE_JSON_MEMORY).clamp(1, *CORES as u64) as usize;
        Self {
            turns: Arc::new(Semaphore::new(CORES.max(LEAST_WORKERS))),
            own_large_json: Arc::new(Semaphore::new(large_at_once)),
            host_large_json,
        }
    }

    pub async fn large_json_permit(&self) -> LargeJsonPermit {
        let own = self.own_large_json.clone().acquire_owned().await.expect(NEVER_CLOSED);
        let host = self.host_large_json.clone().acquire_owned().await.expect(NEVER_CLOSED);
        LargeJsonPermit { _own: own, host: Some(host) }
    }

    pub async fn turn(&self) -> WorkerTurn {
        WorkerTurn { _place: self.turns.clone().acquire_owned().await.expect(NEVER_CLOSED) }
    }

    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.turn().await.run(work).await
    }

    /// Does work on JSON of `size` bytes: here if that is little, and otherwise on a worker, with a permit.
    /// The permit comes back with the outcome, for a caller that goes on holding the JSON.
    pub async fn run_on_json<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> (T, Option<LargeJsonPermit>) {
        if size <= LARGE {
            return (work(), None);
        }
        let permit = self.large_json_permit().await;
        self.run(move || (work(), Some(permit))).await
    }

    /// Runs a future on a worker until it first has to wait, and holds a [`LargeJsonPermit`] for that long.
    pub async fn begin_with_large_json<F>(&self, future: F) -> F::Output
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let permit = self.large_json_permit().await;
        let mut future = Box::pin(future);
        let poll_once = move || {
            let _permit = permit;
            (&mut future).now_or_never().ok_or(future)
        };
        match self.run(poll_once).await {
            Ok(output) => output,
            Err(unfinished) => unfinished.await,
        }
    }
}

/// The right to one worker.
pub struct WorkerTurn {
    _place: OwnedSemaphorePermit,
}

impl WorkerTurn {
    /// Work that has begun keeps its turn until it ends, even if nothing waits for it any more.
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let worker = spawn_at_low_priority(move || {
            let _turn = self;
            work()
        });
        worker.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
    }
}
