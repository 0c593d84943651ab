//! Reads a PDF. The `hayro` crates parse the file and its fonts, and this puts the glyphs together as text.

mod annotations;
mod content;
mod document;
mod fonts;
mod glyph;
mod layout;
mod line;
mod streams;
mod strings;
mod words;

pub use document::write;
