//! Where plugins come from, and how a remote one is fetched, checked and kept.

pub mod cosign;
mod digest;
mod docker_login;
mod holds;
mod image;
mod machine;
mod manifest;
mod mcp;
pub mod npm;
mod oci;
pub mod openapi;
mod pin;
mod plugin_source;
mod progress;
mod recorded_lists;
mod referrers;
mod registry;
mod remote;
pub mod runtime;
mod store;
mod sweep;
mod unpack;
mod web;

pub use digest::Digest;
pub use machine::{Machine, SandboxSupplier, absolute_path};
pub use oci::push;
pub use pin::Pin;
pub use plugin_source::{STANDARD, Source, standard_is_missing};
pub use progress::{DownloadProgress, Unwatched};
pub use recorded_lists::{Definitions, RecordedLists, RecordedTool, definition_of, is_among, tool_of};
pub use remote::{Latest, Remote};
pub use store::{Store, StoreLease, StoredComponent};
pub use sweep::SweepCause;
pub use web::{USER_AGENT, is_loopback, is_secure, key_in_query};
