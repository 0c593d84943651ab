//! `toolbay connect`

mod client;
mod command;
mod document;

pub use command::Connect;
