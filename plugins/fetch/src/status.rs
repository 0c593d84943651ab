//! Words what a response's status means for its reader.

use result_budget::excerpt;
use toolbay_sdk::http::Response;

const ACCEPTED: u16 = 202;
const PARTIAL_CONTENT: u16 = 206;
const NOT_MODIFIED: u16 = 304;

/// The status's number, with its meaning where a body would not explain it, and the wait that the server asks for.
pub fn describe(response: &Response) -> String {
    let mut text = response.status.to_string();
    if response.status == ACCEPTED {
        text += " (accepted, but not yet done)";
    } else if response.status == NOT_MODIFIED {
        text += " (not modified, so no content was sent)";
    } else if is_partial(response) {
        let range = response.header("content-range").map(|range| format!(": {}", excerpt(range))).unwrap_or_default();
        text += &format!(" (only a part of the content{range})");
    }
    if let Some(wait) = response.header("retry-after").map(str::trim) {
        text += &match wait.parse::<u64>() {
            Ok(1) => " and a request to retry after 1 second".to_owned(),
            Ok(seconds) => format!(" and a request to retry after {seconds} seconds"),
            Err(_) => format!(" and a request to retry after {}", excerpt(wait)),
        };
    }
    text
}

/// Some servers answer 206 with a range that is the whole.
pub fn is_partial(response: &Response) -> bool {
    if response.status != PARTIAL_CONTENT {
        return false;
    }
    let length = response.body.len();
    response.header("content-range") != Some(&format!("bytes 0-{}/{length}", length.saturating_sub(1)))
}

/// The note for a success that is anything but a plain 200 with a body.
pub fn note(response: &Response) -> Option<String> {
    if response.body.is_empty() {
        return Some(format!("The server answered with status code {}. The body is empty.", describe(response)));
    }
    if response.status == 200 {
        return None;
    }
    Some(format!("The server answered with status code {}.", describe(response)))
}
