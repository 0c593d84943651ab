//! Finding, opening and replacing what is in the granted folders.

mod errors;
mod handles;
mod lock;
pub mod names;
pub mod paths;

pub use errors::{At, cause_of};
pub use handles::{Entry, Kind, OpenFile, OpenFolder, stat};
pub use lock::Lock;
