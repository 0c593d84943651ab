//! Joins the shared libraries of a component into one core module.
//!
//! componentize-py links CPython, libc and each native extension dynamically. Every new instance of such a component
//! resolves thousands of imports and fills a table of every function pointer, which takes longer than a short call
//! does. Here that work is done once: `input` and `instance` do what instantiation would, `usage` finds what can still
//! run, and `module` and `output` write it out. Wasmtime fills the table of a single module lazily.
//!
//! No address in the memory and no place in a table changes, so the pointers in a snapshot stay right, including those
//! that `dlsym` hands out.

mod host_table;
mod input;
mod instance;
mod module;
mod numbering;
mod output;
mod program;
mod usage;

use anyhow::Context;

/// Gives a component with the same imports, exports and custom sections, whose code is all in one core module.
///
/// `component` must be a snapshot, which has run its start functions and no longer has them. What its memory holds
/// affects only the data segments of the result. Its `init` export, with which the snapshot was made, traps afterwards.
pub fn link(component: &[u8]) -> anyhow::Result<Vec<u8>> {
    try_to_link(component).context("cannot join the component's libraries into one module")
}

fn try_to_link(component: &[u8]) -> anyhow::Result<Vec<u8>> {
    let input = input::read(component)?;
    let usage = usage::find(&input.program, &input.lifted_functions())?;
    output::write(&input, &usage)
}
