//! A kept instance, and how it passes from one call to the next.

use crate::call_context::CallContext;
use crate::code::Linked;
use crate::ending::Ending;
use crate::eviction::{KeptPermit, MAX_KEPT};
use crate::fault::Fault;
use crate::instance::State;
use crate::meter::MemoryCharge;
use crate::{filesystem, keyvalue};
use std::sync::Arc;
use wasmtime::Store;
use wasmtime::component::Instance as Guest;

/// What an idle instance counts for beside its own memory: its stack, and what the host keeps for it.
const OVERHEAD: u64 = 128 << 10;
/// What each of its handles counts for, so that a tenant's quota bounds the files that it keeps open too.
const HANDLE_OVERHEAD: u64 = 8 << 10;

pub(super) struct LiveInstance {
    pub store: Store<State>,
    /// It is `None` until the first call has made it.
    pub guest: Option<Guest>,
    /// It stays on one compiler's code, even if another's has become ready.
    pub code: Arc<Linked>,
    pub permit: KeptPermit,
}

impl LiveInstance {
    pub fn new(code: Arc<Linked>, call: &Arc<CallContext>) -> Result<Self, Fault> {
        let Some(permit) = call.resources.evictor.permit(&call.terms.share, MAX_KEPT) else {
            return Err(Fault::Setup(format!("the host has its limit of {MAX_KEPT} kept instances; try again later")));
        };
        let mut store = Store::new(code.pre.engine(), State::default());
        State::assign(&mut store, call);
        Ok(Self { store, guest: None, code, permit })
    }

    /// Says why it cannot serve `call`, for causes that show only once a call has read its secrets and paths.
    pub fn check_fit_for(&self, call: &CallContext) -> Result<(), Ending> {
        let instance = self.store.data();
        for (earlier, secret) in instance.call.secrets.iter().zip(&call.secrets) {
            if secret.grant.reveal && earlier.value() != secret.value() {
                return Err(Ending::SecretChanged(secret.grant.name.clone()));
            }
        }
        if instance.meter.used() > call.terms.limits.memory {
            return Err(Ending::MemoryLimitLowered);
        }
        match &instance.preopens {
            Some(preopens) if !filesystem::are_still_granted(preopens, call) => Err(Ending::FolderChanged),
            _ => Ok(()),
        }
    }

    /// Whether it can change files without asking for a folder, which is where a call is otherwise put on record.
    pub fn has_writable_folder(&self) -> bool {
        let instance = self.store.data();
        instance.preopens.is_some() && instance.call.terms.grants.folders.iter().any(|folder| folder.write)
    }

    pub fn hand_over(&mut self, call: &Arc<CallContext>) {
        let earlier_secrets = self.store.data().call.secrets.iter().map(|secret| secret.value().ok());
        let has_rotated = earlier_secrets.ne(call.secrets.iter().map(|secret| secret.value().ok()));
        if has_rotated && let Some(kept) = &call.kept {
            kept.activity.phase.send_modify(|phase| phase.rotations += 1);
        }
        State::hand_over(&mut self.store, call);
        keyvalue::hand_over(&mut self.store.data_mut().table, call);
    }

    /// Gives up what belongs to the call that has ended, and charges the tenant for what stays.
    pub fn prepare_to_idle(&mut self) -> Result<MemoryCharge, Fault> {
        let instance = self.store.data_mut();
        instance.overwrites = None;
        keyvalue::give_up_retry_turns(&mut instance.table);
        let handles = instance.table.iter_mut().count() as u64;
        MemoryCharge::take(&instance.call, OVERHEAD + handles * HANDLE_OVERHEAD)
    }
}
