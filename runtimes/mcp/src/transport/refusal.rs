//! Reads an HTTP answer that holds no result, and says why that is.

use super::transfer::Head;
use crate::failure::{Failure, METHOD_NOT_FOUND, RpcError};
use serde::Deserialize;
use serde_json::Value;

/// The cause of a failure is sought in no more of an answer than this.
const MAX_READ: usize = 1 << 20;
const MAX_EXCERPT: usize = 500;
/// The codes with which servers turn a request away before it reaches a handler.
const TRANSPORT_CODES: [i64; 3] = [-32000, -32001, -32600];

#[derive(Deserialize)]
struct ErrorResponse {
    #[serde(default)]
    id: Value,
    error: RpcError,
}

pub fn error_in(json: &[u8]) -> Option<RpcError> {
    Some(serde_json::from_slice::<ErrorResponse>(json).ok()?.error)
}

pub fn read(origin: &str, head: &Head, body: &[u8], has_session: bool) -> Failure {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_READ)]);
    let response: Option<ErrorResponse> = serde_json::from_str(&text).ok();
    if has_session && is_about_session(head.status, &text, response.as_ref()) {
        return Failure::SessionEnded;
    }
    let cause = match response {
        Some(response) if is_told_by_code(head.status, &response) => return Failure::Rpc(response.error),
        Some(response) => excerpt(&response.error.message),
        None => excerpt(title_of_page(&text).unwrap_or(&text)),
    };

    let mut text = format!("{origin} answered {}", head.status);
    if let Some(reason) = reason_phrase(head.status) {
        text += &format!(" {reason}");
    }
    if head.is_success() {
        text += ", with no MCP response";
    }
    for name in ["WWW-Authenticate", "Retry-After"] {
        if let Some(value) = head.header(name) {
            text += &format!(" ({name}: {})", excerpt(value));
        }
    }
    if !cause.is_empty() {
        text += &format!(": {cause}");
    }
    Failure::Http { status: head.status, text }
}

/// The specification says 404, and many servers send 400. A request is repeated on this, so an error that a handler
/// may have made does not count.
fn is_about_session(status: u16, text: &str, response: Option<&ErrorResponse>) -> bool {
    if let Some(response) = response {
        let is_for_request = response.id.is_number() && !TRANSPORT_CODES.contains(&response.error.code);
        if is_for_request || response.error.code == METHOD_NOT_FOUND {
            return false;
        }
    }
    let text = text.to_lowercase();
    status == 404 || (status == 400 && (text.contains("session") || text.contains("not initialized")))
}

/// Otherwise the status says more than the error's code does.
fn is_told_by_code(status: u16, response: &ErrorResponse) -> bool {
    match status {
        200..300 => true,
        400 | 404 | 500 => !TRANSPORT_CODES.contains(&response.error.code),
        _ => false,
    }
}

fn title_of_page(text: &str) -> Option<&str> {
    if !text.trim_start().starts_with('<') {
        return None;
    }
    let lowercase = text.to_ascii_lowercase();
    // Express has the cause in a `pre`, under the title "Error".
    for tag in ["pre", "title", "h1"] {
        if let Some(start) = lowercase.find(&format!("<{tag}>")) {
            return text[start + tag.len() + 2..].split('<').next();
        }
    }
    Some("an HTML page")
}

fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_EXCERPT)];
    let words: Vec<&str> =
        start.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    let ellipsis = if start.len() < text.len() { "..." } else { "" };
    words.join(" ") + ellipsis
}

fn reason_phrase(status: u16) -> Option<&'static str> {
    http::StatusCode::from_u16(status).ok()?.canonical_reason()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(status: u16, body: &str) -> Failure {
        read("https://a.example", &Head { status, headers: Vec::new() }, body.as_bytes(), true)
    }

    #[test]
    fn a_session_has_ended_only_where_no_handler_can_have_run() {
        let unknown = r#"{"id":null,"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}"#;
        assert!(matches!(failure(400, unknown), Failure::SessionEnded));
        assert!(matches!(failure(404, ""), Failure::SessionEnded));
        let of_handler = r#"{"id":3,"error":{"code":-32603,"message":"the database session is gone"}}"#;
        assert!(failure(400, of_handler).has_code(-32603));
        assert!(failure(404, r#"{"error":{"code":-32601,"message":"no such method"}}"#).has_code(-32601));
        assert!(matches!(failure(500, "session store is down"), Failure::Http { status: 500, .. }));
    }

    #[test]
    fn a_page_is_told_by_its_title() {
        let page = "<html><head><TITLE>Upstream\n is down</TITLE></head><body>...</body></html>";
        assert_eq!(failure(502, page).to_string(), "https://a.example answered 502 Bad Gateway: Upstream is down");
    }
}
