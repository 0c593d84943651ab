//! What a document's media types ask of a request.

use super::data::Data;
use crate::media_types::MediaKind;

pub const JSON: &str = "application/json";

/// A whole value as the text of this media type.
pub fn written_as(media_type: &str, value: &Data) -> String {
    if is_json(media_type) { value.to_json() } else { value.to_text() }
}

pub fn is_json(media_type: &str) -> bool {
    MediaKind::of(media_type).is_json()
}

/// The `Accept` header for an operation with these answers. JSON is best, since a caller can narrow it.
///
/// It names JSON alone, because some servers take a list with `*/*` for a browser's, and answer with a page.
pub fn accept(answer_types: &[String]) -> String {
    if answer_types.iter().any(|media_type| media_type == JSON) {
        return JSON.into();
    }
    if let Some(json) = answer_types.iter().find(|media_type| is_json(media_type)) {
        return json.clone();
    }
    if answer_types.is_empty() { "*/*".into() } else { answer_types.join(", ") }
}
