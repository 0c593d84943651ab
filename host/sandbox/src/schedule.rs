//! Where guests run.
//!
//! A call starts on the thread that received it, because a hop to another costs more than most
//! calls do. Once it outlasts its first time slice it moves to background threads of lower
//! priority, where tenants take turns.

use std::future::poll_fn;
use std::num::NonZero;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::Duration;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

const TICK: Duration = Duration::from_millis(1);
/// The first tick may come at once, so a slice is at least one whole tick.
pub(crate) const SLICE_TICKS: u64 = 2;
/// Waking the ticker is a system call, so it stays awake through the gaps in a burst of calls.
const IDLE_TICKS: u32 = 50;

pub static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

static BACKGROUND: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(*CORES).thread_name("toolbay-long").on_thread_start(|| lower_priority(Urgency::Awaited));
    // Each poll is a whole slice, so look for timers, I/O and new calls after every one.
    builder.event_interval(1).global_queue_interval(1).enable_all().build().expect("cannot start threads")
});

/// As a niceness.
#[derive(Clone, Copy)]
pub(crate) enum Urgency {
    Awaited = 5,
    Spare = 15,
}

/// Lets the threads that do I/O run first. Only Linux has a priority for each thread.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn lower_priority(urgency: Urgency) {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(urgency as i32);
}

/// Runs a compiler. In a shared pool a small component would wait for every function of a large one.
pub(crate) fn with_own_threads<T: Send>(urgency: Urgency, work: impl FnOnce() -> T + Send) -> anyhow::Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| lower_priority(urgency)).build()?;
    Ok(pool.install(work))
}

/// Advances each engine's epoch while any guest runs, and rests otherwise.
pub(crate) struct Ticker {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    recent: AtomicBool,
    resting: AtomicBool,
    engines: parking_lot::Mutex<Vec<wasmtime::Engine>>,
}

impl Ticker {
    pub fn start(engine: &wasmtime::Engine) -> std::io::Result<Self> {
        let activity = Arc::new(Activity { engines: vec![engine.clone()].into(), ..Default::default() });
        let seen = activity.clone();
        let tick = move || {
            let mut idle = IDLE_TICKS;
            while !seen.engines.lock().is_empty() {
                if idle >= IDLE_TICKS {
                    seen.resting.store(true, SeqCst);
                    if seen.running.load(SeqCst) == 0 {
                        thread::park();
                    }
                    seen.resting.store(false, SeqCst);
                }
                thread::sleep(TICK);
                seen.engines.lock().iter().for_each(wasmtime::Engine::increment_epoch);
                let active = seen.recent.swap(false, SeqCst) || seen.running.load(SeqCst) > 0;
                idle = if active { 0 } else { idle + 1 };
            }
        };
        let thread = thread::Builder::new().name("toolbay-ticker".into()).spawn(tick)?.thread().clone();
        Ok(Self { activity, thread })
    }

    pub fn add(&self, engine: &wasmtime::Engine) {
        self.activity.engines.lock().push(engine.clone());
    }

    /// Has the epoch advance whenever `guest` runs, and not while it waits.
    pub async fn while_polling<F: Future>(&self, guest: F) -> F::Output {
        let mut guest = pin!(guest);
        poll_fn(|context| self.during(|| guest.as_mut().poll(context))).await
    }

    fn during<T>(&self, guest: impl FnOnce() -> T) -> T {
        self.activity.running.fetch_add(1, SeqCst);
        // Reading it is cheaper than writing it, when every core does.
        if !self.activity.recent.load(SeqCst) {
            self.activity.recent.store(true, SeqCst);
        }
        if self.activity.resting.load(SeqCst) {
            self.thread.unpark();
        }
        let outcome = guest();
        self.activity.running.fetch_sub(1, SeqCst);
        outcome
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.activity.engines.lock().clear();
        self.thread.unpark();
    }
}

/// Whether a binding's calls have been brief lately. If not, they start in the background, and take no slice at all
/// from the threads that serve everyone.
#[derive(Default)]
pub(crate) struct Pace {
    /// A long call adds `BRIEF_CALLS_PER_LONG_CALL`, and a brief one takes one away.
    debt: AtomicU32,
}

impl Pace {
    const BRIEF_CALLS_PER_LONG_CALL: u32 = 8;

    /// One long call changes nothing, since any call can lose its processor for a while.
    pub fn is_brief(&self) -> bool {
        self.debt.load(SeqCst) <= Self::BRIEF_CALLS_PER_LONG_CALL
    }

    pub fn note_long_call(&self) {
        self.debt.fetch_add(Self::BRIEF_CALLS_PER_LONG_CALL, SeqCst);
    }

    pub fn note_brief_call(&self) {
        // It fails only where there is no debt.
        let _ = self.debt.fetch_update(SeqCst, SeqCst, |debt| debt.checked_sub(1));
    }
}

/// Like `tokio::time::timeout`, but the time counts from when the work first waits, which most never does.
pub async fn within<F: Future>(timeout: Duration, mut work: Pin<&mut F>) -> Option<F::Output> {
    match futures_util::poll!(&mut work) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => Box::pin(tokio::time::timeout(timeout, work)).await.ok(),
    }
}

/// Polls `call` in place until it ends, or until `outlasted` is set.
pub(crate) async fn in_place<F: Future + Unpin>(call: &mut F, outlasted: &AtomicBool) -> Option<F::Output> {
    poll_fn(|context| match Pin::new(&mut *call).poll(context) {
        Poll::Pending if outlasted.load(SeqCst) => Poll::Ready(None),
        polled => polled.map(Some),
    })
    .await
}

/// Called within a call, it has the rest of that call run in the background.
pub(crate) async fn leave_place(outlasted: &AtomicBool) {
    outlasted.store(true, SeqCst);
    tokio::task::yield_now().await;
}

/// Runs the host's own long work on a thread of the same low priority as long calls.
pub fn spawn_at_low_priority<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let runtime = Handle::current();
    BACKGROUND.spawn_blocking(move || {
        // Tasks and timers that the work makes belong with its caller, and not with long calls.
        let _runtime = runtime.enter();
        work()
    })
}

pub(crate) enum Background<F: Future> {
    Finished(F::Output),
    /// The call is given back unfinished.
    MustMove(F),
}

/// Runs `call` in the background until it ends or `must_move`, and stops it if dropped. Each slice needs a permit from
/// the tenant's `turns`, so a tenant with many calls gets no more of the processors than one with few.
pub(crate) async fn in_background<F>(
    mut call: F,
    turns: Arc<Semaphore>,
    must_move: impl Fn() -> bool + Send + 'static,
) -> Result<Background<F>, tokio::task::JoinError>
where
    F: Future<Output: Send> + Unpin + Send + 'static,
{
    let take_turns = async move {
        loop {
            if must_move() {
                return Background::MustMove(call);
            }
            let turn = turns.acquire().await;
            if let Poll::Ready(outcome) = futures_util::poll!(&mut call) {
                return Background::Finished(outcome);
            }
            drop(turn);
            // `call` has this task's waker.
            futures_util::pending!();
        }
    };
    AbortOnDropHandle::new(BACKGROUND.spawn(take_turns)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_long_calls_send_a_binding_to_the_background_until_it_is_brief_again() {
        let pace = Pace::default();
        pace.note_long_call();
        assert!(pace.is_brief());
        pace.note_long_call();
        for _ in 0..Pace::BRIEF_CALLS_PER_LONG_CALL {
            assert!(!pace.is_brief());
            pace.note_brief_call();
        }
        assert!(pace.is_brief());
    }
}
