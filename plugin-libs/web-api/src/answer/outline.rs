//! Names the fields of JSON that was cut, so that the caller can write a filter for it.

use super::list::key_in_jq;
use crate::json;

const MAX_DEPTH: usize = 4;
/// A field is marked with its size from here on.
const LARGE_BYTES: usize = 2000;

/// The deepest outline that fits in `room` bytes. A list is outlined by its first item.
pub fn outline(json: &str, room: usize) -> Option<String> {
    let shape = Shape::of(json, MAX_DEPTH, room);
    if matches!(shape, Shape::Plain) {
        return None;
    }
    let mut text = String::new();
    for depth in (1..=MAX_DEPTH).rev() {
        text = shape.write(depth);
        if text.len() <= room {
            return Some(text);
        }
    }
    Some(format!("{}…", &text[..text.floor_char_boundary(room)]))
}

enum Shape {
    Plain,
    List { length: usize, first: Box<Shape> },
    Object(Vec<Field>),
}

struct Field {
    key: String,
    bytes: usize,
    shape: Shape,
}

impl Shape {
    /// More fields than `room` has bytes could never be shown, so they are not looked at.
    fn of(json: &str, depth: usize, room: usize) -> Self {
        if let Some(items) = json::items_of(json) {
            let first = match items.first() {
                Some(item) if depth > 0 && item.starts_with('[') => Self::of(item, depth - 1, room),
                Some(item) if item.starts_with('{') => Self::of(item, depth, room),
                _ => Self::Plain,
            };
            return Self::List { length: items.len(), first: Box::new(first) };
        }
        let Some(members) = json::members_of(json) else { return Self::Plain };
        let mut fields = Vec::new();
        for (key, value) in members.into_iter().take(room) {
            let shape = if depth == 0 { Self::Plain } else { Self::of(value, depth - 1, room) };
            fields.push(Field { key: key_in_jq(&key), bytes: value.len(), shape });
        }
        Self::Object(fields)
    }

    fn write(&self, depth: usize) -> String {
        match self {
            Self::Plain => String::new(),
            Self::List { length, first } if matches!(**first, Self::Plain) => format!("[{length} items]"),
            Self::List { length, first } => format!("[{length} of {}]", first.write(depth)),
            Self::Object(_) if depth == 0 => "{…}".into(),
            Self::Object(fields) => {
                let written: Vec<_> = fields.iter().map(|field| field.write(depth - 1)).collect();
                format!("{{{}}}", written.join(", "))
            }
        }
    }
}

impl Field {
    fn write(&self, depth: usize) -> String {
        match self.shape {
            Shape::Plain if self.bytes >= LARGE_BYTES => format!("{} ({} bytes)", self.key, self.bytes),
            Shape::Plain => self.key.clone(),
            _ => format!("{}: {}", self.key, self.shape.write(depth)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_loses_depth_before_it_loses_fields() {
        let json = r#"{"total":2,"items":[{"id":1,"a b":{"login":"x"},"tags":["y"]},{}]}"#;
        assert_eq!(outline(json, 99).unwrap(), r#"{total, items: [2 of {id, "a b": {login}, tags: [1 items]}]}"#);
        assert_eq!(outline(json, 30).unwrap(), "{total, items: [2 of {…}]}");
        assert_eq!(outline("\"text\"", 99), None);
    }
}
