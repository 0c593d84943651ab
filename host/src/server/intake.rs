//! Bounds the memory of a kind of message that the host holds for its clients.

use bytes::Bytes;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::Error;

/// What a message costs besides its own bytes. This also bounds their number.
const OVERHEAD: usize = 8 << 10;

pub struct Intake {
    free: Arc<Semaphore>,
    total: usize,
}

pub struct Room(Mutex<Option<OwnedSemaphorePermit>>);

impl Room {
    /// Gives it up ahead of the last drop.
    pub fn release(&self) {
        self.0.lock().take();
    }
}

impl Intake {
    pub fn new(total: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(total)), total }
    }

    fn cost(&self, bytes: usize) -> u32 {
        (bytes + OVERHEAD).min(self.total) as u32
    }

    pub async fn wait_for(&self, bytes: usize) -> Room {
        Room(self.free.clone().acquire_many_owned(self.cost(bytes)).await.ok().into())
    }

    pub fn take(&self, bytes: usize) -> Result<Room, Error> {
        let full = |_| Error::new(Error::BUSY, "the host has too many requests in progress; try again later");
        self.free.clone().try_acquire_many_owned(self.cost(bytes)).map(|permit| Room(Some(permit).into())).map_err(full)
    }

    /// The same bytes, which hold their room until the last of them has been written or dropped.
    pub async fn hold(&self, bytes: Bytes) -> Bytes {
        struct Held(Bytes, #[expect(dead_code)] Room);
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        if bytes.len() < OVERHEAD {
            return bytes;
        }
        let room = self.wait_for(bytes.len()).await;
        Bytes::from_owner(Held(bytes, room))
    }
}
