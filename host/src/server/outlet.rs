//! The stream of messages to one client, bounded by their size.

use bytes::Bytes;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit, mpsc};
use toolbay_protocol::reply::Response;
use toolbay_sandbox::UsedInstance;

const CAPACITY: usize = 2 << 20;
const OVERHEAD: usize = 256;

pub enum Outgoing {
    /// A notification, or a request of the host's.
    Message(Bytes),
    /// A lone client's response may bring the instance that made it, to be replaced once the response is written.
    Response(Response, Option<UsedInstance>),
}

impl Outgoing {
    pub fn bytes(&self) -> &Bytes {
        match self {
            Self::Message(bytes) | Self::Response(Response { body: bytes, .. }, _) => bytes,
        }
    }

    fn cost(&self) -> u32 {
        (self.bytes().len() + OVERHEAD).min(CAPACITY) as u32
    }
}

#[derive(Clone)]
pub struct Outlet {
    sender: mpsc::UnboundedSender<Outgoing>,
    space: Arc<Semaphore>,
    stall_timeout: Option<Duration>,
}

pub struct Inbox {
    receiver: mpsc::UnboundedReceiver<Outgoing>,
    space: Arc<Semaphore>,
}

impl Outlet {
    /// With a `stall_timeout`, a reader that stalls for that long loses the stream. Use it wherever other
    /// clients share the host.
    pub fn new(stall_timeout: Option<Duration>) -> (Self, Inbox) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let space = Arc::new(Semaphore::new(CAPACITY));
        (Self { sender, space: space.clone(), stall_timeout }, Inbox { receiver, space })
    }

    /// Waits for space, and says whether the reader is still there.
    pub async fn send(&self, message: Outgoing) -> bool {
        let cost = message.cost();
        let space = match self.space.try_acquire_many(cost) {
            Ok(space) => Some(space),
            Err(_) => Box::pin(self.wait_for_space(cost)).await,
        };
        let Some(space) = space else { return false };
        space.forget();
        self.sender.send(message).is_ok()
    }

    async fn wait_for_space(&self, cost: u32) -> Option<SemaphorePermit<'_>> {
        let space = self.space.acquire_many(cost);
        let Some(timeout) = self.stall_timeout else { return space.await.ok() };
        match tokio::time::timeout(timeout, space).await {
            Ok(space) => space.ok(),
            Err(_) => {
                self.close();
                None
            }
        }
    }

    /// Whether other clients share the host.
    pub fn is_shared(&self) -> bool {
        self.stall_timeout.is_some()
    }

    /// Whether the host has no other client, and this one has read all that it was sent.
    pub fn is_lone_and_idle(&self) -> bool {
        !self.is_shared() && self.space.available_permits() == CAPACITY
    }

    /// Ends the stream, without what is still queued.
    pub fn close(&self) {
        self.space.close();
    }

    pub fn is_closed(&self) -> bool {
        self.space.is_closed()
    }

    /// Drops the message if there is no space.
    pub fn offer(&self, message: Bytes) {
        let message = Outgoing::Message(message);
        if let Ok(space) = self.space.try_acquire_many(message.cost()) {
            space.forget();
            let _ = self.sender.send(message);
        }
    }

    /// Waits until the reader has caught up enough for more to be sent.
    pub async fn ready(&self) {
        let _ = self.space.acquire().await;
    }
}

impl Inbox {
    /// `None` once every outlet is gone, or the reader has stalled for too long.
    pub async fn next(&mut self) -> Option<Outgoing> {
        let message = self.receiver.recv().await;
        self.taken(message)
    }

    pub fn next_if_ready(&mut self) -> Option<Outgoing> {
        let message = self.receiver.try_recv().ok();
        self.taken(message)
    }

    fn taken(&self, message: Option<Outgoing>) -> Option<Outgoing> {
        if self.space.is_closed() {
            return None;
        }
        let message = message?;
        self.space.add_permits(message.cost() as usize);
        Some(message)
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.space.close();
    }
}
