//! Holds requests back while `toolbay dev` builds, so that none is answered by code that is older than the last save.

use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

/// More requests than this wait for a place in the queue.
const QUEUE: usize = 64;
/// A first build can take minutes, and a client that has no list by then gives the server up.
const LONGEST_WAIT_OF_LIST: Duration = Duration::from_secs(10);

/// The side of the requests.
pub struct BuildGate(mpsc::Sender<oneshot::Sender<()>>);

/// The side of the builds. Dropping it lets every request through.
pub struct WaitingRequests {
    queue: mpsc::Receiver<oneshot::Sender<()>>,
    gathered: Vec<oneshot::Sender<()>>,
}

impl BuildGate {
    pub fn new() -> (Self, WaitingRequests) {
        let (sender, queue) = mpsc::channel(QUEUE);
        (Self(sender), WaitingRequests { queue, gathered: Vec::new() })
    }

    pub async fn pass(&self) {
        let (release, released) = oneshot::channel();
        if self.0.send(release).await.is_ok() {
            let _ = released.await;
        }
    }

    /// For a list, whose client is told later if it has changed.
    pub async fn pass_or_give_up(&self) {
        let _ = tokio::time::timeout(LONGEST_WAIT_OF_LIST, self.pass()).await;
    }
}

impl WaitingRequests {
    /// Waits for a request, and gathers it.
    pub async fn next(&mut self) {
        match self.queue.recv().await {
            Some(request) => self.gathered.push(request),
            None => std::future::pending().await,
        }
    }

    pub fn gather(&mut self) {
        while let Ok(request) = self.queue.try_recv() {
            self.gathered.push(request);
        }
    }

    pub fn release_gathered(&mut self) {
        for request in self.gathered.drain(..) {
            // It may have been cancelled.
            let _ = request.send(());
        }
    }
}
