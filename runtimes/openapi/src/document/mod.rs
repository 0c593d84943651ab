//! Turns an OpenAPI document into the archive that a plugin serves.
//!
//! `parse` makes a tree of each file, and `references` joins the trees. `paths` finds the operations, `operations`
//! reads each one, and `convert` writes the archive. `pack` is the tool that does all of it.

mod allowance;
mod answers;
mod arguments;
mod body;
mod choices;
mod convert;
mod empty_endings;
mod keywords;
mod members;
mod names;
mod operations;
mod pack;
mod parameters;
mod parse;
mod paths;
mod references;
mod schema;
mod schemes;
mod security;
mod servers;
mod shape;
mod template;
mod text;
mod token_prefix;
mod types;
mod version;
mod yaml;

pub use pack::pack;
pub use text::shorten;
