//! The audit log: one JSON object to a line, in a file that several processes may share, or on a stream.

mod destination;
mod file;
mod line;
mod log;
mod rotation;
mod shares;

pub use destination::{StdoutUse, check_audit_file};
pub use log::Audit;
