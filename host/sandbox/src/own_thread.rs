//! Runs a call that has folders on a thread of its own, so that its file operations can block where they are made.
//!
//! Handing each operation to another thread costs several times what most of them do. A thread that waits for a slow
//! disk holds up nothing else: the call's deadline is kept elsewhere, and the call keeps its permit until it has ended.

use crate::schedule::spawn_at_low_priority;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinError;

/// A slice that takes longer than this is waiting for the disk, so its turn goes to the tenant's other calls.
const LONGEST_TURN: Duration = Duration::from_millis(20);

/// Remembers that the call was woken, even while a slice of it is running.
#[derive(Default)]
struct Wakeup(Notify);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Each slice needs a permit from the tenant's `turns`. If this is dropped, the call stops at the end of its slice.
pub(crate) async fn on_own_thread<F>(mut call: F, turns: &Semaphore) -> Result<F::Output, JoinError>
where
    F: Future<Output: Send> + Unpin + Send + 'static,
{
    let wakeup = Arc::new(Wakeup::default());
    loop {
        let turn = turns.acquire().await;
        let waker = Waker::from(wakeup.clone());
        let mut slice = spawn_at_low_priority(move || {
            let polled = Pin::new(&mut call).poll(&mut Context::from_waker(&waker));
            (call, polled)
        });
        let ended_in_time = tokio::time::timeout(LONGEST_TURN, &mut slice).await;
        drop(turn);
        let ended = match ended_in_time {
            Ok(ended) => ended,
            Err(_) => slice.await,
        };
        match ended? {
            (_, Poll::Ready(outcome)) => return Ok(outcome),
            (unfinished, Poll::Pending) => call = unfinished,
        }
        wakeup.0.notified().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;

    #[tokio::test]
    async fn a_call_that_blocks_lets_another_have_its_turn() {
        let turns = Semaphore::new(1);
        let (sender, receiver) = mpsc::channel();
        let blocked = on_own_thread(Box::pin(async move { receiver.recv().unwrap() }), &turns);
        let other = on_own_thread(Box::pin(async move { sender.send(7).unwrap() }), &turns);
        let (received, _) = tokio::join!(biased; blocked, other);
        assert_eq!(received.unwrap(), 7);
    }

    #[tokio::test]
    async fn a_call_goes_on_after_it_has_yielded_or_waited() {
        let call = async {
            tokio::task::yield_now().await;
            tokio::time::sleep(Duration::from_millis(1)).await;
            "done"
        };
        assert_eq!(on_own_thread(Box::pin(call), &Semaphore::new(1)).await.unwrap(), "done");
    }
}
