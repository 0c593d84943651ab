//! Sorts media types by how a body of that type is made.

/// In the order in which they are preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MediaKind {
    Json,
    /// A type that ends in `+json`, or the like.
    OtherJson,
    /// Documents often give this type the schema of a merge patch, which it does not take.
    JsonPatch,
    Form,
    Multipart,
    /// `*/*` or `application/*`, which generators write where the author chose no type.
    Unspecified,
    Text,
    Binary,
}

impl MediaKind {
    pub fn of(media_type: &str) -> Self {
        let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let is_text = |word: &str| ["xml", "yaml", "ndjson", "jsonl", "json-seq", "graphql", "sql"].contains(&word);
        match essence.as_str() {
            "application/json" => Self::Json,
            "application/json-patch+json" => Self::JsonPatch,
            "application/x-www-form-urlencoded" => Self::Form,
            "*/*" | "application/*" | "application/*+json" => Self::Unspecified,
            _ if !essence.contains('/') => Self::Unspecified,
            _ if essence.ends_with("+json") || essence.ends_with("/json") => Self::OtherJson,
            _ if essence.starts_with("application/x-amz-json") => Self::OtherJson,
            _ if essence.starts_with("multipart/") => Self::Multipart,
            _ if essence.starts_with("text/") => Self::Text,
            _ if essence.rsplit(['/', '+']).next().is_some_and(|last| is_text(last.trim_start_matches("x-"))) => {
                Self::Text
            }
            _ => Self::Binary,
        }
    }

    pub fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::OtherJson | Self::JsonPatch)
    }
}

/// Whether it can stand in a header.
pub fn is_sendable(media_type: &str) -> bool {
    const LONGEST_MEDIA_TYPE: usize = 255;
    media_type.len() <= LONGEST_MEDIA_TYPE && media_type.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
}
