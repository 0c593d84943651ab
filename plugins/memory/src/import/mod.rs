//! Merges a file of the reference server into the graph, and reports whatever it could not take as it was.

mod fields;
mod file;
mod line_report;
mod merge;

pub use merge::import;
