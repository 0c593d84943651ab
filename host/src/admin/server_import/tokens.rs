//! Tells what may be a token, where no recipe says. A wrong guess of "yes" only makes a server stay where it is.

use crate::admin::arguments::variable_name;
use regex::Regex;
use std::sync::LazyLock;

const TOKEN_ENDINGS: [&str; 7] = ["TOKEN", "KEY", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS"];
const TOKEN_WORDS: [&str; 12] =
    ["PAT", "PASS", "PW", "PWD", "AUTH", "AUTHORIZATION", "BEARER", "CREDENTIAL", "COOKIE", "DSN", "JWT", "KEYS"];
/// No word of a language is as long as this and has a digit in it.
const SHORTEST_RANDOM_TEXT: usize = 16;

pub fn is_name_of_token(name: &str) -> bool {
    let is_token_word =
        |word: &str| TOKEN_WORDS.contains(&word) || TOKEN_ENDINGS.iter().any(|ending| word.ends_with(ending));
    variable_name(name).split('_').any(is_token_word)
}

/// Whether a variable or an option of this name may hold a token, if this is its value.
pub fn may_be_token(name: &str, value: &str) -> bool {
    let is_switch = ["", "true", "false"].contains(&value.to_lowercase().as_str());
    (is_name_of_token(name) && !is_switch) || has_token_shape(value)
}

/// Whether the text is random, or carries a credential as a header, a URL or JSON would.
pub fn has_token_shape(text: &str) -> bool {
    static RUN: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9_+-]+").expect("the pattern is valid"));
    let is_random = |run: &str| {
        let has = |kind: fn(&u8) -> bool| run.as_bytes().iter().any(kind);
        let has_mixed_case = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        run.len() >= SHORTEST_RANDOM_TEXT && (has(u8::is_ascii_digit) || has_mixed_case)
    };
    RUN.find_iter(text).any(|run| is_random(run.as_str())) || carries_credential(text)
}

/// Whether the text has a URL with a login, a bearer token, or a field that is named like a token.
pub fn carries_credential(text: &str) -> bool {
    static MARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)://[^/\s]*@|\b(bearer|basic)\s+\S").expect("the pattern is valid"));
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w-]+)\\?["']?\s*[=:]"#).expect("the pattern is valid"));
    MARK.is_match(text) || FIELD.captures_iter(text).any(|field| is_name_of_token(&field[1]))
}
