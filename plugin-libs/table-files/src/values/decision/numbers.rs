//! Decides on a column that has nothing but numbers.

use super::{Decision, SORTS_AS_TEXT};
use crate::options::DecimalMark;
use crate::table::ColumnType;
use crate::values::conversion::Conversion;
use crate::values::number_profile::NumberProfile;

const CHANGE_MARK: &str = "the option decimal_mark changes that";

impl Decision<'_> {
    pub(super) fn decide_numbers(&mut self, numbers: &NumberProfile) {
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
            Some(DecimalMark::Point) if !has_semicolons => Some(DecimalMark::Point),
            Some(DecimalMark::Point) => {
                self.note(format!("reads {example} with a decimal point, as other columns have; {CHANGE_MARK}"));
                Some(DecimalMark::Point)
            }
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
}

fn is_word_for_date(word: &str) -> bool {
    matches!(word, "date" | "day" | "datum" | "fecha" | "created" | "updated")
}
