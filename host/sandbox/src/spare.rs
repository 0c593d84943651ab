//! Instances made ahead of their calls, while a lone client reads its answer or a model writes its first call.
//!
//! A spare has run none of its guest's code and holds nothing of any call's, so the call that takes it
//! cannot tell it from an instance made there and then.

use crate::call_context::CallContext;
use crate::fault::Fault;
use crate::instance::{Purpose, State};
use crate::linked::Linked;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wasmtime::Store;
use wasmtime::component::Instance as Guest;

/// One for each of the components that were called last.
pub(crate) const MAX_SPARES: usize = 4;

/// One that takes longer than this is worth waking another thread for.
const SLOW: Duration = Duration::from_micros(200);

pub(crate) struct Spare {
    code: Arc<Linked>,
    store: Store<State>,
    guest: Guest,
    /// The bytes of its memories and tables, which count once a call has it.
    size: u64,
    is_slow: bool,
}

#[derive(Default)]
pub(crate) struct Spares(Mutex<VecDeque<Spare>>);

/// The instance of a short call that has ended well. Dropping it clears its memory, which takes a while.
pub struct UsedInstance {
    pub(crate) store: Store<State>,
    pub(crate) code: Arc<Linked>,
    pub(crate) spares: Arc<Spares>,
}

impl Spares {
    /// Waits for one that is being made. The successor of a slow one is made beside the call.
    pub fn take(self: &Arc<Self>, code: &Arc<Linked>) -> Option<Spare> {
        let mut spares = self.0.lock();
        let position = spares.iter().position(|spare| Arc::ptr_eq(&spare.code, code))?;
        let spare = spares.remove(position)?;
        if spare.is_slow {
            let this = self.clone();
            let code = code.clone();
            tokio::task::spawn_blocking(move || this.make(code));
        }
        Some(spare)
    }

    pub fn make(&self, code: Arc<Linked>) {
        let mut spares = self.0.lock();
        if code.has_start || spares.iter().any(|spare| Arc::ptr_eq(&spare.code, &code)) {
            return;
        }
        // Nothing else holds the code of a plugin that has been replaced.
        spares.retain(|spare| Arc::strong_count(&spare.code) > 1);
        spares.truncate(MAX_SPARES - 1);
        let started = Instant::now();
        let mut store = Store::new(code.pre.engine(), State::default());
        store.limiter(|state| &mut state.spare_meter);
        store.set_epoch_deadline(u32::MAX.into());
        // If this fails, the next call tries for itself and reports why.
        if let Some(Ok(guest)) = code.pre.instantiate_async(&mut store).now_or_never() {
            let size = store.data().spare_meter.used;
            spares.push_front(Spare { code, store, guest, size, is_slow: started.elapsed() > SLOW });
        }
    }
}

/// Gives `call` the spare's store and guest, or else a new store in which it has yet to make its guest.
pub(crate) fn store_for(
    call: &Arc<CallContext>,
    code: &Linked,
    spare: Option<Spare>,
) -> Result<(Store<State>, Option<Guest>), Fault> {
    let purpose = code.original_began.map_or(Purpose::Alone, Purpose::Copy);
    let Some(Spare { mut store, guest, size, .. }) = spare else {
        let mut store = Store::new(code.pre.engine(), State::default());
        State::assign(&mut store, call, purpose);
        return Ok((store, None));
    };
    State::assign(&mut store, call, purpose);
    store.data_mut().meter.take(size)?;
    Ok((store, Some(guest)))
}

impl UsedInstance {
    /// Clears it, and makes an instance for the next call.
    pub fn replace_with_spare(self) {
        let Self { store, code, spares } = self;
        // It goes first, so that the spare gets its slot, whose pages are still mapped.
        drop(store);
        spares.make(code);
    }
}
