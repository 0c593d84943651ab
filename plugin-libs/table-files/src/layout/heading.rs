//! Finds where a table starts, and what its columns are called.

use super::body::Body;
use super::sample::{self, Look, Sample, SampleRow};
use crate::error::Error;
use crate::options::Options;
use crate::record::Record;
use crate::sources::Source;
use crate::wording::counted;
use std::ops::RangeInclusive;

/// Details of an export, such as its date, take no more lines than this.
const MAX_DETAIL_LINES: usize = 10;
const YEARS: RangeInclusive<i64> = 1800..=2200;

pub struct Heading {
    /// The name of each column as it is written, which may be empty.
    pub names: Vec<String>,
    pub body: Body,
    pub notes: Vec<String>,
}

impl Heading {
    pub fn find(source: &mut Source, sheet: usize, options: &Options) -> Result<Self, Error> {
        let lines = options.first_line.unwrap_or(1)..=options.last_line.unwrap_or(u64::MAX);
        if lines.is_empty() {
            return Err(Error("the option last_line is less than first_line; both count from 1".to_owned()));
        }
        let has_only_rows = matches!(source, Source::Json(_));
        let body = Body { lines: lines.clone(), first_line: 0, header: None, width: None, has_only_rows };
        let mut heading = Self { names: Vec::new(), body, notes: Vec::new() };
        if has_only_rows {
            return Ok(heading);
        }
        let is_start_given = options.first_line.is_some();
        let mut sample = Sample::read(source, sheet, lines)?;
        if is_start_given && let Some((_, first)) = sample.early_comments.take() {
            sample.rows.insert(0, SampleRow::new(&first));
        }
        if sample.rows.is_empty() {
            return Ok(heading);
        }

        let start = if is_start_given { 0 } else { find_start(&sample) };
        let first = &sample.rows[start];
        let mut skipped = start;
        if !options.header.unwrap_or_else(|| is_header(&sample, first)) {
            heading.body.first_line = first.record.place.line;
            if options.header.is_none() {
                heading.notes.push(format!(
                    "The columns are numbered, because {} looks like data; the option header=true takes it as their \
                     names.",
                    first.record.description()
                ));
            }
        } else if is_start_given && options.header.is_some() {
            heading.take_names(&first.record);
        } else {
            skipped = heading.read_header(&sample, start);
            if options.header.is_none() && may_be_data(&sample, first) {
                heading.notes.push(format!(
                    "The names of the columns are from {}; the option header=false reads it as data.",
                    first.record.description()
                ));
            }
        }
        heading.note_skipped_lines(&sample, skipped);
        if matches!(source, Source::Separated(_)) {
            heading.body.width = Some(heading.body.header.as_ref().map_or(sample.usual_width, Record::width));
        }
        Ok(heading)
    }

    fn take_names(&mut self, header: &Record) {
        self.names = (0..header.width()).map(|column| header.cell(column).text().to_owned()).collect();
        self.body.header = Some(header.clone());
        self.body.first_line = header.place.line + 1;
    }

    /// Reads a header of one or two rows, and returns how many rows above it are no part of it.
    fn read_header(&mut self, sample: &Sample, start: usize) -> usize {
        let header = &sample.rows[start];
        self.take_names(&header.record);
        let is_enough = |row: &SampleRow| !row.repeats_a_name() && sample.is_spanned_by(row);
        if let Some(below) = sample.rows.get(start + 1)
            && start + 2 < sample.rows.len()
            && continues_header(sample, header, below)
        {
            if is_enough(header) {
                self.body.first_line = below.record.place.line + 1;
                self.notes.push(format!(
                    "Left out below the header, as units: {}. The options first_line={} and header=true keep it.",
                    below.record.description(),
                    header.record.place.line
                ));
            } else if is_enough(below) && below.filled >= header.filled {
                self.take_names(&below.record);
                return start + 1;
            } else {
                self.join_names(&header.record, &below.record);
            }
            return start;
        }
        if let Some(above) = sample.rows[..start].last()
            && !header.record.follows_gap
            && names_groups(above, header)
        {
            self.join_names(&above.record, &header.record);
            return start - 1;
        }
        start
    }

    /// A name in the upper row stands for all the columns up to the next one.
    fn join_names(&mut self, upper: &Record, lower: &Record) {
        self.take_names(lower);
        self.names.resize(upper.width().max(lower.width()), String::new());
        let mut group = "";
        for (column, name) in self.names.iter_mut().enumerate() {
            let above = upper.cell(column).text();
            if !above.is_empty() || name.is_empty() {
                group = above;
            }
            *name = format!("{group} {name}").trim().to_owned();
        }
        self.notes.push(format!("The names of the columns are joined from {} and {}.", upper.place, lower.place));
    }

    fn note_skipped_lines(&mut self, sample: &Sample, skipped_rows: usize) {
        let (comments, first) = match &sample.early_comments {
            Some((count, first)) => (*count, first),
            None => (0, &sample.rows[0].record),
        };
        let skipped = comments + skipped_rows as u64;
        if skipped > 0 {
            let more = if skipped > 1 { format!(" and {}", counted(skipped - 1, "other")) } else { String::new() };
            self.notes.push(format!(
                "Left out above the table: {}{more}. The option first_line sets where it starts.",
                first.description()
            ));
        }
    }
}

/// The index of the table's first row, after any title, comments and details of the export.
fn find_start(sample: &Sample) -> usize {
    let rows = &sample.rows;
    let could_be_header = |row: &&SampleRow| row.has_only_words() && row.record.width() <= sample.usual_width;
    let most_names = rows.iter().filter(could_be_header).map(|row| row.filled).max().unwrap_or(0);
    let used_columns = sample.used_columns().count();
    let is_full = |row: &SampleRow| sample.is_spanned_by(row) && 2 * row.filled >= most_names;
    let Some(mut start) = rows.iter().position(is_full) else { return 0 };

    // A comment or a detail may happen to be as wide as the table. Then the true header follows it.
    let is_clear_header = |row: &SampleRow| is_full(row) && row.has_only_words() && sample.contrasts_in(row) > 0;
    if sample::is_remark(&rows[start].record) && rows.get(start + 1).is_some_and(is_clear_header) {
        start += 1;
    } else if used_columns <= 2
        && let Some(after_gap) = (start + 1..rows.len() - 1).find(|index| rows[*index].record.follows_gap)
        && after_gap <= MAX_DETAIL_LINES
        && is_clear_header(&rows[after_gap])
        && !rows[start + 1..after_gap].iter().any(|row| sample.matches_in(row) == sample.typed_columns().count())
    {
        start = after_gap;
    }

    let full = &rows[start];
    if is_header(sample, full) && (sample.contrasts_in(full) > 0 || full.record.follows_gap) {
        return start;
    }
    // The first full row may be data, below a header that leaves some columns without a name.
    let is_partial_header = |row: &SampleRow| {
        let is_wide = row.record.place.is_in_sheet || row.record.width() >= sample.usual_width;
        let names_most = 2 * row.filled > used_columns || (row.filled > 1 && !is_header(sample, full));
        is_wide && names_most && is_header(sample, row) && !sample::is_remark(&row.record)
    };
    if let Some(header) = rows[..start].iter().position(is_partial_header) {
        return header;
    }
    if is_header(sample, full) {
        return start;
    }
    // With no header, rows that lack some values are data all the same.
    rows[..start].iter().position(|row| sample.matches_in(row) > 0 && row.filled > 1).unwrap_or(start)
}

fn is_header(sample: &Sample, row: &SampleRow) -> bool {
    let contrasts = sample.contrasts_in(row);
    if contrasts >= sample.matches_in(row) {
        return true;
    }
    // Columns may be named by years, or by numbers that follow an empty corner, as in `,0,1,2`.
    let Some(series) = row.series() else { return false };
    let are_years = series.iter().all(|year| YEARS.contains(year));
    let counts_from_zero = series.iter().copied().eq(0..series.len() as i64);
    contrasts > 0 || are_years || (counts_from_zero && (row.look(0) == Look::Empty || series.len() > 2))
}

/// Only names above numbers, dates or booleans prove a header. In a table of nothing but text, it is a guess.
fn may_be_data(sample: &Sample, header: &SampleRow) -> bool {
    sample.contrasts_in(header) <= sample.matches_in(header)
}

/// Whether the row below a header has units or further names, and no data.
fn continues_header(sample: &Sample, header: &SampleRow, below: &SampleRow) -> bool {
    if below.record.follows_gap || !below.has_only_words() || sample.contrasts_in(below) == 0 {
        return false;
    }
    let is_unit = |(column, text): (usize, &str)| {
        sample.columns.get(column).is_some_and(|look| look.is_typed()) || text.starts_with(['(', '['])
    };
    let is_over_typed_columns = below.record.filled().all(is_unit) && sample.columns.len() > 1;
    let has_units = is_over_typed_columns && (below.filled > 1 || below.look(0) == Look::Empty);
    has_units || header.repeats_a_name() || !sample.is_spanned_by(header)
}

/// Whether the row above a header names groups of columns, without which the header's names are not enough.
fn names_groups(above: &SampleRow, header: &SampleRow) -> bool {
    let fills_a_gap = above.record.filled().any(|(column, _)| header.look(column) == Look::Empty);
    above.filled > 1 && !above.record.is_comment() && (header.repeats_a_name() || fills_a_gap)
}
