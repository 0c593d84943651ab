//! Who shares a start, and how long it is kept.

use super::original::{self, NoCopy, Started};
use crate::call_context::CallContext;
use crate::ending::Ending;
use crate::engine::Sandbox;
use crate::eviction::{CostOfEnding, Evictable, IdleMark, IdlePeriod, KeptPermit, MAX_KEPT};
use crate::linked::Linked;
use crate::subject::Subject;
use crate::variables;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// Telling the evictor of every use would have all calls meet at its lock.
const MARK_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// A digest of all that an original can learn.
type Key = [u8; 32];

/// One component's starts. Each lasts for as long as some binding holds it.
#[derive(Default)]
pub(crate) struct Starts(Mutex<HashMap<Key, Weak<Start>>>);

/// The starts that one binding's calls have used last. There is one, unless each subject sees a secret of its own.
#[derive(Default)]
pub(crate) struct HeldStarts(Mutex<HashMap<Option<Subject>, Arc<Start>>>);

struct Start {
    key: Key,
    /// The key has this code's address, which must not pass to other code.
    _code: Weak<Linked>,
    /// It is locked while the original runs, so that the calls which come meanwhile wait for that one.
    starting: tokio::sync::Mutex<()>,
    state: Mutex<StartState>,
}

enum StartState {
    /// It has not run, or its memory was needed.
    Absent,
    CannotBeCopied,
    Ready(Ready),
}

struct Ready {
    started: Started,
    mark: IdleMark,
    marked_at: Instant,
    permit: KeptPermit,
}

impl Starts {
    /// The code for `call`'s instance: that of a copy where there can be one, and otherwise `code` itself.
    pub async fn code_for(
        &self,
        code: Arc<Linked>,
        call: &Arc<CallContext>,
        held: &HeldStarts,
        sandbox: &Sandbox,
    ) -> Arc<Linked> {
        if !code.can_be_copied() {
            return code;
        }
        let start = self.find(&code, call, held);
        if let Some(decided) = start.decided_code(&code) {
            return decided;
        }
        Box::pin(start.run(code, call, sandbox)).await
    }

    fn find(&self, code: &Arc<Linked>, call: &CallContext, held: &HeldStarts) -> Arc<Start> {
        let key = key_of(code, call);
        let mut holder = None;
        if call.secrets.iter().any(|secret| secret.grant.reveal && secret.is_personal) {
            holder = call.caller.subject().cloned();
        }
        let mut held = held.0.lock();
        if let Some(start) = held.get(&holder)
            && start.key == key
        {
            return start.clone();
        }
        if held.len() == held.capacity() {
            held.retain(|_, start| Arc::strong_count(start) > 1 || matches!(*start.state.lock(), StartState::Ready(_)));
        }
        let start = self.shared_by_key(key, code);
        held.insert(holder, start.clone());
        start
    }

    fn shared_by_key(&self, key: Key, code: &Arc<Linked>) -> Arc<Start> {
        let mut starts = self.0.lock();
        if let Some(start) = starts.get(&key).and_then(Weak::upgrade) {
            return start;
        }
        if starts.len() == starts.capacity() {
            starts.retain(|_, start| start.strong_count() > 0);
        }
        let state = Mutex::new(StartState::Absent);
        let start = Arc::new(Start { key, _code: Arc::downgrade(code), starting: Default::default(), state });
        starts.insert(key, Arc::downgrade(&start));
        start
    }
}

fn key_of(code: &Arc<Linked>, call: &CallContext) -> Key {
    // A quick first call would otherwise tell one tenant that another has the same secret.
    let mut tenant = None;
    if call.secrets.iter().any(|secret| secret.grant.reveal) {
        tenant = Some(&call.terms.share.tenant);
    }
    let seen = (Arc::as_ptr(code).addr(), tenant, &call.terms.plugin, call.arguments(), variables::of(call));
    Sha256::digest(serde_json::to_vec(&seen).expect("strings and numbers are JSON")).into()
}

impl Start {
    /// It gives `None` if the original has yet to run.
    fn decided_code(self: &Arc<Self>, code: &Arc<Linked>) -> Option<Arc<Linked>> {
        match &mut *self.state.lock() {
            StartState::Absent => None,
            StartState::CannotBeCopied => Some(code.clone()),
            StartState::Ready(ready) => {
                if ready.marked_at.elapsed() > MARK_AGAIN_AFTER {
                    ready.mark = self.mark(&ready.permit, &ready.started);
                    ready.marked_at = Instant::now();
                }
                Some(ready.started.code.clone())
            }
        }
    }

    async fn run(self: Arc<Self>, code: Arc<Linked>, call: &Arc<CallContext>, sandbox: &Sandbox) -> Arc<Linked> {
        let _alone = self.starting.lock().await;
        if let Some(decided) = self.decided_code(&code) {
            return decided;
        }
        let Some((parts, linker)) = &code.parts else { return code };
        let Some(permit) = sandbox.evictor.permit(&call.terms.share, MAX_KEPT) else { return code };
        let plugin = &call.terms.plugin;
        let began = Instant::now();
        match original::start(&code, parts, linker, call, &sandbox.ticker).await {
            Ok(started) => {
                tracing::debug!(plugin, elapsed = ?began.elapsed(), bytes = started.charge.bytes(), "started");
                let for_copies = started.code.clone();
                let mut state = self.state.lock();
                let mark = self.mark(&permit, &started);
                *state = StartState::Ready(Ready { started, mark, marked_at: Instant::now(), permit });
                for_copies
            }
            Err(NoCopy::Ever(cause)) => {
                tracing::info!(plugin, cause, "it will start again in each call");
                *self.state.lock() = StartState::CannotBeCopied;
                code
            }
            Err(NoCopy::Now) => code,
        }
    }

    fn mark(self: &Arc<Self>, permit: &KeptPermit, started: &Started) -> IdleMark {
        permit.mark_idle(Arc::downgrade(self) as Weak<Self>, started.charge.bytes(), CostOfEnding::Time)
    }
}

impl Evictable for Start {
    fn end_if_still_idle(&self, period: IdlePeriod, _: Ending) {
        let mut state = self.state.lock();
        if let StartState::Ready(ready) = &*state
            && ready.mark.period == period
        {
            *state = StartState::Absent;
        }
    }
}
