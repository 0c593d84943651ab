//! Finds the time zone that a caller means.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use result_budget::excerpt;
use toolbay_sdk::{Error, Result};

/// The setting that names the user's zone.
const SETTING: &str = "TZ";
/// Where the host puts its machine's zone, if that is the user's.
const FROM_HOST: &str = "TOOLBAY_TIME_ZONE";

/// IANA has these names for fixed offsets, but people also use each for a region whose clocks change in summer.
const STANDARD_TIMES: [(&str, &str); 2] = [("EST", "America/New_York"), ("MST", "America/Denver")];

#[derive(Debug)]
pub struct Zone {
    pub rules: TimeZone,
    pub name: String,
    /// What a reader of the result might otherwise get wrong.
    pub note: Option<String>,
    /// The region that the caller may have meant by this name.
    region: Option<&'static str>,
}

impl Zone {
    /// Some clients send an empty text for an argument that was left out.
    pub fn named_or_users(name: Option<&str>) -> Result<Self> {
        match name.map(str::trim) {
            None | Some("") => Self::users(),
            Some(name) => Self::named(name),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        if let Some(mut zone) = Self::in_database(name) {
            let standard_time = STANDARD_TIMES.iter().find(|(abbreviation, _)| name.eq_ignore_ascii_case(abbreviation));
            zone.region = standard_time.map(|(_, region)| *region);
            return Ok(zone);
        }
        if let Some(offset) = parse_offset(name) {
            return Ok(Self::new(TimeZone::fixed(offset), &name_of_offset(offset)));
        }
        let hint = nearest_name(name).map(|known| format!("; did you mean {known}?")).unwrap_or_default();
        Err(Error::new(format!(
            "Invalid timezone {:?}: expected an IANA name such as Europe/London, or an offset such as UTC+2{hint}",
            excerpt(name)
        )))
    }

    /// Refuses a name that could mean either of two times at this instant.
    pub fn check_is_unambiguous(&self, instant: Timestamp) -> Result<()> {
        let Some(region) = self.region else { return Ok(()) };
        let fixed = self.rules.to_offset(instant);
        if TimeZone::get(region)?.to_offset(instant) == fixed {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} is ambiguous on this date, when {region} is on summer time. Give {region} for the time that its clocks \
             show, or {} for standard time",
            self.name,
            name_of_offset(fixed)
        )))
    }

    fn new(rules: TimeZone, name: &str) -> Self {
        Self { rules, name: name.to_owned(), note: None, region: None }
    }

    fn users() -> Result<Self> {
        if let Ok(setting) = std::env::var(SETTING) {
            return Self::from_setting(&setting).ok_or_else(|| {
                Error::new(format!(
                    "This plugin's {SETTING} is {:?}, and must be an IANA name such as Europe/London. Until that is \
                     mended, name the zone in the call",
                    excerpt(&setting)
                ))
            });
        }
        let from_host = std::env::var(FROM_HOST).ok().and_then(|setting| Self::from_setting(&setting));
        Ok(from_host.unwrap_or_else(Self::utc_for_want_of_a_zone))
    }

    /// Reads a value of `TZ` as `date` does.
    fn from_setting(setting: &str) -> Option<Self> {
        let setting = setting.trim().trim_start_matches(':');
        // Some systems keep a second copy of the database in a folder of this name.
        if let Some(zone) = Self::in_database(setting.trim_start_matches("posix/")) {
            return Some(zone);
        }
        let mut zone = Self::new(TimeZone::posix(setting).ok()?, setting);
        if parse_offset(setting).is_some() {
            zone.note_a_reversed_sign();
        }
        Some(zone)
    }

    fn in_database(name: &str) -> Option<Self> {
        let rules = TimeZone::get(name).ok()?;
        let mut zone = Self::new(rules.clone(), rules.iana_name()?);
        if zone.name.starts_with("Etc/GMT") {
            zone.note_a_reversed_sign();
        }
        Some(zone)
    }

    fn note_a_reversed_sign(&mut self) {
        let offset = self.rules.to_offset(Timestamp::UNIX_EPOCH);
        if offset != Offset::UTC {
            self.note = Some(format!("The sign in {} is reversed: it is {}.", self.name, name_of_offset(offset)));
        }
    }

    fn utc_for_want_of_a_zone() -> Self {
        let mut note =
            "This is UTC, because the user's time zone is not known. Ask for it, and name it in the call.".to_owned();
        if let Ok(how_to_grant) = std::env::var("TOOLBAY_GRANT") {
            // The host words its advice for something that it denied.
            let how_to_set = how_to_grant.replacen("To allow it,", "To set the zone for all calls,", 1);
            note.push('\n');
            note += &how_to_set.replacen("{}", "--env TZ=Area/City", 1);
        }
        Self { note: Some(note), ..Self::new(TimeZone::UTC, "UTC") }
    }
}

/// Reads `UTC+2`, `GMT-05:30` or `+0200` as people mean them, with plus for east of Greenwich.
fn parse_offset(name: &str) -> Option<Offset> {
    let name = name.to_ascii_uppercase().replace(' ', "").replace('−', "-");
    let signed = name.strip_prefix("UTC").or(name.strip_prefix("GMT")).unwrap_or(&name);
    let (sign, digits) = match signed.split_at_checked(1)? {
        ("+", digits) => (1, digits),
        ("-", digits) => (-1, digits),
        _ => return None,
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "00"),
    };
    if minutes.len() != 2 || !hours.bytes().chain(minutes.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let hours: i32 = hours.parse().ok()?;
    let minutes: i32 = minutes.parse().ok()?;
    if hours > 14 || minutes > 59 {
        return None;
    }
    Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok()
}

fn name_of_offset(offset: Offset) -> String {
    let sign = if offset.seconds() < 0 { '-' } else { '+' };
    let minutes = offset.seconds().abs() / 60;
    format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}

/// The zone whose city is spelled most like the name, if any is close.
fn nearest_name(name: &str) -> Option<String> {
    let city = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace(' ', "_");
    let wanted = city(&name[..name.floor_char_boundary(64)]);
    // Names with digits differ by one character and by hours.
    if wanted.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    let known = jiff::tz::db().available();
    let scored = known.map(|known| (strsim::damerau_levenshtein(&wanted, &city(known.as_str())), known.to_string()));
    let (distance, nearest) = scored.min()?;
    (distance <= wanted.len() / 5).then_some(nearest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(name: &str) -> String {
        Zone::named(name).unwrap_err().to_string()
    }

    #[test]
    fn an_offset_has_the_sign_that_people_mean() {
        for (given, meant) in [("UTC+2", "UTC+02:00"), ("gmt -5:30", "UTC-05:30"), ("+0545", "UTC+05:45")] {
            assert_eq!(Zone::named(given).unwrap().name, meant);
        }
        for unclear in ["UTC+5.5", "UTC+530", "UTC+25", "UTC+-2", "+2:5", "2", "+é1"] {
            assert!(problem(unclear).ends_with("such as UTC+2"), "{unclear}");
        }
    }

    #[test]
    fn an_unknown_zone_suggests_only_a_near_name() {
        assert!(problem("New York").ends_with("did you mean America/New_York?"));
        assert!(problem("CEST").ends_with("such as UTC+2"));
        assert!(problem("Etc/GMT+13").ends_with("such as UTC+2"));
    }

    #[test]
    fn a_standard_time_is_refused_while_its_region_is_on_summer_time() {
        let zone = Zone::named("est").unwrap();
        assert!(zone.check_is_unambiguous("2026-01-15T12:00:00Z".parse().unwrap()).is_ok());
        let in_summer = zone.check_is_unambiguous("2026-07-15T12:00:00Z".parse().unwrap()).unwrap_err().to_string();
        assert!(in_summer.contains("America/New_York") && in_summer.contains("UTC-05:00"));
    }
}
