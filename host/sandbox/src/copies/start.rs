//! Who shares a start, and how long it is kept.

use super::original::Started;
use crate::call_context::CallContext;
use crate::ending::Ending;
use crate::eviction::{CostOfEnding, Evictable, IdleMark, IdlePeriod};
use crate::linked::Linked;
use crate::variables;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// Telling the evictor of every use would have all calls meet at its lock.
const MARK_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// A digest of all that an original can learn.
pub(super) type Key = [u8; 32];

/// One component's starts. Each lasts for as long as some binding holds it.
#[derive(Default)]
pub(crate) struct Starts(Mutex<HashMap<Key, Weak<Start>>>);

/// The place for what an original with one key has left.
pub(super) struct Start {
    /// The key has this code's address, which must not pass to other code.
    _code: Weak<Linked>,
    /// It is `None` until an original has finished, and again once its memory has been needed.
    ready: Mutex<Option<Ready>>,
}

struct Ready {
    mark: IdleMark,
    marked_at: Instant,
    started: Started,
}

pub(super) fn key_of(code: &Arc<Linked>, call: &CallContext) -> Key {
    // A quick first call would otherwise tell one tenant that another has the same secret.
    let mut tenant = None;
    if call.secrets.iter().any(|secret| secret.grant.reveal) {
        tenant = Some(&call.terms.share.tenant);
    }
    let seen = (Arc::as_ptr(code).addr(), tenant, &call.terms.plugin, call.arguments(), variables::of(call));
    Sha256::digest(serde_json::to_vec(&seen).expect("strings and numbers are JSON")).into()
}

impl Starts {
    pub(super) fn shared_by_key(&self, key: Key, code: &Arc<Linked>) -> Arc<Start> {
        let mut starts = self.0.lock();
        if let Some(start) = starts.get(&key).and_then(Weak::upgrade) {
            return start;
        }
        if starts.len() == starts.capacity() {
            starts.retain(|_, start| start.strong_count() > 0);
        }
        let start = Arc::new(Start { _code: Arc::downgrade(code), ready: Mutex::new(None) });
        starts.insert(key, Arc::downgrade(&start));
        start
    }
}

impl Start {
    pub fn is_ready(&self) -> bool {
        self.ready.lock().is_some()
    }

    /// This counts as a use, which puts off the start's eviction.
    pub fn code_for_copies(self: &Arc<Self>) -> Option<Arc<Linked>> {
        let mut ready = self.ready.lock();
        let ready = ready.as_mut()?;
        if ready.marked_at.elapsed() > MARK_AGAIN_AFTER {
            ready.mark = self.mark(&ready.started);
            ready.marked_at = Instant::now();
        }
        Some(ready.started.code.clone())
    }

    /// Gives the code for copies. If another binding's original has finished meanwhile, that one is kept.
    pub fn keep_if_first(self: &Arc<Self>, started: Started) -> Arc<Linked> {
        let mut ready = self.ready.lock();
        let kept = ready.get_or_insert_with(|| Ready { mark: self.mark(&started), marked_at: Instant::now(), started });
        kept.started.code.clone()
    }

    fn mark(self: &Arc<Self>, started: &Started) -> IdleMark {
        started.permit.mark_idle(Arc::downgrade(self) as Weak<Self>, started.charge.bytes(), CostOfEnding::Time)
    }
}

impl Evictable for Start {
    fn end_if_still_idle(&self, period: IdlePeriod, _: Ending) {
        self.ready.lock().take_if(|ready| ready.mark.period == period);
    }
}
