//! The contract's `operations` interface, which tells a guest which of its operations the caller may use.

use crate::instance::State;
use crate::schedule;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, WasmList, WasmStr};

/// How many operations a plugin may ask about at once, or offer through one tool.
pub const MAX_OPERATIONS: usize = 100_000;
/// No operation has a longer name.
pub const MAX_OPERATION_NAME: usize = 128;
/// After this many names other calls run, and the guest's own may be ended.
const NAMES_PER_TURN: usize = 256;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/operations@0.1.0")?;
    interface.func_wrap_async("are-served", |store, (names,): (WasmList<WasmStr>,)| {
        Box::new(async move { Ok((are_served(store, names).await?,)) })
    })
}

/// The names are read where they are, so the host copies none of them.
async fn are_served(mut store: StoreContextMut<'_, State>, names: WasmList<WasmStr>) -> wasmtime::Result<Vec<bool>> {
    if names.len() > MAX_OPERATIONS {
        wasmtime::bail!("it asked about {} operations at once, and the limit is {MAX_OPERATIONS}", names.len());
    }
    let call = store.data().call.clone();
    let mut answers = Vec::with_capacity(names.len());
    while let Some(name) = names.get(&mut store, answers.len()) {
        let name = name?.to_str(&store)?;
        let is_too_long = name.len() > MAX_OPERATION_NAME;
        answers.push(!is_too_long && call.caller.is_served(&name));
        if is_too_long || answers.len().is_multiple_of(NAMES_PER_TURN) {
            schedule::leave_place(&call.outlasted).await;
        }
    }
    Ok(answers)
}
