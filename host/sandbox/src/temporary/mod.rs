//! The temporary folder that each instance has without a grant.
//!
//! Most instances never use theirs, so it is made only when a guest first opens something in it. Until then the guest
//! holds an empty, read-only stand-in that all instances share.

mod folder;
mod variables;

pub(crate) use folder::TemporaryFolder;
pub(crate) use variables::{GUEST_PATH, variables};
