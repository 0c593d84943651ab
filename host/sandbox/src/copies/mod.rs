//! Starts a plugin once for each set of variables, so that a call's new instance can be a copy of the started one.
//!
//! The *original* serves no call. It can reach nothing but its variables, so its memory holds nothing of any user's or
//! tenant's, and all who have the same variables can share it. `wit/start.wit` has the plugin's side.
//!
//! Tenants share only a start that has succeeded. Each binding makes its own attempts, so no tenant waits for another's
//! original, or is held to how that one fared under another's limits.

mod attempts;
mod held;
mod imports;
mod original;
mod start;

pub(crate) use held::HeldStarts;
pub(crate) use start::Starts;
