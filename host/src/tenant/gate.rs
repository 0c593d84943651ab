//! Bounds how many calls run at once, and how many wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use toolbay_protocol::Error;

/// The length of a queue for clients that share the host, unless the config gives one.
const SHARED_QUEUE: usize = 1024;
/// A plugin with a slow schema must leave some of its tenant's workers to the others.
const CHECKS_AT_ONCE: usize = 2;
/// The most calls that one of a tenant's users may have waiting for an instance of their own.
const QUEUE_OF_ONE_USER: usize = 64;
const NEVER_CLOSED: &str = "a gate is never closed";

/// The places for the calls of one plugin, of one tenant, or of the host.
pub struct CallLimit {
    places: Arc<Semaphore>,
    /// Tasks can take only half of the places, so that short calls always find some.
    places_for_tasks: Arc<Semaphore>,
    count: usize,
    queue: Semaphore,
}

impl CallLimit {
    pub fn new(count: usize) -> Self {
        Self::with_queue(count, SHARED_QUEUE)
    }

    fn with_queue(count: usize, queue: usize) -> Self {
        Self {
            places: Arc::new(Semaphore::new(count)),
            places_for_tasks: Arc::new(Semaphore::new(count.div_ceil(2))),
            count,
            queue: Semaphore::new(queue),
        }
    }

    pub fn taken(&self) -> usize {
        self.count - self.places.available_permits()
    }
}

/// Admits one tenant's calls of one plugin. It has fewer places than the host, so it cannot crowd out the others.
pub struct Gate {
    own: CallLimit,
    host: Arc<CallLimit>,
    configured_queue: Option<usize>,
    checks: Arc<Semaphore>,
}

/// What a full queue means for a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Queueing {
    /// Its client shares the host with others, so it is turned away.
    SharedHost,
    /// Its client has the host alone. Unless the config gives a queue, it waits, so that a piped batch loses no call.
    LoneClient,
    /// It is a task that has been accepted, or a call that has stepped aside, so it waits.
    AcceptedTask,
}

/// A round of a call that wants to run.
#[derive(Clone, Copy)]
pub struct GateRequest {
    /// The longest that it may wait.
    pub timeout: Duration,
    /// Whether it has a task's time to run in.
    pub is_long: bool,
    pub queueing: Queueing,
}

/// The right to have one instance.
pub struct CallPermit {
    _places: Vec<OwnedSemaphorePermit>,
    /// How long the call was in the queue.
    pub waited: Duration,
}

/// The right to have one value checked against a schema on a worker.
pub struct CheckPermit {
    _place: OwnedSemaphorePermit,
}

/// Lets so many calls at a time into one kept instance, in the order in which they came.
pub(super) struct InstanceTurns {
    turn: Arc<Semaphore>,
    at_once: usize,
    waiting: AtomicUsize,
    /// If so, its calls may have only a part of the queue.
    is_one_of_several_users: bool,
}

impl InstanceTurns {
    pub fn new(at_once: usize, is_one_of_several_users: bool) -> Self {
        Self { turn: Arc::new(Semaphore::new(at_once)), at_once, waiting: AtomicUsize::new(0), is_one_of_several_users }
    }

    fn refusal(&self, plugin: &str, why: &str) -> Error {
        let count = if self.at_once == 1 { "one".into() } else { self.at_once.to_string() };
        plugin_is_busy(plugin, &format!("it takes {count} of your calls at a time, and {why}"))
    }
}

/// It counts as one for as long as it exists.
struct WaitingCall<'a>(&'a AtomicUsize);

impl<'a> WaitingCall<'a> {
    /// It also gives the count with this call.
    fn count(waiting: &'a AtomicUsize) -> (Self, usize) {
        (Self(waiting), waiting.fetch_add(1, SeqCst) + 1)
    }
}

impl Drop for WaitingCall<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Gate {
    pub fn new(calls: usize, queue: Option<usize>, host: Arc<CallLimit>) -> Self {
        Self {
            own: CallLimit::with_queue(calls, queue.unwrap_or(SHARED_QUEUE)),
            host,
            configured_queue: queue,
            checks: Arc::new(Semaphore::new(CHECKS_AT_ONCE)),
        }
    }

    pub async fn check_permit(&self) -> CheckPermit {
        CheckPermit { _place: self.checks.clone().acquire_owned().await.expect(NEVER_CLOSED) }
    }

    /// The narrowest limit comes first, so a call that waits holds no place that another tenant could use.
    pub async fn enter(
        &self,
        plugin: &str,
        tenant: Option<&CallLimit>,
        request: GateRequest,
    ) -> Result<CallPermit, Error> {
        let limits = [Some(&self.own), tenant, Some(&*self.host)];
        let mut wanted = Vec::with_capacity(2 * limits.len());
        if request.is_long {
            wanted.extend(limits.iter().flatten().map(|limit| &limit.places_for_tasks));
        }
        wanted.extend(limits.iter().flatten().map(|limit| &limit.places));

        let mut taken = Vec::with_capacity(wanted.len());
        for places in &wanted {
            let Ok(place) = Arc::clone(places).try_acquire_owned() else { break };
            taken.push(place);
        }
        if taken.len() == wanted.len() {
            return Ok(CallPermit { _places: taken, waited: Duration::ZERO });
        }

        let _queued = self.join_queues(plugin, tenant, request.queueing)?;
        let arrived = Instant::now();
        let take_the_rest = async {
            for places in wanted.into_iter().skip(taken.len()) {
                taken.push(places.clone().acquire_owned().await.expect(NEVER_CLOSED));
            }
            CallPermit { _places: taken, waited: arrived.elapsed() }
        };
        let too_late = "this call waited its whole timeout for a turn (limits.calls, quota.calls, host.calls)";
        Box::pin(tokio::time::timeout(request.timeout, take_the_rest))
            .await
            .map_err(|_| plugin_is_busy(plugin, too_late))
    }

    /// Waits for the calls that came earlier for the same instance. It holds no place meanwhile, only room in the queue.
    pub(super) async fn take_turn(
        &self,
        plugin: &str,
        turns: &InstanceTurns,
        tenant: Option<&CallLimit>,
        request: GateRequest,
    ) -> Result<OwnedSemaphorePermit, Error> {
        if let Ok(turn) = turns.turn.clone().try_acquire_owned() {
            return Ok(turn);
        }
        let (_waiting, calls_waiting) = WaitingCall::count(&turns.waiting);
        let own_part = self.configured_queue.unwrap_or(SHARED_QUEUE).div_ceil(2).min(QUEUE_OF_ONE_USER);
        if turns.is_one_of_several_users && self.bounds_queue(request.queueing) && calls_waiting > own_part {
            return Err(turns.refusal(plugin, "too many are waiting"));
        }
        let _queued = self.join_queues(plugin, tenant, request.queueing)?;
        match tokio::time::timeout(request.timeout, turns.turn.clone().acquire_owned()).await {
            Ok(turn) => Ok(turn.expect(NEVER_CLOSED)),
            Err(_) => Err(turns.refusal(plugin, "this one waited its whole timeout for the others")),
        }
    }

    fn bounds_queue(&self, queueing: Queueing) -> bool {
        match queueing {
            Queueing::SharedHost => true,
            Queueing::LoneClient => self.configured_queue.is_some(),
            Queueing::AcceptedTask => false,
        }
    }

    fn join_queues<'a>(
        &'a self,
        plugin: &str,
        tenant: Option<&'a CallLimit>,
        queueing: Queueing,
    ) -> Result<Vec<SemaphorePermit<'a>>, Error> {
        if !self.bounds_queue(queueing) {
            return Ok(Vec::new());
        }
        let own_is_full = |_| plugin_is_busy(plugin, "its queue is full (limits.calls, limits.queue)");
        let mut queued = vec![self.own.queue.try_acquire().map_err(own_is_full)?];
        if let Some(tenant) = tenant {
            let message = "this tenant has too many calls waiting (quota.calls); try again later";
            queued.push(tenant.queue.try_acquire().map_err(|_| Error::new(Error::OVER_QUOTA, message))?);
        }
        Ok(queued)
    }
}

/// The error for a call that one of its plugin's limits has turned away.
pub fn plugin_is_busy(plugin: &str, why: &str) -> Error {
    Error::new(Error::BUSY, format!("{plugin} is busy: {why}; try again later"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::{FutureExt, poll};
    use std::pin::pin;

    const SHORT: GateRequest =
        GateRequest { timeout: Duration::from_secs(30), is_long: false, queueing: Queueing::SharedHost };
    const TASK: GateRequest = GateRequest { is_long: true, queueing: Queueing::AcceptedTask, ..SHORT };

    fn gate(calls: usize, queue: Option<usize>) -> Gate {
        Gate::new(calls, queue, Arc::new(CallLimit::new(100)))
    }

    /// `None` if the call would wait, and otherwise the code of its refusal, if any.
    fn try_enter(gate: &Gate, tenant: Option<&CallLimit>, request: GateRequest) -> Option<Option<i64>> {
        gate.enter("p", tenant, request).now_or_never().map(|entered| entered.err().map(|error| error.code))
    }

    #[tokio::test]
    async fn a_call_waits_for_a_place_and_the_next_finds_the_queue_full() {
        let gate = gate(1, Some(1));
        let running = gate.enter("p", None, SHORT).await.unwrap();
        let mut waiting = pin!(gate.enter("p", None, SHORT));
        assert!(poll!(&mut waiting).is_pending());
        assert_eq!(try_enter(&gate, None, SHORT), Some(Some(Error::BUSY)));
        assert_eq!(try_enter(&gate, None, TASK), None);
        drop(running);
        assert!(waiting.await.is_ok());
    }

    #[tokio::test]
    async fn a_lone_client_is_turned_away_only_by_a_configured_queue() {
        let lone = GateRequest { queueing: Queueing::LoneClient, ..SHORT };
        let full_tenant = CallLimit::with_queue(0, 0);
        assert_eq!(try_enter(&gate(1, None), Some(&full_tenant), lone), None);
        assert_eq!(try_enter(&gate(1, None), Some(&full_tenant), SHORT), Some(Some(Error::OVER_QUOTA)));
        assert_eq!(try_enter(&gate(0, Some(0)), None, lone), Some(Some(Error::BUSY)));
    }

    #[tokio::test]
    async fn tasks_leave_half_of_the_places_to_short_calls() {
        let gate = gate(2, None);
        let _task = gate.enter("p", None, TASK).await.unwrap();
        assert_eq!(try_enter(&gate, None, TASK), None);
        assert_eq!(try_enter(&gate, None, SHORT), Some(None));
    }

    #[tokio::test]
    async fn a_call_that_waits_for_its_tenant_holds_no_place_of_the_host() {
        let gate = gate(5, None);
        let tenant = CallLimit::new(1);
        let _running = gate.enter("p", Some(&tenant), SHORT).await.unwrap();
        let mut waiting = pin!(gate.enter("p", Some(&tenant), SHORT));
        assert!(poll!(&mut waiting).is_pending());
        assert_eq!(gate.host.taken(), 1);
    }

    #[tokio::test]
    async fn one_users_waiting_calls_hold_no_place_and_half_of_the_queue() {
        let gate = gate(1, Some(2));
        let ann = InstanceTurns::new(1, true);
        let bob = InstanceTurns::new(1, true);
        let running = gate.take_turn("p", &ann, None, SHORT).await.unwrap();
        let mut waiting = pin!(gate.take_turn("p", &ann, None, SHORT));
        assert!(poll!(&mut waiting).is_pending());
        assert_eq!(gate.take_turn("p", &ann, None, SHORT).await.unwrap_err().code, Error::BUSY);
        assert_eq!(gate.own.taken(), 0);

        let _running_for_bob = gate.take_turn("p", &bob, None, SHORT).await.unwrap();
        assert!(poll!(pin!(gate.take_turn("p", &bob, None, SHORT))).is_pending());
        drop(running);
        assert!(waiting.await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_that_waits_its_whole_timeout_gives_back_what_it_had() {
        let gate = gate(1, Some(1));
        let refusal = gate.enter("p", Some(&CallLimit::new(0)), SHORT).await.err().unwrap();
        assert!(refusal.message.starts_with("p is busy: this call waited its whole timeout"));
        assert_eq!(gate.own.taken(), 0);
        assert_eq!(gate.own.queue.available_permits(), 1);
    }
}
