//! Gives a column its type, from all that its cells have shown, and says what a reader should know of it.

mod dates;
mod numbers;

use super::conversion::Conversion;
use super::profile::Profile;
use crate::options::{DateOrder, DecimalMark, Options};
use crate::table::{Column, ColumnType};
use crate::wording::{Tally, counted, quoted};

const SORTS_AS_TEXT: &str = "It sorts and compares as text";

/// What the file as a whole says about cells that one column leaves open.
pub struct Evidence<'a> {
    options: &'a Options,
    /// The decimal mark that some columns prove, and none contradicts.
    mark: Option<DecimalMark>,
    /// The same for the order of dates.
    order: Option<DateOrder>,
    /// Semicolons are what a spreadsheet puts between cells where the comma is the decimal mark.
    pub has_semicolons: bool,
    pub is_json: bool,
}

impl<'a> Evidence<'a> {
    pub fn gather(profiles: &[Profile], options: &'a Options) -> Self {
        let mut marks = Vec::new();
        let mut orders = Vec::new();
        for profile in profiles.iter().filter(|profile| profile.is_typed()) {
            if !profile.numbers.codes.any() && profile.numbers.network_addresses == 0 {
                marks.extend(profile.numbers.proven_mark());
            }
            if let [order] = profile.dates.likely_orders()[..] {
                orders.push(order);
            }
        }
        Self { options, mark: unanimous(&marks), order: unanimous(&orders), has_semicolons: false, is_json: false }
    }

    /// `place` is the column's position among the cells of a record.
    pub fn decide(&self, name: String, place: usize, profile: &Profile) -> Column {
        let column = Column::of_text(name, place);
        let mut decision = Decision { label: format!("Column {}", quoted(&column.name)), column, evidence: self };
        if self.options.keeps_as_text(&decision.column.name) {
            decision.column.conversion = Conversion::AsWritten;
        } else {
            decision.decide(profile);
        }
        decision.column
    }
}

fn unanimous<T: Copy + PartialEq>(votes: &[T]) -> Option<T> {
    let first = votes.first()?;
    if votes.iter().all(|vote| vote == first) { Some(*first) } else { None }
}

/// A column that is text until something else has been decided.
struct Decision<'a> {
    column: Column,
    label: String,
    evidence: &'a Evidence<'a>,
}

impl Decision<'_> {
    fn note(&mut self, rest_of_sentence: String) {
        self.column.notes.push(format!("{} {rest_of_sentence}.", self.label));
    }

    fn leave_open(&mut self, doubt: String, fix: &str) {
        let name = serde_json::Value::from(self.column.name.as_str());
        self.column.ambiguity = Some(format!(
            "{} {doubt}. {fix}, or give the option text_columns=[{name}] to keep it as text.",
            self.label
        ));
    }

    fn decide(&mut self, profile: &Profile) {
        if profile.uncalculated.any() {
            let doubt = format!("has formulas whose results are not in the file, such as {}", profile.uncalculated);
            return self.leave_open(doubt, "Open and save the file in a spreadsheet program");
        }
        let kinds = [&profile.numbers.all, &profile.dates.all, &profile.booleans, &profile.words];
        let is_pure = |kind: &Tally| kind.any() && kinds.iter().filter(|kind| kind.any()).count() == 1;
        if is_pure(&profile.numbers.all) {
            self.decide_numbers(&profile.numbers);
        } else if is_pure(&profile.dates.all) {
            self.decide_dates(&profile.dates);
        } else if is_pure(&profile.booleans) && profile.has_bare_booleans {
            self.column.kind = ColumnType::Boolean;
            self.column.conversion = Conversion::Boolean;
            self.note("has 1 for true and 0 for false".to_owned());
        } else {
            self.explain_text(profile);
        }

        let is_text = self.column.kind == ColumnType::Text;
        if profile.missing.any() && !is_text {
            let cells = counted(profile.missing.count, "cell");
            self.note(format!("has NULL for {cells} with no value, such as {}", profile.missing));
        } else if profile.missing.any() {
            self.note(format!("keeps {} as text; the option null_values makes it NULL", profile.missing));
        }
        if profile.padded.any() && is_text {
            self.note(format!("has lost the spaces around {}; the option text_columns keeps them", profile.padded));
        }
    }

    /// Warns of a column that a reader would take for numbers or dates.
    fn explain_text(&mut self, profile: &Profile) {
        let is_much = |count: u64| count > 0 && 3 * count >= profile.typed() + profile.words.count;
        let numbers = &profile.numbers.all;
        let dates = &profile.dates.all;
        let (noun, usual) = if numbers.count >= dates.count { ("number", numbers) } else { ("date", dates) };
        let others = [&profile.words, &profile.booleans, numbers, dates];
        let odd_one = others.into_iter().find(|other| other.any() && !std::ptr::eq(*other, usual));
        if let Some(odd_one) = odd_one
            && is_much(usual.count)
        {
            self.note(format!(
                "is text, because {odd_one} is no {noun}, though it has {}. {SORTS_AS_TEXT}. The option null_values \
                 makes such cells NULL, and last_line leaves out a footer",
                counted(usual.count, noun)
            ));
        } else if is_much(profile.measures.count) {
            self.note(format!("is text, because its numbers have units, as {} has. {SORTS_AS_TEXT}", profile.measures));
        } else if is_much(profile.unsortable_times.count) {
            self.note(format!("is text, and times such as {} do not sort in order", profile.unsortable_times));
        }
    }
}
