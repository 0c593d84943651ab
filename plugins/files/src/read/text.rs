//! A file's text as a stream of UTF-8, whether the file is plain, in another encoding, or a document.

use super::encodings::{self, Decoded, Utf8Check};
use super::lines;
use crate::disk::OpenFile;
use documents::Enough;
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8};
use std::io::{self, BufRead, Cursor};

const BACKWARD_STEP: u64 = 64 << 10;

/// What the caller said of a file's encoding. A byte order mark overrules it.
#[derive(Clone, Copy)]
pub enum Declared {
    Nothing,
    /// The call is about one file, which has this encoding.
    Exactly(&'static Encoding),
    /// The call is about many files. Decoding those that are UTF-8 as something else would garble them.
    UnlessUtf8(&'static Encoding),
}

impl Declared {
    /// Whether the caller insists on UTF-8, and so wants a file even if some of its bytes are not text.
    pub fn allows_escapes(self) -> bool {
        matches!(self, Self::Exactly(encoding) | Self::UnlessUtf8(encoding) if encoding == UTF_8)
    }
}

pub enum Text {
    /// The file's own bytes, which have not been checked.
    Plain {
        file: OpenFile,
        mark_length: u64,
    },
    Decoded {
        stream: Decoded<OpenFile>,
        mark_length: u64,
    },
    Document(Cursor<Vec<u8>>),
}

/// Where [`Text::go_to_last_lines`] stopped.
pub struct LastLines {
    /// How many lines follow.
    pub count: u64,
    pub is_whole_text: bool,
}

impl Text {
    /// A document is converted only as far as `enough`.
    pub fn of(mut file: OpenFile, declared: Declared, enough: Enough) -> io::Result<Self> {
        let start = file.fill_buf()?;
        if let Some(kind) = documents::Kind::of(start) {
            return Self::of_document(file, kind, enough);
        }
        let (encoding, mark_length) = match (encodings::marked(start)?, declared) {
            (Some((encoding, length)), _) => (encoding, length as u64),
            (None, Declared::Nothing) => (UTF_8, 0),
            (None, Declared::Exactly(encoding)) => (encoding, 0),
            // All text in ISO-2022-JP is ASCII, so it would pass for UTF-8.
            (None, Declared::UnlessUtf8(encoding)) if encoding == UTF_8 || encoding == ISO_2022_JP => (encoding, 0),
            (None, Declared::UnlessUtf8(encoding)) => (if is_utf8_text(&mut file)? { UTF_8 } else { encoding }, 0),
        };
        file.go_to(mark_length);
        if encoding == UTF_8 {
            return Ok(Self::Plain { file, mark_length });
        }
        Ok(Self::Decoded { stream: Decoded::new(file, encoding), mark_length })
    }

    fn of_document(mut file: OpenFile, kind: documents::Kind, enough: Enough) -> io::Result<Self> {
        let size = file.size()?;
        if size > documents::MAX_FILE_BYTES as u64 {
            return Err(io::Error::other(documents::Error::FileTooLarge));
        }
        let start = documents::start_of_text(kind, file.read_bytes(size)?, enough).map_err(io::Error::other)?;
        Ok(Self::Document(Cursor::new(start.text.into_bytes())))
    }

    pub fn stream(&mut self) -> &mut dyn BufRead {
        match self {
            Self::Plain { file, .. } => file,
            Self::Decoded { stream, .. } => stream,
            Self::Document(text) => text,
        }
    }

    /// Whether a file of this size holds no more than its byte order mark.
    pub fn has_nothing_in(&self, file_size: u64) -> bool {
        match self {
            Self::Plain { mark_length, .. } | Self::Decoded { mark_length, .. } => file_size == *mark_length,
            Self::Document(_) => false,
        }
    }

    fn rewind(&mut self) {
        match self {
            Self::Plain { file, mark_length } => file.go_to(*mark_length),
            Self::Decoded { stream, mark_length } => stream.restart(|file| file.go_to(*mark_length)),
            Self::Document(text) => text.set_position(0),
        }
    }

    /// Goes to the start of the last `count` lines, or of as many as have `max_bytes`, but of one at least.
    pub fn go_to_last_lines(&mut self, count: u64, max_bytes: u64) -> io::Result<LastLines> {
        if let Self::Plain { file, mark_length } = self {
            return search_backward(file, *mark_length, count, max_bytes);
        }
        // Decoded text can be read only from its start.
        let whole = lines::skip(self.stream(), u64::MAX)?;
        self.rewind();
        let skipped = lines::skip(self.stream(), whole.lines.saturating_sub(count))?;
        let mut lines_left = whole.lines.saturating_sub(skipped.lines);
        let mut bytes_left = whole.bytes.saturating_sub(skipped.bytes);
        while bytes_left > max_bytes && lines_left > 1 {
            bytes_left = bytes_left.saturating_sub(self.stream().skip_until(b'\n')? as u64);
            lines_left -= 1;
        }
        Ok(LastLines { count: lines_left, is_whole_text: lines_left == whole.lines })
    }
}

fn is_utf8_text(file: &mut OpenFile) -> io::Result<bool> {
    let mut check = Utf8Check::default();
    loop {
        let chunk = file.fill_buf()?;
        check.feed(chunk);
        // UTF-16 without a mark is often valid UTF-8, but has NULs.
        if check.has_failed() || chunk.contains(&0) {
            return Ok(false);
        }
        if chunk.is_empty() {
            return Ok(true);
        }
        let length = chunk.len();
        file.consume(length);
    }
}

/// Finds the last lines from the file's end, so that its size does not matter.
fn search_backward(file: &mut OpenFile, text_start: u64, count: u64, max_bytes: u64) -> io::Result<LastLines> {
    let size = file.size()?;
    let mut found = 0;
    let mut earliest_start = size;
    // Takes the line that begins at `start`, if it is wanted, and says whether to look for another.
    let mut take_line = |start: u64| {
        if found > 0 && size - start > max_bytes {
            return false;
        }
        found += 1;
        earliest_start = start;
        found < count
    };
    let mut wants_more = size > text_start;
    // A line break in the last byte begins no line.
    let mut unsearched_end = size.saturating_sub(1);
    while wants_more && unsearched_end > text_start {
        let step_start = unsearched_end.saturating_sub(BACKWARD_STEP).max(text_start);
        file.go_to(step_start);
        let bytes = file.read_bytes(unsearched_end - step_start)?;
        wants_more = memchr::memrchr_iter(b'\n', &bytes).all(|position| take_line(step_start + position as u64 + 1));
        unsearched_end = step_start;
    }
    if wants_more {
        take_line(text_start);
    }
    file.go_to(earliest_start);
    Ok(LastLines { count: found, is_whole_text: earliest_start <= text_start })
}
