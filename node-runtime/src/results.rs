//! Puts the sandbox's notes in the result of a call, or in its failure.

use crate::notes;
use mcp_client::bindings::tools::Output;
use mcp_client::bindings::types::{Content, Stop};

/// Adds the call's notes, which may tell the cause.
pub fn with_notes(mut message: String) -> String {
    for note in notes::take(true) {
        if !message.contains(&note) {
            message = format!("{message}\n{note}");
        }
    }
    message
}

pub fn failure(why: impl Into<String>) -> Stop {
    Stop::Failed(with_notes(why.into()))
}

/// For where only words can be returned.
pub fn describe(stop: Stop) -> String {
    match stop {
        Stop::Failed(text) | Stop::InvalidArguments(text) | Stop::Other(text) => text,
        _ => "the server gave no answer".into(),
    }
}

/// Ends a tool's notes, and adds those that bear on its result.
pub fn add_notes(output: &mut Output, arguments: &str) {
    notes::show_if_named_in(arguments);
    for block in &output.content {
        if let Content::Text(text) = block {
            notes::show_if_named_in(text);
        }
    }
    for note in notes::take(output.is_error) {
        let has_note = |block: &Content| matches!(block, Content::Text(text) if text.contains(&note));
        if !output.content.iter().any(has_note) {
            output.content.push(Content::Text(note));
        }
    }
}
