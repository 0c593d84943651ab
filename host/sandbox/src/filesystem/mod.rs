//! The guest's side of granted folders: `wasi:filesystem`.

mod counted_file;
mod counted_open;
mod counted_operations;
mod counted_rename;
mod entries;
mod operations;
mod preopens;
mod refusal;

pub(crate) use operations::link;
