//! Finds the character between a file's cells.

use super::separated::{Dialect, NO_SEPARATOR, RecordReader};
use super::text::TextFile;
use crate::error::Error;
use crate::record::Record;
use crate::values::numbers::Spelled;
use crate::wording::quoted;
use std::collections::BTreeMap;

/// Where two fit equally well, the earlier wins, since it is less likely to be part of a value.
const CANDIDATES: [u8; 4] = [b'\t', b';', b',', b'|'];
const SAMPLE_RECORDS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;

pub fn from_option(given: &str) -> Result<u8, Error> {
    match given.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        [separator] if !b"\"\r\n".contains(separator) => Ok(*separator),
        _ => Err(Error(format!("the option separator is {}, and must be one ASCII character", quoted(given)))),
    }
}

/// The separator that a first line such as `sep=;` names for Excel.
pub fn declared_in(line: &str) -> Option<u8> {
    let line = line.trim_end_matches(['\r', '\n']).trim_matches('"');
    match line.as_bytes().split_at_checked("sep=".len())? {
        (start, [separator]) if start.eq_ignore_ascii_case(b"sep=") => Some(*separator),
        _ => None,
    }
}

/// The candidate that splits most of the first records into one and the same number of cells.
pub fn find(text: &TextFile, first_line: u64, has_quotes: bool) -> Result<u8, Error> {
    let mut best_separator = NO_SEPARATOR;
    let mut best_share = 0.0;
    for separator in CANDIDATES {
        let sample = Sample::read(text, Dialect { separator, has_quotes }, first_line)?;
        let share = sample.share_of_usual_width();
        if share > best_share && !sample.is_one_column(separator) {
            best_separator = separator;
            best_share = share;
        }
    }
    Ok(best_separator)
}

/// The first records of a file, as one candidate splits them.
#[derive(Default)]
struct Sample {
    records: Vec<Record>,
}

impl Sample {
    fn read(text: &TextFile, dialect: Dialect, first_line: u64) -> Result<Self, Error> {
        let mut reader = RecordReader::new(text, dialect, first_line)?;
        let mut sample = Self::default();
        let mut record = Record::default();
        let mut bytes = 0;
        let mut follows_gap = false;
        // An error may only mean that the candidate is wrong. A true one comes again when the table is read.
        while sample.records.len() < SAMPLE_RECORDS && bytes < SAMPLE_BYTES && reader.read(&mut record) == Ok(true) {
            if record.filled().next().is_none() {
                follows_gap = true;
                continue;
            }
            // Of a run of comments, only the last may be the header.
            if record.is_comment() && record.width() == 1 && sample.records.last().is_some_and(Record::is_comment) {
                sample.records.pop();
            }
            record.follows_gap = std::mem::take(&mut follows_gap);
            bytes += record.bytes();
            sample.records.push(record.clone());
        }
        Ok(sample)
    }

    fn split_records(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(|record| record.width() > 1)
    }

    /// A record counts once for having several values, and once more for having the usual width.
    fn share_of_usual_width(&self) -> f64 {
        let mut counts = BTreeMap::new();
        for record in self.split_records() {
            *counts.entry(record.width()).or_insert(0) += 1;
        }
        let usual = counts.into_values().max().unwrap_or(0);
        let with_several_values = self.records.iter().filter(|record| record.filled().count() > 1).count();
        let with_stray_quotes = self.records.iter().filter(|record| record.has_stray_quote).count();
        (2 * (usual + with_several_values)).saturating_sub(with_stray_quotes) as f64 / self.records.len().max(1) as f64
    }

    /// Whether the candidate only occurs within the values of a single column, such as `1,5` or `Doe, Jane`.
    fn is_one_column(&self, separator: u8) -> bool {
        let [first, second, ..] = &self.records[..] else { return false };
        if first.width() > 1 {
            return false;
        }
        let has_table_after_gap = self.records.windows(2).any(|pair| pair[0].follows_gap && is_even_pair(pair));
        if has_table_after_gap || (first.is_comment() && second.width() > 1) {
            return false;
        }
        let ends_with_table = self.records.last_chunk::<2>().is_some_and(|pair| is_even_pair(pair));
        let is_mostly_whole = 2 * self.split_records().count() < self.records.len() && !ends_with_table;
        is_mostly_whole || (separator == b',' && self.split_records().all(is_one_value))
    }
}

fn is_even_pair(pair: &[Record]) -> bool {
    pair[0].width() > 1 && pair[0].width() == pair[1].width()
}

/// Whether the cells, with their commas put back, are one number or a phrase without numbers.
fn is_one_value(record: &Record) -> bool {
    let cells: Vec<&str> = (0..record.width()).map(|column| record.cell(column).written).collect();
    let is_phrase = cells[1..].iter().all(|cell| cell.starts_with(' ') && Spelled::parse(cell.trim()).is_none());
    is_phrase || Spelled::parse(&cells.join(",")).is_some_and(|number| number.is_valid())
}
