//! What one cell could mean, before its column is known.

use super::dates::WrittenDate;
use super::numbers::{self, Plain, Spelled};
use crate::options::{DateOrder, DecimalMark};
use crate::record::{Cell, Origin};

/// What programs and people write for a missing value. Letter case does not count.
const MISSING: [&str; 27] = [
    "na", "n/a", "n.a.", "n/d", "nan", "nat", "<na>", "null", "(null)", "\\n", "none", "nil", "missing", "-", "--",
    "–", "—", "?", ".", "..", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
];
/// No word that has a meaning here is longer.
const MAX_WORD_BYTES: usize = 9;

pub enum Meaning<'a> {
    Empty,
    /// A word such as `NA`, which is NULL in a column that is not text.
    Missing,
    Boolean(bool),
    Plain(Plain<'a>),
    /// A number, and its plain digits with a decimal point and with a decimal comma. At least one makes sense.
    Spelled(Spelled, [Option<String>; 2]),
    Infinite(f64),
    Date(WrittenDate<'a>),
    Uncalculated,
    Word,
}

impl<'a> Meaning<'a> {
    #[inline]
    pub fn of(cell: Cell<'a>) -> Self {
        let text = cell.text();
        if text.is_empty() {
            return Self::Empty;
        }
        match Plain::parse(text) {
            Some(plain) => Self::Plain(plain),
            None => Self::of_other(text, cell.origin),
        }
    }

    fn of_other(text: &'a str, origin: Origin) -> Self {
        if origin == Origin::Uncalculated {
            return Self::Uncalculated;
        }
        if text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_digit()) {
            return Self::of_word(text);
        }
        if let Some(date) = WrittenDate::parse(text)
            && DateOrder::ALL.into_iter().any(|order| date.day(order).is_some())
        {
            return Self::Date(date);
        }
        if let Some(number) = Spelled::parse(text) {
            let readings = DecimalMark::ALL.map(|mark| number.in_plain_digits(mark));
            if readings.iter().any(Option::is_some) {
                return Self::Spelled(number, readings);
            }
        }
        Self::of_word(text)
    }

    fn of_word(text: &str) -> Self {
        if text.len() > MAX_WORD_BYTES {
            return Self::Word;
        }
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        // An accounting format writes a currency and a dash where there is no amount.
        let is_no_amount = || text.strip_suffix('-').is_some_and(|start| numbers::is_currency(start.trim()));
        if is_among(&["true"]) {
            Self::Boolean(true)
        } else if is_among(&["false"]) {
            Self::Boolean(false)
        } else if is_among(&MISSING) || is_no_amount() {
            Self::Missing
        } else if is_among(&["inf", "+inf", "infinity", "+infinity"]) {
            Self::Infinite(f64::INFINITY)
        } else if is_among(&["-inf", "-infinity"]) {
            Self::Infinite(f64::NEG_INFINITY)
        } else {
            Self::Word
        }
    }

    /// The number that it is with this decimal mark.
    pub fn to_float(&self, mark: DecimalMark) -> Option<f64> {
        match self {
            Self::Plain(plain) if mark == DecimalMark::Comma && plain.could_be_grouped() => {
                Some((plain.to_float() * 1000.0).round())
            }
            Self::Plain(plain) => Some(plain.to_float()),
            Self::Spelled(_, readings) => readings[mark as usize].as_ref()?.parse().ok(),
            _ => None,
        }
    }
}
