//! Reads the graph in parts that fit a client.
//!
//! A result is a sequence: the chosen entities in the order of their names, and then their relations. A part is a
//! stretch of it, and a cursor is a place in it.

mod cursor;
mod json_size;
mod matcher;
mod part;
mod query;
mod quick_look;
mod spelling;

pub use query::{GraphPart, Query, read_part};
