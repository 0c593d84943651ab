//! Keeps a call from a tool or a prompt that its user's instance has found to be other than the one that was approved.

use super::round::Round;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::request::Target;
use toolbay_protocol::{List, excerpt};
use toolbay_sandbox::{Binding, Caller, Ending, InstanceSlot, KeptCall, Operation};

/// A guest takes lists that have been read for checked, so its instance must end if the host has not got that far.
struct EndUnlessChecked<'a>(Option<&'a InstanceSlot>);

impl Drop for EndUnlessChecked<'_> {
    fn drop(&mut self) {
        if let Some(slot) = self.0 {
            slot.end(Ending::Fault("could not have its lists checked".into()));
        }
    }
}

/// Reads the instance's lists, which become its user's. The error continues a sentence that begins with its name.
pub(super) async fn check_lists(
    binding: &Arc<Binding>,
    kept: &KeptCall,
    round: &Arc<Round>,
    timeout: Duration,
) -> Result<(), String> {
    let mut guard = EndUnlessChecked(Some(&kept.slot));
    // A call that is cancelled now must not cost the user their instance.
    let uncancelled = KeptCall { cancelled: CancellationToken::new(), ..kept.clone() };
    let listing = binding.call_kept(&uncancelled, Arc::new(Operation::ListAll), round.clone(), timeout).await;
    let listed = listing.returned.map_err(|fault| fault.to_string())?;
    let checked = round.plugin.check_instance_lists(round.subject(), &binding.code, listed).await;
    checked.map_err(|cause| format!("cannot list what it offers: {}", excerpt(&cause)))?;
    guard.0 = None;
    Ok(())
}

/// The lists may have changed since the call was resolved, in this round or in another call's.
pub(super) async fn is_still_served(round: &Round) -> bool {
    let (list, name) = match &round.info.target {
        Target::Tool(name) => (List::Tools, name),
        Target::Prompt(name) => (List::Prompts, name),
        Target::Resource(_) | Target::Completion { .. } => return true,
    };
    round.plugin.loaded_for(round.subject()).await.is_ok_and(|loaded| loaded.listing.offers(list, name))
}
