//! The status of an answer, and those of its headers that a caller can act on.

use result_budget::Budget;
use toolbay_sdk::http::Response;

const USEFUL_NAMES: [&str; 14] = [
    "allow",
    "content-range",
    "deprecation",
    "etag",
    "last-modified",
    "link",
    "operation-location",
    "location",
    "retry-after",
    "sunset",
    "warning",
    "www-authenticate",
    "x-accepted-oauth-scopes",
    "x-accepted-github-permissions",
];
/// Paging and rate limits have no standard, but the names of their headers have one of these words.
const USEFUL_WORDS: [&str; 14] = [
    "asyncoperation",
    "continuation",
    "count",
    "cursor",
    "hasmore",
    "limit",
    "more",
    "next",
    "page",
    "pages",
    "pagination",
    "ratelimit",
    "total",
    "totalpages",
];

/// Gives the lines of the note. Headers take at most half of the budget.
pub fn describe(response: &Response, shows_all_headers: bool, budget: Budget) -> String {
    let mut text = format!("HTTP {}", response.status);
    if let Some(reason) = http::StatusCode::from_u16(response.status).ok().and_then(|code| code.canonical_reason()) {
        text += " ";
        text += reason;
    }
    let mut budget = budget.half();
    let mut left_out = 0;
    for (name, value) in response.headers.iter().filter(|(name, _)| shows_all_headers || is_useful(name)) {
        let line = format!("\n{name}: {value}");
        if budget.take(&line) {
            text += &line;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!("\nHeaders left out for their size: {left_out}");
    }
    text
}

fn is_useful(name: &str) -> bool {
    USEFUL_NAMES.contains(&name) || name.split(['-', '_']).any(|word| USEFUL_WORDS.contains(&word))
}
