//! Reads the text of one input in small pieces, so that a large file is never in memory whole.

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use std::io::Read;

const CHUNK_BYTES: usize = 64 << 10;

/// Text in UTF-8, or in UTF-16 with a byte order mark.
pub struct TextReader {
    /// It is `None` once everything has been decoded.
    undecoded: Option<Undecoded>,
    chunk: String,
    given: usize,
    line_ends: usize,
    line: usize,
    /// What is wrong with the bytes that follow `chunk`.
    problem: Option<&'static str>,
}

struct Undecoded {
    source: Box<dyn Read>,
    decoder: Decoder,
    bytes: Vec<u8>,
}

impl TextReader {
    pub fn of_text(text: String) -> Self {
        let given = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Self { undecoded: None, chunk: text, given, line_ends: 0, line: 0, problem: None }
    }

    pub fn of_bytes(source: impl Read + 'static) -> Self {
        let undecoded =
            Undecoded { source: Box::new(source), decoder: UTF_8.new_decoder(), bytes: vec![0; CHUNK_BYTES] };
        Self { undecoded: Some(undecoded), ..Self::of_text(String::new()) }
    }

    /// How many line ends have been given.
    pub fn line_ends(&self) -> usize {
        self.line_ends
    }

    /// The line that the last piece was in, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The text up to and with the next line end, or a part of that. The error continues a sentence about the input.
    pub fn next_piece(&mut self) -> Result<Option<&str>, String> {
        while self.given == self.chunk.len() {
            if let Some(problem) = self.problem {
                let line = self.line_ends + 1;
                return Err(format!("{problem} in line {line}. Save it as UTF-8, or as UTF-16 with a byte order mark"));
            }
            if self.undecoded.is_none() {
                return Ok(None);
            }
            self.decode_chunk().map_err(|error| format!("cannot be read: {error}"))?;
        }
        let rest = &self.chunk[self.given..];
        let mut piece = &rest[..rest.floor_char_boundary(CHUNK_BYTES)];
        self.line = self.line_ends + 1;
        if let Some(line_end) = piece.find('\n') {
            piece = &piece[..=line_end];
            self.line_ends += 1;
        }
        self.given += piece.len();
        Ok(Some(piece))
    }

    fn decode_chunk(&mut self) -> std::io::Result<()> {
        let Some(Undecoded { source, decoder, bytes }) = &mut self.undecoded else { return Ok(()) };
        let length = source.read(bytes)?;
        let is_last = length == 0;
        self.given = 0;
        self.chunk.clear();
        self.chunk.reserve(decoder.max_utf8_buffer_length_without_replacement(length).expect("a chunk is small"));
        let (outcome, _) = decoder.decode_to_string_without_replacement(&bytes[..length], &mut self.chunk, is_last);
        if outcome != DecoderResult::InputEmpty {
            self.problem = Some("has bytes that are not valid text");
        }
        if let Some(nul) = self.chunk.find('\0') {
            self.chunk.truncate(nul);
            self.problem = Some("is not text, for it has a NUL byte");
        }
        if is_last {
            self.undecoded = None;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Cursor;

    fn read_all(bytes: Vec<u8>) -> Result<String, String> {
        let mut reader = TextReader::of_bytes(Cursor::new(bytes));
        let mut text = String::new();
        while let Some(piece) = reader.next_piece()? {
            text.push_str(piece);
        }
        Ok(text)
    }

    #[test]
    fn characters_survive_the_ends_of_chunks() {
        let text = "a😀€\n".repeat(CHUNK_BYTES);
        let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!(read_all(utf_16).unwrap(), text);
        assert_eq!(read_all(text.clone().into_bytes()).unwrap(), text);
    }

    #[test]
    fn a_character_that_the_file_cuts_off_is_an_error() {
        assert!(read_all(b"a\nb\xc3".to_vec()).unwrap_err().starts_with("has bytes that are not valid text in line 2"));
    }
}
