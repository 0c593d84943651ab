//! Where the host does long work for one tenant: checking values, and reading and writing large JSON.
//!
//! On a thread that does I/O, such work would hold up every other tenant's requests.

use futures_util::FutureExt;
use std::sync::Arc;
use tokio::runtime::Handle;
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
    large_json: Arc<Semaphore>,
}

/// The right to have one large message as a tree of values, which takes many times the memory of its text.
pub struct LargeJsonPermit {
    _place: OwnedSemaphorePermit,
}

impl Workers {
    /// `memory` is the tenant's quota.
    pub fn new(memory: u64) -> Self {
        let large_at_once = (memory / LARGE_JSON_MEMORY).clamp(1, *CORES as u64) as usize;
        Self {
            turns: Arc::new(Semaphore::new(CORES.max(LEAST_WORKERS))),
            large_json: Arc::new(Semaphore::new(large_at_once)),
        }
    }

    pub async fn large_json_permit(&self) -> LargeJsonPermit {
        LargeJsonPermit { _place: self.large_json.clone().acquire_owned().await.expect(NEVER_CLOSED) }
    }

    /// Work that has begun keeps its turn until it ends, even if nothing waits for it any more.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let turn = self.turns.clone().acquire_owned().await.expect(NEVER_CLOSED);
        let runtime = Handle::current();
        let worker = spawn_at_low_priority(move || {
            let _turn = turn;
            // Tasks and timers that the work makes belong with the request, and not with long calls.
            let _runtime = runtime.enter();
            work()
        });
        worker.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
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
