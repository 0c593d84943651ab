//! Placeholder: the `document` branch replaces this file.

pub fn pack(_arguments: &str) -> toolbay_sdk::Result<String> {
    Err("not merged yet".into())
}
