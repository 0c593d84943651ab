//! Lets a user's calls of one stateful plugin overlap, where the plugin steps aside while it waits.
//!
//! The calls still have the instance one at a time. One that has stepped aside is in no queue. It joins the queue
//! when the guest wakes it, or when no other call is there, so some call is always reading for the others.

use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tokio::sync::watch;

/// A guest that never takes them loses the oldest beyond this many.
const MAX_ABANDONED: usize = 256;

/// The calls that are under way in one user's instance.
#[derive(Default)]
pub struct Turns(watch::Sender<Calls>);

#[derive(Default)]
struct Calls {
    /// Each call's id, and where it stands.
    standings: Vec<(Arc<str>, Standing)>,
    abandoned: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Queued,
    Running,
    SetAside,
}

/// One call's part in the [`Turns`], until it has a result or asks a question.
pub struct Turn {
    turns: Arc<Turns>,
    /// A client can send one paused call twice, so its entry is known by this very string and not by its text.
    call_id: Arc<str>,
    /// Whether the guest keeps something for it, and so must hear if it ends.
    has_stepped_aside: AtomicBool,
    request: Mutex<Option<TurnRequest>>,
}

/// What a guest wants in place of having its result read.
#[derive(Clone, Copy, PartialEq)]
pub enum TurnRequest {
    StepAside,
    CheckLists,
}

impl Calls {
    fn has_any(&self, wanted: Standing) -> bool {
        self.standings.iter().any(|(_, standing)| *standing == wanted)
    }

    fn standing_of(&mut self, call_id: &Arc<str>) -> Option<&mut Standing> {
        self.standings.iter_mut().find(|(id, _)| Arc::ptr_eq(id, call_id)).map(|(_, standing)| standing)
    }

    /// Says whether that call had stepped aside.
    fn wake(&mut self, call_id: &str) -> bool {
        let set_aside =
            self.standings.iter_mut().find(|(id, standing)| **id == *call_id && *standing == Standing::SetAside);
        let Some((_, standing)) = set_aside else { return false };
        *standing = Standing::Queued;
        true
    }

    fn add_abandoned(&mut self, call_id: &str) {
        if self.abandoned.len() == MAX_ABANDONED {
            self.abandoned.remove(0);
        }
        self.abandoned.push(call_id.to_owned());
    }

    /// Wakes the call that came first, if the instance would otherwise stand idle.
    fn keep_instance_busy(&mut self) {
        if !self.has_any(Standing::Queued)
            && !self.has_any(Standing::Running)
            && let Some((_, first)) = self.standings.first_mut()
        {
            *first = Standing::Queued;
        }
    }
}

impl Turn {
    /// The call is taken to be in the instance's queue.
    pub fn join(turns: Arc<Turns>, call_id: String) -> Self {
        let call_id = Arc::<str>::from(call_id);
        turns.0.send_modify(|calls| calls.standings.push((call_id.clone(), Standing::Queued)));
        Self { turns, call_id, has_stepped_aside: false.into(), request: Mutex::default() }
    }

    fn stand(&self, new: Standing) {
        self.turns.0.send_modify(|calls| {
            if let Some(standing) = calls.standing_of(&self.call_id) {
                *standing = new;
            }
            calls.keep_instance_busy();
        });
    }

    /// Has the guest step aside for this call, though it has not woken it.
    pub fn join_queue(&self) {
        self.stand(Standing::Queued);
    }

    /// Lets the guest learn that this call has ended, during the call's own last round.
    pub fn abandon(&self) {
        self.turns.0.send_modify(|calls| calls.add_abandoned(&self.call_id));
    }

    /// Notes that the call has left the queue, and has the instance.
    pub fn begin_round(&self) {
        self.stand(Standing::Running);
    }

    pub fn has_stepped_aside(&self) -> bool {
        self.has_stepped_aside.load(SeqCst)
    }

    /// What the guest asked for before it last returned.
    pub fn request(&self) -> Option<TurnRequest> {
        *self.request.lock()
    }

    pub fn take_request(&self) -> Option<TurnRequest> {
        self.request.lock().take()
    }

    /// Ends when a call that has stepped aside is to join the queue again.
    pub async fn until_woken(&self) {
        let is_awake = |(id, standing): &(_, _)| Arc::ptr_eq(id, &self.call_id) && *standing == Standing::Queued;
        self.until(|calls| calls.standings.iter().any(is_awake)).await;
    }

    /// Notes that the guest has ended the call itself.
    pub fn finish(&self) {
        self.has_stepped_aside.store(false, SeqCst);
    }

    async fn until(&self, condition: impl Fn(&Calls) -> bool) {
        self.turns.0.subscribe().wait_for(condition).await.expect("this has the sender");
    }

    pub(crate) fn ask_for(&self, request: TurnRequest) {
        *self.request.lock() = Some(request);
        if request == TurnRequest::StepAside {
            self.has_stepped_aside.store(true, SeqCst);
            self.stand(Standing::SetAside);
        }
    }

    pub(crate) fn is_instance_wanted(&self) -> bool {
        self.turns.0.borrow().has_any(Standing::Queued)
    }

    pub(crate) async fn until_wanted_or_abandoned(&self) {
        self.until(|calls| calls.has_any(Standing::Queued) || !calls.abandoned.is_empty()).await;
    }

    pub(crate) fn wake_other(&self, call_id: &str) {
        self.turns.0.send_if_modified(|calls| calls.wake(call_id));
    }

    pub(crate) fn take_abandoned(&self) -> Vec<String> {
        let mut abandoned = Vec::new();
        self.turns.0.send_if_modified(|calls| {
            abandoned = std::mem::take(&mut calls.abandoned);
            false
        });
        abandoned
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.turns.0.send_modify(|calls| {
            calls.standings.retain(|(id, _)| !Arc::ptr_eq(id, &self.call_id));
            if self.has_stepped_aside.load(SeqCst) {
                calls.add_abandoned(&self.call_id);
            }
            calls.keep_instance_busy();
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;

    fn is_woken(turn: &Turn) -> bool {
        turn.until_woken().now_or_never().is_some()
    }

    /// The first has stepped aside for the second, which is running.
    fn two_calls() -> (Turn, Turn) {
        let turns = Arc::new(Turns::default());
        let first = Turn::join(turns.clone(), "first".into());
        first.begin_round();
        assert!(!first.is_instance_wanted());
        let second = Turn::join(turns, "second".into());
        assert!(first.is_instance_wanted());
        first.ask_for(TurnRequest::StepAside);
        second.begin_round();
        (first, second)
    }

    #[test]
    fn a_call_that_stepped_aside_waits_until_it_is_woken() {
        let (first, second) = two_calls();
        assert!(!is_woken(&first) && !second.is_instance_wanted());
        second.wake_other("first");
        assert!(is_woken(&first) && second.is_instance_wanted());
    }

    #[test]
    fn it_comes_back_once_the_instance_is_free() {
        let (first, second) = two_calls();
        drop(second);
        assert!(is_woken(&first));
        assert!(first.take_abandoned().is_empty());
    }

    #[test]
    fn the_guest_hears_once_that_it_was_abandoned() {
        let (first, second) = two_calls();
        drop(first);
        assert_eq!(second.take_abandoned(), ["first"]);
        assert!(second.until_wanted_or_abandoned().now_or_never().is_none());
    }
}
