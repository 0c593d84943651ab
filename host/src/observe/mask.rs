//! Keeps a call's arguments out of the cause of its failure, since errors often repeat them.

use serde_json::Value;

/// The most of a cause that is recorded.
const MAX_CAUSE: usize = 500;
/// The most that is remembered of one call's arguments.
const MAX_REMEMBERED: usize = 64 << 10;
/// An error may repeat only the start of a long argument, so that is what is looked for.
const NEEDLE: usize = 24;
const MASK: &str = "…";

/// The start of each string in a call's arguments. The default masks nothing.
#[derive(Default)]
pub(super) struct ArgumentMask {
    strings: Vec<String>,
    size: usize,
}

impl ArgumentMask {
    pub fn of(arguments: &Value) -> Self {
        let mut mask = Self::default();
        mask.remember(arguments);
        mask
    }

    fn is_incomplete(&self) -> bool {
        self.size > MAX_REMEMBERED
    }

    fn remember(&mut self, value: &Value) {
        match value {
            _ if self.is_incomplete() => {}
            Value::String(text) if !text.is_empty() => {
                let start = prefix(text, 2 * MAX_CAUSE);
                self.size += size_of::<String>() + start.len();
                self.strings.push(start.into());
            }
            Value::Array(items) => items.iter().for_each(|item| self.remember(item)),
            Value::Object(object) => object.values().for_each(|member| self.remember(member)),
            _ => {}
        }
    }

    /// The start of `cause`, with a mark wherever it repeats an argument.
    pub fn apply(&self, cause: &str) -> String {
        let mut cause = prefix(cause, 2 * MAX_CAUSE);
        if self.is_incomplete() {
            // A message says what is wrong before it quotes anything.
            cause = cause.split([':', '"', '\'', '`', '\n']).next().unwrap_or_default();
        }
        let mut is_hidden = vec![false; cause.len()];
        for argument in &self.strings {
            let quoted = Value::from(argument.as_str()).to_string();
            hide(cause, argument, &mut is_hidden);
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
