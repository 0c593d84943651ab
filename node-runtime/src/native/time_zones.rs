//! Time zones, for `Intl.DateTimeFormat` and for the local time of `Date`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::{Ctx, Function, Object, Result};
use std::cell::RefCell;
use std::ffi::{c_char, c_int};

/// `TZ` is the user's setting. Without it, the host may tell the machine's zone.
const VARIABLES: [&str; 2] = ["TZ", "TOOLBAY_TIME_ZONE"];

thread_local! {
    static LOCAL: RefCell<TimeZone> = RefCell::new(zone_in_environment());
}

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("localName", Function::new(context.clone(), local_name)?)?;
    exports.set("properName", Function::new(context.clone(), proper_name)?)?;
    exports.set("offset", Function::new(context.clone(), offset)?)
}

fn zone_in_environment() -> TimeZone {
    let Some(setting) = VARIABLES.iter().find_map(|name| std::env::var(name).ok()) else { return TimeZone::UTC };
    let setting = setting.trim().trim_start_matches(':');
    // As in Node, a setting that names no zone means UTC.
    TimeZone::get(setting).or_else(|_| TimeZone::posix(setting)).unwrap_or(TimeZone::UTC)
}

/// A zone that was given by its rules has no name.
fn local_name() -> Option<String> {
    LOCAL.with_borrow(|zone| zone.iana_name().map(str::to_owned))
}

/// The name as the database spells it, if it has such a zone.
fn proper_name(name: String) -> Option<String> {
    TimeZone::get(&name).ok()?.iana_name().map(str::to_owned)
}

/// How many seconds the zone's clocks are ahead of UTC. Without a name, the zone is the local one.
fn offset(name: Option<String>, seconds: f64) -> Option<i32> {
    let zone = match name {
        Some(name) => TimeZone::get(&name).ok()?,
        None => LOCAL.with_borrow(TimeZone::clone),
    };
    Some(offset_in(&zone, seconds as i64))
}

fn offset_in(zone: &TimeZone, seconds: i64) -> i32 {
    // JavaScript's dates reach further than jiff's.
    let nearest = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    zone.to_offset(Timestamp::from_second(seconds).unwrap_or(nearest)).seconds()
}

/// `struct tm` of wasi-libc.
#[repr(C)]
pub struct BrokenDownTime {
    calendar_fields: [c_int; 9],
    seconds_ahead_of_utc: c_int,
    zone_name: *const c_char,
    nanoseconds: c_int,
}

unsafe extern "C" {
    fn gmtime_r(seconds: *const i64, time: *mut BrokenDownTime) -> *mut BrokenDownTime;
}

/// Takes the place of wasi-libc's function, which knows only UTC. QuickJS calls it for the local time of `Date`.
///
/// # Safety
///
/// Both pointers must be valid, as for the function of C.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn localtime_r(seconds: *const i64, time: *mut BrokenDownTime) -> *mut BrokenDownTime {
    // SAFETY: The caller vouches for the pointers.
    unsafe {
        let ahead = LOCAL.with_borrow(|zone| offset_in(zone, *seconds));
        gmtime_r(&(*seconds + i64::from(ahead)), time);
        (*time).seconds_ahead_of_utc = ahead;
    }
    time
}
