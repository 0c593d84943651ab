//! The contract's `cancellation` interface.

use crate::current_call::CurrentCall;
use crate::instance::State;
use std::sync::atomic::Ordering::SeqCst;
use wasmtime::component::Linker;
use wasmtime_wasi::p2::{Pollable, subscribe};

/// A guest may keep one, and it then stands for whichever call is in progress.
struct Cancellation(CurrentCall);

#[wasmtime_wasi::async_trait]
impl Pollable for Cancellation {
    async fn ready(&mut self) {
        match &self.0.get().kept {
            Some(kept) => kept.cancelled.cancelled().await,
            // An instance that serves one call is stopped when that is cancelled.
            None => std::future::pending().await,
        }
    }
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/cancellation@0.1.0")?;
    interface.func_wrap("time-left", |store, (): ()| {
        Ok((u64::try_from(store.data().call.time_left().as_nanos()).unwrap_or(u64::MAX),))
    })?;
    interface.func_wrap("end-instance", |store, (): ()| {
        if let Some(kept) = &store.data().call.kept {
            kept.has_asked_to_end.store(true, SeqCst);
        }
        Ok(())
    })?;
    interface.func_wrap("subscribe", |mut store, (): ()| {
        let instance = store.data_mut();
        let cancellation = Cancellation(instance.current_call());
        let cancellation = instance.table.push(cancellation)?;
        Ok((subscribe(&mut instance.table, cancellation)?,))
    })
}
