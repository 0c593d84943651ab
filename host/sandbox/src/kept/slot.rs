//! Where one user's instance of one plugin stays between calls.

use super::live::LiveInstance;
use crate::activity::Activity;
use crate::call::Binding;
use crate::ending::Ending;
use crate::eviction::{CostOfEnding, Evictable, Evictor, IdleMark, IdlePeriod};
use crate::grant::Grants;
use crate::meter::MemoryCharge;
use crate::terms::Terms;
use parking_lot::{Mutex, MutexGuard};
use std::any::Any;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;

/// It holds one instance at most, and remembers why the last one ended. Its owner must make one call at a time.
#[derive(Default)]
pub struct InstanceSlot(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    occupant: Option<Box<Occupant>>,
    /// Why the last instance ended, until another starts.
    ending: Option<Ending>,
    /// Why the one before this instance ended, until a caller has been told.
    restart: Option<Ending>,
}

/// What is known of an instance whether it is idle or a call has it.
struct Occupant {
    idle: Option<IdleInstance>,
    digest: String,
    terms: Arc<Terms>,
    activity: Arc<Activity>,
    evictor: Arc<Evictor>,
    /// Why it must end once the call that has it does.
    ending_due: Option<Ending>,
    companion: Option<Arc<dyn Any + Send + Sync>>,
}

struct IdleInstance {
    mark: IdleMark,
    instance: LiveInstance,
    _handles: MemoryCharge,
    _timer: Option<AbortOnDropHandle<()>>,
}

impl InstanceSlot {
    pub fn is_occupied(&self) -> bool {
        self.0.lock().occupant.is_some()
    }

    /// A call that is running may finish first.
    pub fn end(&self, why: Ending) {
        self.end_if(why, |_| true);
    }

    pub fn end_if_grants_differ(&self, grants: &Grants) {
        self.end_if(Ending::GrantsChanged, |occupant| *occupant.terms.grants != *grants);
    }

    pub fn end_if_code_differs(&self, digest: &str) {
        self.end_if(Ending::CodeChanged, |occupant| occupant.digest != digest);
    }

    /// Why an instance was started in place of an earlier one, if nobody has taken that news yet.
    pub fn restart(&self) -> Option<Ending> {
        self.0.lock().restart.clone()
    }

    /// Why an instance ended, if no tool's result has said so yet.
    pub fn untold_ending(&self) -> Option<Ending> {
        let contents = self.0.lock();
        contents.ending.clone().or_else(|| contents.restart.clone())
    }

    pub fn take_restart(&self) -> Option<Ending> {
        self.0.lock().restart.take()
    }

    /// Keeps something of the host's for as long as the instance lives, in place of what it had.
    pub fn set_companion(&self, companion: Arc<dyn Any + Send + Sync>) {
        let mut replaced = Some(companion);
        if let Some(occupant) = &mut self.0.lock().occupant {
            std::mem::swap(&mut occupant.companion, &mut replaced);
        }
    }

    pub fn companion<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.0.lock().occupant.as_ref()?.companion.clone()?.downcast().ok()
    }

    fn end_if(&self, why: Ending, applies: impl FnOnce(&Occupant) -> bool) {
        let mut contents = self.0.lock();
        let Some(occupant) = contents.occupant.as_mut().filter(|occupant| applies(occupant)) else { return };
        if occupant.idle.is_some() {
            vacate(contents, why);
        } else {
            occupant.ending_due.get_or_insert(why);
        }
    }

    pub(super) fn activity(&self) -> Option<Arc<Activity>> {
        Some(self.0.lock().occupant.as_ref()?.activity.clone())
    }

    /// Whoever gets the instance must `put_back` or `discard` it.
    pub(super) fn take(&self) -> Option<LiveInstance> {
        let idle = self.0.lock().occupant.as_mut()?.idle.take()?;
        Some(idle.instance)
    }

    /// Notes that a call has started an instance, which it must `put_back` or `discard`.
    pub(super) fn occupy(&self, binding: &Binding, activity: Arc<Activity>) {
        let mut contents = self.0.lock();
        if let Some(ending) = contents.ending.take() {
            contents.restart = Some(ending);
        }
        contents.occupant = Some(Box::new(Occupant {
            idle: None,
            digest: binding.code.digest.clone(),
            terms: binding.terms.clone(),
            activity,
            evictor: binding.sandbox.evictor.clone(),
            ending_due: None,
            companion: None,
        }));
    }

    pub(super) fn put_back(self: &Arc<Self>, mut instance: LiveInstance, idle_limit: Option<Duration>) {
        let handles = match instance.prepare_to_idle() {
            Ok(handles) => handles,
            Err(fault) => return self.discard(Ending::after(&fault)),
        };
        let mut contents = self.0.lock();
        let occupant = contents.occupant.as_mut().expect("an instance that a call has cannot end");
        if let Some(why) = occupant.ending_due.take() {
            return vacate(contents, why);
        }
        let bytes = instance.counted_bytes() + handles.bytes();
        let mark = instance.permit.mark_idle(Arc::<Self>::downgrade(self), bytes, CostOfEnding::State);
        let timer = idle_limit.map(|limit| end_after(limit, Arc::downgrade(self), mark.period));
        occupant.idle = Some(IdleInstance { mark, instance, _handles: handles, _timer: timer });
    }

    /// Like `discard`, for an instance that asked to end, which is no news to anyone.
    pub(super) fn release(&self) {
        let Some(occupant) = self.0.lock().occupant.take() else { return };
        let terms = &occupant.terms;
        tracing::info!(plugin = terms.plugin, tenant = terms.share.tenant, cause = "it asked to", "instance ended");
    }

    /// Notes that the instance which a call had has ended.
    pub(super) fn discard(&self, why: Ending) {
        let mut contents = self.0.lock();
        let due = contents.occupant.as_mut().and_then(|occupant| occupant.ending_due.take());
        vacate(contents, due.unwrap_or(why));
    }
}

/// The instance and its companion are dropped outside the lock, since that is slow and may lead back here.
fn vacate(mut contents: MutexGuard<Contents>, why: Ending) {
    let Some(occupant) = contents.occupant.take() else { return };
    contents.ending = Some(why.clone());
    drop(contents);
    let terms = &occupant.terms;
    tracing::info!(plugin = terms.plugin, tenant = terms.share.tenant, cause = why.to_string(), "instance ended");
    occupant.evictor.count_ending(&why);
}

fn end_after(limit: Duration, slot: Weak<InstanceSlot>, period: IdlePeriod) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(limit).await;
        if let Some(slot) = slot.upgrade() {
            slot.end_if_still_idle(period, Ending::Idle(limit));
        }
    }))
}

impl Evictable for InstanceSlot {
    fn end_if_still_idle(&self, period: IdlePeriod, why: Ending) {
        self.end_if(why, |occupant| occupant.idle.as_ref().is_some_and(|idle| idle.mark.period == period));
    }
}
