//! Which folders may be granted, and how they are opened safely.

mod folder;
mod guard;
mod template;

pub use folder::Folder;
pub use guard::{Guard, Protected};
pub use template::Template;
