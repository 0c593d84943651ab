//! Keeps an operation that reads from changing anything, where its document lets a caller replace its method.

use web_api::{Request, is_reading};

/// Looser names, such as `http_method`, are more often filters. No other tool could send an operation that has one.
const NAMES: [&str; 4] = ["_method", "x-http-method", "x-http-method-override", "x-method-override"];

pub fn refuse(request: &Request) -> Result<(), String> {
    for (name, value) in request.url.query_pairs().into_owned().chain(request.headers.iter().cloned()) {
        if NAMES.contains(&name.to_ascii_lowercase().as_str()) && !is_reading(value.trim()) {
            return Err(format!("`{name}` could make a change of this operation, which only reads, so leave it out"));
        }
    }
    Ok(())
}
