//! The time zone of the machine that the host runs on.

use parking_lot::Mutex;
use std::path::Path;
use std::time::{Duration, Instant};

/// A laptop changes its zone while the host runs, and looking for every call would slow them all.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);

struct LastLook {
    at: Instant,
    zone: Option<String>,
}

static LAST_LOOK: Mutex<Option<LastLook>> = Mutex::new(None);

/// The zone that `date` would use, as an IANA name or a POSIX rule. It is never a path.
pub(crate) fn of_this_machine() -> Option<String> {
    let mut last_look = LAST_LOOK.lock();
    if let Some(look) = &*last_look
        && look.at.elapsed() < LOOK_AGAIN_AFTER
    {
        return look.zone.clone();
    }
    let zone = match std::env::var("TZ") {
        Ok(setting) => named_by(&setting),
        Err(_) => iana_time_zone::get_timezone().ok(),
    };
    *last_look = Some(LastLook { at: Instant::now(), zone: zone.clone() });
    zone
}

/// The zone that a value of `TZ` stands for.
fn named_by(setting: &str) -> Option<String> {
    let setting = setting.strip_prefix(':').unwrap_or(setting);
    if setting.is_empty() {
        return Some("UTC".to_owned());
    }
    if !setting.starts_with('/') {
        return Some(setting.to_owned());
    }
    // A path such as `/etc/localtime` is a link into the zone database, where each file has its zone's name.
    let path = Path::new(setting);
    name_in_database(path).or_else(|| name_in_database(&path.canonicalize().ok()?))
}

fn name_in_database(path: &Path) -> Option<String> {
    let (_, name) = path.to_str()?.rsplit_once("/zoneinfo/")?;
    Some(name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_gives_a_name_or_a_rule_and_never_a_path() {
        assert_eq!(named_by(":Asia/Tokyo").as_deref(), Some("Asia/Tokyo"));
        assert_eq!(named_by("/home/ada/zoneinfo/Asia/Tokyo").as_deref(), Some("Asia/Tokyo"));
        assert_eq!(named_by("CET-1CEST,M3.5.0,M10.5.0/3").as_deref(), Some("CET-1CEST,M3.5.0,M10.5.0/3"));
        assert_eq!(named_by("").as_deref(), Some("UTC"));
        assert_eq!(named_by("/home/ada/my-zone"), None);
    }
}
