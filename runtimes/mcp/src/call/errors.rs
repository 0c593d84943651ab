//! Why a call has no result, in the terms of the plugin contract.

use super::questions::{MAX_QUESTIONS, Saved, can_be_asked, keys_of};
use super::state::Request;
use crate::failure::{Failure, INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, MISSING_CAPABILITY, RpcError};
use mcp_client::bindings::types::{Question, Stop};
use mcp_client::client::{self, Purpose};
use mcp_client::message::Fields;
use serde_json::json;

const NO_SUCH_RESOURCE: i64 = -32002;
const LINKS_REQUIRED: i64 = -32042;
pub const MAY_HAVE_RUN: &str = "The server may have done the work, so check that before you call it again.";

/// For a failure after the request was sent.
pub fn stop_for(failure: Failure, request: &Request, has_shown_links: bool) -> Stop {
    let error = match failure {
        Failure::Rpc(error) => error,
        Failure::Broken(_) | Failure::Unusable(_) | Failure::Http { status: 200..300 | 500 | 502 | 504, .. }
            if request.method == "tools/call" =>
        {
            return Stop::Failed(format!("{failure}\n{MAY_HAVE_RUN}"));
        }
        other => return Stop::Failed(other.to_string()),
    };
    let is_read = request.method == "resources/read";
    match error.code {
        NO_SUCH_RESOURCE if is_read => Stop::NotFound,
        INVALID_PARAMS if is_read && error.data_fields().get::<String>("uri").is_some() => Stop::NotFound,
        METHOD_NOT_FOUND if request.purpose == Purpose::Completion => Stop::NotFound,
        LINKS_REQUIRED => ask_to_open_links(error, request.purpose, has_shown_links),
        MISSING_CAPABILITY if request.purpose == Purpose::Call => {
            refuse_as_host(&error).unwrap_or_else(|| pass_on(error))
        }
        _ => pass_on(error),
    }
}

/// Some codes tell a client about its own connection, which is the host's, so those go into the message.
fn pass_on(mut error: RpcError) -> Stop {
    if (-32099..=-32000).contains(&error.code) {
        error.message = format!("{} (the server's code was {})", error.message, error.code);
        error.code = INTERNAL_ERROR;
    }
    Stop::Other(serde_json::to_string(&error).expect("it is JSON"))
}

/// Only the host knows whether the client lacks a capability or the plugin lacks its grant, and it says which when it
/// refuses a question. So this asks one that is sure to be refused.
fn refuse_as_host(error: &RpcError) -> Option<Stop> {
    let required: Fields = error.data_fields().take("requiredCapabilities")?;
    let available = client::capabilities();
    let is_lacking = |topic: &str| required.get::<Fields>(topic).is_some() && !available.contains_key(topic);
    let (method, params) = if is_lacking("sampling") {
        ("sampling/createMessage", json!({"messages": [], "maxTokens": 1}))
    } else if is_lacking("roots") {
        ("roots/list", json!({}))
    } else if is_lacking("elicitation") {
        ("elicitation/create", json!({"message": "", "requestedSchema": {"type": "object", "properties": {}}}))
    } else {
        return None;
    };
    let question = Question { key: "refused".into(), method: method.into(), params: params.to_string() };
    Some(Saved::AtWork.ask(vec![question]))
}

/// The server has not run the request, and will once the person has done something in a browser.
fn ask_to_open_links(error: RpcError, purpose: Purpose, has_shown_links: bool) -> Stop {
    let mut links: Vec<Fields> = error.data_fields().take("elicitations").unwrap_or_default();
    links.truncate(MAX_QUESTIONS);
    if links.is_empty() {
        return pass_on(error);
    }
    let mut text =
        format!("{}\nThe user must first finish this in a browser. Then make the call again.", error.message);
    let mut questions = Vec::new();
    for (index, mut link) in links.into_iter().enumerate() {
        let message: String = link.take("message").unwrap_or_default();
        let url: String = link.take("url").unwrap_or_default();
        text += &format!("\n{message} {url}");
        let params = json!({"mode": "url", "message": message, "url": url}).to_string();
        questions.push(Question { key: format!("link-{index}"), method: "elicitation/create".into(), params });
    }
    if has_shown_links || !can_be_asked(&questions[0], purpose) {
        return Stop::Failed(text);
    }
    Saved::Links(keys_of(&questions)).ask(questions)
}
