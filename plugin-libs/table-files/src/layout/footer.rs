//! Tells totals and footnotes from the rows of a table.

use super::sample::Look;
use crate::record::{Origin, Record};
use crate::values::Profile;

const TOTAL_WORDS: [&str; 19] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sub-total",
    "sum",
    "summe",
    "gesamt",
    "insgesamt",
    "totaal",
    "totale",
    "totalt",
    "suma",
    "razem",
    "Итого",
    "Всего",
    "合計",
    "合计",
    "总计",
];
const FOOTNOTE_STARTS: [&str; 9] = ["*", "#", "†", "©", "source:", "sources:", "note:", "notes:", "```"];
const SENTENCE_WORDS: usize = 6;
const MAX_FOOTER_BYTES: usize = 16 << 10;

/// Whether the record's first value is a word for a total, with nothing after it.
fn is_total_word(label: &str) -> bool {
    let label = label.trim_end_matches([':', ' ']);
    TOTAL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(label))
}

/// Whether its first value is such a word, or is like `Total 2024` or `North total`.
#[inline]
pub fn has_total_label(record: &Record) -> bool {
    let Some((_, label)) = record.filled().next() else { return false };
    if label.as_bytes()[0].is_ascii_digit() {
        return false;
    }
    is_total_word(label) || starts_with(label, "total ") || label.ends_with(" Total") || label.ends_with(" total")
}

fn starts_with(text: &str, start: &str) -> bool {
    text.as_bytes().get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()))
}

/// Judges records by the rows that came before them.
pub struct RowsSoFar<'a> {
    pub profiles: &'a [Profile],
    pub count: u64,
}

impl RowsSoFar<'_> {
    /// A quick test that every total and every footnote passes, and hardly any row of data.
    #[inline]
    pub fn may_end_with(&self, record: &Record) -> bool {
        if self.count == 0 || self.profiles.len() < 2 || record.bytes() > MAX_FOOTER_BYTES {
            return false;
        }
        record.filled().nth(1).is_none() || self.lacks_usual_label(record) || has_total_label(record)
    }

    /// Whether its first column is empty, as that of no other row is.
    fn lacks_usual_label(&self, record: &Record) -> bool {
        let first_used = self.profiles.iter().position(|profile| profile.filled > 0);
        first_used
            .is_some_and(|column| self.profiles[column].filled == self.count && record.cell(column).text().is_empty())
    }

    pub fn is_total(&self, record: &Record) -> bool {
        let is_sum = |column: usize| {
            let cell = record.cell(column);
            let is_formula = cell.origin == Origin::Uncalculated && cell.written.starts_with("=SU");
            is_formula || self.profiles.get(column).is_some_and(|profile| profile.adds_up_to(cell))
        };
        let mut cells = record.filled();
        if !has_total_label(record) {
            return self.count > 2 && self.lacks_usual_label(record) && cells.all(|(column, _)| is_sum(column));
        }
        let Some((label_column, label)) = cells.next() else { return false };
        if record.filled().any(|(column, _)| is_sum(column)) {
            return true;
        }
        // The figures may be averages, or rounded. A firm that is called Total would have all that other rows have.
        let has_only_figures =
            cells.all(|(column, _)| matches!(Look::of(record, column), Look::Number | Look::Missing));
        let lacks_something = self.profiles.iter().enumerate().any(|(column, profile)| {
            profile.filled == self.count && !profile.numbers.all.any() && record.cell(column).text().is_empty()
        });
        is_total_word(label) && has_only_figures && (lacks_something || self.is_typed(label_column))
    }

    pub fn is_footnote(&self, record: &Record) -> bool {
        let mut cells = record.filled();
        let (Some((column, text)), None) = (cells.next(), cells.next()) else { return false };
        let used_columns = self.profiles.iter().filter(|profile| profile.filled > 0).count();
        let is_in_first_column = self.profiles.iter().take(column).all(|profile| profile.filled == 0);
        if used_columns < 2 || !is_in_first_column {
            return false;
        }
        let has_sign = FOOTNOTE_STARTS.iter().any(|start| starts_with(text, start));
        let is_sentence = text.split_whitespace().count() >= SENTENCE_WORDS && used_columns > 2;
        let stands_out = record.follows_gap || has_sign || is_sentence || self.is_typed(column);
        stands_out && Look::of(record, column) == Look::Word
    }

    /// Whether these last records are words strewn over the columns, with some where the table has numbers or dates.
    pub fn are_remarks(&self, records: &[&Record]) -> bool {
        let cells = || records.iter().flat_map(|record| record.filled().map(move |(column, _)| (*record, column)));
        let are_words = cells().all(|(record, column)| Look::of(record, column) == Look::Word);
        records.len() > 1 && are_words && cells().any(|(_, column)| self.is_typed(column))
    }

    fn is_typed(&self, column: usize) -> bool {
        self.profiles.get(column).is_some_and(Profile::is_typed)
    }

    /// Whether the record has names, after an empty line, where the table has numbers or dates.
    pub fn is_next_header(&self, record: &Record) -> bool {
        let has_only_words = record.filled().all(|(column, _)| Look::of(record, column) == Look::Word);
        let has_several = record.filled().nth(1).is_some();
        has_only_words && has_several && record.filled().any(|(column, _)| self.is_typed(column))
    }
}
