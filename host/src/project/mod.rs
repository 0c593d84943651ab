//! A plugin's source folder: making one, and building it.
//!
//! `plugin.toml` names the plugin and its language. `.toolbay/` holds this binary's copy of the SDK
//! and whatever a build installs, and is made again by any build.

mod bindings;
mod build;
mod c;
mod context;
mod folder;
mod go;
mod kit;
mod language;
mod programs;
mod python;
mod runtimes;
mod rust;
mod typescript;
mod write;

pub use build::Builder;
pub use folder::Project;
pub use language::Language;
