//! Reads a file's text a piece at a time, and counts its lines. A line may end in LF, CRLF or CR.

use crate::error::Error;
use crate::record::{self, MAX_RECORD_BYTES};
use crate::wording::Place;
use encoding_rs::{Encoding, UTF_8};
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read, Seek, SeekFrom};
use text_encodings::{Decoded, EXAMPLES};

const READ_BYTES: usize = 256 << 10;
const LONGEST_MARK_BYTES: u64 = 4;

pub struct TextFile {
    file: File,
    encoding: &'static Encoding,
    mark_bytes: usize,
}

impl TextFile {
    /// A byte order mark overrules the encoding that is named.
    pub fn open(file: File, label: Option<&str>) -> Result<Self, Error> {
        let named = label.map(text_encodings::named).transpose().map_err(Error)?;
        let mut start = Vec::new();
        (&file).take(LONGEST_MARK_BYTES).read_to_end(&mut start)?;
        let (encoding, mark_bytes) = text_encodings::marked(&start)?.unwrap_or((named.unwrap_or(UTF_8), 0));
        Ok(Self { file, encoding, mark_bytes })
    }

    /// A reader at the text's start. Only one can be used at a time.
    pub fn reader(&self) -> Result<TextReader<'_>, Error> {
        (&self.file).seek(SeekFrom::Start(self.mark_bytes as u64))?;
        let source = Decoded::new(BufReader::with_capacity(READ_BYTES, &self.file), self.encoding);
        Ok(TextReader { source, buffer: String::new(), position: 0, line: 1 })
    }
}

pub struct TextReader<'a> {
    source: Decoded<BufReader<&'a File>>,
    buffer: String,
    position: usize,
    line: u64,
}

impl TextReader<'_> {
    /// Where the unread text starts.
    pub fn place(&self) -> Place {
        Place { line: self.line, is_in_sheet: false }
    }

    /// The place that is so many bytes into the unread text.
    pub fn place_after(&self, bytes: usize) -> Place {
        Place { line: self.line + count_line_ends(self.rest(), bytes), is_in_sheet: false }
    }

    /// As much of the unread text as is in memory.
    pub fn rest(&self) -> &str {
        &self.buffer[self.position..]
    }

    /// The start of the unread text, which is empty only at the end.
    pub fn peek(&mut self) -> Result<&str, Error> {
        if self.position == self.buffer.len() {
            self.read_more()?;
        }
        Ok(self.rest())
    }

    pub fn replace_rest(&mut self, text: String) {
        self.buffer = text;
        self.position = 0;
    }

    pub fn advance(&mut self, bytes: usize) {
        self.line = self.place_after(bytes).line;
        self.position += bytes;
    }

    /// Makes [`rest`](Self::rest) longer, and says whether there was any more.
    pub fn read_more(&mut self) -> Result<bool, Error> {
        if self.rest().len() > MAX_RECORD_BYTES {
            return Err(record::too_long(self.place()));
        }
        self.buffer.drain(..self.position);
        self.position = 0;
        let has_more = self.read_piece()?;
        // The two characters of a CRLF stay together.
        if self.buffer.ends_with('\r') {
            self.read_piece()?;
        }
        Ok(has_more)
    }

    fn read_piece(&mut self) -> Result<bool, Error> {
        match self.source.next_text() {
            Ok(text) => {
                self.buffer.push_str(text);
                Ok(!text.is_empty())
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => Err(Error(format!(
                "{} has bytes that are not valid {}; give the option encoding, such as {EXAMPLES}. Excel on Windows saves \
                 Western languages as {{\"encoding\": \"windows-1252\"}}.",
                self.place_after(self.rest().len()),
                self.source.encoding().name()
            ))),
            Err(error) => Err(error.into()),
        }
    }

    /// The next line with its end. The last line is given an end if it has none.
    pub fn next_line(&mut self) -> Result<Option<&str>, Error> {
        let mut searched = 0;
        let end = loop {
            let rest = &self.buffer.as_bytes()[self.position..];
            if let Some(found) = memchr::memchr2(b'\n', b'\r', &rest[searched..]) {
                let end = searched + found;
                break if rest[end..].starts_with(b"\r\n") { end + 2 } else { end + 1 };
            }
            searched = rest.len();
            if !self.read_more()? {
                if searched == 0 {
                    return Ok(None);
                }
                self.buffer.push('\n');
            }
        };
        let start = self.position;
        self.position += end;
        self.line += 1;
        Ok(Some(&self.buffer[start..self.position]))
    }

    /// Passes over the lines before this one.
    pub fn skip_to_line(&mut self, line: u64) -> Result<(), Error> {
        while self.line < line && self.next_line()?.is_some() {}
        Ok(())
    }
}

/// How many lines end within the first bytes of the text.
fn count_line_ends(text: &str, bytes: usize) -> u64 {
    let text = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', &text[..bytes]);
    ends.filter(|end| !text[*end..].starts_with(b"\r\n")).count() as u64
}
