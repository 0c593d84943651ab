//! What a call keeps while it steps aside for its user's other calls, and so runs as several rounds that count as one.

use super::info::CallInfo;
use super::last_round::LastRound;
use super::round::{Reports, Round};
use crate::catalog::Plugin;
use crate::tenant::{GateRequest, OverlapPermit};
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use toolbay_protocol::Error;
use toolbay_sandbox::{Denial, Outcome, Turn, TurnRequest};

/// As many as one round can have.
const MAX_DENIALS: usize = 8;

pub(super) struct Overlap {
    permit: OverlapPermit,
    reports: Reports,
    denials: Vec<Denial>,
    /// It is there once the call has stepped aside.
    pub last_round: Option<LastRound>,
}

/// The guest must hear that the call has ended, unless it has ended the call itself.
impl Drop for Overlap {
    fn drop(&mut self) {
        if self.has_stepped_aside()
            && !std::thread::panicking()
            && let Some(last_round) = self.last_round.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(last_round.run(self.permit.turn.clone()));
        }
    }
}

impl Overlap {
    pub async fn join(info: &CallInfo, plugin: &Plugin, request: GateRequest) -> Result<Self, Error> {
        let subject = info.access.principal.subject.as_ref();
        let call_id = info.id.to_string();
        let permit = info.access.tenant.overlap_permit(&plugin.gate, plugin.name(), subject, request, call_id).await?;
        Ok(Self { permit, reports: Reports::default(), denials: Vec::new(), last_round: None })
    }

    pub fn has_stepped_aside(&self) -> bool {
        self.permit.turn.has_stepped_aside()
    }

    pub fn begin_round(&mut self, round: &Round) -> Arc<Turn> {
        round.go_on_with(std::mem::take(&mut self.reports));
        self.permit.turn.begin_round();
        self.permit.turn.clone()
    }

    /// Says whether the call has stepped aside. If not, the outcome gets the denials of the rounds in which it did.
    pub fn end_round(&mut self, round: &Round, outcome: &mut Outcome) -> bool {
        self.denials.append(&mut outcome.denials);
        self.denials.truncate(MAX_DENIALS);
        if outcome.returned.is_ok() {
            if self.permit.turn.take_request() == Some(TurnRequest::StepAside) {
                self.reports = round.take_reports();
                return true;
            }
            self.permit.turn.finish();
        }
        outcome.denials = std::mem::take(&mut self.denials);
        false
    }

    pub async fn wait_until_woken(&self, timeout: Duration) {
        // A guest that steps aside for nobody is woken at once, and must not keep the thread by that.
        tokio::task::yield_now().await;
        let _the_next_round_finds_its_time_up = tokio::time::timeout(timeout, self.permit.turn.until_woken()).await;
    }
}
