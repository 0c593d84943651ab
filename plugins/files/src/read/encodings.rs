//! Turns bytes in a named encoding into UTF-8 and back. Nothing here guesses an encoding or replaces a character.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use result_budget::excerpt;
use std::io::{self, BufRead, ErrorKind, Read};
use toolbay_sdk::{Error, Result};

pub const EXAMPLES: &str = "windows-1252, shift_jis, gbk or utf-16le";
const MAX_LABEL_BYTES: usize = 40;

/// The encoding that a tool's `encoding` argument names.
pub fn named(label: Option<&str>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label else { return Ok(None) };
    match Encoding::for_label_no_replacement(label.as_bytes()).or_else(|| spelled_otherwise(label)) {
        Some(encoding) => Ok(Some(encoding)),
        None => Err(Error::invalid_arguments(format!(
            "encoding {:?} is not known; give a label that web pages use, such as utf-8, latin1, {EXAMPLES}",
            excerpt(label)
        ))),
    }
}

/// Takes a label with other punctuation than the web's, such as `latin-1`, and the names that Python and Windows use.
fn spelled_otherwise(label: &str) -> Option<&'static Encoding> {
    if label.len() > MAX_LABEL_BYTES {
        return None;
    }
    let bare = label.to_ascii_lowercase().replace(['-', '_', ' '], "");
    let bare = match bare.as_str() {
        "utf8sig" | "utf8bom" | "cp65001" => "utf-8",
        "cp932" | "windows932" => "shift_jis",
        "cp936" | "ms936" | "windows936" => "gbk",
        "cp949" | "ms949" | "uhc" => "euc-kr",
        "cp950" | "ms950" | "windows950" => "big5",
        "cp874" => "windows-874",
        "iso2022jp" => "iso-2022-jp",
        "iso885916" => "iso-8859-16",
        "latin9" => "iso-8859-15",
        "macroman" => "macintosh",
        other => other,
    };
    let known = |label: &[u8]| Encoding::for_label_no_replacement(label);
    let bare = bare.as_bytes();
    let with_hyphen_at = |position| known(&[&bare[..position], b"-", &bare[position..]].concat());
    known(bare).or_else(|| (1..bare.len()).find_map(with_hyphen_at))
}

/// The encoding that a file's byte order mark declares, and the mark's length.
pub fn marked(start: &[u8]) -> io::Result<Option<(&'static Encoding, usize)>> {
    // The first of these would pass for the mark of UTF-16.
    if start.starts_with(b"\xff\xfe\0\0") || start.starts_with(b"\0\0\xfe\xff") {
        return Err(io::Error::other("it is in UTF-32, an encoding that cannot be read; save it as UTF-8 first"));
    }
    Ok(Encoding::for_bom(start))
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

/// Reads its source as UTF-8. It gives all that comes before an invalid byte, and then fails.
pub struct Decoded<R> {
    source: R,
    decoder: Decoder,
    chunk: String,
    used: usize,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Reading,
    Ended,
    Invalid,
}

impl<R: BufRead> Decoded<R> {
    pub fn new(source: R, encoding: &'static Encoding) -> Self {
        let decoder = encoding.new_decoder_without_bom_handling();
        Self { source, decoder, chunk: String::with_capacity(64 << 10), used: 0, state: State::Reading }
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    /// Starts again, from wherever `reposition` leaves the source.
    pub fn restart(&mut self, reposition: impl FnOnce(&mut R)) {
        reposition(&mut self.source);
        self.decoder = self.decoder.encoding().new_decoder_without_bom_handling();
        self.chunk.clear();
        self.used = 0;
        self.state = State::Reading;
    }

    fn decode_next_chunk(&mut self) -> io::Result<()> {
        self.chunk.clear();
        self.used = 0;
        let bytes = self.source.fill_buf()?;
        let is_last = bytes.is_empty();
        let (outcome, amount) = self.decoder.decode_to_string_without_replacement(bytes, &mut self.chunk, is_last);
        self.source.consume(amount);
        match outcome {
            DecoderResult::Malformed(..) => self.state = State::Invalid,
            DecoderResult::InputEmpty if is_last => self.state = State::Ended,
            DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
        }
        Ok(())
    }
}

impl<R: BufRead> BufRead for Decoded<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.used == self.chunk.len() && self.state == State::Reading {
            self.decode_next_chunk()?;
        }
        if self.used == self.chunk.len() && self.state == State::Invalid {
            let name = self.decoder.encoding().name();
            let cause = format!("it is not valid {name}, so it is damaged or needs another `encoding`");
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        Ok(&self.chunk.as_bytes()[self.used..])
    }

    fn consume(&mut self, amount: usize) {
        self.used += amount;
    }
}

impl<R: BufRead> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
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
