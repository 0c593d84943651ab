//! Reads numbers. A [`Plain`] one is as a program writes it, and a [`Spelled`] one as a person or a report does.

use crate::options::DecimalMark;
use std::borrow::Cow;
use std::ops::RangeInclusive;

/// A float holds any number with so many digits.
const FLOAT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; FLOAT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
/// A float holds every whole number up to this.
const MAX_WHOLE_FLOAT: u64 = 1 << 53;
/// No float needs a larger exponent.
const MAX_EXPONENT: u32 = 330;
const MONEY_DECIMALS: RangeInclusive<usize> = 2..=4;
const MAX_SPELLED_BYTES: usize = 100;
/// A plus before so many digits starts a telephone number.
const TELEPHONE_DIGITS: usize = 8;

const CURRENCY_SIGNS: &str = "$€£¥₹₽₩₺₪₫₴₦₱฿￥円元";
const CURRENCY_NAMES: [&str; 28] = [
    "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "NZD", "CNY", "INR", "BRL", "MXN", "SEK", "NOK", "DKK", "PLN",
    "CZK", "HUF", "ZAR", "US$", "R$", "A$", "C$", "CA$", "HK$", "kr", "zł", "Kč",
];

/// Digits, with perhaps a minus before them and a point among them.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    pub text: &'a str,
    /// All the digits as one number. It is right only if they are few.
    mantissa: u64,
    whole_digits: usize,
    pub decimals: usize,
}

/// The types that hold a number without changing it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Float,
    OnlyInteger,
    Neither,
}

impl<'a> Plain<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let digits = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
        let mut mantissa: u64 = 0;
        let mut point = None;
        for (index, byte) in digits.iter().enumerate() {
            if byte.is_ascii_digit() {
                mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
            } else if *byte == b'.' && point.is_none() {
                point = Some(index);
            } else {
                return None;
            }
        }
        let whole_digits = point.unwrap_or(digits.len());
        let decimals = point.map_or(0, |point| digits.len() - point - 1);
        if whole_digits == 0 || (point.is_some() && decimals == 0) {
            return None;
        }
        Some(Self { text, mantissa, whole_digits, decimals })
    }

    fn is_negative(&self) -> bool {
        self.text.as_bytes()[0] == b'-'
    }

    fn starts_with_zero(&self) -> bool {
        self.text.as_bytes()[usize::from(self.is_negative())] == b'0'
    }

    fn is_short(&self) -> bool {
        self.whole_digits + self.decimals <= FLOAT_DIGITS
    }

    pub fn has_leading_zero(&self) -> bool {
        self.whole_digits > 1 && self.starts_with_zero()
    }

    /// Whether its point could stand between thousands, as in `1.234`.
    pub fn could_be_grouped(&self) -> bool {
        self.decimals == 3 && self.whole_digits <= 3 && !self.starts_with_zero()
    }

    pub fn to_integer(self) -> Option<i64> {
        if self.decimals > 0 || !self.is_short() {
            return self.text.parse().ok();
        }
        Some(if self.is_negative() { -(self.mantissa as i64) } else { self.mantissa as i64 })
    }

    pub fn to_float(self) -> f64 {
        if !self.is_short() {
            return self.text.parse().expect("plain digits are a float");
        }
        // Both are exact, so the quotient is the nearest float.
        let size = self.mantissa as f64 / POWERS_OF_TEN[self.decimals];
        if self.is_negative() { -size } else { size }
    }

    /// `float` is what [`to_float`](Self::to_float) gave.
    pub fn fit(&self, float: f64) -> Fit {
        if self.is_short() {
            return Fit::Float;
        }
        if self.decimals == 0 {
            return match self.to_integer() {
                Some(integer) if integer.unsigned_abs() <= MAX_WHOLE_FLOAT => Fit::Float,
                Some(_) => Fit::OnlyInteger,
                None => Fit::Neither,
            };
        }
        if float.is_finite() && self.is_print_of(float) { Fit::Float } else { Fit::Neither }
    }

    /// Whether it is the float in its shortest form, or else correctly rounded to more digits, as `%.17g` does.
    fn is_print_of(&self, float: f64) -> bool {
        let has_digits_of = |print: &str| significant_digits(self.text).eq(significant_digits(print));
        if has_digits_of(zmij::Buffer::new().format_finite(float)) {
            return true;
        }
        // A large sum of money may equal a float by chance, and would be written back with other cents.
        if MONEY_DECIMALS.contains(&self.decimals) {
            return false;
        }
        let places = significant_digits(self.text).count().saturating_sub(1);
        places < MAX_SPELLED_BYTES && has_digits_of(&format!("{float:.places$e}"))
    }
}

fn significant_digits(number: &str) -> impl Iterator<Item = u8> {
    let mantissa = number.split_once('e').map_or(number, |(mantissa, _)| mantissa);
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}

/// A number with any of an exponent, a decimal comma, groups of thousands, a currency, a percent sign, or a sign that
/// is written in another way.
#[derive(Debug, Default)]
pub struct Spelled {
    is_negative: bool,
    /// The digits, with the marks between them.
    digits: String,
    exponent: Option<i32>,
    pub currency: String,
    pub is_percentage: bool,
    /// Whether it is negative by brackets, or by a minus at its end.
    pub has_accounting_sign: bool,
    has_plus: bool,
}

impl Spelled {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_SPELLED_BYTES {
            return None;
        }
        let text = with_ascii_forms(text);
        let mut start = text.bytes().position(|byte| byte.is_ascii_digit())?;
        if text[..start].ends_with('.') {
            start -= 1;
        }
        let mut end = text.bytes().rposition(|byte| byte.is_ascii_digit())? + 1;
        if &text[end..] == "." {
            end += 1;
        }
        let mut number = Self::default();
        number.read_surroundings(&text[..start], &text[end..])?;
        let mut digits = &text[start..end];
        if let Some((mantissa, exponent)) = digits.split_once(['e', 'E']) {
            number.exponent = Some(exponent.parse().ok().filter(|power: &i32| power.unsigned_abs() <= MAX_EXPONENT)?);
            digits = mantissa;
        }
        if !digits.bytes().all(|byte| byte.is_ascii_digit() || b".,' ".contains(&byte)) {
            return None;
        }
        number.digits = digits.to_owned();
        Some(number)
    }

    fn read_surroundings(&mut self, mut before: &str, mut after: &str) -> Option<()> {
        if before.is_empty() && after.is_empty() {
            return Some(());
        }
        let has_brackets = strip(&mut before, '(');
        if has_brackets != strip(&mut after, ')') {
            return None;
        }
        let has_minus = strip(&mut before, '-');
        let has_late_minus = strip(&mut after, '-');
        self.has_plus = strip(&mut before, '+');
        if [has_brackets, has_minus, has_late_minus, self.has_plus].into_iter().filter(|has| *has).count() > 1 {
            return None;
        }
        self.has_accounting_sign = has_brackets || has_late_minus;
        self.is_negative = has_minus || self.has_accounting_sign;
        match (before.trim(), after.trim()) {
            ("", "") => {}
            ("", "%") => self.is_percentage = true,
            ("", currency) | (currency, "") if is_currency(currency) => self.currency = currency.to_owned(),
            _ => return None,
        }
        Some(())
    }

    pub fn is_valid(&self) -> bool {
        self.in_plain_digits(DecimalMark::Point).is_some() || self.in_plain_digits(DecimalMark::Comma).is_some()
    }

    /// Whether it has anything but digits, a sign, a point and an exponent.
    pub fn is_decorated(&self) -> bool {
        let has_marks = self.digits.contains([',', '\'', ' ']) || self.digits.matches('.').count() > 1;
        has_marks || self.is_percentage || self.has_accounting_sign || !self.currency.is_empty()
    }

    pub fn is_telephone_number(&self) -> bool {
        self.has_plus && self.digits.len() >= TELEPHONE_DIGITS && !self.digits.contains(['.', ','])
    }

    /// The number as a [`Plain`] one. It is `None` if the marks make no sense with this decimal mark.
    pub fn in_plain_digits(&self, mark: DecimalMark) -> Option<String> {
        let mark = if mark == DecimalMark::Point { '.' } else { ',' };
        let (whole, fraction) = self.digits.split_once(mark).unwrap_or((&self.digits, ""));
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) || !is_well_grouped(whole) {
            return None;
        }
        let mut digits = String::with_capacity(self.digits.len() + 4);
        digits.extend(whole.chars().filter(char::is_ascii_digit));
        let whole_digits = digits.len();
        digits += fraction;
        if self.exponent.is_some() || self.is_percentage {
            let shift = self.exponent.unwrap_or(0) - if self.is_percentage { 2 } else { 0 };
            digits = with_point_at(&digits, whole_digits as i32 + shift);
        } else if !fraction.is_empty() {
            digits.insert_str(whole_digits, if whole_digits == 0 { "0." } else { "." });
        }
        if self.is_negative {
            digits.insert(0, '-');
        }
        Some(digits)
    }
}

/// Takes the character off either end of the text, and says whether it was there.
fn strip(text: &mut &str, character: char) -> bool {
    let trimmed = text.trim();
    let Some(rest) = trimmed.strip_prefix(character).or_else(|| trimmed.strip_suffix(character)) else { return false };
    *text = rest;
    true
}

pub fn is_currency(text: &str) -> bool {
    (text.chars().count() == 1 && CURRENCY_SIGNS.contains(text)) || CURRENCY_NAMES.contains(&text)
}

fn with_ascii_forms(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let in_ascii = |character| match character {
        '！'..='～' => char::from((u32::from(character) - u32::from('！')) as u8 + b'!'),
        '−' | '–' => '-',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        '’' => '\'',
        other => other,
    };
    text.chars().map(in_ascii).collect()
}

/// Whether the digits before a decimal mark are in no groups, in threes, or in the Indian way, as in `12,34,567`.
fn is_well_grouped(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|character| !character.is_ascii_digit()) else { return true };
    let has_digits = |group: &str, count| group.len() == count && group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(separator);
    let first = groups.next().unwrap_or_default();
    let last = groups.next_back().unwrap_or_default();
    let has_right_ends = (1..=3).contains(&first.len()) && !first.starts_with('0') && has_digits(last, 3);
    let is_indian = separator == ',' && first.len() <= 2 && groups.clone().all(|group| has_digits(group, 2));
    has_right_ends && (is_indian || groups.all(|group| has_digits(group, 3)))
}

/// The digits with a point after so many of them, which may be fewer than none or more than there are.
fn with_point_at(digits: &str, point: i32) -> String {
    let zeros_before = "0".repeat((-point).max(0) as usize);
    let point = point.max(0) as usize;
    let padded = format!("{zeros_before}{digits:0<point$}");
    let (whole, fraction) = padded.split_at(point);
    format!("{:0>1}.{fraction:0>1}", whole.trim_start_matches('0'))
}
