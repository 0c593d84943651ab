//! Keeps people's data out of the cause of a failure, since errors often repeat it.
//!
//! An error may repeat an argument in any form: escaped, normalized or cut. So nothing is searched for. Only plain
//! words are kept, and of those only the ones that are neither quoted nor among the call's arguments.

use serde_json::Value;
use std::collections::HashSet;

/// The most of a cause that is recorded.
const MAX_CAUSE: usize = 500;
/// The most that is remembered of a call's arguments, which keeps masking quick whatever they are.
const MAX_REMEMBERED: usize = 4 << 10;
const MAX_WORD: usize = 20;
/// An HTTP status is worth keeping, and a longer number may be someone's.
const MAX_DIGITS: usize = 3;
const QUOTES: [char; 3] = ['"', '\'', '`'];
const MASK: &str = "…";

/// What one call's cause must not repeat.
#[derive(Default)]
pub(super) struct ArgumentMask {
    /// The text of the arguments, without the names of the parameters.
    text: String,
    /// Whether the call has data that is not in `text`. If so, a cause ends with its first phrase.
    is_incomplete: bool,
}

pub(super) fn shorten(cause: &str) -> &str {
    &cause[..cause.floor_char_boundary(MAX_CAUSE)]
}

impl ArgumentMask {
    pub fn of(arguments: &Value) -> Self {
        let mut mask = Self::default();
        let mut parameters = arguments.as_object().into_iter().flat_map(|object| object.values());
        mask.is_incomplete = !parameters.all(|value| mask.remember(value));
        mask
    }

    pub fn mark_incomplete(&mut self) {
        self.is_incomplete = true;
    }

    /// It says whether there was room for all of the value.
    fn remember(&mut self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.remember_text(text),
            Value::Array(items) => self.remember_text("") && items.iter().all(|item| self.remember(item)),
            Value::Object(object) => {
                self.remember_text("")
                    && object.iter().all(|(key, member)| self.remember_text(key) && self.remember(member))
            }
            scalar => self.remember_text(&scalar.to_string()),
        }
    }

    fn remember_text(&mut self, text: &str) -> bool {
        let fitting = &text[..text.floor_char_boundary(MAX_REMEMBERED.saturating_sub(self.text.len()))];
        self.text.push_str(fitting);
        self.text.push(' ');
        self.text.len() <= MAX_REMEMBERED
    }

    /// The first line of `cause`, with a mark in place of whatever may be data.
    pub fn apply(&self, cause: &str) -> String {
        let mut cause = shorten(cause).lines().next().unwrap_or_default();
        if self.is_incomplete {
            // A message says what is wrong before it gives details.
            cause = cause.split([':', ',', ';']).next().unwrap_or_default();
        }
        let arguments = self.text.to_lowercase();
        let argument_words: HashSet<_> = arguments.split(|character: char| !character.is_alphanumeric()).collect();

        let mut kept = Vec::new();
        let mut open_quote = None;
        for token in cause.split_whitespace() {
            let was_quoted = open_quote.is_some();
            open_quote = quote_left_open(token, open_quote);
            let word = token.trim_start_matches('(').trim_end_matches([')', ':', ',', ';', '.', '!', '?']);
            if !was_quoted && is_plain(word) && !argument_words.contains(word.to_lowercase().as_str()) {
                kept.push(token);
            } else if kept.last() != Some(&MASK) {
                kept.push(MASK);
            }
        }
        kept.join(" ")
    }
}

fn is_plain(word: &str) -> bool {
    let is_word = word.len() <= MAX_WORD && word.chars().all(char::is_alphabetic);
    let is_short_number = word.len() <= MAX_DIGITS && word.bytes().all(|byte| byte.is_ascii_digit());
    is_word || is_short_number
}

/// The quotation mark that is open after `token`. One within a word is an apostrophe, and one after `\` is escaped.
fn quote_left_open(token: &str, mut open: Option<char>) -> Option<char> {
    for (position, character) in token.match_indices(QUOTES) {
        let before = &token[..position];
        let is_apostrophe =
            before.ends_with(char::is_alphabetic) && token[position + 1..].starts_with(char::is_alphabetic);
        if is_apostrophe || before.ends_with('\\') {
            continue;
        }
        match open {
            None => open = character.chars().next(),
            Some(mark) if character.starts_with(mark) => open = None,
            Some(_) => {}
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn masked(arguments: Value, cause: &str) -> String {
        ArgumentMask::of(&arguments).apply(cause)
    }

    #[test]
    fn an_argument_is_masked_in_whatever_form_it_is_repeated() {
        let url = json!({"url": "https://example.com/Jane Doe?token=T0K"});
        let cause = "Failed to fetch url https://example.com/Jane%20Doe?token=T0K for JANE (status code 404)";
        assert_eq!(masked(url, cause), "Failed to fetch url … for … (status code 404)");
    }

    #[test]
    fn nested_keys_numbers_and_json_in_a_string_are_masked() {
        let arguments = json!({"users": {"bob": 42}, "more": r#"{"pin": "seven"}"#});
        assert_eq!(masked(arguments, "users: bob is 42, not seven or 4111111111111111"), "users: … is … not … or …");
    }

    #[test]
    fn what_is_quoted_is_masked_though_it_is_no_argument() {
        let cause = r#"the note "call the \"old\" doctor" wasn't found in 'Ann's own book' either"#;
        assert_eq!(masked(json!({}), cause), "the note … found in … either");
    }

    #[test]
    fn only_the_first_line_is_kept() {
        assert_eq!(masked(json!({}), "it aborted\nthread panicked at secret words"), "it aborted");
    }

    #[test]
    fn with_more_arguments_than_are_remembered_only_the_first_phrase_is_kept() {
        assert_eq!(masked(json!({"padding": vec![0; 10_000], "name": "bob"}), "no such user: bob"), "no such user");
    }
}
