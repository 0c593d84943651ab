//! Unpacks the body of an HTTP response, and turns it into text.

pub mod charset;
pub mod compression;
mod kind;

pub use kind::{claims_text, is_binary, media_type, sample};
