//! The contract's `time-zones` interface. It tells a guest nothing about the machine, and reads none of its files.

use crate::instance::State;
use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use wasmtime::component::{ComponentType, Linker, Lower, WasmStr};

/// No name or rule comes near this.
const MAX_ZONE_BYTES: usize = 256;

#[derive(ComponentType, Lower)]
#[component(record)]
struct Period {
    #[component(name = "offset-seconds")]
    offset_seconds: i32,
    #[component(name = "is-summer-time")]
    is_summer_time: bool,
    abbreviation: String,
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/time-zones@0.1.0")?;
    interface.func_wrap("period-at", |store, (zone, seconds): (WasmStr, i64)| {
        Ok((period_at(&zone.to_str(&store)?, seconds),))
    })
}

fn period_at(setting: &str, seconds: i64) -> Option<Period> {
    if setting.len() > MAX_ZONE_BYTES {
        return None;
    }
    let zone = TimeZoneDatabase::bundled().get(setting).or_else(|_| TimeZone::posix(setting)).ok()?;
    // Beyond the years that the database covers, its first or last period goes on.
    let seconds = seconds.clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    let period = zone.to_offset_info(Timestamp::from_second(seconds).ok()?);
    Some(Period {
        offset_seconds: period.offset().seconds(),
        is_summer_time: period.dst().is_dst(),
        abbreviation: period.abbreviation().to_owned(),
    })
}
