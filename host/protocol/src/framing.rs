//! Cuts a byte stream into messages: one to a line, or each after a `Content-Length` header.

use crate::MAX_MESSAGE;
use crate::outline::Outline;
use bytes::{Buf, BufMut, Bytes, BytesMut};

const MAX_HEADERS: usize = 8 << 10;
const MOST_HEADERS: usize = 32;
const BOM: &[u8] = b"\xef\xbb\xbf";
const LENGTH: &str = "content-length";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Lines,
    Headers,
}

impl Framing {
    pub fn write(self, message: &[u8], out: &mut Vec<u8>) {
        if self == Self::Headers {
            out.put_slice(format!("Content-Length: {}\r\n\r\n", message.len()).as_bytes());
        }
        out.put_slice(message);
        if self == Self::Lines {
            out.put_u8(b'\n');
        }
    }
}

/// Input that holds no message. The decoder has already moved past it.
#[derive(Debug, PartialEq, Eq)]
pub struct BadFrame {
    pub flaw: Flaw,
    /// The first bytes of the input, for the log.
    pub start: Bytes,
    /// The top level of a message that is too large, so that its error can have its id.
    pub outline: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("the message is larger than the limit of {} MiB", MAX_MESSAGE >> 20)]
    TooLarge,
    #[error("bad frame headers: {0}")]
    Headers(&'static str),
    #[error("the input ended inside a message")]
    Truncated,
}

pub type Frame = Result<Bytes, BadFrame>;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Between,
    /// This much of the line is known to hold no newline.
    Line(usize),
    Body(usize),
    SkipLine,
    SkipBytes(usize),
    /// After bad headers nothing says where the body ends, so look for the next length.
    SkipToLength,
}

/// The first message decides the framing. Each byte is examined a bounded number of times.
#[derive(Default)]
pub struct Decoder {
    framing: Option<Framing>,
    state: State,
    /// The message that is being skipped.
    skipped: Option<(BadFrame, Outline)>,
}

impl Decoder {
    /// The framing to reply in.
    pub fn framing(&self) -> Framing {
        self.framing.unwrap_or(Framing::Lines)
    }

    /// Takes the next frame from `input`, or returns `None` if that needs more input.
    pub fn decode(&mut self, input: &mut BytesMut) -> Option<Frame> {
        loop {
            match self.state {
                State::Between => {
                    let blank = input.len() - input.trim_ascii_start().len();
                    input.advance(blank);
                    if input.starts_with(BOM) {
                        input.advance(BOM.len());
                        continue;
                    }
                    if BOM.starts_with(input) {
                        return None;
                    }
                    if self.framing.map_or_else(|| detect(input), Some)? == Framing::Lines {
                        self.state = State::Line(0);
                    } else if let Err(bad) = self.headers(input)? {
                        return Some(Err(bad));
                    }
                }
                State::Line(searched) => {
                    if let Some(line) = self.line(input, searched)? {
                        return Some(Ok(line));
                    }
                }
                State::Body(length) if input.len() < length => return None,
                State::Body(length) => {
                    self.state = State::Between;
                    return Some(Ok(input.split_to(length).freeze()));
                }
                State::SkipLine => {
                    let end = memchr::memchr(b'\n', input);
                    let part = input.split_to(end.unwrap_or(input.len()));
                    self.skipped.as_mut()?.1.extend(&part);
                    self.state = end.map(|_| State::Between)?;
                    return self.end_skip();
                }
                State::SkipBytes(left) => {
                    let skipped = left.min(input.len());
                    self.skipped.as_mut()?.1.extend(&input.split_to(skipped));
                    if skipped < left {
                        self.state = State::SkipBytes(left - skipped);
                        return None;
                    }
                    self.state = State::Between;
                    return self.end_skip();
                }
                State::SkipToLength => {
                    let found = input.windows(LENGTH.len()).position(|w| w.eq_ignore_ascii_case(LENGTH.as_bytes()));
                    input.advance(found.unwrap_or(input.len().saturating_sub(LENGTH.len())));
                    self.state = found.map(|_| State::Between)?;
                }
            }
        }
    }

    /// Takes what is left at the end of the input, once `decode` has returned `None`.
    pub fn finish(&mut self, input: &mut BytesMut) -> Option<Frame> {
        let rest = input.split().freeze();
        match std::mem::take(&mut self.state) {
            State::Between if rest.is_empty() => None,
            State::Between | State::Line(_) if self.framing() == Framing::Lines => Some(Ok(rest)),
            State::Between | State::Line(_) | State::Body(_) => Some(Err(bad(Flaw::Truncated, &rest))),
            State::SkipLine | State::SkipBytes(_) => self.end_skip(),
            State::SkipToLength => None,
        }
    }

    fn end_skip(&mut self) -> Option<Frame> {
        self.skipped.take().map(|(frame, outline)| Err(BadFrame { outline: outline.text, ..frame }))
    }

    /// The inner `None` is for a line that is too large.
    fn line(&mut self, input: &mut BytesMut, searched: usize) -> Option<Option<Bytes>> {
        let end = memchr::memchr(b'\n', &input[searched..]).map(|at| searched + at);
        let line = &input[..end.unwrap_or(input.len())];
        if line.strip_suffix(b"\r").unwrap_or(line).len() > MAX_MESSAGE {
            self.state = State::SkipLine;
            self.skipped = Some((bad(Flaw::TooLarge, input), Outline::default()));
            return Some(None);
        }
        self.state = State::Line(input.len());
        let line = input.split_to(end?).freeze();
        self.state = State::Between;
        // Noise before the first message must not decide the framing.
        if matches!(line[0], b'{' | b'[') {
            self.framing = Some(Framing::Lines);
        }
        Some(Some(line))
    }

    fn headers(&mut self, input: &mut BytesMut) -> Option<Result<(), BadFrame>> {
        self.framing = Some(Framing::Headers);
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let (read, length) = match httparse::parse_headers(&input[..input.len().min(MAX_HEADERS)], &mut headers) {
            Ok(httparse::Status::Complete((read, headers))) => (read, content_length(headers)),
            Ok(httparse::Status::Partial) if input.len() < MAX_HEADERS => return None,
            Ok(httparse::Status::Partial) => (1, Err("longer than 8 KiB")),
            Err(_) => (1, Err("expected `Content-Length: N` and a blank line")),
        };
        let (state, flaw) = match length {
            Ok(length) if length <= MAX_MESSAGE => (State::Body(length), None),
            Ok(length) => {
                self.skipped = Some((bad(Flaw::TooLarge, &input[..read]), Outline::default()));
                (State::SkipBytes(length), None)
            }
            Err(why) => (State::SkipToLength, Some(Flaw::Headers(why))),
        };
        let outcome = flaw.map_or(Ok(()), |flaw| Err(bad(flaw, input)));
        self.state = state;
        input.advance(read);
        Some(outcome)
    }
}

/// A `Content-` header among the leading header lines means `Headers`. `None` while the input is too short to tell.
fn detect(input: &[u8]) -> Option<Framing> {
    for line in input[..input.len().min(MAX_HEADERS)].split_inclusive(|byte| *byte == b'\n').take(MOST_HEADERS) {
        let name = line.iter().take_while(|b| b.is_ascii_alphanumeric() || **b == b'-').count();
        match line.get(name) {
            Some(b':') if line[..name].to_ascii_lowercase().starts_with(b"content-") => return Some(Framing::Headers),
            Some(b':') | None => {}
            Some(_) => return Some(Framing::Lines),
        }
    }
    let is_decided = input.len() >= MAX_HEADERS || memchr::memchr_iter(b'\n', input).count() >= MOST_HEADERS;
    is_decided.then_some(Framing::Lines)
}

fn content_length(headers: &[httparse::Header]) -> Result<usize, &'static str> {
    let mut lengths = headers.iter().filter(|header| header.name.eq_ignore_ascii_case(LENGTH));
    let length = lengths.next().ok_or("no Content-Length")?.value;
    if lengths.any(|other| other.value != length) {
        return Err("two different values of Content-Length");
    }
    String::from_utf8_lossy(length).parse().map_err(|_| "Content-Length is not a number of bytes")
}

fn bad(flaw: Flaw, input: &[u8]) -> BadFrame {
    BadFrame { flaw, start: Bytes::copy_from_slice(&input[..input.len().min(32)]), outline: Vec::new() }
}
