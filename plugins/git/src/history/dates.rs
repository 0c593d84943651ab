//! Writes the times of commits, and reads the times that a caller gives.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use result_budget::excerpt;
use toolbay_sdk::{Error, Result};

const DATE_FORMATS: [&str; 6] = ["%Y-%m-%d", "%Y/%m/%d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y"];

/// A time as Git stores it.
#[derive(Clone, Copy)]
pub struct Moment {
    pub seconds: i64,
    /// Hours and minutes as the digits of one number, so -330 is three and a half hours behind UTC.
    pub zone: i32,
}

impl Moment {
    pub fn now() -> Self {
        let now = Timestamp::now();
        let minutes = users_zone().to_offset(now).seconds() / 60;
        Self { seconds: now.as_second(), zone: minutes / 60 * 100 + minutes % 60 }
    }

    /// As `git log --date=iso` writes it.
    pub fn in_gits_form(self) -> String {
        format!("{} {:+05}", self.local_time(), self.zone)
    }

    /// As Python writes it, and so `mcp-server-git`.
    pub fn in_pythons_form(self) -> String {
        let sign = if self.zone < 0 { '-' } else { '+' };
        let zone = self.zone.unsigned_abs();
        format!("{}{sign}{:02}:{:02}", self.local_time(), zone / 100, zone % 100)
    }

    fn local_time(self) -> String {
        let minutes = i64::from(self.zone / 100 * 60 + self.zone % 100);
        let shifted = Timestamp::from_second(self.seconds.saturating_add(minutes * 60)).unwrap_or_default();
        let local = TimeZone::UTC.to_datetime(shifted);
        format!("{} {}", local.date(), local.time())
    }
}

/// Which end of a period a time is for. A date alone means all of that day.
#[derive(Clone, Copy)]
pub enum Bound {
    Start,
    End,
}

/// Gives seconds since 1970.
pub fn parse(text: &str, bound: Bound) -> Result<i64> {
    parse_at(text.trim(), bound, &Timestamp::now().to_zoned_datetime(users_zone())).ok_or_else(|| {
        Error::new(format!(
            "{:?} is not understood as a time. Write it like 2024-01-15, 2024-01-15T14:30:00+01:00, Jan 15 2024, \
            yesterday or 2 weeks ago",
            excerpt(text)
        ))
    })
}

fn parse_at(text: &str, bound: Bound, now: &ZonedDateTime) -> Option<i64> {
    let in_users_zone =
        |local: DateTime| Some(local.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp().as_second());
    let words = text.to_ascii_lowercase().replace([',', '.'], " ");
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");

    let date = match words.as_str() {
        "now" => return Some(now.timestamp().as_second()),
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => DATE_FORMATS.iter().find_map(|format| Date::strptime(format, &words).ok()),
    };
    if let Some(date) = date {
        // In 01/02/03 or Jan 15 24, the year would be one of the first century.
        if date.year() < 1000 {
            return None;
        }
        return in_users_zone(date.to_datetime(match bound {
            Bound::Start => Time::MIN,
            Bound::End => Time::MAX,
        }));
    }
    if let Some(seconds) = text.strip_prefix('@') {
        return seconds.parse().ok();
    }
    // Git puts a space before the zone.
    let joined = text.replace(" +", "+").replace(" -", "-");
    if let Ok(timestamp) = joined.parse::<Timestamp>() {
        return Some(timestamp.as_second());
    }
    if text.contains(':') {
        return match jiff::fmt::rfc2822::parse(text) {
            Ok(zoned) => Some(zoned.timestamp().as_second()),
            Err(_) => in_users_zone(text.parse().ok()?),
        };
    }
    // Git allows dots in place of spaces, which must not turn 1.5 days into something else.
    let period = if text.contains(' ') { text.to_ascii_lowercase() } else { words };
    let period = period.replace("last ", "1 ");
    let span: Span = period.strip_suffix(" ago").unwrap_or(&period).parse().ok()?;
    Some(now.checked_sub(span.abs()).ok()?.timestamp().as_second())
}

fn users_zone() -> TimeZone {
    let setting = std::env::var("TZ").or_else(|_| std::env::var("TOOLBAY_TIME_ZONE")).unwrap_or_default();
    TimeZone::get(&setting).or_else(|_| TimeZone::posix(&setting)).unwrap_or(TimeZone::UTC)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, bound: Bound) -> Option<String> {
        let now = "2024-03-10T15:00:00+01:00[Europe/Berlin]".parse().unwrap();
        parse_at(text, bound, &now).map(|seconds| Timestamp::from_second(seconds).unwrap().to_string())
    }

    #[test]
    fn times_are_read_in_the_users_zone_unless_they_name_one() {
        for (text, expected) in [
            ("2024-01-15", "2024-01-14T23:00:00Z"),
            ("Jan 15, 2024", "2024-01-14T23:00:00Z"),
            ("15 January 2024", "2024-01-14T23:00:00Z"),
            ("2024-07-15T14:30:25", "2024-07-15T12:30:25Z"),
            ("2024-01-15 14:30:25 -0500", "2024-01-15T19:30:25Z"),
            ("Mon, 15 Jan 2024 14:30:25 +0000", "2024-01-15T14:30:25Z"),
            ("@86400", "1970-01-02T00:00:00Z"),
            ("yesterday", "2024-03-08T23:00:00Z"),
            ("2 weeks ago", "2024-02-25T14:00:00Z"),
            ("2.weeks.ago", "2024-02-25T14:00:00Z"),
            ("last month", "2024-02-10T14:00:00Z"),
        ] {
            assert_eq!(read(text, Bound::Start).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(read("2024-01-15", Bound::End).as_deref(), Some("2024-01-15T22:59:59Z"));
    }

    #[test]
    fn nothing_is_guessed() {
        for text in ["", "soon", "2024-13-01", "01/02/2024", "01/02/03", "Jan 15 24", "1.5 days ago", "15"] {
            assert_eq!(read(text, Bound::Start), None, "{text}");
        }
    }

    #[test]
    fn a_zone_behind_utc_keeps_its_minutes() {
        let moment = Moment { seconds: 86_400, zone: -330 };
        assert_eq!(moment.in_gits_form(), "1970-01-01 20:30:00 -0330");
        assert_eq!(moment.in_pythons_form(), "1970-01-01 20:30:00-03:30");
    }
}
