//! Takes a component's memory out of its code.
//!
//! Plugins made with one interpreter have the same code, and differ in what their memory holds at the start. So the
//! host compiles a *shell*, which imports that memory as a small core module of its own. One shell then serves every
//! such plugin, and every memory that one of them has had once it has started.

mod core_module;
mod generated;
mod layout;
mod parts;
mod shell;
mod survey;
#[cfg(test)]
mod tests;

pub(crate) use generated::{memory_module, restorer_module};
pub(crate) use layout::{Layout, READ_GLOBAL, READ_MEMORY, is_added_name};
pub(crate) use parts::{Parts, Shell};
pub(crate) use shell::{Split, split};
