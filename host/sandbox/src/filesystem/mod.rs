//! The guest's side of granted folders and of its temporary one: `wasi:filesystem`.
//!
//! Its functions block, since a call that uses any folder runs on a thread of its own.

mod counted_open;
mod counted_operations;
mod counted_rename;
mod drafts;
mod entries;
mod file_status;
mod folder_stream;
mod operations;
mod preopens;
mod refusal;
mod temporary_handles;
mod writable_file;

pub(crate) use operations::link;
pub(crate) use preopens::are_still_granted;
