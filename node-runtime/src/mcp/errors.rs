//! Why a request ended without a result, in the terms of the plugin contract.

use super::input::METHOD_NOT_FOUND;
use crate::notes;
use mcp_client::bindings::types::Stop;
use mcp_client::client::Purpose;
use mcp_client::message::Fields;
use serde_json::{Value, json};

const INTERNAL_ERROR: i64 = -32603;

/// Adds the call's notes, which may tell the cause.
fn with_notes(mut message: String) -> String {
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

/// `error` is JSON-RPC's error object.
pub fn stop_for(mut error: Fields, purpose: Purpose) -> Stop {
    let code: i64 = error.take("code").unwrap_or(INTERNAL_ERROR);
    if purpose != Purpose::Call && code == METHOD_NOT_FOUND {
        return Stop::NotFound;
    }
    let message = with_notes(error.take("message").unwrap_or_default());
    if purpose == Purpose::Listing {
        return Stop::Failed(message);
    }
    let mut object = json!({"code": code, "message": message});
    if let Some(data) = error.take::<Value>("data") {
        object["data"] = data;
    }
    Stop::Other(object.to_string())
}

/// For where only words can be returned.
pub fn describe(stop: Stop) -> String {
    match stop {
        Stop::Failed(text) | Stop::InvalidArguments(text) | Stop::Other(text) => text,
        _ => "the server gave no answer".into(),
    }
}
