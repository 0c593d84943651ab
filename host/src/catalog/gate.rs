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
    count: usize,
    queue: Semaphore,
}

impl Places {
    pub fn new(count: usize) -> Self {
        Self::with_queue(count, SHARED_QUEUE)
    }

    fn with_queue(count: usize, queue: usize) -> Self {
        let [all, for_tasks] = [count, count.div_ceil(2)].map(|count| Arc::new(Semaphore::new(count)));
        Self { all, for_tasks, count, queue: Semaphore::new(queue) }
    }

    pub fn taken(&self) -> usize {
        self.count - self.all.available_permits()
    }
}

/// One plugin's calls. It has fewer places than the host, so it cannot crowd out the others.
pub struct Gate {
    own: Places,
    host: Arc<Places>,
    queue_is_given: bool,
}

/// A call that wants to run.
#[derive(Clone, Copy)]
pub struct Entrant {
    pub patience: Duration,
    /// Whether it has a task's time to run in.
    pub is_long: bool,
    /// Whether it is a task that has been accepted, and so is not turned away.
    pub is_accepted: bool,
    pub shares_host: bool,
}

/// The right to have one instance.
pub struct Pass(#[expect(dead_code)] Vec<OwnedSemaphorePermit>);

impl Gate {
    pub fn new(settings: &Settings, host: Arc<Places>) -> Self {
        let own = Places::with_queue(settings.calls, settings.queue.unwrap_or(SHARED_QUEUE));
        Self { own, host, queue_is_given: settings.queue.is_some() }
    }

    pub async fn enter(&self, plugin: &str, tenant: Option<&Places>, entrant: Entrant) -> Result<Pass, Error> {
        let levels = [Some(&self.own), tenant, Some(&*self.host)];
        let mut wanted = Vec::with_capacity(6);
        if entrant.is_long {
            wanted.extend(levels.iter().flatten().map(|level| &level.for_tasks));
        }
        wanted.extend(levels.iter().flatten().map(|level| &level.all));
        let mut permits: Vec<_> =
            wanted.iter().map_while(|places| Arc::clone(places).try_acquire_owned().ok()).collect();
        if permits.len() == wanted.len() {
            return Ok(Pass(permits));
        }
        let busy = |why: &str| Error::new(Error::BUSY, format!("{plugin} is busy: {why}; try again later"));
        let is_bounded = !entrant.is_accepted && (entrant.shares_host || self.queue_is_given);
        let _queued = (is_bounded.then(|| self.own.queue.try_acquire()).transpose())
            .map_err(|_| busy("its queue is full (limits.calls, limits.queue)"))?;
        let _queued =
            tenant.filter(|_| is_bounded).map(|tenant| tenant.queue.try_acquire()).transpose().map_err(|_| {
                Error::new(Error::OVER_QUOTA, "this tenant has too many calls waiting (quota.calls); try again later")
            })?;
        let enter = async {
            for places in wanted.into_iter().skip(permits.len()) {
                permits.extend(places.clone().acquire_owned().await);
            }
            Pass(permits)
        };
        let late = |_| busy("this call waited its whole timeout for a turn (limits.calls, quota.calls, host.calls)");
        tokio::time::timeout(entrant.patience, enter).await.map_err(late)
    }
}
