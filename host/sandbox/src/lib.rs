//! Runs WebAssembly component plugins, each call in a new instance, with only what was granted.
//!
//! A [`Sandbox`] loads [`Code`]. A [`Binding`] is that code under one tenant's [`Terms`], and
//! [`Binding::call`] runs one [`Operation`]. Nothing here knows MCP.
//!
//! Each capability ([`folders`], [`network`], [`secrets`], [`storage`]) checks its grant once, and is
//! prepared for an instance only when that instance uses it. What a guest calls is in `filesystem`, `outgoing_http` and
//! `keyvalue`, which stand above the call's context as the capabilities stand below it.

mod bindings;
mod cache;
mod call;
mod call_context;
mod caller;
mod code;
mod console;
mod context;
mod counted_handles;
mod denial;
mod dispatch;
mod engine;
mod fault;
mod filesystem;
pub mod folders;
mod grant;
mod instance;
mod keyvalue;
mod limits;
mod load;
mod manifest;
mod meter;
pub mod network;
mod operation;
mod outgoing_http;
mod overwrite;
mod own_thread;
mod path_owner;
mod place;
pub mod plain;
pub mod private;
mod redact;
mod remedy;
mod resources;
mod schedule;
pub mod secrets;
mod sections;
mod settings;
mod shell;
mod spare;
mod spelled;
mod stdio;
pub mod storage;
mod subject;
mod substitution;
mod tenant_share;
mod terms;
mod time_zone;
mod unlisted_names;

pub use bindings::contract;
pub use call::{Binding, LARGE, Outcome, Returned};
pub use caller::Caller;
pub use code::Code;
pub use denial::Denial;
pub use engine::{Options, Sandbox};
pub use fault::Fault;
pub use grant::{ClientFeature, Grant, Grants, SecretGrant, StorageGrant, StorageScope};
pub use limits::{Budget, Limits};
pub use load::{MAX_COMPONENT, read_component};
pub use manifest::{Manifest, Needs, SecretNeed};
pub use meter::MemoryCharge;
pub use operation::{Operation, Output};
pub use remedy::Remedy;
pub use schedule::{CORES, spawn_at_low_priority, within};
pub use shell::quote;
pub use spare::UsedInstance;
pub use spelled::Spelled;
pub use subject::{Subject, SubjectKind};
pub use tenant_share::{DEFAULT_TENANT, TenantShare};
pub use terms::Terms;
