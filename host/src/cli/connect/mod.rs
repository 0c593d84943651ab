//! `toolbay connect` and `toolbay disconnect`

mod client;
mod codex;
mod command;
mod disconnect;
mod document;
mod entry;
mod files;
mod settings_file;
mod variables;

pub use command::Connect;
pub use disconnect::Disconnect;
