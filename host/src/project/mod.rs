//! A plugin's source folder: making one, and building it.
//!
//! `plugin.toml` names the plugin and its language. `.toolbay/` holds this binary's copy of the SDK
//! and whatever a build installs, and is made again by any build.

mod bindings;
mod build;
mod c;
mod compile;
mod context;
mod folder;
mod go;
mod go_patches;
mod kit;
mod language;
mod private_files;
mod process_tree;
mod programs;
mod python;
mod runtimes;
mod rust;
mod rust_overflow;
mod saves;
mod skills;
mod sources;
mod typescript;
mod write;

pub use build::{BuildLock, Builder};
pub use folder::Project;
pub use go_patches::run_as_go_tool;
pub use language::Language;
pub use saves::Saves;
pub use sources::Sources;
