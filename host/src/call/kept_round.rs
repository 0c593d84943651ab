//! Runs a round in its user's instance of a stateful plugin.

use super::round::Round;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::request::Target;
use toolbay_sandbox::contract::Stop;
use toolbay_sandbox::{Binding, KeptCall, Operation, Outcome, Output};

/// How long a guest has to return from a cancelled call, if it is to keep its instance.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// If it is dropped before the work has ended, the guest is told so, and goes on for a moment without its caller.
struct CancelOnDrop {
    work: Option<BoxFuture<'static, Outcome>>,
    cancelled: CancellationToken,
    revoked: CancellationToken,
}

pub(super) async fn run(
    binding: Arc<Binding>,
    operation: Arc<Operation>,
    round: Arc<Round>,
    timeout: Duration,
) -> Outcome {
    let permit = round.instance_permit.as_ref().expect("a stateful plugin's round has one");
    let kept = KeptCall {
        slot: permit.slot().clone(),
        idle_limit: round.plugin.settings().idle.or(round.info.app.default_idle_limit),
        cancelled: CancellationToken::new(),
    };
    let mut guard =
        CancelOnDrop { work: None, cancelled: kept.cancelled.clone(), revoked: round.info.access.revoked().clone() };
    let work = async move { binding.call_kept(&kept, operation, round, timeout).await };
    let outcome = guard.work.insert(Box::pin(work)).await;
    guard.work = None;
    outcome
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let Some(work) = self.work.take() else { return };
        self.cancelled.cancel();
        if !std::thread::panicking()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(self.revoked.clone().run_until_cancelled_owned(tokio::time::timeout(TIME_TO_STOP, work)));
        }
    }
}

/// Says that the user's instance has been restarted, if this round's result can show that and no earlier one has.
pub(super) fn restart_note(round: &Round, outcome: &Outcome) -> Option<String> {
    let slot = round.instance_permit.as_ref()?.slot();
    let output = outcome.returned.as_ref().map(|returned| &returned.output);
    if matches!(output, Ok(Output::Stopped(Stop::NeedsInput(_) | Stop::NeedsTask(_) | Stop::NotFound))) {
        return None;
    }
    let why = match round.info.target {
        Target::Tool(_) => slot.take_restart()?,
        // These have it only in `_meta`, which a model does not read, so a tool's result must say it again.
        Target::Prompt(_) | Target::Resource(_) => slot.restart()?,
        Target::Completion { .. } => return None,
    };
    Some(format!(
        "{} was restarted, because {why}. What it had in memory from earlier calls is gone.",
        round.plugin.name()
    ))
}
