//! Reads the single values of a document, which often have the wrong type.

use serde_json::{Number, Value};
use sha2::{Digest, Sha256};

const EXCERPT_BYTES: usize = 200;

/// Whether the value is `true`, or a word that its author meant so.
pub fn is_true(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag,
        Value::String(word) => word.eq_ignore_ascii_case("true") || word.eq_ignore_ascii_case("yes"),
        _ => false,
    }
}

/// The number that a value is or spells. One too large to have kept all of its digits gives nothing.
pub fn exact_number(value: &Value) -> Option<Number> {
    const LARGEST_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;
    const LONGEST_NUMBER: usize = 40;
    let number = match value {
        Value::Number(number) => number.clone(),
        Value::String(text) if text.len() <= LONGEST_NUMBER => {
            if let Ok(integer) = text.parse::<i64>() {
                Number::from(integer)
            } else if let Ok(integer) = text.parse::<u64>() {
                Number::from(integer)
            } else {
                Number::from_f64(text.parse().ok()?)?
            }
        }
        _ => return None,
    };
    if !number.is_f64() {
        return Some(number);
    }
    let float = number.as_f64()?;
    if float.abs() >= LARGEST_EXACT_FLOAT {
        None
    } else if float.fract() == 0.0 {
        Some(Number::from(float as i64))
    } else {
        Some(number)
    }
}

/// The start of a string, number or boolean as text, and nothing for any other value.
pub fn prose(value: &Value, max_bytes: usize) -> String {
    match value {
        Value::String(text) => shorten(text, max_bytes),
        Value::Number(_) | Value::Bool(_) => shorten(&value.to_string(), max_bytes),
        _ => String::new(),
    }
}

/// The start of a text, with a mark where it was cut, and with no control characters but line feeds and tabs.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    let is_cut = text.len() > max_bytes;
    let room = if is_cut { max_bytes.saturating_sub('…'.len_utf8()) } else { max_bytes };
    let mut start = &text[..text.floor_char_boundary(room)];
    // Some languages have no spaces between words.
    if is_cut
        && let Some(space) = start.rfind([' ', '\n'])
        && space > max_bytes / 2
    {
        start = &start[..space];
    }
    let mut short = start.trim().to_owned();
    short.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
    if is_cut && !short.is_empty() {
        short.push('…');
    }
    short
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A document's own text, made fit to stand in a message.
pub fn excerpt(text: &str) -> String {
    one_line(&shorten(text, EXCERPT_BYTES))
}

pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

/// Adds a sentence to a description, and first ends the one before it.
pub fn add_sentence(description: &mut String, sentence: &str) {
    if sentence.is_empty() {
        return;
    }
    if description.ends_with(char::is_alphanumeric) {
        description.push('.');
    }
    if !description.is_empty() {
        description.push(' ');
    }
    description.push_str(sentence);
}

/// The first hex digits of the SHA-256 of some bytes.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    hex::encode(&Sha256::digest(bytes)[..digits / 2])
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_text_is_cut_at_a_word_and_within_its_room() {
        assert_eq!(shorten("one two three", 13), "one two three");
        assert_eq!(shorten("one two three", 12), "one two…");
        assert_eq!(shorten("一二三四五", 10), "一二…");
        assert_eq!(shorten("one", 0), "");
        assert_eq!(shorten(" a\u{1b}[0m\r\nb ", 20), "a[0m\nb");
    }

    #[test]
    fn a_number_is_exact_or_absent() {
        let read = |value: Value| exact_number(&value).map(|number| number.to_string());
        assert_eq!(read(json!("9007199254740993")).as_deref(), Some("9007199254740993"));
        assert_eq!(read(json!("1.50")).as_deref(), Some("1.5"));
        assert_eq!(read(json!(2.0)).as_deref(), Some("2"));
        for inexact in [json!(1e30), json!("18446744073709551616"), json!("NaN"), json!("inf"), json!(true)] {
            assert_eq!(read(inexact), None);
        }
    }
}
