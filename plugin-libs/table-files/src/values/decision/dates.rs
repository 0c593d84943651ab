//! Decides on a column that has nothing but dates.

use super::Decision;
use crate::options::DateOrder;
use crate::table::ColumnType;
use crate::values::conversion::Conversion;
use crate::values::dates::FIRST_SHORT_YEAR_OF_1900S;
use crate::values::profile::DateProfile;

impl Decision<'_> {
    pub(super) fn decide_dates(&mut self, dates: &DateProfile) {
        let Some(order) = self.choose_order(dates) else { return };
        self.column.kind = if dates.with_time > 0 { ColumnType::DateTime } else { ColumnType::Date };
        // A `T` in only some of them would spoil their order.
        let is_uniform = !dates.not_iso.any() && (dates.with_t == 0 || dates.with_t == dates.with_time);
        self.column.conversion = if is_uniform { Conversion::IsoDate } else { Conversion::OtherDate(order) };
        if dates.not_iso.any() {
            let order = match order {
                _ if !dates.depending_on_order.any() => "",
                DateOrder::DayFirst => ", read with the day first",
                DateOrder::MonthFirst => ", read with the month first",
                DateOrder::YearFirst => ", read with the year first",
            };
            self.note(format!("has dates such as {} as YYYY-MM-DD{order}", dates.not_iso));
        }
        if dates.short_years.any() {
            let first = 1900 + FIRST_SHORT_YEAR_OF_1900S;
            self.note(format!("takes years of two digits to be from {first} to {}", first + 99));
        }
        if dates.in_other_zone.any() {
            self.note(format!("has several time zones, as {} shows; datetime() sorts it rightly", dates.in_other_zone));
        }
    }

    fn choose_order(&mut self, dates: &DateProfile) -> Option<DateOrder> {
        if let Some(order) = self.evidence.options.date_order
            && dates.allows(order)
        {
            return Some(order);
        }
        let orders = dates.likely_orders();
        let example =
            if dates.depending_on_order.any() { &dates.depending_on_order } else { &dates.perhaps_year_first };
        match (&orders[..], self.evidence.order) {
            ([], _) => {
                let [not_day_first, not_month_first, _] = &dates.ruling_out;
                self.note(format!(
                    "is text, and does not sort by date, because {not_day_first} and {not_month_first} have their \
                     day and month in different places"
                ));
                None
            }
            ([order], _) => Some(*order),
            ([order, ..], _) if !example.any() => Some(*order),
            (_, Some(order)) if orders.contains(&order) => Some(order),
            // Those who write points in a date put the day first.
            ([DateOrder::DayFirst, ..], _) if !dates.has_slashes_or_dashes && !dates.short_years.any() => {
                Some(DateOrder::DayFirst)
            }
            _ => {
                let doubt = format!("has dates such as {example}, which can be read in more than one order");
                self.leave_open(doubt, "Give the option date_order=\"dmy\", \"mdy\" or \"ymd\"");
                None
            }
        }
    }
}
