//! Why a request ended without a result, in the terms of the plugin contract.

use super::input::METHOD_NOT_FOUND;
use crate::results::with_notes;
use mcp_client::bindings::types::Stop;
use mcp_client::client::Purpose;
use mcp_client::message::Fields;
use serde_json::{Value, json};

const INTERNAL_ERROR: i64 = -32603;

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
