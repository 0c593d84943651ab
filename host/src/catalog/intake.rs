//! Bounds the memory of the messages that the host holds for its clients, and each tenant's part of it.

use bytes::Bytes;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::Error;

/// What a message costs besides its own bytes. This also bounds their number.
const OVERHEAD: usize = 8 << 10;
/// Enough for a few of the largest messages.
const LEAST: usize = 64 << 20;

#[derive(Clone)]
pub struct Intakes {
    /// Requests that are not yet answered.
    pub requests: Intake,
    /// Responses that are not yet read.
    pub unread: Intake,
    pub listeners: Intake,
    /// Tasks and their results.
    pub tasks: Intake,
}

#[derive(Clone)]
pub struct Intake {
    tenant: Option<Arc<Semaphore>>,
    host: Arc<Semaphore>,
    total: usize,
}

pub struct Room(Mutex<[Option<OwnedSemaphorePermit>; 2]>);

impl Room {
    /// Gives it up ahead of the last drop.
    pub fn release(&self) {
        *self.0.lock() = [None, None];
    }
}

impl Intakes {
    /// In proportion to the memory that calls may take.
    pub fn of_host(memory: u64) -> Self {
        let [requests, unread, listeners, tasks] = [8, 8, 16, 16].map(|divisor| {
            let total = (memory / divisor).clamp(LEAST as u64, 1 << 31) as usize;
            Intake { tenant: None, host: Arc::new(Semaphore::new(total)), total }
        });
        Self { requests, unread, listeners, tasks }
    }

    /// One tenant's, which can fill a quarter of the host's.
    pub fn part(&self) -> Self {
        let [requests, unread, listeners, tasks] =
            [&self.requests, &self.unread, &self.listeners, &self.tasks].map(|whole| {
                let total = (whole.total / 4).max(LEAST / 2);
                Intake { tenant: Some(Arc::new(Semaphore::new(total))), host: whole.host.clone(), total }
            });
        Self { requests, unread, listeners, tasks }
    }
}

impl Intake {
    fn cost(&self, bytes: usize) -> u32 {
        (bytes + OVERHEAD).min(self.total) as u32
    }

    pub async fn wait_for(&self, bytes: usize) -> Room {
        let own = match self.tenant.clone() {
            Some(free) => free.acquire_many_owned(self.cost(bytes)).await.ok(),
            None => None,
        };
        Room([own, self.host.clone().acquire_many_owned(self.cost(bytes)).await.ok()].into())
    }

    pub fn take(&self, bytes: usize) -> Result<Room, Error> {
        let take = |free: &Arc<Semaphore>, code, who| {
            let full = |_| Error::new(code, format!("{who} has too many requests in progress; try again later"));
            free.clone().try_acquire_many_owned(self.cost(bytes)).map_err(full)
        };
        let own = self.tenant.as_ref().map(|free| take(free, Error::OVER_QUOTA, "this tenant")).transpose()?;
        Ok(Room([own, Some(take(&self.host, Error::BUSY, "the host")?)].into()))
    }

    /// The same bytes, which hold their room until the last of them has been written or dropped.
    pub async fn hold(&self, bytes: Bytes) -> Bytes {
        if bytes.len() < OVERHEAD {
            return bytes;
        }
        let room = self.wait_for(bytes.len()).await;
        holding(bytes, room)
    }
}

/// The same bytes, which keep `held` until they are dropped.
pub fn holding<T: Send + 'static>(bytes: Bytes, held: T) -> Bytes {
    struct Owner<T>(Bytes, T);
    impl<T> AsRef<[u8]> for Owner<T> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Owner(bytes, held))
}
