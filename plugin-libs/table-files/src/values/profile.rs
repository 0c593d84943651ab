//! What the cells of one column have shown so far. It takes the same memory however many there are.

use super::dates::{Time, WrittenDate};
use super::meaning::Meaning;
use super::number_profile::NumberProfile;
use crate::options::{DateOrder, DecimalMark};
use crate::record::{Cell, Origin};
use crate::wording::{Place, Tally};

/// Once a column has so many words, and hardly anything else, its cells are no longer examined.
const WORDS_THAT_SETTLE_TEXT: u64 = 1000;
const MAX_UNIT_BYTES: usize = 8;

#[derive(Clone, Default)]
pub struct Profile {
    /// How many cells are not empty.
    pub filled: u64,
    pub padded: Tally,
    pub missing: Tally,
    pub booleans: Tally,
    /// Whether a boolean is anything but a string of JSON.
    pub has_bare_booleans: bool,
    pub numbers: NumberProfile,
    pub dates: DateProfile,
    pub uncalculated: Tally,
    pub words: Tally,
    /// Words such as `12 kg`.
    pub measures: Tally,
    /// Words such as `9:05` and `02:30 PM`.
    pub unsortable_times: Tally,
    is_settled_as_text: bool,
}

/// The array has an entry for each order.
#[derive(Clone, Default)]
pub struct DateProfile {
    pub all: Tally,
    pub not_iso: Tally,
    /// Dates that do not exist in the order.
    pub ruling_out: [Tally; 3],
    /// Dates that are another day with the day first than with the month first.
    pub depending_on_order: Tally,
    /// Dates such as `24-01-31`, which are often written with the year first.
    pub perhaps_year_first: Tally,
    /// Whether a date in an open order has something else than points between its numbers.
    pub has_slashes_or_dashes: bool,
    pub short_years: Tally,
    pub with_time: u64,
    pub with_t: u64,
    first_offset: Option<Option<i16>>,
    pub in_other_zone: Tally,
}

impl Profile {
    #[inline]
    pub fn add(&mut self, cell: Cell<'_>, place: Place) {
        let text = cell.text();
        if text.is_empty() {
            return;
        }
        self.filled += 1;
        if text.len() < cell.written.len() {
            self.padded.add(cell.written, place);
        }
        if self.is_settled_as_text && cell.origin != Origin::Uncalculated {
            return;
        }
        match Meaning::of(cell) {
            Meaning::Empty => {}
            Meaning::Missing => self.missing.add(text, place),
            Meaning::Boolean(_) => {
                self.booleans.add(text, place);
                self.has_bare_booleans |= cell.origin != Origin::JsonText;
            }
            Meaning::Date(date) => self.dates.add(&date, text, place),
            Meaning::Uncalculated => self.uncalculated.add(text, place),
            Meaning::Word => self.add_word(text, place),
            number => self.numbers.add(&number, text, cell.origin, place),
        }
    }

    fn add_word(&mut self, text: &str, place: Place) {
        self.words.add(text, place);
        if is_measure(text) {
            self.measures.add(text, place);
        } else if Time::parse(text).is_some_and(|time| !time.is_iso) {
            self.unsortable_times.add(text, place);
        }
        self.is_settled_as_text = self.words.count >= WORDS_THAT_SETTLE_TEXT && self.typed() < self.words.count / 10;
    }

    /// How many cells are numbers, dates or booleans.
    pub fn typed(&self) -> u64 {
        self.numbers.all.count + self.dates.all.count + self.booleans.count
    }

    /// Whether it has numbers, dates or booleans, and no word.
    pub fn is_typed(&self) -> bool {
        self.typed() > 0 && !self.words.any()
    }

    /// Whether the cell is the sum of the column's numbers, but for rounding.
    pub fn adds_up_to(&self, cell: Cell<'_>) -> bool {
        let meaning = Meaning::of(cell);
        let is_sum_with = |mark: DecimalMark| {
            let sum = self.numbers.sums[mark as usize];
            meaning.to_float(mark).is_some_and(|total| total != 0.0 && (total - sum).abs() <= 0.005 + sum.abs() * 1e-9)
        };
        self.numbers.all.count > 1 && DecimalMark::ALL.into_iter().any(is_sum_with)
    }
}

fn is_measure(text: &str) -> bool {
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit() || "-.,".contains(character));
    let has_number = text[..text.len() - unit.len()].contains(|character: char| character.is_ascii_digit());
    let is_unit = |character: char| character.is_alphabetic() || "°/²³%".contains(character);
    has_number && (1..=MAX_UNIT_BYTES).contains(&unit.len()) && unit.trim_start().chars().all(is_unit)
}

impl DateProfile {
    fn add(&mut self, date: &WrittenDate<'_>, text: &str, place: Place) {
        self.all.add(text, place);
        if !date.is_iso {
            self.not_iso.add(text, place);
        }
        if date.has_short_year {
            self.short_years.add(text, place);
        }
        if date.fixed_order.is_none() {
            self.add_with_open_order(date, text, place);
        }
        if let Some(time) = date.time {
            self.with_time += 1;
            self.with_t += u64::from(date.has_t);
            if *self.first_offset.get_or_insert(time.offset) != time.offset {
                self.in_other_zone.add(text, place);
            }
        }
    }

    fn add_with_open_order(&mut self, date: &WrittenDate<'_>, text: &str, place: Place) {
        let days = DateOrder::ALL.map(|order| date.day(order));
        for (day, ruling_out) in days.iter().zip(&mut self.ruling_out) {
            if day.is_none() {
                ruling_out.add(text, place);
            }
        }
        if days[DateOrder::DayFirst as usize] != days[DateOrder::MonthFirst as usize] {
            self.depending_on_order.add(text, place);
        }
        if date.has_short_year && date.separator == b'-' {
            self.perhaps_year_first.add(text, place);
        }
        self.has_slashes_or_dashes |= date.separator != b'.';
    }

    pub fn allows(&self, order: DateOrder) -> bool {
        !self.ruling_out[order as usize].any()
    }

    /// The orders that the dates allow. The year is first only where that is usual, or nothing else is possible.
    pub fn likely_orders(&self) -> Vec<DateOrder> {
        let mut orders: Vec<_> = DateOrder::ALL.into_iter().filter(|order| self.allows(*order)).collect();
        if orders.len() > 1 && !self.perhaps_year_first.any() {
            orders.retain(|order| *order != DateOrder::YearFirst);
        }
        orders
    }
}
