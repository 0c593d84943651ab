//! Moves an MCP client's servers into Toolbay, and back again. Importing stored data is `admin::import`.
//!
//! `plan` decides what each server becomes, `arrival` adds one plugin, and `pending` then edits the client's files.
//! While planning, an error is the reason why a server stays. No such reason may quote a value of the entry, since any
//! of them could be a token.

mod arrival;
mod client_rules;
mod container;
mod env_file;
mod existing;
mod graph_copy;
mod journal;
mod launch;
mod line_merge;
mod memory_file;
mod npm;
mod npm_reach;
mod npm_settings;
mod options;
mod pending;
mod plan;
mod reference;
mod remote;
mod remote_entry;
mod replacement;
mod restrictions;
mod server;
mod standard;
mod tokens;
mod undo;

#[cfg(test)]
mod tests;

pub use pending::{ImportRequest, Imported, PendingImport};
pub use plan::{Fate, Move, Verdict};
pub use replacement::SecretValue;
pub use undo::{PendingUndo, Undone};
