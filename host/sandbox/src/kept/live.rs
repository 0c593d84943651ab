//! A kept instance, and how it passes from one call to the next.

use crate::call_context::CallContext;
use crate::ending::Ending;
use crate::eviction::{CostOfEnding, KeptPermit, MAX_KEPT};
use crate::fault::Fault;
use crate::folders::Ledger;
use crate::instance::{State, held_for};
use crate::limits::STACK;
use crate::linked::Linked;
use crate::meter::MemoryCharge;
use crate::network::is_socket;
use crate::spare::{Spare, store_for};
use crate::{filesystem, keyvalue};
use std::sync::Arc;
use wasmtime::Store;
use wasmtime::component::Instance as Guest;

/// What an instance counts for beside its own memory: its stack, and what the host keeps for it.
/// Wasmtime keeps the stack between calls, and does not say how much of it has been used.
const OVERHEAD: u64 = STACK as u64 + (128 << 10);
/// Lists take up to about this many times the size of their text, once they are parsed and their schemas compiled.
const GROWTH_OF_LISTS: u64 = 48;
/// What each of its handles counts for, so that a tenant's quota bounds the files that it keeps open too.
const HANDLE_OVERHEAD: u64 = 8 << 10;

pub(super) struct LiveInstance {
    pub store: Store<State>,
    /// It is `None` until the first call has made it, unless that call took a spare.
    pub guest: Option<Guest>,
    /// It stays on one compiler's code, even if another's has become ready.
    pub code: Arc<Linked>,
    pub permit: KeptPermit,
    overhead: MemoryCharge,
    /// It covers the largest lists that the instance has given.
    lists: Option<MemoryCharge>,
}

impl LiveInstance {
    pub fn new(code: Arc<Linked>, spare: Option<Spare>, call: &Arc<CallContext>) -> Result<Self, Fault> {
        let Some(permit) = call.resources.evictor.permit(&call.terms.share, MAX_KEPT, CostOfEnding::State) else {
            return Err(Fault::Setup(format!("the host has its limit of {MAX_KEPT} kept instances; try again later")));
        };
        let overhead = MemoryCharge::take(call, OVERHEAD)?;
        let (store, guest) = store_for(call, &code, spare)?;
        Ok(Self { store, guest, code, permit, overhead, lists: None })
    }

    /// All that it counts for, apart from its handles.
    pub fn counted_bytes(&self) -> u64 {
        self.store.data().meter.used() + self.overhead.bytes() + self.lists.as_ref().map_or(0, MemoryCharge::bytes)
    }

    /// Charges the tenant for lists with this much text, which the host keeps for as long as the instance lives.
    pub fn charge_for_lists(&mut self, size: u64) -> Result<(), Fault> {
        let bytes = size * GROWTH_OF_LISTS;
        match &mut self.lists {
            Some(charge) => charge.raise_to(&self.store.data().call, bytes)?,
            None => self.lists = Some(MemoryCharge::take(&self.store.data().call, bytes)?),
        }
        Ok(())
    }

    /// Says why it cannot serve `call`, for causes that show only once a call has read its secrets and paths.
    pub fn check_fit_for(&self, call: &CallContext) -> Result<(), Ending> {
        let instance = self.store.data();
        for (earlier, secret) in instance.call.secrets.iter().zip(&call.secrets) {
            if secret.grant.reveal && earlier.value() != secret.value() {
                return Err(Ending::SecretChanged(secret.grant.name.clone()));
            }
            if secret.latest().sign_in.differs_from(earlier.first_sign_in.get()) {
                return Err(Ending::SignInChanged);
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

    /// Whether it can change things without first asking for a folder or a connection, which is where a call is
    /// otherwise put on record.
    pub fn can_act_without_asking(&mut self) -> bool {
        let instance = self.store.data_mut();
        if instance.preopens.is_some() && instance.call.terms.grants.folders.iter().any(|folder| folder.write) {
            return true;
        }
        instance.lookups.is_some() && instance.table.iter_mut().any(|resource| is_socket(resource))
    }

    pub fn hand_over(&mut self, call: &Arc<CallContext>) {
        for (earlier, now) in self.store.data().call.secrets.iter().zip(&call.secrets) {
            if let Some(id) = earlier.first_sign_in.get() {
                now.first_sign_in.get_or_init(|| id.clone());
            }
        }
        let mut secrets = self.store.data().call.secrets.iter().zip(&call.secrets);
        // The redactor of an open response learns of a refreshed token, so that response can go on.
        let has_rotated =
            secrets.any(|(earlier, now)| now.grant.oauth().is_none() && earlier.value().ok() != now.value().ok());
        if has_rotated && let Some(kept) = &call.kept {
            kept.activity.phase.send_modify(|phase| phase.rotations += 1);
        }
        if let Some(folder) = &self.store.data().temporary_folder {
            folder.quota.set_limit(call.terms.limits.temporary);
        }
        State::hand_over(&mut self.store, call);
        keyvalue::hand_over(&mut self.store.data_mut().table, call);
    }

    /// Gives up what belongs to the call that has ended, and charges the tenant for the handles that stay.
    pub fn prepare_to_idle(&mut self) -> Result<MemoryCharge, Fault> {
        let instance = self.store.data_mut();
        instance.overwrites = None;
        instance.held_by_handles = None;
        if let Some(folder) = &instance.temporary_folder {
            folder.quota.change(Ledger::release_closed_files);
        }
        keyvalue::give_up_retry_turns(&mut instance.table);
        let mut bytes = instance.call.kept.as_ref().map_or(0, |kept| kept.activity.held_bytes()) as u64;
        for resource in instance.table.iter_mut() {
            bytes += HANDLE_OVERHEAD + held_for(resource);
        }
        MemoryCharge::take(&instance.call, bytes)
    }
}
