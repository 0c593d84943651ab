//! The guest's side of granted folders: `wasi:filesystem`.
//!
//! Its functions block, since only a call that runs on a thread of its own has any folder.

mod counted_open;
mod counted_operations;
mod counted_rename;
mod drafts;
mod entries;
mod folder_stream;
mod operations;
mod preopens;
mod refusal;
mod writable_file;

pub(crate) use operations::link;
pub(crate) use preopens::are_still_granted;
