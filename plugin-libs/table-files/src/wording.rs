//! What notes and errors have in common.

use std::fmt::{self, Display};

const MAX_QUOTED_BYTES: usize = 60;

/// A text from the file, in quotes, on one line and kept short.
pub fn quoted(text: &str) -> String {
    if text.len() <= MAX_QUOTED_BYTES {
        return format!("{text:?}");
    }
    format!("{:?}", format!("{}…", &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)]))
}

/// Such as `1 row` or `2 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

/// Where a record is, as its author would look for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// It counts from 1.
    pub line: u64,
    pub is_in_sheet: bool,
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.is_in_sheet { "row" } else { "line" };
        write!(formatter, "{noun} {}", self.line)
    }
}

/// How often something was seen, and the first time as an example. It is written as that example.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub first_text: String,
    pub first_place: Place,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, text: &str, place: Place) {
        if self.count == 0 {
            self.keep_example(text, place);
        }
        self.count += 1;
    }

    #[cold]
    fn keep_example(&mut self, text: &str, place: Place) {
        self.first_text = quoted(text);
        self.first_place = place;
    }

    pub fn any(&self) -> bool {
        self.count > 0
    }
}

impl Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in {}", self.first_text, self.first_place)
    }
}
