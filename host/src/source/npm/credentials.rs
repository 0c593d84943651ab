//! Recognizes the files in which a server of one's own usually keeps its credentials.

use regex::bytes::Regex;
use std::path::Path;
use std::sync::LazyLock;

/// A larger file with such a field is more likely the description of an API, with examples.
const MAX_SIZE: usize = 16 << 10;

pub(super) fn holds_credential(path: &str, contents: &[u8]) -> bool {
    static PRIVATE_KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^-----BEGIN [A-Z ]*PRIVATE KEY-----").expect("the pattern is valid"));
    static JSON_FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let names = "private_?key|client_?secret|(access|refresh)_?token|api_?key";
        Regex::new(&format!(r#"(?i-u)"({names})"\s*:\s*"(-----BEGIN |[\w./+=~-]{{16,}}")"#))
            .expect("the pattern is valid")
    });
    if contents.len() > MAX_SIZE {
        return false;
    }
    match Path::new(path).extension().and_then(|extension| extension.to_str()) {
        Some("json") => JSON_FIELD.is_match(contents),
        Some("pem" | "key") | None => PRIVATE_KEY.is_match(contents),
        _ => false,
    }
}
