//! Plugins that this machine builds: one of Toolbay's runtimes, then an attachment, and then a manifest.
//!
//! What is pinned of such a plugin is its input, so each release builds it again with its own runtime.

mod builds;
mod installed;
mod kind;
mod packer;

pub(super) use builds::Builds;
pub use installed::Runtime;
pub use kind::RuntimeKind;
pub use packer::{CompilingPacker, Packer};
