//! The rows of a result that one call returns: a JSON array to a line, after a line with the names of the columns.

use crate::value::Value;
use result_budget::Budget;
use toolbay_sdk::{Content, Output};

/// A cell that is cut keeps at least this much, and is not worth cutting if it is shorter.
const LEAST_CELL_BYTES: usize = 100;
/// What a cut cell takes besides its start.
const CUT_CELL_OVERHEAD: usize = 40;

pub struct RowPage {
    whole_budget: Budget,
    budget: Budget,
    offset: u64,
    /// The rows so far, those before `offset` included.
    position: u64,
    text: String,
    /// How many of each row's cells are shown, which is all of them unless the page is too narrow.
    shown_columns: usize,
    has_more: bool,
    notes: Vec<String>,
}

impl RowPage {
    pub fn new(budget: Budget, offset: u64) -> Self {
        Self {
            whole_budget: budget,
            budget,
            offset,
            position: 0,
            text: String::new(),
            shown_columns: 0,
            has_more: false,
            notes: Vec::new(),
        }
    }

    /// Forgets everything, for a query that must run again.
    pub fn clear(&mut self) {
        *self = Self::new(self.whole_budget, self.offset);
    }

    /// The page is full by this many rows at the latest, so a source need never fetch more.
    pub fn most_rows_needed(&self) -> u64 {
        self.offset.saturating_add(self.whole_budget.lines_left() as u64 + 1)
    }

    /// Comes before any row. Names may repeat.
    pub fn set_columns<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let names: Vec<Value> = names.into_iter().map(|name| Value::Text(name.as_bytes())).collect();
        let (line, shown) = shortened_line(&names, self.budget.bytes_left() / 2);
        if shown.columns < names.len() {
            self.note_missing_columns(shown.columns, names.len());
        }
        self.shown_columns = shown.columns;
        self.push(&line);
    }

    /// Counts a row that comes before the offset, and says whether this is one. A source that asks first is
    /// spared reading its cells.
    pub fn skips_row(&mut self) -> bool {
        let is_skipped = self.position < self.offset;
        if is_skipped {
            self.position += 1;
        }
        is_skipped
    }

    /// A row that does not fit is left for the next page. One that is too large for any page has its long cells cut.
    pub fn add_row(&mut self, row: &[Value]) {
        if self.has_more || self.skips_row() {
            return;
        }
        let row = &row[..self.shown_columns.min(row.len())];
        let least_bytes: usize = row.iter().map(|value| value.least_bytes()).sum();
        if least_bytes < self.budget.bytes_left() && self.push(&whole_line(row)) {
            self.position += 1;
        } else if self.position > self.offset {
            self.has_more = true;
        } else {
            self.add_shortened_row(row);
        }
    }

    /// Whether a row has been turned away. The source then stops.
    pub fn is_full(&self) -> bool {
        self.has_more
    }

    /// Adds a sentence that the caller must read beside the rows.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub fn into_output(mut self) -> Output {
        let (offset, position) = (self.offset, self.position);
        if self.has_more {
            self.notes.push(format!(
                "There are more rows than fit here. For the rest, repeat the call with offset={position}, \
                 or ask for less with WHERE, GROUP BY or fewer columns."
            ));
        } else if position <= offset && offset > 0 {
            self.notes.push(format!("There is no row at offset={offset}. The result has {position} rows."));
        } else if position == 0 && !self.text.is_empty() {
            self.notes.push("There are no rows.".into());
        }
        let blocks = [self.text.trim_end().to_owned(), self.notes.join("\n")];
        Output::new(blocks.into_iter().filter(|block| !block.is_empty()).map(Content::text))
    }

    /// For a statement that must not be repeated to get more of its rows.
    pub fn into_output_of_write(mut self) -> Output {
        if self.has_more {
            self.has_more = false;
            self.note(
                "The change is made, and it gave more rows than fit here. Do not repeat it: read them with query.",
            );
        }
        self.into_output()
    }

    fn push(&mut self, line: &str) -> bool {
        let fits = self.budget.take_measured(line.len() + 1, 1);
        if fits {
            self.text.push_str(line);
            self.text.push('\n');
        }
        fits
    }

    fn add_shortened_row(&mut self, row: &[Value]) {
        let (line, shown) = shortened_line(row, self.budget.bytes_left());
        self.push(&line);
        self.position += 1;
        if shown.has_cut_cell {
            self.note(
                "A row is too large to fit here, so each of its long cells is {\"start\":...,\"shown\":N,\"length\":...}, \
                 counted in characters of text or in bytes. For what follows, select substr(column, N + 1) of that row.",
            );
        }
        if shown.columns < row.len() {
            self.note_missing_columns(shown.columns, row.len());
            self.budget = Budget::of_bytes(0);
        }
    }

    fn note_missing_columns(&mut self, shown: usize, all: usize) {
        self.note(format!("Only the first {shown} of {all} columns fit here. Select the others by name."));
    }
}

fn whole_line(row: &[Value]) -> String {
    let mut line = String::with_capacity(row.iter().map(|value| value.least_bytes() + "\"\",".len()).sum());
    line.push('[');
    for (index, value) in row.iter().enumerate() {
        if index > 0 {
            line.push(',');
        }
        value.write_json(&mut line);
    }
    line.push(']');
    line
}

struct Shown {
    columns: usize,
    has_cut_cell: bool,
}

/// A line that takes at most `bytes` with its end. The longest cells are cut first, and then the last are left out.
fn shortened_line(row: &[Value], bytes: usize) -> (String, Shown) {
    let room = bytes.saturating_sub("[]\n".len());
    let whole_cells: Vec<Option<String>> = row.iter().map(|value| json_within(*value, room)).collect();
    let lengths = whole_cells.iter().map(|cell| cell.as_ref().map_or(usize::MAX, String::len)).collect();
    let share = fair_share(lengths, room.saturating_sub(row.len())).max(LEAST_CELL_BYTES);

    let mut cells = Vec::new();
    let mut used = 0;
    let mut has_cut_cell = false;
    for (value, whole) in row.iter().zip(whole_cells) {
        let whole = whole.filter(|whole| whole.len() <= share);
        let is_cut = whole.is_none();
        let cell = whole.unwrap_or_else(|| cut_cell(*value, share));
        used += cell.len() + ",".len();
        if used > room {
            break;
        }
        has_cut_cell |= is_cut;
        cells.push(cell);
    }
    (format!("[{}]", cells.join(",")), Shown { columns: cells.len(), has_cut_cell })
}

fn json_within(value: Value, bytes: usize) -> Option<String> {
    if value.least_bytes() > bytes {
        return None;
    }
    let mut json = String::new();
    value.write_json(&mut json);
    (json.len() <= bytes).then_some(json)
}

/// The greatest length to which the longer cells can be cut so that all of them fit in `room`.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (index, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - index);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

fn cut_cell(value: Value, bytes: usize) -> String {
    let (content, is_text) = match value {
        Value::Number(digits) => (digits.as_bytes(), true),
        Value::Text(content) => (content, true),
        Value::Bytes(content) => (content, false),
        _ => (&[][..], false),
    };
    let text = if is_text { str::from_utf8(content).ok() } else { None };
    let length = text.map_or(content.len(), |text| text.chars().count());

    // How much a start takes depends on what must be escaped in it, so it is shortened until it fits.
    let mut kept = content.len().min(bytes.saturating_sub(CUT_CELL_OVERHEAD));
    loop {
        let (start, shown) = match text {
            Some(text) => {
                let start = &text[..text.floor_char_boundary(kept)];
                (Value::Text(start.as_bytes()), start.chars().count())
            }
            None if is_text => (Value::Text(&content[..kept]), kept),
            None => (Value::Bytes(&content[..kept]), kept),
        };
        let mut cell = String::from("{\"start\":");
        start.write_json(&mut cell);
        cell.push_str(&format!(",\"shown\":{shown},\"length\":{length}}}"));
        if cell.len() <= bytes || kept == 0 {
            return cell;
        }
        let in_proportion = kept as u64 * bytes as u64 / cell.len() as u64;
        kept = (in_proportion as usize).min(kept - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_does_not_fit_waits_for_the_next_page() {
        let mut page = RowPage::new(Budget::of_bytes(1000), 1);
        page.set_columns(["a"]);
        for _ in 0..4 {
            page.add_row(&[Value::Text(&[b'x'; 400])]);
        }
        assert!(page.is_full());
        assert_eq!(page.position, 3);
        assert_eq!(page.text.lines().count(), 3);
    }

    #[test]
    fn any_first_row_is_shown_within_the_budget() {
        let escaped = "\u{1}é".repeat(3000);
        let long_values = [Value::Text(escaped.as_bytes()), Value::Bytes(&[7; 5000]), Value::Text(&[0xff; 5000])];
        for long in long_values {
            for columns in [1, 2, 7, 60, 2000] {
                let mut page = RowPage::new(Budget::of_bytes(1000), 0);
                page.set_columns(vec!["name"; columns]);
                page.add_row(&vec![long; columns]);
                assert!(page.text.len() <= 1000);
                let row: Vec<serde_json::Value> = serde_json::from_str(page.text.lines().nth(1).unwrap()).unwrap();
                assert!(row[0]["shown"].as_u64().unwrap() > 0);
                assert!(!page.notes.is_empty());
            }
        }
    }
}
