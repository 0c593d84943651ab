//! Moves a tool's structured output into its content, for a client that would not make use of both.

use crate::json;
use serde_json::{Value, json};
use std::collections::HashMap;

/// A shorter string costs little to repeat, and is clearer than a mention of it.
const LONG_STRING: usize = 256;

/// Takes out the structured output, and adds it as a last block of text unless the content says the same.
pub(crate) fn move_into_content(result: &mut Value) {
    let Value::Object(result) = result else { return };
    let Some(mut structured) = result.shift_remove("structuredContent") else { return };
    let Some(Value::Array(content)) = json::field_mut(result, "content") else { return };
    if repeats(&structured, content) {
        return;
    }
    mention_long_strings(&mut structured, &long_strings(content));
    content.push(json!({"type": "text", "text": json::write(&structured)}));
}

/// Whether the structured output is only another form of the content.
///
/// SDKs put a value that is no object into an object with one member, and give each item of a list a block of its own.
fn repeats(structured: &Value, content: &[Value]) -> bool {
    if is_content(structured, content) {
        return true;
    }
    let Value::Object(members) = structured else { return false };
    members.len() == 1 && members.values().all(|member| is_content(member, content))
}

fn is_content(value: &Value, content: &[Value]) -> bool {
    if content.iter().any(|block| is_block(value, block)) {
        return true;
    }
    let Value::Array(items) = value else { return false };
    let has_a_block_each = !items.is_empty() && items.len() <= content.len();
    has_a_block_each && items.iter().zip(content).all(|(item, block)| is_block(item, block))
}

/// Whether the value is the block itself, or its text, or the JSON that its text spells.
fn is_block(value: &Value, block: &Value) -> bool {
    let Some(text) = block["text"].as_str() else { return value == block };
    value == block || value == text || json::parse(text.as_bytes()).is_ok_and(|parsed| parsed == *value)
}

/// Each long string of the content, with the number of its block.
fn long_strings(content: &[Value]) -> HashMap<&str, usize> {
    let mut strings = HashMap::new();
    for (index, block) in content.iter().enumerate() {
        let resource = &block["resource"];
        for payload in [&block["text"], &block["data"], &resource["text"], &resource["blob"]] {
            if let Some(text) = payload.as_str()
                && text.len() >= LONG_STRING
            {
                strings.insert(text, index + 1);
            }
        }
    }
    strings
}

/// Replaces each string that a block holds already, so that a file or an image is not sent twice.
fn mention_long_strings(value: &mut Value, given: &HashMap<&str, usize>) {
    match value {
        Value::String(text) => {
            if let Some(number) = given.get(text.as_str()) {
                *text = format!("(part {number} above)");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mention_long_strings(item, given)),
        Value::Object(members) => members.values_mut().for_each(|member| mention_long_strings(member, given)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    /// The text that is added to the content, if any is.
    fn added(content: &[Value], structured: Value) -> Option<String> {
        let mut result = json!({"content": content, "structuredContent": structured});
        move_into_content(&mut result);
        assert_eq!(result.get("structuredContent"), None);
        let (kept, added) = result["content"].as_array().unwrap().split_at(content.len());
        assert_eq!(kept, content);
        added.first().map(|block| block["text"].as_str().unwrap().into())
    }

    #[test]
    fn another_form_of_the_content_is_not_added() {
        let image = json!({"type": "image", "data": "AAAA", "mimeType": "image/png"});
        assert_eq!(added(&[text("{\n  \"b\": 2,\n  \"a\": 1\n}"), text("a note")], json!({"a": 1, "b": 2})), None);
        assert_eq!(added(&[text("one\ntwo")], json!({"content": "one\ntwo"})), None);
        assert_eq!(added(&[text("[1, 2]")], json!({"entities": [1, 2]})), None);
        assert_eq!(added(&[text("a"), text("2")], json!({"result": ["a", 2]})), None);
        assert_eq!(added(std::slice::from_ref(&image), json!({"content": [image]})), None);
    }

    #[test]
    fn whatever_only_the_structured_output_says_is_added() {
        assert_eq!(added(&[], json!([1])).unwrap(), "[1]");
        assert_eq!(added(&[text("13 items")], json!({"count": 3})).unwrap(), r#"{"count":3}"#);
        assert_eq!(added(&[text("5")], json!({"sum": 5, "product": 6})).unwrap(), r#"{"sum":5,"product":6}"#);
        assert_eq!(added(&[text("a")], json!({"result": ["a", "a"]})).unwrap(), r#"{"result":["a","a"]}"#);
        assert_eq!(added(&[text("Done")], json!({"failed": []})).unwrap(), r#"{"failed":[]}"#);
        assert_eq!(added(&[json!({"type": "image"})], json!({"next": null})).unwrap(), r#"{"next":null}"#);
    }

    #[test]
    fn a_long_string_is_not_repeated() {
        let data = "A".repeat(LONG_STRING);
        let image = json!({"type": "image", "data": data, "mimeType": "image/png"});
        assert_eq!(added(&[image], json!({"width": 1, "png": data})).unwrap(), r#"{"width":1,"png":"(part 1 above)"}"#);
    }
}
