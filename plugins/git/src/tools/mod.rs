//! What each tool writes.

pub mod arguments;
pub mod blame;
pub mod branch;
pub mod diff;
pub mod log;
pub mod show;
pub mod status;
