//! Finds the list that makes an answer large, so that it can be cut between items.

use crate::json;

/// How many objects deep the list may lie.
const MAX_DEPTH: usize = 6;

/// An answer is `before`, the items with `separator` between them, and `after`.
pub struct List<'a> {
    pub before: &'a str,
    pub items: Vec<&'a str>,
    pub separator: &'static str,
    pub after: &'a str,
    /// Where jq finds the list. The results of a filter have no path.
    pub path: Option<String>,
}

impl<'a> List<'a> {
    pub fn of_results(lines: &'a str) -> Self {
        Self { before: "", items: lines.lines().collect(), separator: "\n", after: "", path: None }
    }

    /// The array in compact JSON that leaves at most `room` bytes around it, if there is one.
    pub fn find(whole: &'a str, room: usize) -> Option<Self> {
        let mut value = whole;
        let mut path = String::new();
        for _ in 0..=MAX_DEPTH {
            if whole.len() - value.len() > room {
                return None;
            }
            if let Some(items) = json::items_of(value) {
                // The value is a slice of the whole, so their addresses give its position.
                let start = value.as_ptr().addr() - whole.as_ptr().addr();
                let before = &whole[..=start];
                let after = &whole[start + value.len() - 1..];
                let path = if path.is_empty() { ".".into() } else { path };
                return Some(Self { before, items, separator: ",", after, path: Some(path) });
            }
            let (key, largest) = json::members_of(value)?.into_iter().max_by_key(|(_, member)| member.len())?;
            path += &format!(".{}", key_in_jq(&key));
            value = largest;
        }
        None
    }
}

/// A key as a filter must spell it.
pub fn key_in_jq(key: &str) -> String {
    let begins_well = key.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if begins_well && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return key.into();
    }
    serde_json::Value::from(key).to_string()
}
