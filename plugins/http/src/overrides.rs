//! Keeps the tool that reads from changing anything. Many servers let a header or a parameter replace the method.

use result_budget::excerpt;
use toolbay_sdk::{Error, Result};
use web_api::{Request, is_reading};

/// The names of such parameters, as [`letters_of`] gives them.
const PARAMETERS: [&str; 7] = [
    "method",
    "methodoverride",
    "httpmethod",
    "httpmethodoverride",
    "xhttpmethod",
    "xhttpmethodoverride",
    "xmethodoverride",
];
const CHANGES: [&str; 5] = ["POST", "PUT", "PATCH", "DELETE", "MERGE"];

pub fn refuse(request: &Request) -> Result {
    for (name, value) in &request.headers {
        if is_overriding_header(name) && !is_reading(value.trim()) {
            return Err(refusal("header", name));
        }
    }
    // Some servers part a query at semicolons too.
    let query = request.url.query().unwrap_or_default().replace(';', "&");
    for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
        if is_overriding_parameter(&key, value.trim()) {
            return Err(refusal("parameter", &key));
        }
    }
    Ok(())
}

fn is_overriding_header(name: &str) -> bool {
    let letters = letters_of(name);
    // This one only asks what a browser would be allowed to send.
    letters != "accesscontrolrequestmethod" && (letters.ends_with("method") || letters.ends_with("methodoverride"))
}

fn is_overriding_parameter(key: &str, value: &str) -> bool {
    // A plain `method` is mostly an API's own word, as in `method=photos.search`.
    if key.eq_ignore_ascii_case("method") {
        return CHANGES.iter().any(|change| value.eq_ignore_ascii_case(change));
    }
    PARAMETERS.contains(&letters_of(key).as_str()) && !is_reading(value)
}

/// Servers take `_`, `-` and `.` in a name for one another, and ignore its case.
fn letters_of(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn refusal(kind: &str, name: &str) -> Error {
    Error::invalid_arguments(format!(
        "The {kind} {:?} could make a change of this request, so nothing was sent. Use the tool that changes.",
        excerpt(name)
    ))
}
