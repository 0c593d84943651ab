//! Changing files and folders.

mod contents;
mod diff;
mod edit;
mod entries;
mod indent;
mod matching;

pub use contents::{edit_file, write_file};
pub use edit::Edit;
pub use entries::{create_folder, delete, move_entry};
