//! Turns HTML into Markdown that has all of a page's text.

mod address;
mod code;
mod convert;
mod document;
mod element;
mod leaf;
mod list;
mod mark;
mod math;
mod navigation;
mod parse;
mod syntax;
mod table;
mod writer;

pub use document::to_markdown;
pub use navigation::Navigation;
pub use syntax::Syntax;
