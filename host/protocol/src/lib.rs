//! JSON-RPC and the five revisions of MCP, without any I/O.
//!
//! The rest of the host works in the shapes of the newest revision. This crate alone knows what
//! each client speaks: [`Request`] decodes what it sent, and [`Reply`] encodes what it can read.

mod agent;
pub mod client;
pub mod framing;
pub mod headers;
pub mod json;
pub mod jsonrpc;
pub mod notice;
mod outline;
pub mod question;
pub mod quirks;
pub mod reply;
pub mod request;
pub mod revision;
pub mod shape;
mod structured;

pub use client::{Client, Level};
pub use jsonrpc::{Error, Id};
pub use reply::Reply;
pub use request::{List, Request};
pub use revision::Revision;

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// The largest message that a client may send, in bytes.
pub const MAX_MESSAGE: usize = 16 << 20;

/// The candidate most like `name`, if any is close enough to be what was meant.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_few(name, candidates, 1).pop()
}

/// At most `count` of the candidates that `name` may be a mistake for, with the likeliest first.
pub fn nearest_few<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, count: usize) -> Vec<&'a str> {
    let name = excerpt(name).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let lacks_prefix = candidate.ends_with(&format!("_{name}"));
        if lacks_prefix { 1.0 } else { strsim::normalized_damerau_levenshtein(&name, &candidate) }
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    let mut near: Vec<_> = scored.filter(|(score, _)| *score >= 0.5).collect();
    near.sort_by(|a, b| a.0.total_cmp(&b.0));
    near.into_iter().rev().take(count).map(|(_, candidate)| candidate).collect()
}

/// As much of someone's text as an error message should repeat.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}
