//! What a request's method says about its effect.

/// Whether HTTP promises that this method changes nothing, so that a request may be repeated.
pub fn is_reading(method: &str) -> bool {
    ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY"].iter().any(|reading| method.eq_ignore_ascii_case(reading))
}
