//! Starts a plugin once for each set of variables, so that a call's new instance can be a copy of the started one.
//!
//! The *original* serves no call. It can reach nothing but its variables, so its memory holds nothing of any user's or
//! tenant's, and all who have the same variables can share it. `wit/start.wit` has the plugin's side.

mod imports;
mod original;
mod table;

pub(crate) use table::{HeldStarts, Starts};
