//! Bounded concurrency, with a bounded queue.

use crate::config::Settings;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::Error;

/// For clients that share the host, unless the config says otherwise. A lone client's calls wait
/// until the intake is full, and then its input does, so that a piped batch loses none.
const SHARED_QUEUE: usize = 1024;

/// Tasks can take only half of the places, so that short calls always find some.
pub struct Places {
    all: Arc<Semaphore>,
    for_tasks: Arc<Semaphore>,
}

impl Places {
    pub fn new(count: usize) -> Self {
        Self { all: Arc::new(Semaphore::new(count)), for_tasks: Arc::new(Semaphore::new(count.div_ceil(2))) }
    }
}

/// One plugin's calls. It has fewer places than the host, so it cannot crowd out the others.
pub struct Gate {
    own: Places,
    host: Arc<Places>,
    queue: Semaphore,
    queue_is_given: bool,
}

/// A call that wants to run.
#[derive(Clone, Copy)]
pub struct Entrant {
    pub patience: Duration,
    pub is_task: bool,
    pub shares_host: bool,
}

/// The right to have one instance.
pub struct Pass(#[expect(dead_code)] Vec<OwnedSemaphorePermit>);

impl Gate {
    pub fn new(settings: &Settings, host: Arc<Places>) -> Self {
        let queue = Semaphore::new(settings.queue.unwrap_or(SHARED_QUEUE));
        Self { own: Places::new(settings.calls), host, queue, queue_is_given: settings.queue.is_some() }
    }

    pub async fn enter(&self, plugin: &str, entrant: Entrant) -> Result<Pass, Error> {
        let busy = |why: &str| Error::new(Error::BUSY, format!("{plugin} is busy: {why}; try again later"));
        let enter = async {
            let (mut permits, mut queued) = (Vec::with_capacity(4), None);
            for places in [&self.own.for_tasks, &self.host.for_tasks].into_iter().filter(|_| entrant.is_task) {
                permits.extend(places.clone().acquire_owned().await);
            }
            for places in [&self.own.all, &self.host.all] {
                if let Ok(permit) = places.clone().try_acquire_owned() {
                    permits.push(permit);
                    continue;
                }
                if queued.is_none() && (entrant.shares_host || self.queue_is_given) {
                    queued = Some(
                        self.queue.try_acquire().map_err(|_| busy("its queue is full (limits.calls, limits.queue)"))?,
                    );
                }
                permits.extend(places.clone().acquire_owned().await);
            }
            Ok(Pass(permits))
        };
        let late = |_| busy("this call waited its whole timeout for a turn (limits.calls, host.calls)");
        tokio::time::timeout(entrant.patience, enter).await.map_err(late)?
    }
}
