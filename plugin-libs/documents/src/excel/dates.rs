//! Writes the numbers that stand for dates and times. They count days, with the time of day as a fraction.

use jiff::SignedDuration;
use jiff::civil::{Date, date};

const MILLISECONDS_A_DAY: i64 = 24 * 60 * 60 * 1000;
/// Excel's dates end with the year 9999.
const MAX_DAYS: f64 = 3_000_000.0;
/// Excel has a 29 February 1900, which never was.
const FALSE_LEAP_DAY: i64 = 60;

/// The year that a workbook's days are counted from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Epoch {
    Year1900,
    Year1904,
}

/// What a cell's format shows of such a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Date,
    DateAndTime,
    Time,
    Duration,
}

/// In ISO 8601, with any part that the format hides. It is `None` for a number that is no date.
pub fn write(days: f64, shown: Shown, epoch: Epoch) -> Option<String> {
    if !days.is_finite() || days.abs() > MAX_DAYS {
        return None;
    }
    let milliseconds = (days * MILLISECONDS_A_DAY as f64).round() as i64;
    // A time of day with a few days to it is a sum of hours. With many, it is a date.
    if shown == Shown::Duration || (shown == Shown::Time && days < 366.0) {
        let sign = if milliseconds < 0 { "-" } else { "" };
        return Some(format!("{sign}{}", clock(milliseconds.abs())));
    }
    if milliseconds < 0 {
        return None;
    }
    let day = milliseconds / MILLISECONDS_A_DAY;
    let time = milliseconds % MILLISECONDS_A_DAY;
    let date = match (epoch, day) {
        (Epoch::Year1904, _) => after(date(1904, 1, 1), day)?,
        (Epoch::Year1900, 0) if time == 0 => return None,
        (Epoch::Year1900, 0) => return Some(clock(time)),
        (Epoch::Year1900, ..FALSE_LEAP_DAY) => after(date(1899, 12, 31), day)?,
        (Epoch::Year1900, FALSE_LEAP_DAY) => "1900-02-29".to_owned(),
        (Epoch::Year1900, _) => after(date(1899, 12, 30), day)?,
    };
    if shown == Shown::Date && time == 0 { Some(date) } else { Some(format!("{date} {}", clock(time))) }
}

fn after(start: Date, days: i64) -> Option<String> {
    let date = start.checked_add(SignedDuration::from_hours(days * 24)).ok()?;
    Some(format!("{:04}-{:02}-{:02}", date.year(), date.month(), date.day()))
}

fn clock(milliseconds: i64) -> String {
    let seconds = milliseconds / 1000;
    let clock = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match milliseconds % 1000 {
        0 => clock,
        fraction => format!("{clock}.{fraction:03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_around_the_false_leap_day_are_those_that_excel_shows() {
        let day = |days| write(days, Shown::Date, Epoch::Year1900);
        assert_eq!([1.0, 59.0, 61.0].map(|days| day(days).unwrap()), ["1900-01-01", "1900-02-28", "1900-03-01"]);
        assert_eq!([0.0, -1.0, 2_958_466.0, f64::NAN].map(day), [None, None, None, None]);
    }

    #[test]
    fn a_moment_before_midnight_is_noise_on_the_next_day() {
        let moment = write(45_000.999_999_999_9, Shown::DateAndTime, Epoch::Year1900);
        assert_eq!(moment.unwrap(), "2023-03-16 00:00:00");
    }
}
