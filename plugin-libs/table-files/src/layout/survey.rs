//! The first pass: it shows each row to the profiles of its columns, and finds where the table ends.

use super::body::Body;
use super::footer::{self, RowsSoFar};
use crate::error::Error;
use crate::options::Options;
use crate::record::Record;
use crate::values::Profile;
use crate::wording::{Tally, counted, quoted};
use std::collections::VecDeque;

/// No more lines than this are taken for a table's footer.
const MAX_FOOTER_RECORDS: usize = 50;

pub struct Survey<'a> {
    findings: Findings,
    options: &'a Options,
    /// The latest records, which are a footer unless a row follows them.
    held_back: VecDeque<Record>,
    /// A record that is the header of another table if rows follow it.
    next_header: Option<Record>,
    interruptions: Tally,
    short_rows: Tally,
    hidden_rows: Tally,
    inner_totals: Tally,
    gaps: Tally,
    stray_quotes: Tally,
}

pub struct Findings {
    /// Its lines now end before any footer.
    pub body: Body,
    pub profiles: Vec<Profile>,
    pub row_count: u64,
}

impl<'a> Survey<'a> {
    pub fn new(body: Body, options: &'a Options) -> Self {
        Self {
            findings: Findings { body, profiles: Vec::new(), row_count: 0 },
            options,
            held_back: VecDeque::new(),
            next_header: None,
            interruptions: Tally::default(),
            short_rows: Tally::default(),
            hidden_rows: Tally::default(),
            inner_totals: Tally::default(),
            gaps: Tally::default(),
            stray_quotes: Tally::default(),
        }
    }

    fn rows_so_far(&self) -> RowsSoFar<'_> {
        RowsSoFar { profiles: &self.findings.profiles, count: self.findings.row_count }
    }

    pub fn add(&mut self, record: &Record) -> Result<(), Error> {
        let body = &self.findings.body;
        if record.place.line < body.first_line {
            return Ok(());
        }
        if body.has_only_rows {
            self.add_row(record);
            return Ok(());
        }
        if body.is_interruption(record) {
            add_to(&mut self.interruptions, record);
            return Ok(());
        }
        if self.options.last_line.is_none() && self.holds_back(record)? {
            return Ok(());
        }
        self.check_width(record)?;
        while let Some(earlier) = self.held_back.pop_front() {
            self.add_unusual_row(&earlier)?;
        }
        self.add_row(record);
        Ok(())
    }

    /// Keeps a record that may be part of a footer for later, and says whether it did.
    fn holds_back(&mut self, record: &Record) -> Result<bool, Error> {
        let rows = self.rows_so_far();
        let is_set_apart = record.follows_gap || self.held_back.iter().any(|earlier| earlier.follows_gap);
        if is_set_apart && self.next_header.is_none() && rows.is_next_header(record) {
            self.next_header = Some(record.clone());
        } else if !rows.may_end_with(record) {
            return match &self.next_header {
                Some(header) => Err(self.second_table(header)),
                None => Ok(false),
            };
        }
        self.held_back.push_back(record.clone());
        if self.held_back.len() > MAX_FOOTER_RECORDS
            && let Some(oldest) = self.held_back.pop_front()
        {
            self.add_unusual_row(&oldest)?;
        }
        Ok(true)
    }

    fn second_table(&self, header: &Record) -> Error {
        let end = self.held_back.iter().find(|record| record.follows_gap).unwrap_or(header).place.line - 1;
        Error(format!(
            "{} seems to start a second table; give the option last_line={end} for the first table, first_line={} \
             for the second, or a last_line beyond the end to read both as one",
            header.description(),
            header.place.line
        ))
    }

    fn check_width(&mut self, record: &Record) -> Result<(), Error> {
        let Some(width) = self.findings.body.width else { return Ok(()) };
        if record.width() > width
            && !self.options.ragged
            && let Some((column, text)) = record.filled().find(|(column, _)| *column >= width)
        {
            return Err(Error(format!(
                "{} has {} in cell {}, but the table has {}, so a value may have a separator in it and lack its \
                 quotes; give the option separator if that is wrong, or ragged=true to put such cells in further columns",
                record.place,
                quoted(text),
                column + 1,
                counted(width as u64, "column")
            )));
        }
        // A separator at the end of the header alone makes no row short.
        let header = self.findings.body.header.as_ref();
        if record.width() < width
            && header.is_none_or(|header| header.filled().any(|(column, _)| column >= record.width()))
        {
            add_to(&mut self.short_rows, record);
        }
        Ok(())
    }

    /// Adds a record that was held back, and is a row after all.
    fn add_unusual_row(&mut self, record: &Record) -> Result<(), Error> {
        self.check_width(record)?;
        self.add_row(record);
        Ok(())
    }

    fn add_row(&mut self, record: &Record) {
        let findings = &mut self.findings;
        if findings.profiles.len() < record.width() {
            findings.profiles.resize(record.width(), Profile::default());
        }
        for (column, profile) in findings.profiles[..record.width()].iter_mut().enumerate() {
            let cell = record.cell(column);
            if !self.options.means_null(cell) {
                profile.add(cell, record.place);
            }
        }
        findings.row_count += 1;
        if record.has_stray_quote {
            add_to(&mut self.stray_quotes, record);
        }
        if record.is_hidden {
            add_to(&mut self.hidden_rows, record);
        }
        if record.follows_gap {
            add_to(&mut self.gaps, record);
        }
        if !findings.body.has_only_rows && footer::has_total_label(record) {
            add_to(&mut self.inner_totals, record);
        }
    }

    pub fn finish(mut self, notes: &mut Vec<String>) -> Result<Findings, Error> {
        while let Some(record) = self.held_back.pop_front() {
            if self.starts_footer(&record) {
                self.leave_out_footer(&record, notes);
                break;
            }
            self.add_unusual_row(&record)?;
        }
        self.note_oddities(notes);
        Ok(self.findings)
    }

    fn starts_footer(&self, record: &Record) -> bool {
        let rows = self.rows_so_far();
        let is_next_header = self.next_header.as_ref().is_some_and(|header| header.place.line == record.place.line);
        let to_the_end: Vec<&Record> = [record].into_iter().chain(&self.held_back).collect();
        is_next_header || rows.is_total(record) || rows.is_footnote(record) || rows.are_remarks(&to_the_end)
    }

    fn leave_out_footer(&mut self, first: &Record, notes: &mut Vec<String>) {
        let last_line = self.held_back.back().unwrap_or(first).place.line;
        let others = self.held_back.len() as u64;
        let more = if others > 0 { format!(" and {}", counted(others, "other")) } else { String::new() };
        notes.push(format!(
            "Left out below the table, as totals or footnotes: {}{more}. The option last_line={last_line} keeps them.",
            first.description()
        ));
        let lines = &mut self.findings.body.lines;
        *lines = *lines.start()..=first.place.line - 1;
    }

    fn note_oddities(&self, notes: &mut Vec<String>) {
        let has_numbers = self.findings.profiles.iter().any(|profile| profile.numbers.all.any());
        let mut note = |tally: &Tally, start: &str, noun: &str| {
            if tally.any() {
                notes.push(format!("{start}: {}, such as {tally}.", counted(tally.count, noun)));
            }
        };
        note(&self.interruptions, "Left out, as comments or the header over again", "line");
        note(&self.short_rows, "Filled up with NULL, for want of cells", "row");
        note(&self.stray_quotes, "Kept with its quotes, where a cell goes on after they close", "row");
        note(&self.hidden_rows, "In the table, though hidden in the sheet", "row");
        if has_numbers {
            note(&self.inner_totals, "In the table, though they may be totals that a sum would count twice", "row");
        }
        if self.findings.profiles.len() == 1 && self.gaps.any() {
            notes.push(format!("Empty lines are no rows, such as that before {}.", self.gaps.first_place));
        }
    }
}

fn add_to(tally: &mut Tally, record: &Record) {
    let summary = if tally.any() { String::new() } else { record.summary() };
    tally.add(&summary, record.place);
}
