//! Turns bytes in a named encoding into UTF-8 and back. Nothing here guesses an encoding or replaces a character.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolbay_sdk::{Error, Result};

pub use text_encodings::{Decoded, EXAMPLES, marked};

/// The encoding that a tool's `encoding` argument names.
pub fn named(label: Option<&str>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label else { return Ok(None) };
    text_encodings::named(label).map(Some).map_err(Error::invalid_arguments)
}

/// `None` if the encoding lacks one of the characters.
pub fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    // The library writes only what web pages may send, which is never UTF-16.
    if encoding == UTF_16LE {
        return Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    }
    if encoding == UTF_16BE {
        return Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    let (bytes, _, has_missing_characters) = encoding.encode(text);
    // The library writes a few characters as others that are like them, such as ¥ as a backslash in Shift_JIS.
    if has_missing_characters || encoding.decode_without_bom_handling(&bytes).0 != text {
        return None;
    }
    Some(bytes.into_owned())
}

/// `None` unless the text, encoded again, gives exactly these bytes. Some encodings can write a character in two ways.
pub fn decode_faithfully(bytes: Vec<u8>, encoding: &'static Encoding) -> Option<String> {
    if encoding == UTF_8 {
        return String::from_utf8(bytes).ok();
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?;
    if encode(&text, encoding)? != bytes {
        return None;
    }
    Some(text.into_owned())
}

/// Checks, chunk by chunk, whether a stream is UTF-8.
#[derive(Default)]
pub struct Utf8Check {
    /// The start of a character that the last chunk ended in.
    unfinished: Vec<u8>,
    has_failed: bool,
}

impl Utf8Check {
    /// Takes the next chunk. An empty one is the stream's end.
    pub fn feed(&mut self, mut chunk: &[u8]) {
        while !self.unfinished.is_empty() && !self.has_failed {
            let Some((next, rest)) = chunk.split_first() else {
                self.has_failed = true;
                return;
            };
            let mut character = std::mem::take(&mut self.unfinished);
            character.push(*next);
            self.check(&character);
            chunk = rest;
            if chunk.is_empty() {
                return;
            }
        }
        if !self.has_failed {
            self.check(chunk);
        }
    }

    fn check(&mut self, bytes: &[u8]) {
        let Err(error) = simdutf8::compat::from_utf8(bytes) else { return };
        match error.error_len() {
            Some(_) => self.has_failed = true,
            None => self.unfinished = bytes[error.valid_up_to()..].to_vec(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use encoding_rs::SHIFT_JIS;
    use std::io::BufReader;
    use std::io::Read;

    #[test]
    fn a_character_may_span_chunks() {
        let bytes = encode("日本語😀", UTF_16BE).unwrap();
        let mut text = String::new();
        Decoded::new(BufReader::with_capacity(1, &bytes[..]), UTF_16BE).read_to_string(&mut text).unwrap();
        assert_eq!(text, "日本語😀");
    }

    #[test]
    fn a_character_that_the_file_cuts_short_is_an_error() {
        let error = Decoded::new(&b"a\x93"[..], SHIFT_JIS).read_to_end(&mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("not valid Shift_JIS"));
    }

    #[test]
    fn the_check_for_utf8_does_not_depend_on_where_chunks_end() {
        for bytes in ["aé😀b".as_bytes(), b"caf\xe9", b"caf\xe9 x", b"\xf0\x9f\x98", b"\xc3\xa9\xa9"] {
            for size in 1..6 {
                let mut check = Utf8Check::default();
                bytes.chunks(size).for_each(|chunk| check.feed(chunk));
                check.feed(b"");
                assert_eq!(check.has_failed(), str::from_utf8(bytes).is_err(), "{bytes:?} by {size}");
            }
        }
    }
}
