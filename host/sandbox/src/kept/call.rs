//! The path of a call that runs in a kept instance.

use super::live::LiveInstance;
use super::slot::InstanceSlot;
use crate::activity::Activity;
use crate::call::{Binding, Outcome, Returned, measure, redact, size_if_large};
use crate::call_context::CallContext;
use crate::caller::Caller;
use crate::contract::Stop;
use crate::dispatch;
use crate::ending::Ending;
use crate::fault::Fault;
use crate::kept_caller::KeptCaller;
use crate::meter::MemoryCharge;
use crate::operation::{Operation, Output};
use crate::turn::Turn;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// Says where a call finds its instance, and on which terms it leaves it there.
#[derive(Clone, Default)]
pub struct KeptCall {
    pub slot: Arc<InstanceSlot>,
    /// The instance ends if no other call has come after this long.
    pub idle_limit: Option<Duration>,
    /// The guest can see it, and so return early and keep its instance.
    pub cancelled: CancellationToken,
    /// If the call asks a question, the instance's requests may go on for this much longer.
    pub answer_timeout: Duration,
    /// It is there if the plugin takes turns.
    pub turn: Option<Arc<Turn>>,
}

/// A call's hold on the slot. However the call ends, dropping this leaves the slot ready for the next.
struct Occupation {
    kept: KeptCall,
    call: Arc<CallContext>,
    caller: Arc<KeptCaller>,
    deadline: Instant,
    instance: Option<LiveInstance>,
    guest: GuestState,
}

enum GuestState {
    /// It has not been entered, or has returned.
    Sound,
    Running,
    Failed(Ending),
}

impl Binding {
    /// Runs `operation` in the slot's instance, which it starts if there is none that suits.
    ///
    /// Dropping the future stops the guest and ends the instance. The slot is free once `caller` has been dropped.
    pub async fn call_kept(
        self: &Arc<Self>,
        kept: &KeptCall,
        operation: Arc<Operation>,
        caller: Arc<dyn Caller>,
        timeout: Duration,
    ) -> Outcome {
        let deadline = Instant::now() + timeout;
        kept.slot.end_if_code_differs(&self.code.digest);
        kept.slot.end_if_grants_differ(&self.terms.grants);
        let activity = kept.slot.activity().unwrap_or_else(|| Arc::new(Activity::new(self.terms.limits.output)));
        let caller = Arc::new(KeptCaller::new(caller, kept.cancelled.clone(), activity, kept.turn.as_ref()));
        let resources = self.resources.clone();
        let Ok(call) =
            CallContext::new(self.terms.clone(), resources, caller.clone(), Some(caller.clone()), timeout).await
        else {
            return Outcome::timed_out(timeout);
        };
        let call = Arc::new(call);
        let occupation = Occupation {
            kept: kept.clone(),
            call: call.clone(),
            caller,
            deadline,
            instance: None,
            guest: GuestState::Sound,
        };
        let time_left = deadline.saturating_duration_since(Instant::now());
        self.conclude(self.clone().run_kept(operation, occupation), &call, time_left, timeout).await
    }

    async fn run_kept(self: Arc<Self>, operation: Arc<Operation>, mut held: Occupation) -> Result<Returned, Fault> {
        let call = held.call.clone();
        let output_limit = self.check_before_running(&operation, &call)?;
        held.take_or_start(&self).await?;
        let mut output = held.run_guest(&self, &operation).await?;

        if let Output::Stopped(Stop::NeedsInput(_)) = &output
            && let Some(time) = held.deadline.checked_add(held.kept.answer_timeout)
        {
            held.caller.activity.keep_open_until(time);
        }
        // A request may go out after the call has ended, when it is too late to put the call on record.
        let has_stepped_aside = held.kept.turn.as_ref().is_some_and(|turn| turn.has_stepped_aside());
        if held.caller.has_begun_request.load(SeqCst) || has_stepped_aside {
            call.allow_side_effects().await;
        }
        for denial in held.caller.activity.take_late_denials() {
            call.record(denial);
        }
        let mut charge = None;
        if let Some(size) = size_if_large(&mut output, output_limit)? {
            charge = Some(MemoryCharge::take(&call, size)?);
        }
        redact(&mut output, &call, charge.is_some(), output_limit).await?;
        if operation.is_listing()
            && let Some(instance) = &mut held.instance
        {
            instance.charge_for_lists(measure(&mut output))?;
        }
        Ok(Returned { output, memory_if_large: charge, instance: None })
    }
}

impl Occupation {
    async fn take_or_start(&mut self, binding: &Binding) -> Result<(), Fault> {
        if self.kept.cancelled.is_cancelled() {
            return Err(Fault::Setup("the call was cancelled".into()));
        }
        self.caller.activity.phase.send_modify(|phase| phase.idle_with_deadline = None);
        self.instance = self.kept.slot.take();
        if let Some(Err(why)) = self.instance.as_ref().map(|instance| instance.check_fit_for(&self.call)) {
            self.instance = None;
            self.kept.slot.discard(why);
        }
        let Some(instance) = &mut self.instance else {
            let code = binding.code.linked();
            let spare = binding.sandbox.spares.take(&code);
            self.instance = Some(LiveInstance::new(code, spare, &self.call)?);
            self.kept.slot.occupy(binding, self.caller.activity.clone());
            return Ok(());
        };
        if instance.can_act_without_asking() && !self.call.allow_side_effects().await {
            return Err(Fault::Setup(
                "it has a folder open for writing or a connection, and this call is not on record".into(),
            ));
        }
        // The guest must be able to tell a server if this call is cancelled, and by then it could not be put on record.
        if self.kept.turn.as_ref().is_some_and(|turn| turn.has_stepped_aside()) {
            self.call.allow_side_effects().await;
        }
        // After a reload the instance has a new binding, which has not seen it use its temporary folder.
        if instance.store.data().temporary_folder.is_some() && !self.call.resources.uses_files.load(SeqCst) {
            self.call.move_to_own_thread().await;
        }
        instance.hand_over(&self.call);
        Ok(())
    }

    async fn run_guest(&mut self, binding: &Binding, operation: &Operation) -> Result<Output, Fault> {
        let LiveInstance { store, guest, code, .. } = self.instance.as_mut().expect("the call has an instance by now");
        self.guest = GuestState::Running;
        let work = async {
            let guest = match *guest {
                Some(guest) => guest,
                None => *guest.insert(code.pre.instantiate_async(&mut *store).await?),
            };
            dispatch::run(operation, code, guest, &mut *store).await
        };
        let ended = binding.sandbox.ticker.while_polling(work).await;
        let ended = ended.map_err(|error| store.data_mut().explain(&error));
        self.guest = match &ended {
            Ok(_) => GuestState::Sound,
            Err(fault) => GuestState::Failed(Ending::after(fault)),
        };
        ended
    }
}

impl Drop for Occupation {
    fn drop(&mut self) {
        self.call.finish_console();
        if let Some(instance) = self.instance.take() {
            let slot = &self.kept.slot;
            match &self.guest {
                GuestState::Sound if self.caller.has_asked_to_end.load(SeqCst) => slot.release(),
                GuestState::Sound => {
                    self.caller.activity.become_idle(self.deadline);
                    slot.put_back(instance, self.kept.idle_limit);
                }
                GuestState::Failed(why) => slot.discard(why.clone()),
                GuestState::Running if self.kept.cancelled.is_cancelled() => slot.discard(Ending::Cancelled),
                GuestState::Running if std::thread::panicking() => slot.discard(Ending::Fault("crashed".into())),
                GuestState::Running => slot.discard(Ending::Timeout),
            }
        }
        self.caller.let_go();
    }
}
