//! `toolbay connect`, `toolbay disconnect` and `toolbay import`

mod command;
mod disconnect;
mod import;
mod undo_import;

pub use command::Connect;
pub use disconnect::Disconnect;
pub use import::Import;
