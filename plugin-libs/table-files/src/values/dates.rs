//! Reads dates, with or without a time, in the ways in which people and programs write them.

use crate::options::DateOrder;
use jiff::civil::Date;
use std::fmt::Write;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// As in POSIX, a year of two digits from this one on is of the 1900s.
pub const FIRST_SHORT_YEAR_OF_1900S: i16 = 69;

/// A date whose day and month may not yet be told apart.
#[derive(Clone, Copy, Debug)]
pub struct WrittenDate<'a> {
    /// Its three numbers, as they stand.
    parts: [i16; 3],
    /// Their order, if the way of writing allows only one.
    pub fixed_order: Option<DateOrder>,
    /// What stands between the numbers.
    pub separator: u8,
    pub has_short_year: bool,
    pub time: Option<Time<'a>>,
    /// Whether it is in a form of ISO 8601 that SQLite reads.
    pub is_iso: bool,
    /// Whether a `T` stands before the time.
    pub has_t: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Time<'a> {
    hour: i16,
    minute: i16,
    second: i16,
    fraction: &'a str,
    /// Minutes ahead of UTC.
    pub offset: Option<i16>,
    pub is_iso: bool,
}

impl<'a> WrittenDate<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut cursor = Cursor(text);
        let mut date = Self::in_numbers(&mut cursor).or_else(|| {
            cursor = Cursor(text);
            Self::with_month_name(&mut cursor)
        })?;
        if cursor.0.is_empty() {
            return Some(date);
        }
        date.has_t = cursor.take(b'T');
        let has_comma = !date.has_t && cursor.take(b',');
        if !date.has_t && !cursor.take(b' ') {
            return None;
        }
        let time = Time::parse(cursor.0)?;
        date.is_iso &= time.is_iso && !has_comma;
        date.time = Some(time);
        Some(date)
    }

    fn new(parts: [i16; 3], fixed_order: Option<DateOrder>, has_short_year: bool) -> Self {
        Self { parts, fixed_order, separator: b' ', has_short_year, time: None, is_iso: false, has_t: false }
    }

    fn in_numbers(cursor: &mut Cursor<'_>) -> Option<Self> {
        let (first, first_digits) = cursor.number()?;
        let separator = [b'-', b'/', b'.'].into_iter().find(|separator| cursor.take(*separator))?;
        let (second, second_digits) = cursor.number()?;
        if !cursor.take(separator) {
            return None;
        }
        let (third, third_digits) = cursor.number()?;
        let parts = [first, second, third];
        let digits = [first_digits, second_digits, third_digits];
        let date = match digits {
            [4, 1 | 2, 1 | 2] => Self::new(parts, Some(DateOrder::YearFirst), false),
            [1 | 2, 1 | 2, 4] => Self::new(parts, None, false),
            [2, 2, 2] => Self::new(parts, None, true),
            // With points or dashes, this is more likely a version or a code.
            [1 | 2, 1 | 2, 2] if separator == b'/' => Self::new(parts, None, true),
            _ => return None,
        };
        Some(Self { separator, is_iso: separator == b'-' && digits == [4, 2, 2], ..date })
    }

    /// Such as `31 Jan 2024`, `31-JAN-24` or `Wednesday, January 31st, 2024`.
    fn with_month_name(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.name_among(&WEEKDAYS);
        let early_month = cursor.name_among(&MONTHS);
        let (day, 1 | 2) = cursor.number()? else { return None };
        for ending in ["st", "nd", "rd", "th"] {
            cursor.0 = cursor.0.strip_prefix(ending).unwrap_or(cursor.0);
        }
        cursor.skip_punctuation();
        let month = early_month.or_else(|| cursor.name_among(&MONTHS))?;
        let (year, year_digits @ (2 | 4)) = cursor.number()? else { return None };
        Some(Self::new([day, month, year], Some(DateOrder::DayFirst), year_digits == 2))
    }

    /// The day that it is if its numbers are in this order. A fixed order overrules the given one.
    pub fn day(&self, order: DateOrder) -> Option<Date> {
        let [first, second, third] = self.parts;
        let [mut year, month, day] = match self.fixed_order.unwrap_or(order) {
            DateOrder::DayFirst => [third, second, first],
            DateOrder::MonthFirst => [third, first, second],
            DateOrder::YearFirst => [first, second, third],
        };
        if self.has_short_year {
            year += if year >= FIRST_SHORT_YEAR_OF_1900S { 1900 } else { 2000 };
        }
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    }

    /// Such as `2024-01-31` or `2024-01-31 14:05:00+01:00`.
    pub fn to_iso(self, order: DateOrder) -> Option<String> {
        let mut text = self.day(order)?.to_string();
        let Some(Time { hour, minute, second, fraction, offset, .. }) = self.time else { return Some(text) };
        write!(text, " {hour:02}:{minute:02}:{second:02}{fraction}").ok()?;
        match offset {
            None => {}
            Some(0) => text.push('Z'),
            Some(offset) => {
                let sign = if offset < 0 { '-' } else { '+' };
                write!(text, "{sign}{:02}:{:02}", offset.abs() / 60, offset.abs() % 60).ok()?;
            }
        }
        Some(text)
    }
}

impl<'a> Time<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut cursor = Cursor(text);
        let (hour, hour_digits @ (1 | 2)) = cursor.number()? else { return None };
        let minute = cursor.sixtieths()?;
        let mut time = Self { hour, minute, second: 0, fraction: "", offset: None, is_iso: hour_digits == 2 };
        if cursor.0.starts_with(':') {
            time.second = cursor.sixtieths()?;
            if let Some(rest) = cursor.0.strip_prefix('.') {
                let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                (time.fraction, cursor.0) = cursor.0.split_at(if digits == 0 { 0 } else { digits + 1 });
            }
        }
        if !cursor.0.is_empty() {
            time.read_ending(cursor.0)?;
        }
        if time.hour > 23 {
            return None;
        }
        Some(time)
    }

    /// Reads `AM` or `PM`, and the zone.
    fn read_ending(&mut self, ending: &str) -> Option<()> {
        let mut rest = ending.trim_start();
        if let Some((half @ ("AM" | "PM" | "am" | "pm"), zone)) = rest.split_at_checked(2)
            && self.hour <= 12
        {
            self.hour = self.hour % 12 + if half.starts_with(['P', 'p']) { 12 } else { 0 };
            rest = zone.trim_start();
        }
        self.is_iso &= ending == "Z" || (rest == ending && rest.len() == "+01:00".len());
        self.offset = match rest {
            "" => None,
            "Z" | "UTC" | "GMT" => Some(0),
            zone => Some(offset_of(zone)?),
        };
        Some(())
    }
}

/// The minutes of `+01`, `+0100` or `+01:00`.
fn offset_of(zone: &str) -> Option<i16> {
    let mut cursor = Cursor(zone.strip_prefix(['+', '-'])?);
    let minutes = match cursor.number()? {
        (hours, 2) if cursor.0.is_empty() => hours * 60,
        (hours, 2) => hours * 60 + cursor.sixtieths()?,
        (both, 4) => both / 100 * 60 + both % 100,
        _ => return None,
    };
    if !cursor.0.is_empty() || minutes > 14 * 60 {
        return None;
    }
    Some(if zone.starts_with('-') { -minutes } else { minutes })
}

/// The text that has yet to be read.
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    #[inline]
    fn take(&mut self, character: u8) -> bool {
        let is_next = self.0.as_bytes().first() == Some(&character);
        if is_next {
            self.0 = &self.0[1..];
        }
        is_next
    }

    /// A number of up to four digits, and how many it has.
    #[inline]
    fn number(&mut self) -> Option<(i16, usize)> {
        let mut number = 0;
        let mut digits = 0;
        for byte in self.0.bytes().take(4).take_while(u8::is_ascii_digit) {
            number = number * 10 + i16::from(byte - b'0');
            digits += 1;
        }
        self.0 = &self.0[digits..];
        if digits == 0 { None } else { Some((number, digits)) }
    }

    /// A colon, and minutes or seconds.
    fn sixtieths(&mut self) -> Option<i16> {
        match (self.take(b':'), self.number()?) {
            (true, (number @ 0..60, 2)) => Some(number),
            _ => None,
        }
    }

    /// The position, from 1, of the name that the next word is or abbreviates.
    fn name_among(&mut self, names: &[&str]) -> Option<i16> {
        let letters = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
        if letters < 3 {
            return None;
        }
        let (word, rest) = self.0.split_at(letters);
        let is_named = |name: &&str| name.get(..letters).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let index = names.iter().position(is_named)?;
        self.0 = rest;
        self.skip_punctuation();
        Some(index as i16 + 1)
    }

    fn skip_punctuation(&mut self) {
        self.0 = self.0.trim_start_matches([' ', ',', '.', '-', '/']);
    }
}
