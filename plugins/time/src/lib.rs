//! The tools of `mcp-server-time`, with the IANA database built in.

#[toolbay_sdk::plugin]
mod time {
    use jiff::civil::Time;
    use jiff::tz::{AmbiguousOffset, TimeZone};
    use jiff::{Timestamp, ZonedDateTime};
    use toolbay_sdk::{Error, Result};

    #[toolbay_sdk::data]
    #[derive(Debug)]
    struct Moment {
        timezone: String,
        /// In ISO 8601, with the offset from UTC.
        datetime: String,
        day_of_week: String,
        is_dst: bool,
    }

    #[toolbay_sdk::data]
    #[derive(Debug)]
    struct Conversion {
        source: Moment,
        target: Moment,
        /// How far the target is ahead of the source, such as `+5.5h`.
        time_difference: String,
    }

    /// Get the current date and time in a time zone.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn get_current_time(
        /// An IANA name, such as Europe/London or UTC.
        timezone: &str,
    ) -> Result<Moment> {
        Ok(moment(&Timestamp::now().to_zoned_datetime(zone(timezone)?)))
    }

    /// Convert a time of today from one time zone to another.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn convert_time(
        /// An IANA name, such as America/New_York.
        source_timezone: &str,
        /// On the 24-hour clock, as HH:MM.
        time: &str,
        /// An IANA name, such as Asia/Tokyo.
        target_timezone: &str,
    ) -> Result<Conversion> {
        convert(Timestamp::now(), source_timezone, time, target_timezone)
    }

    fn convert(now: Timestamp, source: &str, time: &str, target: &str) -> Result<Conversion> {
        let (from, to) = (zone(source)?, zone(target)?);
        let clock = Time::strptime("%H:%M", time.trim())
            .map_err(|_| format!("Invalid time {time:?}: expected HH:MM on the 24-hour clock"))?;
        let local = from.to_ambiguous_zoned_datetime(now.to_zoned_datetime(from.clone()).date().to_datetime(clock));
        if let AmbiguousOffset::Gap { .. } = local.offset() {
            return Err(Error::new(format!(
                "{time} does not exist today in {source}, where the clocks go forward over it"
            )));
        }
        let source = local.earlier()?;
        let target = source.with_time_zone(to);
        let hours = f64::from(target.offset().seconds() - source.offset().seconds()) / 3600.0;
        let time_difference =
            if (hours * 2.0).fract() == 0.0 { format!("{hours:+.1}h") } else { format!("{hours:+.2}h") };
        Ok(Conversion { source: moment(&source), target: moment(&target), time_difference })
    }

    fn zone(name: &str) -> Result<TimeZone> {
        TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
            let city = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace(' ', "_");
            let wanted = city(&name[..name.floor_char_boundary(64)]);
            let scored = jiff::tz::db()
                .available()
                .map(|known| (strsim::damerau_levenshtein(&wanted, &city(known.as_str())), known.to_string()));
            let hint = scored
                .min()
                .filter(|(distance, _)| *distance <= wanted.len() / 5)
                .map(|(_, known)| format!("; did you mean {known}?"));
            let offset = ["gmt", "utc"].iter().find_map(|prefix| wanted.strip_prefix(prefix));
            let hint = offset.map_or(hint, |offset| {
                let hours =
                    offset.trim_end_matches(":00").parse::<i8>().ok().filter(|hours| (-12..=14).contains(hours))?;
                Some(format!("; that fixed offset is named Etc/GMT{:+}, with the sign reversed", -hours))
            });
            Error::new(format!(
                "Invalid timezone {name:?}: expected an IANA name such as Europe/London{}",
                hint.unwrap_or_default()
            ))
        })
    }

    fn moment(time: &ZonedDateTime) -> Moment {
        Moment {
            timezone: time.time_zone().iana_name().unwrap_or("UTC").into(),
            datetime: time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
            day_of_week: time.strftime("%A").to_string(),
            is_dst: time.time_zone().to_offset_info(time.timestamp()).dst().is_dst(),
        }
    }

    #[test]
    fn a_hint_never_names_a_zone_with_another_time() {
        let problem = |name| zone(name).unwrap_err().to_string();
        assert!(problem("GMT+2").contains("Etc/GMT-2") && problem("UTC-05:00").contains("Etc/GMT+5"));
        assert!(problem("CEST").ends_with("Europe/London") && problem("GMT+5:30").ends_with("Europe/London"));
    }

    #[test]
    fn conversion_follows_the_clocks_on_the_day_they_change() {
        let spring = "2026-03-08T17:00:00Z".parse().unwrap();
        let at = |time| convert(spring, "America/New_York", time, "Asia/Kathmandu");
        assert_eq!(at("01:30").unwrap().time_difference, "+10.75h");
        assert!(at("02:30").unwrap_err().to_string().contains("does not exist"));
        let after = at("3:30").unwrap();
        assert_eq!((after.source.is_dst, after.target.datetime.as_str()), (true, "2026-03-08T13:15:00+05:45"));
    }

    #[test]
    fn an_unknown_zone_suggests_the_nearest() {
        assert!(get_current_time("New York").unwrap_err().to_string().ends_with("did you mean America/New_York?"));
    }
}
