//! Runs a plugin's start in an instance of its own, and makes code whose instances begin where that one ended.

use super::imports::{NeedsCall, restrict};
use crate::call_context::CallContext;
use crate::engine::Sandbox;
use crate::eviction::{CostOfEnding, KeptPermit, MAX_KEPT};
use crate::instance::{Purpose, State};
use crate::linked::Linked;
use crate::meter::MemoryCharge;
use crate::schedule::{self, Urgency, with_own_threads};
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
    pub permit: KeptPermit,
}

/// Each text says why.
pub(super) enum NoCopy {
    /// The plugin's own code rules a copy out.
    Ever(String),
    /// It failed or lacked something, and a later attempt may not.
    Now(String),
}

/// The original runs within `call`'s limits and deadline, and writes to its log.
pub(super) async fn start(code: &Arc<Linked>, call: &Arc<CallContext>, sandbox: &Sandbox) -> Result<Started, NoCopy> {
    let Some((parts, linker)) = &code.parts else { return Err(NoCopy::Ever("it has not been split".into())) };
    let Some(permit) = sandbox.evictor.permit(&call.terms.share, most_starts(), CostOfEnding::Time) else {
        return Err(NoCopy::Now("the host has its limit of kept instances".into()));
    };
    let ticker = &sandbox.ticker;
    schedule::leave_place(&call.outlasted).await;
    let began = Instant::now();
    let mut store = Store::new(code.pre.engine(), State::default());
    State::assign(&mut store, call, Purpose::Original(began));
    let ran = ticker.while_polling(run(code, parts, linker, &mut store)).await;
    let ran = ran.map_err(|error| explain(&error, &mut store));
    // If the call's own instance fails, it will say the same again.
    call.finish_console();
    call.console.lock().forget_last_words();
    let ran = ran?;
    // A guest can survive a refusal, and every copy would then lack what this call's limits kept from it.
    if let Some(refusal) = &store.data().meter.refusal {
        return Err(NoCopy::Now(format!("it {refusal}")));
    }
    let Some((original, restorer)) = ran else { return Err(NoCopy::Ever("it asks not to be copied".into())) };
    check_fit_to_copy(store.data(), sandbox)?;

    let turn = COMPILING.acquire().await;
    let memory = ticker.while_polling(read_memory(original, parts, &mut store)).await;
    let memory = memory.map_err(|error| explain(&error, &mut store))?;
    let charge = store.data_mut().meter.split_off(memory.len() as u64);
    drop(store);

    let code = code.clone();
    let shell = parts.shell.clone();
    let linker = Linker::clone(linker);
    let compile = move || {
        let _turn = turn;
        let engine = code.pre.engine();
        let (memory, restorer) = with_own_threads(Urgency::Awaited, move || {
            anyhow::Ok((cache::compile_unnamed(engine, memory)?, Module::from_binary(engine, &restorer)?))
        })??;
        let parts = Parts { shell, memory, globals: Some(restorer) };
        anyhow::Ok(Started { code: Arc::new(code.for_copies(parts.link(linker)?, began)), charge, permit })
    };
    let started = spawn_blocking(compile).await.unwrap_or_else(|panic| Err(panic.into()));
    started.map_err(|error| NoCopy::Now(format!("its memory cannot be copied: {error:#}")))
}

/// Each start keeps a file open. Connections may take three quarters of the descriptors, and plugins need some too.
fn most_starts() -> u64 {
    #[cfg(unix)]
    if let Some(descriptors) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return MAX_KEPT.min(descriptors / 8);
    }
    MAX_KEPT
}

fn check_fit_to_copy(original: &State, sandbox: &Sandbox) -> Result<(), NoCopy> {
    // In a copy, the handle's number would stand for nothing, or for something else.
    if !original.table.is_empty() {
        return Err(NoCopy::Ever("it still has a stream or a pollable once it has started".into()));
    }
    // Each call would then evict the start that it had just made.
    let room = original.call.terms.share.budget.limit().min(sandbox.budget.limit());
    if original.meter.used() > room / 2 {
        return Err(NoCopy::Now("quota.memory or host.memory is too small for both its start and a call".into()));
    }
    Ok(())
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
    // After a refusal, it may be the guest's way of failing that needs a call.
    if let Some(needs_call) = error.downcast_ref::<NeedsCall>()
        && store.data().meter.refusal.is_none()
    {
        return NoCopy::Ever(needs_call.to_string());
    }
    let fault = store.data_mut().explain(error).to_string();
    NoCopy::Now(format!("it {}", fault.lines().next().unwrap_or_default()))
}
