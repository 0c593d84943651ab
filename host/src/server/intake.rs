//! Bounds the memory of all the requests that the host has taken in and not yet answered.

use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::Error;

const TOTAL: usize = 512 << 20;
/// What a request costs besides its own bytes. This also bounds their number.
const OVERHEAD: usize = 8 << 10;

pub struct Intake(Arc<Semaphore>);

pub struct Room(#[expect(dead_code)] OwnedSemaphorePermit);

impl Default for Intake {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(TOTAL)))
    }
}

fn cost(bytes: usize) -> u32 {
    (bytes + OVERHEAD).min(TOTAL) as u32
}

impl Intake {
    /// For a transport that can make its one client wait.
    pub async fn wait_for(&self, bytes: usize) -> Room {
        Room(self.0.clone().acquire_many_owned(cost(bytes)).await.expect("it is never closed"))
    }

    pub fn take(&self, bytes: usize) -> Result<Room, Error> {
        let full = |_| Error::new(Error::BUSY, "the host has too many requests in progress; try again later");
        self.0.clone().try_acquire_many_owned(cost(bytes)).map(Room).map_err(full)
    }
}
