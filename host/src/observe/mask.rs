//! Keeps a call's arguments out of the cause of its failure, since errors often repeat them.

use serde_json::Value;
use std::cmp::Reverse;

/// The most of a cause that is recorded.
const MAX_CAUSE: usize = 500;
/// Masking runs where a call ends, so it remembers few enough texts to be quick whatever they are.
const MAX_TEXTS: usize = 64;
const MAX_VALUES_VISITED: usize = 1024;
/// A string of JSON up to this long is looked into, since the call may read it as JSON.
const MAX_NESTED_JSON: usize = 4 << 10;
/// An error may repeat only the start of a long argument, so that is what is looked for.
const NEEDLE: usize = 24;
const MASK: &str = "…";

/// The start of each text in a call's arguments that may be someone's data. The default masks nothing.
#[derive(Default)]
pub(super) struct ArgumentMask {
    texts: Vec<String>,
    values_visited: usize,
    /// Whether the call has data that is not among `texts`. If so, nothing that a cause quotes is kept.
    is_incomplete: bool,
}

impl ArgumentMask {
    pub fn of(arguments: &Value) -> Self {
        let mut mask = Self::default();
        mask.visit(arguments);
        mask.texts.sort_by_key(|text| Reverse(text.len()));
        mask
    }

    pub fn mark_incomplete(&mut self) {
        self.is_incomplete = true;
    }

    fn visit(&mut self, value: &Value) {
        self.values_visited += 1;
        self.is_incomplete |= self.values_visited > MAX_VALUES_VISITED;
        match value {
            _ if self.is_incomplete => {}
            Value::Number(number) => self.remember(&number.to_string()),
            Value::String(text) => self.visit_string(text),
            Value::Array(items) => {
                for item in items.iter().take(MAX_VALUES_VISITED) {
                    self.visit(item);
                }
            }
            Value::Object(object) => {
                for (key, member) in object.iter().take(MAX_VALUES_VISITED) {
                    // A key like this is a parameter's name, and any other is data.
                    if !key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_') {
                        self.remember(key);
                    }
                    self.visit(member);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn visit_string(&mut self, text: &str) {
        self.remember(text);
        if !text.trim_start().starts_with(['{', '[']) {
            return;
        }
        if text.len() > MAX_NESTED_JSON {
            self.mark_incomplete();
        } else if let Ok(nested) = toolbay_protocol::json::parse(text.as_bytes()) {
            self.visit(&nested);
        }
    }

    fn remember(&mut self, text: &str) {
        let start = prefix(text, 2 * MAX_CAUSE);
        if start.is_empty() || self.texts.iter().any(|known| known == start) {
            return;
        }
        if self.texts.len() == MAX_TEXTS {
            return self.mark_incomplete();
        }
        self.texts.push(start.into());
    }

    /// The start of `cause`, with a mark wherever it repeats an argument.
    pub fn apply(&self, cause: &str) -> String {
        let mut cause = prefix(cause, 2 * MAX_CAUSE);
        if self.is_incomplete {
            // A message says what is wrong before it quotes anything.
            cause = cause.split([':', '"', '\'', '`', '\n']).next().unwrap_or_default();
        }
        let mut is_hidden = vec![false; cause.len()];
        for text in &self.texts {
            let quoted = Value::from(text.as_str()).to_string();
            hide(cause, text, &mut is_hidden);
            hide(cause, &quoted[1..quoted.len() - 1], &mut is_hidden);
        }
        let mut masked = String::new();
        for (position, character) in prefix(cause, MAX_CAUSE).char_indices() {
            if !is_hidden[position] {
                masked.push(character);
            } else if !masked.ends_with(MASK) {
                masked.push_str(MASK);
            }
        }
        masked
    }
}

fn prefix(text: &str, max_length: usize) -> &str {
    &text[..text.floor_char_boundary(max_length)]
}

/// A short argument counts only as a whole word, or `a` would take letters out of every word.
fn hide(cause: &str, argument: &str, is_hidden: &mut [bool]) {
    for (start, _) in cause.match_indices(prefix(argument, NEEDLE)) {
        // The longest arguments come first, so one of them has covered this.
        if is_hidden[start] {
            continue;
        }
        let length = cause[start..].bytes().zip(argument.bytes()).take_while(|(one, other)| one == other).count();
        let end = cause.ceil_char_boundary(start + length);
        let is_in_a_word =
            cause[..start].ends_with(char::is_alphanumeric) || cause[end..].starts_with(char::is_alphanumeric);
        if argument.len() > 3 || !is_in_a_word {
            is_hidden[start..end].fill(true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn strings_are_masked_wherever_they_stand_in_the_arguments() {
        let mask = ArgumentMask::of(&json!({"to": ["ann@example.com"], "note": {"text": "say \"hi\""}, "mode": "a"}));
        assert_eq!(
            mask.apply(r#"cannot mail ann@example.com "say \"hi\"" in mode a"#),
            r#"cannot mail … "…" in mode …"#
        );
    }

    #[test]
    fn numbers_keys_that_are_data_and_json_in_a_string_are_masked() {
        let mask = ArgumentMask::of(&json!({"card": 4111111111111111_u64, "ann@example.com": r#"{"pin": "7x7"}"#}));
        assert_eq!(mask.apply("card 4111111111111111 of 'ann@example.com' has pin 7x7"), "card … of '…' has pin …");
    }

    #[test]
    fn the_start_of_a_long_argument_is_masked() {
        let long = "privé ".repeat(1000);
        assert_eq!(ArgumentMask::of(&json!([long])).apply(&format!("bad <{}>", prefix(&long, 100))), "bad <…>");
    }

    #[test]
    fn with_too_many_arguments_to_remember_nothing_quoted_is_kept() {
        let names: Vec<_> = (0..10_000).map(|number| format!("name-{number}")).collect();
        assert_eq!(ArgumentMask::of(&json!(names)).apply("no such user: name-9999"), "no such user");
    }
}
