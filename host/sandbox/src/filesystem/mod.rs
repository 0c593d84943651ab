//! The guest's side of granted folders: `wasi:filesystem`.

mod operations;
mod preopens;

pub(crate) use operations::link;
