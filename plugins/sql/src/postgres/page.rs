//! Puts what PostgreSQL sends on a page: rows as exact values, and all else as notes.

use super::password::Password;
use crate::rows::RowPage;
use crate::value::Value;
use postgres_session::{Column, RowSink, ServerError, Written};
use result_budget::excerpt;
use std::borrow::Cow;

pub const BOOL: u32 = 16;
pub const BYTEA: u32 = 17;
/// These are bigint, smallint, integer, oid, real, double precision and numeric.
const NUMBER_TYPES: [u32; 7] = [20, 21, 23, 26, 700, 701, 1700];

const MAX_NOTICES: usize = 5;
const MAX_SUMMARIES: usize = 20;

pub struct PageSink<'a> {
    page: &'a mut RowPage,
    password: &'a Password,
    types: Vec<u32>,
    notices: usize,
    has_noted_password: bool,
}

impl<'a> PageSink<'a> {
    pub fn new(page: &'a mut RowPage, password: &'a Password) -> Self {
        Self { page, password, types: Vec::new(), notices: 0, has_noted_password: false }
    }

    pub fn report(&mut self, written: &Written) {
        let summaries = summaries(&written.tags);
        for summary in summaries.iter().take(MAX_SUMMARIES) {
            self.page.note(summary);
        }
        if summaries.len() > MAX_SUMMARIES {
            self.page.note(format!("The rest of the {} statements succeeded too.", written.tags.len()));
        }
        if written.tags.is_empty() {
            self.page.note("There was no statement to run.");
        }
        if written.tags.last().is_some_and(|tag| ["SET", "PREPARE", "LISTEN"].contains(&tag.as_str())) {
            self.page.note("Each call has a session of its own, so this has no effect on later calls.");
        }
        if written.has_rows_left_out {
            self.page
                .note("Some rows are left out: those of any result but the first, and from one that is too large.");
        }
    }

    fn shown<'b>(&mut self, content: Cow<'b, [u8]>) -> Cow<'b, [u8]> {
        if !self.password.is_in(&content) {
            return content;
        }
        if !self.has_noted_password {
            self.has_noted_password = true;
            self.page.note(self.password.note());
        }
        Cow::Owned(self.password.hidden_in(&content).into_owned())
    }

    fn shown_text(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.shown(text.as_bytes().into())).into_owned()
    }
}

impl RowSink for PageSink<'_> {
    fn set_columns(&mut self, columns: Vec<Column>) {
        let names: Vec<String> = columns.iter().map(|column| self.shown_text(&column.name)).collect();
        self.page.set_columns(names.iter().map(String::as_str));
        self.types = columns.iter().map(|column| column.type_id).collect();
    }

    fn add_row(&mut self, cells: &[Option<&[u8]>]) {
        if self.page.skips_row() {
            return;
        }
        let mut contents = Vec::with_capacity(cells.len());
        for (index, cell) in cells.iter().enumerate() {
            let type_id = self.types.get(index).copied().unwrap_or_default();
            contents.push(cell.map(|text| {
                let (type_id, content) = decoded(type_id, text);
                (type_id, self.shown(content))
            }));
        }
        self.page.add_row(&contents.iter().map(value_of).collect::<Vec<_>>());
    }

    fn is_full(&self) -> bool {
        self.page.is_full()
    }

    fn add_notice(&mut self, notice: &ServerError) {
        self.notices += 1;
        if self.notices <= MAX_NOTICES {
            // As JSON, the text cannot pass for a note of the plugin's own.
            let text = serde_json::Value::from(excerpt(&self.shown_text(&notice.message)));
            self.page.note(format!("PostgreSQL's notice: {text}"));
        } else if self.notices == MAX_NOTICES + 1 {
            self.page.note("Further notices are left out.");
        }
    }
}

/// Bytes come in hex. Behind a pooler, a write can get them in the older form with escapes, which stays text.
fn decoded(type_id: u32, text: &[u8]) -> (u32, Cow<'_, [u8]>) {
    if type_id != BYTEA {
        return (type_id, text.into());
    }
    match text.strip_prefix(b"\\x").and_then(|digits| hex::decode(digits).ok()) {
        Some(bytes) => (BYTEA, bytes.into()),
        None => (0, text.into()),
    }
}

fn value_of<'a>(cell: &'a Option<(u32, Cow<[u8]>)>) -> Value<'a> {
    match cell {
        None => Value::Null,
        Some((BOOL, content)) => Value::Boolean(**content == *b"t"),
        Some((BYTEA, content)) => Value::Bytes(content),
        Some((type_id, content)) if NUMBER_TYPES.contains(type_id) => {
            str::from_utf8(content).map_or(Value::Text(content), Value::Number)
        }
        Some((_, content)) => Value::Text(content),
    }
}

/// One sentence for each run of statements of one kind.
fn summaries(tags: &[String]) -> Vec<String> {
    let command_of = |tag: &str| tag.trim_end_matches(|last: char| last.is_ascii_digit() || last == ' ').to_owned();
    let rows_of = |tag: &String| tag.rsplit(' ').next()?.parse::<u64>().ok();
    let summary = |run: &[String]| {
        let command = command_of(&run[0]);
        let times = if run.len() > 1 { format!(" {} times", run.len()) } else { String::new() };
        match run.iter().map(rows_of).sum() {
            None => format!("{command} succeeded{times}."),
            Some(1) => format!("{command} succeeded{times}, for 1 row."),
            Some(rows) => format!("{command} succeeded{times}, for {rows} rows."),
        }
    };
    tags.chunk_by(|tag, next| command_of(tag) == command_of(next)).map(summary).collect()
}
