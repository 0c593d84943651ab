//! Moves through a stream by lines, without holding more of it than is asked for.

use memchr::memchr_iter;
use std::io::{self, BufRead};

pub fn count_breaks(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

/// How many bytes of `chunk` hold up to `wanted` lines, and how many line breaks those have.
fn span_of_lines(chunk: &[u8], wanted: u64) -> (usize, u64) {
    let breaks = count_breaks(chunk);
    if breaks < wanted {
        return (chunk.len(), breaks);
    }
    let last_break = memchr_iter(b'\n', chunk).take(wanted as usize).last();
    (last_break.map_or(0, |position| position + 1), wanted)
}

/// What [`skip`] went past. A last line counts even if it has no line break.
#[derive(Debug, Default, PartialEq)]
pub struct Skipped {
    pub lines: u64,
    pub bytes: u64,
}

pub fn skip(stream: &mut dyn BufRead, count: u64) -> io::Result<Skipped> {
    let mut skipped = Skipped::default();
    let mut is_within_line = false;
    while skipped.lines < count {
        let chunk = stream.fill_buf()?;
        if chunk.is_empty() {
            skipped.lines += u64::from(is_within_line);
            break;
        }
        let (length, breaks) = span_of_lines(chunk, count - skipped.lines);
        is_within_line = chunk[length - 1] != b'\n';
        skipped.lines += breaks;
        skipped.bytes += length as u64;
        stream.consume(length);
    }
    Ok(skipped)
}

/// Goes up to `count` bytes into the present line, and never past its end. Says how far it went.
pub fn skip_within_line(stream: &mut dyn BufRead, count: u64) -> io::Result<u64> {
    let mut skipped = 0;
    while skipped < count {
        let chunk = stream.fill_buf()?;
        let rest_of_line = memchr::memchr(b'\n', chunk).unwrap_or(chunk.len());
        let length = (count - skipped).min(rest_of_line as u64);
        if length == 0 {
            break;
        }
        stream.consume(length as usize);
        skipped += length;
    }
    Ok(skipped)
}

/// The next `count` lines, or their first `max_bytes`. Room is made ahead for `likely_bytes`.
pub fn take(stream: &mut dyn BufRead, mut count: u64, max_bytes: usize, likely_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(likely_bytes.min(max_bytes as u64) as usize);
    while count > 0 && bytes.len() < max_bytes {
        let chunk = stream.fill_buf()?;
        if chunk.is_empty() {
            break;
        }
        let room = chunk.len().min(max_bytes - bytes.len());
        let (length, breaks) = span_of_lines(&chunk[..room], count);
        bytes.extend_from_slice(&chunk[..length]);
        count -= breaks;
        stream.consume(length);
    }
    Ok(bytes)
}

#[test]
fn lines_are_found_wherever_chunks_end() {
    for capacity in 1..9 {
        let mut stream = io::BufReader::with_capacity(capacity, &b"one\n\nthree\nfour\nfive"[..]);
        assert_eq!(skip(&mut stream, 2).unwrap(), Skipped { lines: 2, bytes: 5 });
        assert_eq!(skip_within_line(&mut stream, 3).unwrap(), 3);
        assert_eq!(take(&mut stream, 1, 99, 0).unwrap(), b"ee\n");
        assert_eq!(take(&mut stream, 9, 2, 0).unwrap(), b"fo");
        assert_eq!(skip_within_line(&mut stream, 99).unwrap(), 2);
        assert_eq!(skip(&mut stream, 9).unwrap(), Skipped { lines: 2, bytes: 5 });
    }
}
