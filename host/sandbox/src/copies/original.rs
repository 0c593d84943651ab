//! Runs a plugin's start in an instance of its own, and makes code whose instances begin where that one ended.

use super::imports::{NeedsCall, restrict};
use crate::call_context::CallContext;
use crate::fault::Fault;
use crate::instance::{Purpose, State};
use crate::linked::Linked;
use crate::meter::MemoryCharge;
use crate::schedule::{self, Ticker, Urgency, with_own_threads};
use crate::split::{Parts, READ_GLOBAL, READ_MEMORY, memory_module, restorer_module};
use crate::{cache, dispatch};
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use wasmtime::component::{Instance, Linker, WasmList};
use wasmtime::{Module, Store};

/// Turning a memory into a module briefly takes a few times its size, which is charged to nobody.
static COMPILING: Semaphore = Semaphore::const_new(2);

pub(super) struct Started {
    pub code: Arc<Linked>,
    /// The memory that the copies share.
    pub charge: MemoryCharge,
}

pub(super) enum NoCopy {
    /// It would end the same way each time. The text says why.
    Ever(String),
    /// The call lacked the memory, which another may have.
    Now,
}

/// The original runs within `call`'s limits and deadline, and writes to its log.
pub(super) async fn start(
    code: &Arc<Linked>,
    parts: &Parts,
    linker: &Linker<State>,
    call: &Arc<CallContext>,
    ticker: &Ticker,
) -> Result<Started, NoCopy> {
    schedule::leave_place(&call.outlasted).await;
    let began = Instant::now();
    let mut store = Store::new(code.pre.engine(), State::default());
    State::assign(&mut store, call, Purpose::Original(began));
    let ran = ticker.while_polling(run(code, parts, linker, &mut store)).await;
    let ran = ran.map_err(|error| explain(&error, &mut store));
    // If the call's own instance fails, it will say the same again.
    call.finish_console();
    call.console.lock().forget_last_words();
    let Some((original, restorer)) = ran? else { return Err(NoCopy::Ever("it asks not to be copied".into())) };
    // In a copy, the handle's number would stand for nothing, or for something else.
    if !store.data().table.is_empty() {
        return Err(NoCopy::Ever("it still has a stream or a pollable once it has started".into()));
    }

    let turn = COMPILING.acquire().await;
    let memory = ticker.while_polling(read_memory(original, parts, &mut store)).await;
    let memory = memory.map_err(|error| explain(&error, &mut store))?;
    let charge = store.data_mut().meter.split_off(memory.len() as u64);
    drop(store);

    let code = code.clone();
    let shell = parts.shell.clone();
    let linker = linker.clone();
    let compile = move || {
        let _turn = turn;
        let engine = code.pre.engine();
        let (memory, restorer) = with_own_threads(Urgency::Awaited, move || {
            anyhow::Ok((cache::compile_unnamed(engine, memory)?, Module::from_binary(engine, &restorer)?))
        })??;
        let parts = Parts { shell, memory, globals: Some(restorer) };
        anyhow::Ok(Started { code: Arc::new(code.for_copies(parts.link(linker)?, began)), charge })
    };
    let started = spawn_blocking(compile).await.unwrap_or_else(|panic| Err(panic.into()));
    started.map_err(|error| {
        tracing::warn!(plugin = call.terms.plugin, cause = ?format!("{error:#}"), "cannot copy a started plugin");
        NoCopy::Now
    })
}

/// Gives the started instance and the module that restores its globals, unless the guest declines.
async fn run(
    code: &Linked,
    parts: &Parts,
    linker: &Linker<State>,
    store: &mut Store<State>,
) -> wasmtime::Result<Option<(Instance, Vec<u8>)>> {
    let Some(start_up) = &code.start_up else { return Ok(None) };
    let globals = parts.shell.layout.globals.as_deref().unwrap_or_default();
    let pre = parts.link(restrict(linker.clone(), &parts.shell.component)?)?;
    let original = pre.instantiate_async(&mut *store).await?;
    let first_values = read_globals(original, globals.len(), store).await?;
    dispatch::start_if_new(code, original, store).await?;
    if !start_up.load(&mut *store, &original)?.call_prepare_copy(&mut *store).await? {
        return Ok(None);
    }
    let mut changed = Vec::new();
    for (position, value) in read_globals(original, globals.len(), store).await?.into_iter().enumerate() {
        if value != first_values[position] {
            changed.push((globals[position], value));
        }
    }
    Ok(Some((original, restorer_module(&changed))))
}

async fn read_globals(original: Instance, count: usize, store: &mut Store<State>) -> wasmtime::Result<Vec<u64>> {
    let read = original.get_typed_func::<(u32,), (u64,)>(&mut *store, READ_GLOBAL)?;
    let mut values = Vec::new();
    for position in 0..count as u32 {
        values.push(read.call_async(&mut *store, (position,)).await?.0);
    }
    Ok(values)
}

/// Gives a module that has the instance's memory.
async fn read_memory(original: Instance, parts: &Parts, store: &mut Store<State>) -> wasmtime::Result<Vec<u8>> {
    // Only the host's own function runs from here on, and the memory is not held to the limit on output.
    store.set_hostcall_fuel(usize::MAX);
    let read = original.get_typed_func::<(), (WasmList<u8>,)>(&mut *store, READ_MEMORY)?;
    let (contents,) = read.call_async(&mut *store, ()).await?;
    Ok(memory_module(contents.as_le_slice(&*store), parts.shell.layout.maximum_pages))
}

fn explain(error: &wasmtime::Error, store: &mut Store<State>) -> NoCopy {
    if let Some(needs_call) = error.downcast_ref::<NeedsCall>() {
        return NoCopy::Ever(needs_call.to_string());
    }
    match store.data_mut().explain(error) {
        Fault::Memory(_) | Fault::TenantMemory(_) | Fault::HostMemory(_) | Fault::Handles(_) => NoCopy::Now,
        fault => NoCopy::Ever(format!("it {}", fault.to_string().lines().next().unwrap_or_default())),
    }
}
