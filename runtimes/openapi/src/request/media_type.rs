//! What a document's media types ask of a request.

use super::data::Data;

pub const JSON: &str = "application/json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Json,
    /// One JSON value on each line.
    JsonLines,
    Form,
    Multipart,
    Other,
}

impl Format {
    pub fn of(media_type: &str) -> Self {
        let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let (kind, subtype) = essence.split_once('/').unwrap_or_default();
        match subtype {
            "json" | "x-json" => Self::Json,
            _ if subtype.ends_with("+json") || subtype.starts_with("x-amz-json") => Self::Json,
            "x-ndjson" | "ndjson" | "jsonl" | "x-jsonlines" => Self::JsonLines,
            "x-www-form-urlencoded" => Self::Form,
            _ if kind == "multipart" => Self::Multipart,
            _ => Self::Other,
        }
    }
}

/// A whole value as the text of this media type.
pub fn written_as(media_type: &str, value: &Data) -> String {
    match (Format::of(media_type), value) {
        (Format::Json, _) => value.to_json(),
        (Format::JsonLines, Data::List(items)) => items.iter().map(|item| item.to_json() + "\n").collect(),
        _ => value.to_text(),
    }
}

/// The first of a list of media types that is no range, such as `image/*`. Only such a one can be sent.
pub fn first_concrete(media_types: &str) -> Option<&str> {
    media_types.split(',').map(str::trim).find(|media_type| media_type.contains('/') && !media_type.contains('*'))
}

/// The `Accept` header for an operation with these answers. JSON is best, since a caller can narrow it.
///
/// It names JSON alone, because some servers take a list with `*/*` for a browser's, and answer with a page.
pub fn accept(answer_types: &[String]) -> String {
    if answer_types.iter().any(|media_type| media_type == JSON) {
        return JSON.into();
    }
    if let Some(json) = answer_types.iter().find(|media_type| Format::of(media_type) == Format::Json) {
        return first_concrete(json).unwrap_or(JSON).into();
    }
    if answer_types.is_empty() { "*/*".into() } else { answer_types.join(", ") }
}
