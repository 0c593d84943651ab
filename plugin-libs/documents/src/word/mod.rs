//! Reads a Word document, as text that is close to Markdown.

mod body;
mod document;
mod fields;
mod marked_text;
mod math;
mod numbering;
mod numerals;
mod styles;

pub use document::write;
