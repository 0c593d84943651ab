//! Runs a round in its user's instance of a stateful plugin.

use super::list_check::{check_lists, is_still_served};
use super::output::with_denials;
use super::round::Round;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::excerpt;
use toolbay_protocol::request::Target;
use toolbay_sandbox::contract::Stop;
use toolbay_sandbox::{
    Binding, Caller, Ending, Fault, InstanceSlot, KeptCall, Operation, Outcome, Output, Turn, TurnRequest,
};

/// How long a guest has to return from a cancelled call, if it is to keep its instance.
pub(super) const TIME_TO_STOP: Duration = Duration::from_secs(2);
/// A call that ends just in time does not lose its instance for want of time to list.
const LEAST_LISTING_TIME: Duration = Duration::from_secs(1);
/// A guest may find its lists changed, then its session ended, and then its lists changed again.
const MAX_LIST_CHECKS: usize = 3;

/// The call's tool or prompt has been withheld or removed since the call was resolved, and the call has not run.
pub(super) struct TargetIsGone;

type Work = BoxFuture<'static, Result<Outcome, TargetIsGone>>;

/// If it is dropped before the work has ended, the guest is told so, and goes on for a moment without its caller.
struct CancelOnDrop {
    work: Option<Work>,
    kept: KeptCall,
    revoked: CancellationToken,
}

pub(super) async fn run(
    binding: Arc<Binding>,
    operation: Arc<Operation>,
    round: Arc<Round>,
    turn: Option<Arc<Turn>>,
    timeout: Duration,
) -> Result<Outcome, TargetIsGone> {
    let takes_turns = turn.is_some();
    let permit = round.instance_permit.as_ref().expect("a stateful plugin's round has one");
    let kept = KeptCall {
        slot: permit.slot().clone(),
        idle_limit: round.plugin.settings().idle.or(round.info.app.default_idle_limit),
        cancelled: CancellationToken::new(),
        answer_timeout: round.plugin.settings().answer_timeout,
        turn,
    };
    let mut guard = CancelOnDrop { work: None, kept: kept.clone(), revoked: round.info.access.revoked().clone() };
    let outcome = if takes_turns {
        // Stopping the guest would end the user's other calls, so at its timeout the call is cancelled instead.
        let work = call_and_list(binding, kept, operation, round, timeout.saturating_add(TIME_TO_STOP));
        match tokio::time::timeout(timeout, guard.work.insert(Box::pin(work))).await {
            Ok(outcome) => outcome,
            Err(_) => return Ok(Outcome::timed_out(timeout)),
        }
    } else {
        guard.work.insert(Box::pin(call_and_list(binding, kept, operation, round, timeout))).await
    };
    guard.work = None;
    outcome
}

/// Runs the guest again each time that it asks to have its lists checked first.
async fn call_with_checks(
    binding: &Arc<Binding>,
    kept: &KeptCall,
    turn: &Turn,
    operation: Arc<Operation>,
    round: &Arc<Round>,
    timeout: Duration,
) -> Result<Outcome, TargetIsGone> {
    let is_under_way = turn.has_stepped_aside() || round.in_task();
    if !is_under_way && !is_still_served(round).await {
        return Err(TargetIsGone);
    }
    let time_left = || timeout.saturating_sub(round.started.elapsed());
    let mut denials = Vec::new();
    let mut checks = 0;
    loop {
        let mut outcome = binding.call_kept(kept, operation.clone(), round.clone(), time_left()).await;
        denials.append(&mut outcome.denials);
        if outcome.returned.is_ok() && turn.request() == Some(TurnRequest::CheckLists) {
            turn.take_request();
            checks += 1;
            match Box::pin(check_lists(binding, kept, round, time_left())).await {
                Ok(()) if checks > MAX_LIST_CHECKS => {
                    outcome.returned = Err(Fault::Setup("its lists keep changing".into()))
                }
                Ok(()) if is_still_served(round).await => continue,
                Ok(()) => return Err(TargetIsGone),
                Err(why) => outcome.returned = Err(Fault::Setup(format!("it {why}"))),
            }
        }
        outcome.denials = denials;
        return Ok(outcome);
    }
}

/// Lists that have changed are read while the round still has the instance, so that no list need wait for a call.
async fn call_and_list(
    binding: Arc<Binding>,
    kept: KeptCall,
    operation: Arc<Operation>,
    round: Arc<Round>,
    timeout: Duration,
) -> Result<Outcome, TargetIsGone> {
    let mut outcome = match &kept.turn {
        Some(turn) => Box::pin(call_with_checks(&binding, &kept, turn, operation, &round, timeout)).await?,
        None => binding.call_kept(&kept, operation, round.clone(), timeout).await,
    };
    let changed_lists = round.take_changed_instance_lists();
    // After a timeout the guest may still be stopping, with the instance in its slot.
    let has_timed_out = matches!(outcome.returned, Err(Fault::Timeout(_)));
    if changed_lists.is_empty() || has_timed_out || !kept.slot.is_occupied() {
        return Ok(outcome);
    }
    // A cancelled call has still made its changes.
    let uncancelled = KeptCall { cancelled: CancellationToken::new(), ..kept };
    let time_left = timeout.saturating_sub(round.started.elapsed()).max(LEAST_LISTING_TIME);
    round.begin_listing();
    let listing = binding.call_kept(&uncancelled, Arc::new(Operation::ListAll), round.clone(), time_left).await;
    outcome.denials.extend(listing.denials);
    let replaced = match listing.returned {
        Ok(listed) => round.plugin.replace_instance_lists(round.subject(), &binding.code, listed, changed_lists),
        Err(fault) => Err(format!("it {fault}")),
    };
    if let Err(cause) = replaced {
        let plugin = round.plugin.name();
        let cause = excerpt(&cause);
        tracing::warn!(plugin, tenant = round.info.access.tenant.name(), cause, "cannot list");
        let note = format!("{plugin} changed what it offers, and then failed to list that: {cause}");
        outcome.note = Some(with_denials(note, outcome.note.as_slice()));
    }
    Ok(outcome)
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let Some(work) = self.work.take() else { return };
        self.kept.cancelled.cancel();
        if !std::thread::panicking()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(give_time_to_stop(work, self.kept.slot.clone(), self.revoked.clone()));
        }
    }
}

async fn give_time_to_stop(mut work: Work, slot: Arc<InstanceSlot>, revoked: CancellationToken) {
    tokio::select! {
        biased;
        () = revoked.cancelled() => slot.end(Ending::Revoked),
        _ = tokio::time::timeout(TIME_TO_STOP, &mut work) => {}
    }
}

/// Says that the user's instance has been restarted, if this round's result can show that and no earlier one has.
pub(super) fn restart_note(round: &Round, outcome: &Outcome) -> Option<String> {
    let slot = round.instance_permit.as_ref()?.slot();
    let output = outcome.returned.as_ref().map(|returned| &returned.output);
    if matches!(output, Ok(Output::Stopped(Stop::NeedsInput(_) | Stop::NeedsTask(_)))) {
        return None;
    }
    let why = match round.info.target {
        Target::Tool(_) => slot.take_restart()?,
        Target::Resource(_) if matches!(output, Ok(Output::Stopped(Stop::NotFound))) => return None,
        // These have it only in `_meta`, which a model does not read, so a tool's result must say it again.
        Target::Prompt(_) | Target::Resource(_) => slot.restart()?,
        Target::Completion { .. } => return None,
    };
    Some(format!(
        "{} was restarted, because {why}. What it had in memory from earlier calls is gone.",
        round.plugin.name()
    ))
}
