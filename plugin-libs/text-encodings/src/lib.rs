//! Reads bytes in a named encoding as UTF-8. Nothing here guesses an encoding or replaces a character.

use encoding_rs::{Decoder, DecoderResult, Encoding};
use result_budget::excerpt;
use std::io::{self, BufRead, ErrorKind, Read};

pub const EXAMPLES: &str = "windows-1252, shift_jis, gbk or utf-16le";
const MAX_LABEL_BYTES: usize = 40;

/// The encoding that a tool's `encoding` argument names.
pub fn named(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).or_else(|| spelled_otherwise(label)).ok_or_else(|| {
        format!(
            "encoding {:?} is not known; give a label that web pages use, such as utf-8, latin1, {EXAMPLES}",
            excerpt(label)
        )
    })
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

    /// The next piece of the text, which is empty at its end. It must not be mixed with reading bytes.
    pub fn next_text(&mut self) -> io::Result<&str> {
        self.fill()?;
        let start = std::mem::replace(&mut self.used, self.chunk.len());
        Ok(&self.chunk[start..])
    }

    fn fill(&mut self) -> io::Result<()> {
        while self.used == self.chunk.len() && self.state == State::Reading {
            self.decode_next_chunk()?;
        }
        if self.used == self.chunk.len() && self.state == State::Invalid {
            let name = self.decoder.encoding().name();
            let cause = format!("it is not valid {name}, so it is damaged or needs another `encoding`");
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        Ok(())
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
        self.fill()?;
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
