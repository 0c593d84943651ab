//! Tells a guest that a call has ended while it stood aside. No other call may be left from which the guest could hear it.

use super::context::Audience;
use super::history::History;
use super::info::CallInfo;
use super::kept_round::{self, TIME_TO_STOP};
use super::round::Round;
use crate::catalog::Plugin;
use crate::tenant::{GateRequest, Queueing};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use toolbay_protocol::Error;
use toolbay_sandbox::{Binding, Operation, Turn};

/// What it takes to repeat the call once more.
pub(super) struct LastRound {
    pub info: Arc<CallInfo>,
    pub plugin: Arc<Plugin>,
    pub binding: Arc<Binding>,
    pub operation: Arc<Operation>,
    pub history: Arc<History>,
    pub audience: Arc<dyn Audience>,
    pub only_tells: bool,
    /// A call that has ended cannot be put on record, so the guest may send something only if an earlier round did that.
    pub is_on_record: bool,
}

impl LastRound {
    /// If it does not get the instance in time, the guest hears of the end during its next call.
    pub async fn run(self, turn: Arc<Turn>) {
        turn.join_queue();
        let _nobody_waits_for_it = tokio::time::timeout(TIME_TO_STOP, self.admit_and_run(turn)).await;
    }

    async fn admit_and_run(self, turn: Arc<Turn>) -> Result<(), Error> {
        let Self { info, plugin, binding, operation, history, audience, only_tells, is_on_record } = self;
        let request = GateRequest { timeout: TIME_TO_STOP, is_long: false, queueing: Queueing::AcceptedTask };
        let instance_permit = info.access.instance_permit(&plugin.gate, plugin.name(), request).await?;
        let permit = info.access.tenant.call_permit(&plugin.gate, plugin.name(), request).await?;
        // It must not start an instance, or run with code or grants that have been replaced.
        let has_old_code = plugin.serves_other_code_than(&binding.code);
        if plugin.is_replaced() || has_old_code || !instance_permit.slot().is_occupied() {
            return Ok(());
        }
        // The instance's other requests stay open for as long as this says, so it is a whole call's timeout.
        let timeout = plugin.settings().timeout;
        let round = Round::new(info, plugin, history, audience, only_tells, Arc::new(permit), Some(instance_permit));
        round.is_on_record.store(is_on_record, SeqCst);
        turn.begin_round();
        turn.abandon();
        let _it_has_no_result = kept_round::run(binding, operation, round, Some(turn.clone()), timeout).await;
        turn.finish();
        Ok(())
    }
}
