//! Granted folders, through `wasi:filesystem`.

mod folder;
mod guard;
mod operations;
mod preopens;
mod template;

pub use folder::Folder;
pub use guard::{Guard, Protected};
pub(crate) use operations::link;
pub(crate) use preopens::Preopens;
pub use template::Template;
