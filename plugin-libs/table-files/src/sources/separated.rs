//! Reads CSV, TSV and the like.
//!
//! The text is taken a line at a time, so that every record knows its line whatever the line ends are, and a quote
//! that is never closed is an error and not one huge cell. Most lines have no quote, and are only split.

use super::UseRecord;
use super::separator;
use super::text::{TextFile, TextReader};
use crate::error::Error;
use crate::options::Options;
use crate::record::{MAX_RECORD_BYTES, Record};
use crate::wording::{Place, quoted};
use csv_core::ReadFieldResult;
use std::ops::RangeInclusive;

/// The separator of a file with one column. Nothing but the end of a line ends a cell.
pub const NO_SEPARATOR: u8 = b'\n';

#[derive(Clone, Copy)]
pub struct Dialect {
    /// A space stands for any number of spaces.
    pub separator: u8,
    pub has_quotes: bool,
}

pub struct SeparatedFile {
    text: TextFile,
    pub dialect: Dialect,
    /// It is 2 if the first line only names the separator.
    first_line: u64,
}

impl SeparatedFile {
    pub fn open(text: TextFile, options: &Options) -> Result<Self, Error> {
        let declared = text.reader()?.next_line()?.and_then(separator::declared_in);
        let first_line = if declared.is_some() { 2 } else { 1 };
        let has_quotes = options.quotes.unwrap_or(true);
        let separator = match (&options.separator, declared) {
            (Some(given), _) => separator::from_option(given)?,
            (None, Some(declared)) => declared,
            (None, None) => separator::find(&text, options.first_line.unwrap_or(1), has_quotes)?,
        };
        Ok(Self { text, dialect: Dialect { separator, has_quotes }, first_line })
    }

    pub fn scan(&self, lines: RangeInclusive<u64>, use_record: UseRecord<'_>) -> Result<(), Error> {
        let mut reader = RecordReader::new(&self.text, self.dialect, self.first_line.max(*lines.start()))?;
        let mut record = Record::default();
        while reader.text.place().line <= *lines.end() && reader.read(&mut record)? {
            if use_record(&mut record)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

pub struct RecordReader<'a> {
    text: TextReader<'a>,
    dialect: Dialect,
    parser: csv_core::Reader,
    /// The line whose cells are being read one by one.
    line: String,
    unquoted: Vec<u8>,
}

impl<'a> RecordReader<'a> {
    pub fn new(file: &'a TextFile, dialect: Dialect, first_line: u64) -> Result<Self, Error> {
        let mut text = file.reader()?;
        text.skip_to_line(first_line)?;
        let delimiter = if dialect.separator == NO_SEPARATOR { 0 } else { dialect.separator };
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Ok(Self { text, dialect, parser, line: String::new(), unquoted: Vec::new() })
    }

    /// Fills the record, and says whether there was one.
    pub fn read(&mut self, record: &mut Record) -> Result<bool, Error> {
        record.start(self.text.place());
        let Some(line) = self.text.next_line()? else { return Ok(false) };
        let has_quote = self.dialect.has_quotes && memchr::memchr(b'"', line.as_bytes()).is_some();
        if !has_quote && self.dialect.separator != b' ' {
            record.split(without_line_end(line), self.dialect.separator);
            return Ok(true);
        }
        self.line.clear();
        self.line.push_str(line);
        let mut next_start = Some(0);
        while let Some(start) = next_start {
            next_start = self.read_cell(start, record)?;
        }
        Ok(true)
    }

    /// Reads the cell that starts at this byte of the line, and returns where the next one starts.
    fn read_cell(&mut self, start: usize, record: &mut Record) -> Result<Option<usize>, Error> {
        let padding = self.line.as_bytes()[start..].iter().take_while(|byte| **byte == b' ').count();
        if self.dialect.has_quotes && self.line.as_bytes()[start + padding] == b'"' {
            return self.read_quoted_cell(start + padding, record);
        }
        let start = if self.dialect.separator == b' ' { start + padding } else { start };
        let rest = without_line_end(&self.line[start..]);
        let length = rest.bytes().position(|byte| byte == self.dialect.separator);
        record.push(&rest[..length.unwrap_or(rest.len())]);
        Ok(length.map(|length| start + length + 1))
    }

    fn read_quoted_cell(&mut self, start: usize, record: &mut Record) -> Result<Option<usize>, Error> {
        let first_line_bytes = self.line.len();
        let opened = Place { line: self.text.place().line - 1, is_in_sheet: false };
        let mut end = start;
        let mut length = 0;
        self.parser.reset();
        let is_last = loop {
            let input = &self.line.as_bytes()[end..];
            if self.unquoted.len() <= length + input.len() {
                self.unquoted.resize(length + input.len() + 1, 0);
            }
            let (outcome, read, written) = self.parser.read_field(input, &mut self.unquoted[length..]);
            end += read;
            length += written;
            if let ReadFieldResult::Field { record_end } = outcome {
                break record_end;
            }
            match self.text.next_line()? {
                Some(line) if self.line.len() < MAX_RECORD_BYTES => self.line.push_str(line),
                _ => return Err(unclosed_quote(&self.line[start..first_line_bytes], opened)),
            }
        };

        let written = self.line[start..end - 1].trim_end_matches([' ', '\t']);
        let padding = end - 1 - start - written.len();
        let unquoted = str::from_utf8(&self.unquoted[..length - padding]).expect("only quotes were taken out");
        // The parser accepts anything. In a proper cell, it has dropped the outer quotes and halved the inner ones.
        let inner_quotes = unquoted.bytes().filter(|byte| *byte == b'"').count();
        if written.ends_with('"') && written.len() == unquoted.len() + inner_quotes + 2 {
            record.push(unquoted);
        } else if end > first_line_bytes {
            return Err(unclosed_quote(&self.line[start..first_line_bytes], opened));
        } else {
            record.has_stray_quote = true;
            record.push(written);
        }
        Ok(if is_last { None } else { Some(end) })
    }
}

fn without_line_end(line: &str) -> &str {
    let line = line.strip_suffix('\n').unwrap_or(line);
    line.strip_suffix('\r').unwrap_or(line)
}

fn unclosed_quote(rest_of_line: &str, place: Place) -> Error {
    Error(format!(
        "{place} opens a quote that is not closed at the end of a cell: {}; close it, or give the option \
         quotes=false to read quotes as ordinary characters",
        quoted(without_line_end(rest_of_line))
    ))
}
