//! Percent-encoding.

use crate::operation::Encoding;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_SEGMENTS: &AsciiSet = &ALL_BUT_UNRESERVED.remove(b'/').remove(b':').remove(b'@');
/// `&`, `+` and `#` are reserved too, but would end the value or change it. A query may not have `[` or `]`.
const IN_RESERVED_QUERY: &AsciiSet = &IN_SEGMENTS
    .remove(b'?')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';')
    .remove(b'=');

/// Which characters of a value are percent-encoded.
#[derive(Clone, Copy)]
pub enum Escape {
    /// For a header, or a part of a multipart body.
    Nothing,
    /// Every character that could mean something in a URL.
    Reserved,
    /// For a value that may be several segments of a path.
    KeepingSlashes,
    /// For `allowReserved` in a query. What is already percent-encoded stays as it is.
    KeepingReserved,
}

impl Escape {
    /// For a parameter of a query, or a field of a form.
    pub fn in_query(encoding: &Encoding) -> Self {
        if encoding.allow_reserved { Self::KeepingReserved } else { Self::Reserved }
    }

    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Nothing => text.into(),
            Self::Reserved => utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string(),
            Self::KeepingSlashes => utf8_percent_encode(text, IN_SEGMENTS).to_string(),
            Self::KeepingReserved => keeping_reserved(text),
        }
    }
}

fn keeping_reserved(text: &str) -> String {
    let mut escaped = String::new();
    for (index, piece) in text.split('%').enumerate() {
        if index > 0 {
            let is_encoded = piece.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
            escaped += if is_encoded { "%" } else { "%25" };
        }
        escaped.extend(utf8_percent_encode(piece, IN_RESERVED_QUERY));
    }
    escaped
}

/// What the text becomes in a server behind proxies, each of which may decode it.
pub fn fully_decoded(text: &str) -> String {
    const MAX_DECODERS: usize = 4;
    let mut decoded = text.to_string();
    for _ in 0..MAX_DECODERS {
        if !decoded.contains('%') {
            break;
        }
        decoded = percent_encoding::percent_decode_str(&decoded).decode_utf8_lossy().into_owned();
    }
    decoded
}
