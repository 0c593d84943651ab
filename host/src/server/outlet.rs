//! The stream of messages to one client, bounded by their size.

use bytes::Bytes;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Semaphore, mpsc};
use toolbay_protocol::reply::Response;

const CAPACITY: usize = 2 << 20;
const OVERHEAD: usize = 256;

pub enum Outgoing {
    /// A notification, or a request of the host's.
    Message(Bytes),
    Response(Response),
}

impl Outgoing {
    pub fn bytes(&self) -> &Bytes {
        match self {
            Self::Message(bytes) | Self::Response(Response { body: bytes, .. }) => bytes,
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
    patience: Option<Duration>,
}

pub struct Inbox {
    receiver: mpsc::UnboundedReceiver<Outgoing>,
    space: Arc<Semaphore>,
}

impl Outlet {
    /// With `patience`, a reader that stalls for that long loses the stream. Use it wherever other
    /// clients share the host.
    pub fn new(patience: Option<Duration>) -> (Self, Inbox) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let space = Arc::new(Semaphore::new(CAPACITY));
        (Self { sender, space: space.clone(), patience }, Inbox { receiver, space })
    }

    /// Waits for space. False if the reader has gone.
    pub async fn send(&self, message: Outgoing) -> bool {
        let space = self.space.acquire_many(message.cost());
        let space = match self.patience {
            Some(patience) => tokio::time::timeout(patience, space).await.inspect_err(|_| self.space.close()).ok(),
            None => Some(space.await),
        };
        space.and_then(Result::ok).map(|space| space.forget()).is_some() && self.sender.send(message).is_ok()
    }

    /// Whether other clients share the host.
    pub fn is_shared(&self) -> bool {
        self.patience.is_some()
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
    /// `None` once every outlet is gone, or one has lost patience.
    pub async fn next(&mut self) -> Option<Outgoing> {
        let message = self.receiver.recv().await;
        self.taken(message)
    }

    pub fn next_if_ready(&mut self) -> Option<Outgoing> {
        let message = self.receiver.try_recv().ok();
        self.taken(message)
    }

    fn taken(&self, message: Option<Outgoing>) -> Option<Outgoing> {
        message.filter(|_| !self.space.is_closed()).inspect(|message| self.space.add_permits(message.cost() as usize))
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.space.close();
    }
}
