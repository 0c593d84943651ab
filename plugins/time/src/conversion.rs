//! Says what the clocks of a zone show, and converts that to another zone.

use crate::zone::Zone;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::AmbiguousOffset;
use result_budget::excerpt;
use toolbay_sdk::{Error, Result};

#[toolbay_sdk::data]
#[derive(Debug)]
pub struct Moment {
    timezone: String,
    /// In ISO 8601, with the offset from UTC.
    datetime: String,
    day_of_week: String,
    is_dst: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    note: String,
}

#[toolbay_sdk::data]
#[derive(Debug)]
pub struct Conversion {
    source: Moment,
    target: Moment,
    /// How far the target is ahead of the source, such as `+5.5h`.
    time_difference: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    note: String,
}

impl Moment {
    pub fn new(instant: Timestamp, zone: &Zone) -> Result<Self> {
        zone.check_is_unambiguous(instant)?;
        let time = instant.to_zoned_datetime(zone.rules.clone());
        Ok(Self {
            timezone: zone.name.clone(),
            datetime: time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
            day_of_week: time.strftime("%A").to_string(),
            is_dst: zone.rules.to_offset_info(instant).dst().is_dst(),
            note: zone.note.clone().unwrap_or_default(),
        })
    }
}

/// Reads a caller's time and date. With no date, it is the date that `zone` has `now`.
pub fn date_and_time(now: Timestamp, zone: &Zone, date: Option<&str>, time: &str) -> Result<DateTime> {
    let clock = Time::strptime("%H:%M", time.trim())
        .map_err(|_| format!("Invalid time {:?}: expected HH:MM on the 24-hour clock", excerpt(time)))?;
    let day = match date.map(str::trim) {
        None | Some("") => now.to_zoned_datetime(zone.rules.clone()).date(),
        Some(date) => {
            parse_date(date).ok_or_else(|| format!("Invalid date {:?}: expected YYYY-MM-DD", excerpt(date)))?
        }
    };
    Ok(day.to_datetime(clock))
}

fn parse_date(date: &str) -> Option<Date> {
    let date = Date::strptime("%Y-%m-%d", date).ok()?;
    // `26-03-08` would otherwise be a date in the year 26.
    (date.year() >= 1000).then_some(date)
}

pub fn convert(local: DateTime, source: &Zone, target: &Zone) -> Result<Conversion> {
    let candidates = source.rules.to_ambiguous_timestamp(local);
    let mut note = String::new();
    match candidates.offset() {
        AmbiguousOffset::Gap { .. } => {
            return Err(Error::new(format!(
                "{} does not exist in {}, where the clocks go forward over it",
                local.strftime("%H:%M on %Y-%m-%d"),
                source.name
            )));
        }
        AmbiguousOffset::Fold { .. } => {
            let second = candidates.later()?;
            note = format!(
                "The clocks go back in {}, so this time comes twice. This is the first. The second is {}, which is {} \
                 in {}.",
                source.name,
                Moment::new(second, source)?.datetime,
                Moment::new(second, target)?.datetime,
                target.name
            );
        }
        AmbiguousOffset::Unambiguous { .. } => {}
    }
    let instant = candidates.earlier()?;
    let seconds = target.rules.to_offset(instant).seconds() - source.rules.to_offset(instant).seconds();
    let hours = f64::from(seconds) / 3600.0;
    let time_difference = if (hours * 2.0).fract() == 0.0 { format!("{hours:+.1}h") } else { format!("{hours:+.2}h") };
    Ok(Conversion {
        source: Moment::new(instant, source)?,
        target: Moment::new(instant, target)?,
        time_difference,
        note,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_new_york(now: &str, time: &str) -> Result<Conversion> {
        let source = Zone::named("America/New_York")?;
        let local = date_and_time(now.parse()?, &source, None, time)?;
        convert(local, &source, &Zone::named("Asia/Kathmandu")?)
    }

    #[test]
    fn conversion_follows_the_clocks_on_the_day_they_change() {
        let at = |time| from_new_york("2026-03-08T17:00:00Z", time);
        assert_eq!(at("01:30").unwrap().time_difference, "+10.75h");
        assert!(at("02:30").unwrap_err().to_string().contains("does not exist"));
        let after = at("3:30").unwrap();
        assert_eq!((after.source.is_dst, after.target.datetime.as_str()), (true, "2026-03-08T13:15:00+05:45"));
    }

    #[test]
    fn today_is_the_date_in_the_source_zone() {
        let conversion = from_new_york("2026-06-02T01:00:00Z", "09:00").unwrap();
        assert_eq!(conversion.source.datetime, "2026-06-01T09:00:00-04:00");
    }
}
