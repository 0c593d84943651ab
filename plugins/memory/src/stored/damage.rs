//! The error for stored bytes that make no sense.

use std::fmt::Display;
use toolbay_sdk::Error;

pub fn damaged(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::new(format!(
        "The stored graph is damaged ({}), and was left as it is. The user can restore a backup with \
         `toolbay data import`.",
        result_budget::excerpt(&cause)
    ))
}
