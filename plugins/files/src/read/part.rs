//! Reads the lines of a file that a call asks for, as far as they fit in a result.

use super::encodings::EXAMPLES;
use super::escaping::{Escaped, into_plain_text};
use super::selection::Selection;
use super::text::{Declared, Text};
use super::{lines, signatures};
use crate::disk::{self, At, OpenFile};
use crate::reply::{Reply, counted, size_in_words};
use result_budget::Budget;
use std::io::{self, BufRead};
use std::path::Path;
use toolbay_sdk::{Error, Result};

/// A line that the budget ends in is left whole for the next call, unless this much of it fits.
const WORTHWHILE_START: usize = 2000;
/// The longest character. Reading this far past the budget shows whether more follows.
const LOOKAHEAD: usize = 4;

/// The lines that will be read, once the text stands at their start.
struct Span {
    first: i64,
    last: Option<i64>,
    column: u64,
}

impl Span {
    fn line_count(&self) -> u64 {
        self.last.map_or(u64::MAX, |last| last.abs_diff(self.first).saturating_add(1))
    }
}

pub struct Part {
    pub reply: Reply,
    /// Whether the budget ended before the lines did.
    pub is_cut: bool,
}

pub fn read_part(path: &Path, selection: Selection, declared: Declared, budget: Budget) -> Result<Part> {
    let file = OpenFile::open(path).at(path)?;
    let read = || {
        let file_size = file.size()?;
        let text = Text::of(file, declared, selection.enough(budget))?;
        Reading { path, file_size, text, declared, budget, notes: Vec::new() }.read(selection)
    };
    read().map_err(|error| Error::new(format!("Cannot read {}: {}", path.display(), disk::cause_of(&error))))
}

struct Reading<'a> {
    path: &'a Path,
    file_size: u64,
    text: Text,
    declared: Declared,
    budget: Budget,
    notes: Vec<String>,
}

impl Reading<'_> {
    fn read(mut self, selection: Selection) -> io::Result<Part> {
        let span = match selection {
            Selection::Head(count) => Span { first: 1, last: Some(signed(count)), column: 1 },
            Selection::Tail(count) => self.go_to_tail(count)?,
            Selection::Range { first, last, column } => {
                let first = self.go_to_line(first, last)?;
                Span { first, last, column: self.go_to_column(column)? }
            }
        };
        let max_bytes = self.budget.bytes_left().saturating_add(LOOKAHEAD);
        let bytes = lines::take(self.text.stream(), span.line_count(), max_bytes, self.file_size)?;
        let (mut text, is_cut) = match into_plain_text(bytes, self.budget) {
            Ok(text) => (text, false),
            Err(bytes) => {
                let shown = self.cut_and_escape(&bytes, &span)?;
                (shown.text, shown.bytes_used < bytes.len())
            }
        };
        if text.is_empty() && self.text.has_nothing_in(self.file_size) {
            self.notes.push("The file is empty.".to_owned());
        }
        if matches!(self.text, Text::Plain { .. }) && signatures::seems_iso_2022_jp(text.as_bytes()) {
            self.notes
                .push("It has the escape codes of ISO-2022-JP. To decode them, pass encoding=iso-2022-jp.".to_owned());
        }
        // The reference server's `head` has no last line break.
        if matches!(selection, Selection::Head(_)) && !is_cut && text.ends_with('\n') {
            text.pop();
        }
        Ok(Part { reply: Reply { text, notes: self.notes }, is_cut })
    }

    /// What can be shown of lines that are too long, or not all text.
    fn cut_and_escape(&mut self, bytes: &[u8], span: &Span) -> io::Result<Escaped> {
        let mut shown = Escaped::start_of(bytes, self.budget);
        if shown.bytes_used < bytes.len() {
            drop_short_start_of_line(&mut shown, bytes);
            self.notes.push(self.how_to_go_on(span, &bytes[..shown.bytes_used]));
        }
        if let Some(position) = shown.first_escape
            && position < shown.bytes_used
        {
            if !self.declared.allows_escapes() {
                let line = span.first + signed(lines::count_breaks(&bytes[..position]));
                return Err(io::Error::other(self.why_not_text(bytes, line)));
            }
            self.notes.push(format!(
                "Each byte that is not UTF-8 text is shown as an escape, such as \\xE9. \
                 The file may need another `encoding`, such as {EXAMPLES}."
            ));
        }
        Ok(shown)
    }

    /// A tail that is too long loses its start, since its end is what was asked for.
    fn go_to_tail(&mut self, count: u64) -> io::Result<Span> {
        let most_lines = count.min(self.budget.lines_left() as u64).max(1);
        let found = self.text.go_to_last_lines(most_lines, self.budget.bytes_left() as u64)?;
        if found.count < count && !found.is_whole_text {
            self.notes.push(format!(
                "There is room for only the last {}. \
                 For those before, call read_text_file with startLine=-{}, endLine=-{}{}.",
                counted(found.count as usize, "line", "lines"),
                signed(count),
                found.count + 1,
                self.encoding_argument()
            ));
        }
        Ok(Span { first: -signed(found.count), last: None, column: 1 })
    }

    /// Returns the number of the line that it reached. Counting back stops at the file's first line.
    fn go_to_line(&mut self, first: i64, last: Option<i64>) -> io::Result<i64> {
        let only = |count: u64| io::Error::other(format!("its number of lines is only {count}"));
        if first < 0 {
            let found = self.text.go_to_last_lines(first.unsigned_abs(), u64::MAX)?;
            if last.is_some_and(|last| last.unsigned_abs() > found.count) {
                return Err(only(found.count));
            }
            return Ok(-signed(found.count));
        }
        let skipped = lines::skip(self.text.stream(), first.unsigned_abs() - 1)?;
        if first > 1 && self.text.stream().fill_buf()?.is_empty() {
            return Err(only(skipped.lines));
        }
        Ok(first)
    }

    /// Returns the column that it reached, which is the next character's if `column` is within one.
    fn go_to_column(&mut self, column: u64) -> io::Result<u64> {
        if column == 1 {
            return Ok(1);
        }
        let stream = self.text.stream();
        let mut skipped = lines::skip_within_line(stream, column - 1)?;
        if skipped < column - 1 {
            return Err(io::Error::other(format!("startColumn is past the end of that line, at {}", skipped + 1)));
        }
        let continues_character = |byte: &u8| byte & 0b1100_0000 == 0b1000_0000;
        while !self.declared.allows_escapes() && stream.fill_buf()?.first().is_some_and(continues_character) {
            stream.consume(1);
            skipped += 1;
        }
        Ok(skipped + 1)
    }

    fn how_to_go_on(&self, span: &Span, shown: &[u8]) -> String {
        let next_line = span.first + signed(lines::count_breaks(shown));
        let next_column = match memchr::memrchr(b'\n', shown) {
            Some(last_break) => (shown.len() - last_break) as u64,
            None => span.column + shown.len() as u64,
        };
        let mut arguments = format!("startLine={next_line}");
        let mut end = format!("after line {}", next_line - 1);
        if next_column > 1 {
            arguments += &format!(", startColumn={next_column}");
            end = format!("within line {next_line}");
        }
        if let Some(last) = span.last {
            arguments += &format!(", endLine={last}");
        }
        arguments += &self.encoding_argument();
        let mut whole = String::new();
        if !matches!(self.text, Text::Document(_)) {
            whole = format!(", and the file has {}", size_in_words(self.file_size));
        }
        format!("The text is cut {end}{whole}. To read on, call read_text_file with {arguments}.")
    }

    /// What the next call needs in order to read the file as this one did.
    fn encoding_argument(&self) -> String {
        match &self.text {
            Text::Decoded { stream, mark_length: 0 } => format!(", encoding={}", stream.encoding().name()),
            _ if self.declared.allows_escapes() => ", encoding=utf-8".to_owned(),
            _ => String::new(),
        }
    }

    fn why_not_text(&self, bytes: &[u8], line: i64) -> String {
        let as_it_is = "encoding=utf-8 shows it with an escape for each byte that is not text.";
        let has_nul = bytes.contains(&0);
        let binary_type = || {
            let mut file = OpenFile::open(self.path).ok()?;
            let start = file.fill_buf().ok()?;
            if start.contains(&0) { signatures::binary_type(start) } else { images::media_type(start) }
        };
        match binary_type() {
            Some(kind) if kind.starts_with("image/") || kind.starts_with("audio/") => {
                format!("it is {kind}, and not text. Use read_media_file.")
            }
            Some(kind) => format!("it is {kind}, and not text."),
            None if has_nul => {
                format!("it has NUL bytes, so it is binary, or else needs encoding=utf-16le or utf-16be. {as_it_is}")
            }
            None => format!(
                "line {line} is not UTF-8. Name the file's encoding in the `encoding` argument, such as {EXAMPLES}. \
                 {as_it_is}"
            ),
        }
    }
}

fn drop_short_start_of_line(shown: &mut Escaped, bytes: &[u8]) {
    if let Some(last_break) = memchr::memrchr(b'\n', &bytes[..shown.bytes_used])
        && let Some(last_shown_break) = shown.text.rfind('\n')
        && shown.bytes_used - last_break < WORTHWHILE_START
    {
        shown.text.truncate(last_shown_break + 1);
        shown.bytes_used = last_break + 1;
    }
}

fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
