//! What the server keeps between requests, and how it stops.

use super::seal::Seal;
use super::sessions::Sessions;
use super::task::Tasks;
use crate::app::App;
use crate::call::GRACE;
use crate::observe::Gauges;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::task::TaskTracker;

/// The MCP side of a host. Every transport hands its messages to the same one.
pub struct Server {
    pub app: Arc<App>,
    pub sessions: Sessions,
    pub(super) tasks: Arc<Tasks>,
    pub(super) seal: Seal,
    /// The requests and tasks that a stop waits for.
    pub(super) work: TaskTracker,
}

impl Server {
    pub fn new(app: Arc<App>) -> Arc<Self> {
        let work = TaskTracker::new();
        Arc::new(Self {
            sessions: Sessions::new(app.clone()),
            tasks: Tasks::new(app.clone(), work.clone()),
            seal: Seal::new(app.store.shared.clone()),
            work,
            app,
        })
    }

    pub fn gauges(&self, is_ready: bool) -> Gauges {
        let catalog = &self.app.catalog;
        let mut gauges = vec![
            ("calls_running", "Calls that have an instance", catalog.running_calls() as u64),
            ("memory_bytes", "Memory of running and idle instances", catalog.memory_of_calls()),
            ("sessions", "Sessions on this replica", self.sessions.count() as u64),
            ("ready", "1 while /readyz answers 200", is_ready.into()),
        ];
        if let Some(database) = &self.app.store.shared {
            gauges.push(("database_up", "1 while it is connected", database.is_up().into()));
        }
        gauges
    }

    /// Ends the streams, gives calls in flight their [`GRACE`], and waits for them.
    pub async fn drain(&self) {
        self.app.stopping.cancel();
        self.work.close();
        self.work.wait().await;
    }

    /// Begins to stop, and ends once every call must have ended and had a moment to be read.
    pub async fn stop_regardless(&self) {
        self.app.stopping.cancel();
        self.app.catalog.compiled().await;
        tokio::time::sleep(GRACE + Duration::from_secs(1)).await;
    }
}
