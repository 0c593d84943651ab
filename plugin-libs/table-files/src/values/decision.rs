//! Gives a column its type, from all that its cells have shown, and says what a reader should know of it.

use super::conversion::Conversion;
use super::dates::FIRST_SHORT_YEAR_OF_1900S;
use super::number_profile::NumberProfile;
use super::profile::{DateProfile, Profile};
use crate::options::{DateOrder, DecimalMark, Options};
use crate::table::{Column, ColumnType};
use crate::wording::{Tally, counted, quoted};

const SORTS_AS_TEXT: &str = "It sorts and compares as text";
const CHANGE_MARK: &str = "the option decimal_mark changes that";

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

    fn decide_numbers(&mut self, numbers: &NumberProfile) {
        if numbers.network_addresses == numbers.all.count {
            return;
        }
        if let Some(reason) = self.why_numbers_stay_text(numbers) {
            return self.note(format!("is text, {reason}"));
        }
        let Some(mark) = self.choose_mark(numbers) else { return };
        let has_fraction = numbers.has_fraction[mark as usize];
        let too_long = if numbers.nothing_holds.any() { &numbers.nothing_holds } else { &numbers.only_integers_hold };
        if numbers.nothing_holds.any() || (has_fraction && too_long.any()) {
            self.column.kind = ColumnType::Decimal;
            self.column.conversion = Conversion::Decimal(mark);
            self.note(format!(
                "keeps its digits as text, because a float would round {too_long}. The operators + - * / round them"
            ));
        } else if has_fraction {
            self.column.kind = ColumnType::Real;
            self.column.conversion = Conversion::Real(mark);
        } else {
            self.column.kind = ColumnType::Integer;
            self.column.conversion = Conversion::Integer(mark);
        }

        if numbers.percentages.any() {
            self.note(format!("has percentages such as {} as fractions, so 50% is 0.5", numbers.percentages));
        } else if numbers.decorated.any() {
            let mark = if mark == DecimalMark::Point { "point" } else { "comma" };
            self.note(format!("has values such as {} as bare numbers, read with a decimal {mark}", numbers.decorated));
        } else if numbers.written_as_text.any() && (self.evidence.is_json || numbers.all.first_place.is_in_sheet) {
            self.note(format!("has text such as {} as numbers", numbers.written_as_text));
        }
        let name = self.column.name.to_lowercase();
        let is_named_as_date = name.split(|character: char| !character.is_alphabetic()).any(is_word_for_date);
        if is_named_as_date && numbers.could_count_days == numbers.all.count {
            self.note("may count days as a spreadsheet does; date(x + 2415018.5) gives the date of day x".to_owned());
        }
    }

    fn why_numbers_stay_text(&self, numbers: &NumberProfile) -> Option<String> {
        let [not_with_point, not_with_comma] = &numbers.ruling_out;
        let reason = if numbers.codes.any() {
            return Some(format!("so that codes such as {} keep their first characters", numbers.codes));
        } else if self.evidence.is_json && numbers.written_as_text.count == numbers.all.count {
            format!("its numbers are JSON strings, as {} is", numbers.all)
        } else if not_with_point.any() && not_with_comma.any() {
            format!("{not_with_point} and {not_with_comma} have different decimal marks")
        } else if numbers.in_other_currency.any() {
            format!("{} and {} have different currencies", numbers.in_currency, numbers.in_other_currency)
        } else if numbers.percentages.any() && numbers.percentages.count < numbers.all.count {
            format!("only some of its numbers are percentages, as {} is", numbers.percentages)
        } else {
            return None;
        };
        Some(format!("because {reason}. {SORTS_AS_TEXT}"))
    }

    fn choose_mark(&mut self, numbers: &NumberProfile) -> Option<DecimalMark> {
        let example = &numbers.depending_on_mark;
        if let Some(mark) = numbers.proven_mark().or(self.evidence.options.decimal_mark) {
            return Some(mark);
        }
        if !example.any() {
            return Some(DecimalMark::Point);
        }
        let has_comma = numbers.depends_on_comma;
        let has_semicolons = self.evidence.has_semicolons;
        match self.evidence.mark {
            Some(DecimalMark::Point) => Some(DecimalMark::Point),
            // One column such as `1,2` is too little to make a thousand of `1.000`, unless the separator agrees.
            Some(DecimalMark::Comma) if has_comma || has_semicolons => {
                self.note(format!("reads {example} with a decimal comma, as other columns have; {CHANGE_MARK}"));
                Some(DecimalMark::Comma)
            }
            None if !has_comma && !has_semicolons => {
                self.note(format!("reads {example} with a decimal point; {CHANGE_MARK}"));
                Some(DecimalMark::Point)
            }
            _ => {
                let doubt = format!("has {example}, whose mark may stand before decimals or between thousands");
                self.leave_open(doubt, "Give the option decimal_mark=\".\" or decimal_mark=\",\"");
                None
            }
        }
    }

    fn decide_dates(&mut self, dates: &DateProfile) {
        let Some(order) = self.choose_order(dates) else { return };
        self.column.kind = if dates.with_time > 0 { ColumnType::DateTime } else { ColumnType::Date };
        // A `T` in only some of them would spoil their order.
        let is_uniform = !dates.not_iso.any() && (dates.with_t == 0 || dates.with_t == dates.with_time);
        self.column.conversion = if is_uniform { Conversion::IsoDate } else { Conversion::OtherDate(order) };
        if dates.not_iso.any() {
            let order = match order {
                _ if !dates.depending_on_order.any() => "",
                DateOrder::DayFirst => ", read with the day first",
                DateOrder::MonthFirst => ", read with the month first",
                DateOrder::YearFirst => ", read with the year first",
            };
            self.note(format!("has dates such as {} as YYYY-MM-DD{order}", dates.not_iso));
        }
        if dates.short_years.any() {
            let first = 1900 + FIRST_SHORT_YEAR_OF_1900S;
            self.note(format!("takes years of two digits to be from {first} to {}", first + 99));
        }
        if dates.in_other_zone.any() {
            self.note(format!("has several time zones, as {} shows; datetime() sorts it rightly", dates.in_other_zone));
        }
    }

    fn choose_order(&mut self, dates: &DateProfile) -> Option<DateOrder> {
        if let Some(order) = self.evidence.options.date_order
            && dates.allows(order)
        {
            return Some(order);
        }
        let orders = dates.likely_orders();
        let example =
            if dates.depending_on_order.any() { &dates.depending_on_order } else { &dates.perhaps_year_first };
        match (&orders[..], self.evidence.order) {
            ([], _) => {
                let [not_day_first, not_month_first, _] = &dates.ruling_out;
                self.note(format!(
                    "is text, and does not sort by date, because {not_day_first} and {not_month_first} have their \
                     day and month in different places"
                ));
                None
            }
            ([order], _) => Some(*order),
            ([order, ..], _) if !example.any() => Some(*order),
            (_, Some(order)) if orders.contains(&order) => Some(order),
            // Those who write points in a date put the day first.
            ([DateOrder::DayFirst, ..], _) if !dates.has_slashes_or_dashes && !dates.short_years.any() => {
                Some(DateOrder::DayFirst)
            }
            _ => {
                let doubt = format!("has dates such as {example}, which can be read in more than one order");
                self.leave_open(doubt, "Give the option date_order=\"dmy\", \"mdy\" or \"ymd\"");
                None
            }
        }
    }
}

fn is_word_for_date(word: &str) -> bool {
    matches!(word, "date" | "day" | "datum" | "fecha" | "created" | "updated")
}
