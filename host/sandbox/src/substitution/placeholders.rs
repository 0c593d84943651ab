//! Finds placeholders in bytes, however a URL or JSON has escaped them.

use crate::secrets::{Loaded, PLACEHOLDER_END, PLACEHOLDER_START};
use percent_encoding::percent_decode_str;
use regex_automata::meta::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// The most bytes that one character of a placeholder can take, as in `\u002d`.
const LONGEST_ESCAPE: usize = 6;
/// What stands before the two hexadecimal digits of an escape.
const ESCAPE: &str = r"(?:%|\\u00)";
/// The codes of the digits, the letters and the underscore.
const NAME_CODES: &str = "(?i:3[0-9]|[46][1-9a-f]|[57][0-9a]|5f)";

/// One pattern serves every secret, so no tenant needs memory for its own.
static ANY_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let start = in_any_spelling(PLACEHOLDER_START);
    let end = in_any_spelling(PLACEHOLDER_END);
    let pattern = format!("(?-u){start}(?:[A-Za-z0-9_]|{ESCAPE}{NAME_CODES})+{end}");
    Regex::new(&pattern).expect("the pattern is valid")
});

fn in_any_spelling(text: &str) -> String {
    text.chars().map(|character| format!("(?:{character}|{ESCAPE}(?i:{:02x}))", u32::from(character))).collect()
}

/// A placeholder that was found.
pub(super) struct Occurrence {
    /// The index of its secret among the call's.
    pub secret: usize,
    pub range: Range<usize>,
}

/// Each placeholder of one of `secrets`, in order.
pub(super) fn find<'a>(text: &'a [u8], secrets: &'a [Loaded]) -> impl Iterator<Item = Occurrence> + 'a {
    names_in(text).filter_map(|(name, range)| {
        let secret = secrets.iter().position(|secret| secret.grant.name == name)?;
        Some(Occurrence { secret, range })
    })
}

pub(super) fn is_in(text: &[u8], secrets: &[Loaded]) -> bool {
    find(text, secrets).next().is_some()
}

/// The most bytes that a placeholder of one of `secrets` can take.
pub(super) fn longest_spelling(secrets: &[Loaded]) -> usize {
    let longest_name = secrets.iter().map(|secret| secret.grant.name.len()).max().unwrap_or_default();
    (PLACEHOLDER_START.len() + longest_name + PLACEHOLDER_END.len()) * LONGEST_ESCAPE
}

fn names_in(text: &[u8]) -> impl Iterator<Item = (String, Range<usize>)> {
    ANY_PLACEHOLDER.find_iter(text).map(|found| {
        let escaped = String::from_utf8_lossy(&text[found.range()]).replace(r"\u00", "%");
        let placeholder = percent_decode_str(&escaped).decode_utf8_lossy();
        let name = &placeholder[PLACEHOLDER_START.len()..placeholder.len() - PLACEHOLDER_END.len()];
        (name.to_owned(), found.range())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        names_in(text.as_bytes()).map(|(name, _)| name).collect()
    }

    #[test]
    fn any_character_may_be_escaped() {
        assert_eq!(names("a toolbay-secret-A_1-placeholder toolbay-secret-b-placeholder"), ["A_1", "b"]);
        assert_eq!(names("%74oolbay%2Dsecret%2d%41%5f1%2Dplaceholde%72"), ["A_1"]);
        assert_eq!(names(r"toolbay\u002dsecret-A\u005F1-placeholder"), ["A_1"]);
    }

    #[test]
    fn a_large_body_is_searched_by_a_prefilter() {
        assert!(ANY_PLACEHOLDER.is_accelerated());
    }

    #[test]
    fn the_start_of_one_does_not_hide_the_next() {
        assert_eq!(names("toolbay-secret-%20toolbay%2Dsecret%2DA%2Dplaceholder"), ["A"]);
        assert_eq!(names("toolbay-secret-toolbay-secret-A-placeholder"), ["A"]);
        assert!(names("toolbay-secret--placeholder toolbay-secret-A-place").is_empty());
    }
}
