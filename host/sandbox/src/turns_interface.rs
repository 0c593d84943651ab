//! The contract's `turns` interface. Outside a call of a kept instance there is no turn, and it does nothing.

use crate::current_call::CurrentCall;
use crate::instance::State;
use crate::turn::{Turn, TurnRequest};
use std::sync::Arc;
use wasmtime::component::Linker;
use wasmtime_wasi::p2::{Pollable, subscribe};

/// A guest may keep one, and it then stands for whichever call is in progress.
struct OtherCalls(CurrentCall);

#[wasmtime_wasi::async_trait]
impl Pollable for OtherCalls {
    async fn ready(&mut self) {
        match &self.0.get().kept.as_ref().and_then(|kept| kept.turn()) {
            Some(turn) => turn.until_wanted_or_abandoned().await,
            None => std::future::pending().await,
        }
    }
}

fn turn_of(instance: &State) -> Option<Arc<Turn>> {
    instance.call.kept.as_ref()?.turn()
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/turns@0.1.0")?;
    interface.func_wrap("subscribe", |mut store, (): ()| {
        let instance = store.data_mut();
        let other_calls = OtherCalls(instance.current_call());
        let other_calls = instance.table.push(other_calls)?;
        Ok((subscribe(&mut instance.table, other_calls)?,))
    })?;
    interface.func_wrap("is-wanted", |store, (): ()| {
        Ok((turn_of(store.data()).is_some_and(|turn| turn.is_instance_wanted()),))
    })?;
    interface.func_wrap("has-stepped-aside", |store, (): ()| {
        Ok((turn_of(store.data()).is_some_and(|turn| turn.has_stepped_aside()),))
    })?;
    interface.func_wrap("wake", |store, (call_id,): (String,)| {
        if let Some(turn) = turn_of(store.data()) {
            turn.wake_other(&call_id);
        }
        Ok(())
    })?;
    interface.func_wrap("take-abandoned", |store, (): ()| {
        Ok((turn_of(store.data()).map(|turn| turn.take_abandoned()).unwrap_or_default(),))
    })?;
    for (name, request) in [("step-aside", TurnRequest::StepAside), ("check-lists-first", TurnRequest::CheckLists)] {
        interface.func_wrap(name, move |store, (): ()| {
            if let Some(turn) = turn_of(store.data()) {
                turn.ask_for(request);
            }
            Ok(())
        })?;
    }
    Ok(())
}
