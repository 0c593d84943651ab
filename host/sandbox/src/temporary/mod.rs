//! The temporary folder that each instance has without a grant.
//!
//! Most instances never use theirs, so it is made only when a guest first opens something in it. Until then the guest
//! holds an empty, read-only stand-in that all instances share.

mod folder;
mod removal;
mod root;

pub(crate) use folder::TemporaryFolder;
pub(crate) use root::TemporaryRoot;

/// Where a guest sees it. It is not `/tmp`, or a file that a user asked to have saved there would vanish unnoticed.
pub(crate) const GUEST_PATH: &str = "/.tmp";
