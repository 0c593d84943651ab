//! The first records of a sheet, with the look of each cell, from which the header is found.

use crate::error::Error;
use crate::record::Record;
use crate::sources::Source;
use crate::values::Meaning;
use std::collections::{BTreeMap, HashSet};
use std::ops::{ControlFlow, RangeInclusive};

const SAMPLE_RECORDS: usize = 200;
const SAMPLE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Empty,
    Missing,
    Number,
    Date,
    Boolean,
    Word,
}

impl Look {
    pub fn of(record: &Record, column: usize) -> Self {
        match Meaning::of(record.cell(column)) {
            Meaning::Empty => Self::Empty,
            Meaning::Missing => Self::Missing,
            Meaning::Boolean(_) => Self::Boolean,
            Meaning::Date(_) => Self::Date,
            Meaning::Word => Self::Word,
            Meaning::Plain(_) | Meaning::Spelled(..) | Meaning::Infinite(_) | Meaning::Uncalculated => Self::Number,
        }
    }

    pub fn is_typed(self) -> bool {
        matches!(self, Self::Number | Self::Date | Self::Boolean)
    }
}

pub struct SampleRow {
    pub record: Record,
    looks: Vec<Look>,
    /// How many of its cells are not empty.
    pub filled: usize,
}

impl SampleRow {
    pub fn new(record: &Record) -> Self {
        let looks = (0..record.width()).map(|column| Look::of(record, column)).collect();
        Self { record: record.clone(), looks, filled: record.filled().count() }
    }

    pub fn look(&self, column: usize) -> Look {
        self.looks.get(column).copied().unwrap_or(Look::Empty)
    }

    pub fn has_only_words(&self) -> bool {
        !self.looks.iter().any(|look| look.is_typed())
    }

    pub fn repeats_a_name(&self) -> bool {
        let mut seen = HashSet::new();
        !self.record.filled().all(|(_, text)| seen.insert(text))
    }

    /// Its numbers, if they are whole and either rise or fall, as those in a header do.
    pub fn series(&self) -> Option<Vec<i64>> {
        let typed = self.record.filled().filter(|(column, _)| self.look(*column).is_typed());
        let numbers: Vec<i64> = typed.map(|(_, text)| text.parse().ok()).collect::<Option<_>>()?;
        let is_in_order = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        (is_in_order && numbers.len() > 1).then_some(numbers)
    }
}

pub struct Sample {
    pub rows: Vec<SampleRow>,
    /// How many comments at the very start are not among the rows, and the first of them.
    pub early_comments: Option<(u64, Record)>,
    /// The usual look of each column's values. It is empty if most rows have none there.
    pub columns: Vec<Look>,
    /// The most frequent number of cells.
    pub usual_width: usize,
    /// The first column in which any row has a value.
    first_column: usize,
}

impl Sample {
    pub fn read(source: &mut Source, sheet: usize, lines: RangeInclusive<u64>) -> Result<Self, Error> {
        let mut rows: Vec<SampleRow> = Vec::new();
        let mut early_comments = None;
        let mut bytes = 0;
        source.scan(sheet, lines, &mut |record| {
            // There may be any number of comments, of which only the last can be the header.
            if let [only] = &rows[..]
                && is_remark(&only.record)
                && is_remark(record)
            {
                early_comments.get_or_insert_with(|| (0, only.record.clone())).0 += 1;
                rows.clear();
                bytes = 0;
            }
            bytes += record.bytes();
            rows.push(SampleRow::new(record));
            let is_enough = rows.len() == SAMPLE_RECORDS || (bytes > SAMPLE_BYTES && rows.len() > 2);
            Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;

        // Titles and footnotes have one cell, and the header comes early, so what is left is the table's data.
        let mut data: Vec<&SampleRow> = rows.iter().filter(|row| row.filled > 1).collect();
        if data.len() < 2 {
            data = rows.iter().collect();
        }
        let data = &data[data.len() / 2..];
        let widest = data.iter().map(|row| row.record.width()).max().unwrap_or(0);
        let columns = (0..widest).map(|column| usual_look(data, column)).collect();
        let usual_width = most_frequent(data.iter().map(|row| row.record.width())).unwrap_or(0);
        let first_columns = rows.iter().filter(|row| row.filled > 1).filter_map(|row| row.record.filled().next());
        let first_column = first_columns.map(|(column, _)| column).min().unwrap_or(0);
        Ok(Self { rows, early_comments, columns, usual_width, first_column })
    }

    /// The columns in which most rows have a value.
    pub fn used_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|column| self.columns[*column] != Look::Empty)
    }

    pub fn typed_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|column| self.columns[*column].is_typed())
    }

    /// Whether the row has something in all the used columns. The first may hold the rows' labels, and have no name.
    pub fn is_spanned_by(&self, row: &SampleRow) -> bool {
        self.used_columns().all(|column| column == self.first_column || row.look(column) != Look::Empty)
    }

    /// In how many columns of numbers, dates or booleans the row has something else, as a header does.
    pub fn contrasts_in(&self, row: &SampleRow) -> usize {
        let differs = |column: &usize| {
            let look = row.look(*column);
            look != self.columns[*column] && look != Look::Empty && look != Look::Missing
        };
        self.typed_columns().filter(differs).count()
    }

    /// In how many such columns it has what they have, as a row of data does.
    pub fn matches_in(&self, row: &SampleRow) -> usize {
        self.typed_columns().filter(|column| row.look(*column) == self.columns[*column]).count()
    }
}

/// Unlike a value such as `#ff0000` or `#1`, a comment has no letter or digit right after its sign, or stands alone.
pub fn is_remark(record: &Record) -> bool {
    let first = record.cell(0).text();
    let has_space = first.starts_with("# ") || first.starts_with("##") || first.starts_with("// ");
    has_space || first == "#" && record.filled().count() == 1 || first.starts_with("```")
}

fn usual_look(data: &[&SampleRow], column: usize) -> Look {
    let looks = || data.iter().map(|row| row.look(column));
    if 2 * looks().filter(|look| *look != Look::Empty).count() <= data.len() {
        return Look::Empty;
    }
    most_frequent(looks().filter(|look| *look > Look::Missing)).unwrap_or(Look::Missing)
}

/// Of items that are equally frequent, it is the least.
fn most_frequent<T: Ord>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_insert(0) += 1;
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(item, _)| item)
}
