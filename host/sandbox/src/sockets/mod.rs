//! The guest's side of TCP grants: `wasi:sockets`.
//!
//! Wasmtime carries the bytes. Every function that could reach the network by itself is replaced here.

mod connections;
mod name_lookup;

use crate::instance::State;
use wasmtime::component::Linker;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    // If Wasmtime moved to another version of WASI, guests would reach its functions and not these.
    let taken = linker.instance(connections::TCP)?.func_wrap(connections::CONNECT, |_, (): ()| Ok(())).is_err();
    wasmtime::ensure!(taken, "Wasmtime does not implement {}", connections::TCP);
    linker.allow_shadowing(true);
    connections::link(linker)?;
    name_lookup::link(linker)?;
    linker.allow_shadowing(false);
    Ok(())
}
