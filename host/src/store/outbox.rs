//! Sends each tenant's news to the other replicas, so that no tenant's news can delay or push out another's.

use super::event::{Event, TenantNews};
use super::postgres::Postgres;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

/// The relay leaves the other connections to storage, sessions and tasks.
const SENDERS_AT_ONCE: usize = 2;
/// What one tenant may send. While it waits for its next turn, its news merges.
const BYTES_PER_SECOND: f64 = (256 << 10) as f64;
const LEAST_PAUSE: Duration = Duration::from_millis(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Outboxes {
    postgres: Arc<Postgres>,
    /// A tenant has an entry for as long as a task is sending for it.
    waiting: Mutex<HashMap<Arc<str>, TenantNews>>,
    turns: Semaphore,
    senders: TaskTracker,
    /// News can come from the threads of long calls, where a sender would wait behind them.
    runtime: Handle,
}

impl Outboxes {
    pub fn new(postgres: Arc<Postgres>) -> Arc<Self> {
        Arc::new(Self {
            postgres,
            waiting: Mutex::default(),
            turns: Semaphore::new(SENDERS_AT_ONCE),
            senders: TaskTracker::new(),
            runtime: Handle::current(),
        })
    }

    pub fn add(self: &Arc<Self>, tenant: &Arc<str>, add: impl FnOnce(&mut TenantNews)) {
        let mut waiting = self.waiting.lock();
        if !waiting.contains_key(tenant) {
            self.senders.spawn_on(self.clone().send_until_empty(tenant.clone()), &self.runtime);
        }
        add(waiting.entry(tenant.clone()).or_default());
    }

    pub async fn flush(&self) {
        self.senders.close();
        let _ = tokio::time::timeout(FLUSH_TIMEOUT, self.senders.wait()).await;
    }

    async fn send_until_empty(self: Arc<Self>, tenant: Arc<str>) {
        loop {
            let turn = self.turns.acquire().await;
            let Some(news) = self.take(&tenant) else { return };
            let event = Event::News { tenant: tenant.clone(), news };
            let text = event.to_text();
            let mut pause = LEAST_PAUSE.max(Duration::from_secs_f64(text.len() as f64 / BYTES_PER_SECOND));
            if self.postgres.publish(&text).await.is_err()
                && let Event::News { news, .. } = event
            {
                self.add(&tenant, |waiting| waiting.merge(news));
                pause = PAUSE_AFTER_FAILURE;
            }
            drop(turn);
            tokio::time::sleep(pause).await;
        }
    }

    /// It gives `None`, and closes the tenant's outbox, if nothing is waiting.
    fn take(&self, tenant: &str) -> Option<TenantNews> {
        let mut waiting = self.waiting.lock();
        let news = std::mem::take(waiting.get_mut(tenant)?);
        if news.is_empty() {
            waiting.remove(tenant);
            return None;
        }
        Some(news)
    }
}
