//! The tools of `mcp-server-time`, with the IANA database built in.

mod conversion;
mod zone;

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin]
mod time {
    use crate::conversion::{self, Conversion, Moment};
    use crate::zone::Zone;
    use jiff::Timestamp;
    use toolbay_sdk::Result;

    /// Get the current date and time, in the user's own time zone or in another.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn get_current_time(
        /// An IANA name such as Europe/London, or an offset such as UTC+2. Leave it out for the user's own zone.
        timezone: Option<&str>,
    ) -> Result<Moment> {
        let zone = Zone::named_or_users(timezone)?;
        Moment::new(Timestamp::now(), &zone)
    }

    /// Convert a time from one time zone to another.
    #[tool(read_only, idempotent, destructive = false, open_world = false)]
    fn convert_time(
        /// An IANA name such as America/New_York, or an offset such as UTC-5. Leave it out for the user's own zone.
        source_timezone: Option<&str>,
        /// On the 24-hour clock, as HH:MM.
        time: &str,
        /// An IANA name such as Asia/Tokyo, or an offset such as UTC+9. Leave it out for the user's own zone.
        target_timezone: Option<&str>,
        /// The date in the source zone, as YYYY-MM-DD. Leave it out for the date that it is there now.
        date: Option<&str>,
    ) -> Result<Conversion> {
        let source = Zone::named_or_users(source_timezone)?;
        let target = Zone::named_or_users(target_timezone)?;
        let local = conversion::date_and_time(Timestamp::now(), &source, date, time)?;
        conversion::convert(local, &source, &target)
    }
}
