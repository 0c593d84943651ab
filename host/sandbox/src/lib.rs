//! Runs WebAssembly component plugins with only what was granted.
//!
//! A [`Sandbox`] loads [`Code`]. A [`Binding`] is that code under one tenant's [`Terms`], and
//! [`Binding::call`] runs one [`Operation`] in a new instance. For a stateful plugin, [`Binding::call_kept`] runs it in
//! the instance of an [`InstanceSlot`]. Nothing here knows MCP.
//!
//! Each capability ([`folders`], [`network`], [`secrets`], [`storage`]) checks its grant once, and is
//! prepared for an instance only when that instance uses it. What a guest calls is in `filesystem`, `outgoing_http`,
//! `sockets` and `keyvalue`, which stand above the call's context as the capabilities stand below it.

mod activity;
mod arguments;
mod attachment_reads;
mod attachments;
mod bindings;
mod cache;
mod cache_notes;
mod call;
mod call_context;
mod caller;
mod cancellation;
mod code;
mod component_file;
mod console;
mod context;
mod counted_handles;
mod current_call;
mod denial;
mod dispatch;
mod ending;
mod engine;
mod eviction;
mod fault;
mod file_facts;
mod filesystem;
pub mod folders;
mod grant;
mod granted;
mod guest_error;
mod instance;
mod kept;
mod kept_caller;
mod keyvalue;
mod limits;
mod load;
mod manifest;
mod meter;
pub mod network;
pub mod oauth;
mod operation;
mod outgoing_handler;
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
mod served_operations;
mod settings;
mod shared_code;
mod shell;
mod sockets;
mod spare;
mod spelled;
mod stdio;
pub mod storage;
mod subject;
mod substitution;
mod summary;
mod temporary;
mod tenant_share;
mod terms;
mod time_zone;
pub mod tokens;
mod turn;
mod turns_interface;
mod unlisted_names;
mod uri_template;

pub use arguments::{expand as expand_variables, variables_in_argument};
pub use attachments::append_attachment;
pub use bindings::contract;
pub use call::{Binding, LARGE, Outcome, Returned};
pub use caller::Caller;
pub use code::Code;
pub use component_file::{MAX_COMPONENT, read_component};
pub use denial::Denial;
pub use ending::Ending;
pub use engine::{Options, Sandbox};
pub use eviction::{Evictor, KeptFigures};
pub use fault::Fault;
pub use file_facts::FileFacts;
pub use grant::{ClientFeature, Grant, Grants, SecretGrant, StorageGrant, StorageScope};
pub use kept::{InstanceSlot, KeptCall};
pub use limits::{Budget, Limits};
pub use manifest::{Manifest, Needs, SecretNeed};
pub use meter::MemoryCharge;
pub use operation::{Operation, Output};
pub use remedy::{ASK_THE_OPERATOR, Remedy};
pub use schedule::{CORES, spawn_at_low_priority, within};
pub use served_operations::{MAX_OPERATION_NAME, MAX_OPERATIONS};
pub use shell::quote;
pub use spare::UsedInstance;
pub use spelled::Spelled;
pub use subject::{Subject, SubjectKind};
pub use summary::Summary;
pub use tenant_share::{DEFAULT_TENANT, TenantShare};
pub use terms::Terms;
pub use turn::{Turn, TurnRequest, Turns};
pub use uri_template::UriTemplate;
