//! Says which records are a table's rows. Both passes ask, so that they agree.

use crate::record::Record;
use std::ops::RangeInclusive;

#[derive(Clone)]
pub struct Body {
    /// The lines that are read. They start with the header, since a quoted name may take several.
    pub lines: RangeInclusive<u64>,
    /// A record that starts before this line is part of the header, or stands above it.
    pub first_line: u64,
    pub header: Option<Record>,
    /// How many cells each line should have. Only separated values have such a number.
    pub width: Option<usize>,
    /// Whether the format has nothing but rows, so that no record can be a comment, a total or a footnote.
    pub has_only_rows: bool,
}

impl Body {
    /// Whether the record is a comment, or the header over again, as where files were joined.
    #[inline]
    pub fn is_interruption(&self, record: &Record) -> bool {
        if record.width() == 1 && self.width.is_some_and(|width| width > 1) {
            return record.is_comment();
        }
        self.header.as_ref().is_some_and(|header| {
            let is_same = |column| header.cell(column).text() == record.cell(column).text();
            (0..header.width().max(record.width())).all(is_same) && header.filled().count() > 1
        })
    }
}
