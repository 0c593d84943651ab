//! Measures JSON values.

use serde_json::Value;

/// A string or a number counts for one more part for each this many of its bytes.
const BYTES_PER_PART: usize = 256;

/// How many parts a value has, or `None` if that is more than `limit`. It looks no further than that.
pub(super) fn count_parts(value: &Value, limit: usize) -> Option<usize> {
    let mut count = 1 + length_of_text(value) / BYTES_PER_PART;
    let items = value.as_array().into_iter().flatten();
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    for child in items.chain(members) {
        count += count_parts(child, limit.checked_sub(count)?)?;
    }
    if count <= limit { Some(count) } else { None }
}

/// Roughly the memory that a copy of the value takes.
pub(super) fn memory_of(value: &Value) -> usize {
    let contents = match value {
        Value::Array(items) => items.iter().map(memory_of).sum(),
        Value::Object(object) => {
            object.iter().map(|(key, member)| size_of::<Value>() + key.len() + memory_of(member)).sum()
        }
        scalar => length_of_text(scalar),
    };
    size_of::<Value>() + contents
}

fn length_of_text(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Number(number) => number.as_str().len(),
        _ => 0,
    }
}
