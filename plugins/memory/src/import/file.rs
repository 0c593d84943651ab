//! Finds the JSON values of a file, and their line numbers.

use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use toolbay_sdk::Result;

const BUFFER_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// Gives `take` each line that is not blank, or each value of a file whose values span lines. A line may be no JSON,
/// and is `None` if it is not UTF-8.
pub fn for_each_value(path: &Path, mut take: impl FnMut(usize, Option<&str>) -> Result) -> Result {
    let unreadable =
        |error: io::Error| format!("cannot read {}: {error}", result_budget::excerpt(&path.to_string_lossy()));
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, File::open(path).map_err(unreadable)?);
    let beginning = reader.fill_buf().map_err(unreadable)?;
    if beginning.starts_with(b"\xff\xfe") || beginning.starts_with(b"\xfe\xff") {
        return Err("The file is in UTF-16, so nothing was imported. Save it as UTF-8.".into());
    }
    let beginning = String::from_utf8_lossy(beginning);
    let first_line = beginning.lines().map(trim).find(|line| !line.is_empty()).unwrap_or("null");
    if serde_json::from_str::<IgnoredAny>(first_line).is_err_and(|error| error.is_eof()) {
        let contents = std::fs::read(path).map_err(unreadable)?;
        match values_of_document(&contents) {
            Ok((text, values)) => {
                let mut lines = LineCounter::new(text, 1);
                return values.iter().try_for_each(|value| take(lines.line_of(value.get()), Some(value.get())));
            }
            Err(cause) if first_line == "{" || first_line == "[" => {
                return Err(format!("The file is not {cause}, so nothing was imported.").into());
            }
            // It has a value on each line after all, and its first line is cut short.
            Err(_) => {}
        }
    }
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if reader.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
            break;
        }
        let text = str::from_utf8(&line).ok().map(trim);
        if text != Some("") {
            take(number, text)?;
        }
    }
    Ok(())
}

/// Files that were joined can have a byte order mark on any line.
fn trim(line: &str) -> &str {
    line.trim_matches(|character: char| character.is_whitespace() || character == BYTE_ORDER_MARK)
}

/// The error says what the contents are not.
fn values_of_document(contents: &[u8]) -> Result<(&str, Vec<&RawValue>), String> {
    let text = str::from_utf8(contents).map_err(|error| format!("UTF-8 ({error})"))?;
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let values: serde_json::Result<_> = serde_json::Deserializer::from_str(text).into_iter().collect();
    Ok((text, values.map_err(|error| format!("valid JSON ({error})"))?))
}

/// Gives the line numbers of slices of one text, which must come in their order.
pub struct LineCounter<'a> {
    rest: &'a [u8],
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        Self { rest: text.as_bytes(), line: first_line }
    }

    pub fn line_of(&mut self, slice: &str) -> usize {
        let (passed, rest) = self.rest.split_at(slice.as_ptr().addr() - self.rest.as_ptr().addr());
        self.line += memchr::memchr_iter(b'\n', passed).count();
        self.rest = rest;
        self.line
    }
}
