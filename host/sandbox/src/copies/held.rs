//! The starts that one binding uses, and how a call gets a copy of one.

use super::attempts::Attempts;
use super::original::{self, NoCopy};
use super::start::{Key, Start, Starts, key_of};
use crate::call_context::CallContext;
use crate::engine::Sandbox;
use crate::linked::Linked;
use crate::subject::Subject;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

/// The starts that one binding's calls have used last. There is one, unless each subject sees a secret of its own.
#[derive(Default)]
pub(crate) struct HeldStarts(Mutex<HashMap<Option<Subject>, Arc<HeldStart>>>);

struct HeldStart {
    key: Key,
    start: Arc<Start>,
    attempts: Attempts,
}

impl HeldStarts {
    /// The code for `call`'s instance: that of a copy where there can be one, and otherwise `code` itself.
    pub async fn code_for(
        &self,
        code: Arc<Linked>,
        starts: &Starts,
        call: &Arc<CallContext>,
        sandbox: &Sandbox,
    ) -> Arc<Linked> {
        if !code.can_be_copied() {
            return code;
        }
        let held = self.find(&code, call, starts);
        if let Some(for_copies) = held.start.code_for_copies() {
            return for_copies;
        }
        if !held.attempts.is_due() {
            return code;
        }
        Box::pin(held.attempt(&code, call, sandbox)).await.unwrap_or(code)
    }

    fn find(&self, code: &Arc<Linked>, call: &CallContext, starts: &Starts) -> Arc<HeldStart> {
        let key = key_of(code, call);
        let mut holder = None;
        if call.secrets.iter().any(|secret| secret.grant.reveal && secret.is_personal) {
            holder = call.caller.subject().cloned();
        }
        let mut by_holder = self.0.lock();
        if let Some(held) = by_holder.get(&holder)
            && held.key == key
        {
            return held.clone();
        }
        let held = Arc::new(HeldStart { key, start: starts.shared_by_key(key, code), attempts: Attempts::default() });
        if by_holder.len() == by_holder.capacity() {
            by_holder.retain(|_, held| Arc::strong_count(held) > 1 || held.is_last_to_hold_memory());
        }
        by_holder.insert(holder, held.clone());
        held
    }
}

impl HeldStart {
    /// If it is not, then forgetting it loses no start. There is no other bound on the number of subjects.
    fn is_last_to_hold_memory(&self) -> bool {
        Arc::strong_count(&self.start) == 1 && self.start.is_ready()
    }

    /// Runs an original, or waits for the one that is running. It gives the code for copies, if there is any by then.
    async fn attempt(&self, code: &Arc<Linked>, call: &Arc<CallContext>, sandbox: &Sandbox) -> Option<Arc<Linked>> {
        let attempt = self.attempts.begin_or_wait().await;
        if attempt.is_none() || self.start.is_ready() {
            return self.start.code_for_copies();
        }
        let plugin = &call.terms.plugin;
        let tenant = &call.terms.share.tenant;
        let began = Instant::now();
        match original::start(code, call, sandbox).await {
            Ok(started) => {
                tracing::debug!(plugin, tenant, elapsed = ?began.elapsed(), bytes = started.charge.bytes(), "started");
                Some(self.start.keep_if_first(started))
            }
            Err(failure) => {
                self.attempts.note_failure(&failure);
                match failure {
                    NoCopy::Ever(cause) => tracing::info!(plugin, tenant, cause, "it will start again in each call"),
                    NoCopy::Now(cause) => tracing::info!(plugin, tenant, cause, "for now it starts in each call"),
                }
                None
            }
        }
    }
}
