//! Runs WebAssembly component plugins, each call in a new instance, with only what was granted.
//!
//! A [`Sandbox`] loads [`Code`]. A [`Binding`] is that code under one tenant's [`Terms`], and
//! [`Binding::call`] runs one [`Operation`]. Nothing here knows MCP.
//!
//! Each capability ([`folders`], [`network`], [`secrets`], [`storage`]) is linked once, checks its
//! grant once, and is prepared for an instance only when that instance uses it.

mod bindings;
mod cache;
mod call;
mod code;
mod console;
mod context;
mod engine;
mod fault;
pub mod folders;
mod instance;
mod limits;
mod load;
mod manifest;
pub mod network;
mod operation;
pub mod plain;
pub mod private;
mod redact;
mod schedule;
pub mod secrets;
mod settings;
mod spare;
pub mod storage;
mod trace;

pub use bindings::contract;
pub use call::{Binding, Outcome, Share, Terms};
pub use code::Code;
pub use context::Caller;
pub use engine::{Options, Sandbox};
pub use fault::Fault;
pub use limits::{Budget, Limits};
pub use load::{MAX_COMPONENT, read_component};
pub use manifest::{Manifest, Needs, SecretNeed};
pub use operation::{Operation, Output};
pub use spare::Spent;
pub use trace::{Remedy, quote};

/// The tenant of every request that is not authenticated.
pub const DEFAULT_TENANT: &str = "default";
