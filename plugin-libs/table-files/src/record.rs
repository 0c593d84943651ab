//! One row of a file as its format gives it, before anything is known of its meaning.

use crate::error::Error;
use crate::wording::{Place, quoted};
use std::ops::Range;

/// SQLite allows no more.
pub const MAX_COLUMNS: usize = 2000;
pub const MAX_RECORD_BYTES: usize = 16 << 20;
const SUMMARY_CELLS: usize = 8;

/// What a format says of a cell, beyond its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Text as a person may have typed it, which can stand for any type.
    #[default]
    Untyped,
    /// A number of JSON or of a sheet. Its decimal mark is a point.
    Number,
    /// A string, an array or an object of JSON. Its spaces count, and it may be empty without being NULL.
    JsonText,
    /// A formula whose result the file does not have.
    Uncalculated,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub written: &'a str,
    pub origin: Origin,
}

impl<'a> Cell<'a> {
    /// The cell without its padding.
    #[inline]
    pub fn text(&self) -> &'a str {
        let bytes = self.written.as_bytes();
        let is_bare = bytes.first().is_none_or(u8::is_ascii_graphic) && bytes.last().is_none_or(u8::is_ascii_graphic);
        if is_bare || self.origin == Origin::JsonText {
            return self.written;
        }
        // Files that were joined have a byte order mark at the start of each.
        self.written.trim_start_matches('\u{feff}').trim()
    }
}

#[derive(Clone, Default)]
struct Span {
    range: Range<usize>,
    origin: Origin,
}

/// A source fills one record again for each row, so that reading allocates nothing.
#[derive(Clone, Default)]
pub struct Record {
    pub place: Place,
    /// Whether an empty line comes before it.
    pub follows_gap: bool,
    pub is_hidden: bool,
    /// Whether a cell has text after its closing quote, as it may when it is read with the wrong separator.
    pub has_stray_quote: bool,
    /// Whether it has a value beyond [`MAX_COLUMNS`], which is not kept.
    pub is_too_wide: bool,
    text: String,
    spans: Vec<Span>,
}

impl Record {
    pub fn start(&mut self, place: Place) {
        self.place = place;
        self.is_too_wide = false;
        self.has_stray_quote = false;
        self.text.clear();
        self.spans.clear();
    }

    /// Makes the cells from a whole line, in which the separator always ends a cell.
    pub fn split(&mut self, line: &str, separator: u8) {
        self.text.push_str(line);
        let mut start = 0;
        for (end, byte) in line.bytes().enumerate() {
            if byte == separator {
                self.add_span(start..end);
                start = end + 1;
            }
        }
        self.add_span(start..line.len());
    }

    pub fn push(&mut self, text: &str) {
        let start = self.text.len();
        self.text.push_str(text);
        self.add_span(start..self.text.len());
    }

    #[inline]
    fn add_span(&mut self, range: Range<usize>) {
        if self.spans.len() < MAX_COLUMNS {
            self.spans.push(Span { range, origin: Origin::Untyped });
        } else if !range.is_empty() {
            self.is_too_wide = true;
        }
    }

    pub fn set(&mut self, column: usize, text: &str, origin: Origin) {
        if column >= MAX_COLUMNS {
            self.is_too_wide = true;
            return;
        }
        if column >= self.spans.len() {
            self.spans.resize(column + 1, Span::default());
        }
        let start = self.text.len();
        self.text.push_str(text);
        self.spans[column] = Span { range: start..self.text.len(), origin };
    }

    /// How many cells it has, empty ones included.
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// About how many bytes a copy of it takes.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&self.spans[..])
    }

    /// A cell beyond the record's end is empty.
    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'_> {
        match self.spans.get(column) {
            Some(span) => Cell { written: &self.text[span.range.clone()], origin: span.origin },
            None => Cell { written: "", origin: Origin::Untyped },
        }
    }

    /// The cells that are not empty, with their columns.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        (0..self.width()).map(|column| (column, self.cell(column).text())).filter(|(_, text)| !text.is_empty())
    }

    pub fn is_comment(&self) -> bool {
        let first = self.cell(0).text();
        first.starts_with('#') || first.starts_with("//") || first.starts_with("```")
    }

    /// Its first values, for a note.
    pub fn summary(&self) -> String {
        self.filled().take(SUMMARY_CELLS).map(|(_, text)| text).collect::<Vec<_>>().join(", ")
    }

    /// Such as `line 7 ("Total, 12")`.
    pub fn description(&self) -> String {
        format!("{} ({})", self.place, quoted(&self.summary()))
    }
}

pub fn too_long(place: Place) -> Error {
    Error(format!("{place} starts a record of more than {} MiB, which is the limit", MAX_RECORD_BYTES >> 20))
}
