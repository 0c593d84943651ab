//! What the numbers of one column have shown so far.

use super::meaning::Meaning;
use super::numbers::{Fit, Plain, Spelled};
use crate::options::DecimalMark;
use crate::record::Origin;
use crate::wording::{Place, Tally};
use std::net::Ipv4Addr;
use std::ops::Range;

const POINT: usize = DecimalMark::Point as usize;
const COMMA: usize = DecimalMark::Comma as usize;
/// The numbers by which a spreadsheet counts the days from 1954 to 2064.
const DAY_NUMBERS: Range<f64> = 20_000.0..60_000.0;

/// The arrays have an entry for each decimal mark.
#[derive(Clone, Default)]
pub struct NumberProfile {
    pub all: Tally,
    /// Numbers that the format itself does not call numbers.
    pub written_as_text: Tally,
    /// Numbers that make no sense with the mark.
    pub ruling_out: [Tally; 2],
    /// Numbers whose value depends on the mark.
    pub depending_on_mark: Tally,
    /// Whether one of those has a comma, and no dollar or pound sign to say that it stands between thousands.
    pub depends_on_comma: bool,
    pub has_fraction: [bool; 2],
    pub sums: [f64; 2],
    /// Numbers with a leading zero, and telephone numbers.
    pub codes: Tally,
    pub network_addresses: u64,
    pub only_integers_hold: Tally,
    pub nothing_holds: Tally,
    pub decorated: Tally,
    pub percentages: Tally,
    currency: String,
    pub in_currency: Tally,
    pub in_other_currency: Tally,
    pub could_count_days: u64,
}

impl NumberProfile {
    #[inline]
    pub fn add(&mut self, meaning: &Meaning<'_>, text: &str, origin: Origin, place: Place) {
        self.all.add(text, place);
        if origin != Origin::Number {
            self.written_as_text.add(text, place);
        }
        match meaning {
            Meaning::Plain(plain) => self.add_plain(*plain, origin, place),
            Meaning::Spelled(number, readings) => self.add_spelled(number, readings, text, origin, place),
            _ => self.has_fraction = [true; 2],
        }
    }

    #[inline]
    fn add_plain(&mut self, plain: Plain<'_>, origin: Origin, place: Place) {
        let float = self.measure(plain, plain.text, place);
        self.could_count_days += u64::from(DAY_NUMBERS.contains(&float));
        self.sums[POINT] += float;
        self.has_fraction[POINT] |= plain.decimals > 0;
        if plain.decimals == 0 || origin == Origin::Number {
            self.sums[COMMA] += float;
            self.has_fraction[COMMA] |= plain.decimals > 0;
        } else if plain.could_be_grouped() {
            self.sums[COMMA] += float * 1000.0;
            self.depending_on_mark.add(plain.text, place);
        } else {
            self.ruling_out[COMMA].add(plain.text, place);
        }
    }

    fn add_spelled(
        &mut self,
        number: &Spelled,
        readings: &[Option<String>; 2],
        text: &str,
        origin: Origin,
        place: Place,
    ) {
        for mark in [POINT, COMMA] {
            let reading = &readings[if origin == Origin::Number { POINT } else { mark }];
            match reading.as_deref().and_then(Plain::parse) {
                Some(plain) => {
                    self.sums[mark] += self.measure(plain, text, place);
                    self.has_fraction[mark] |= plain.decimals > 0;
                }
                None => self.ruling_out[mark].add(text, place),
            }
        }
        if let [Some(with_point), Some(with_comma)] = readings
            && with_point != with_comma
            && origin != Origin::Number
        {
            self.depending_on_mark.add(text, place);
            self.depends_on_comma |= text.contains(',') && !matches!(&*number.currency, "$" | "£");
        }
        if number.is_telephone_number() {
            self.codes.add(text, place);
        }
        if number.is_decorated() {
            self.decorated.add(text, place);
            self.network_addresses += u64::from(text.parse::<Ipv4Addr>().is_ok());
        }
        if number.is_percentage {
            self.percentages.add(text, place);
        }
        if !number.currency.is_empty() {
            self.add_currency(&number.currency, text, place);
        }
    }

    fn add_currency(&mut self, currency: &str, text: &str, place: Place) {
        if self.currency.is_empty() {
            self.currency = currency.to_owned();
        }
        let tally = if self.currency == currency { &mut self.in_currency } else { &mut self.in_other_currency };
        tally.add(text, place);
    }

    /// Records which types hold the number, and returns it as a float.
    #[inline]
    fn measure(&mut self, plain: Plain<'_>, text: &str, place: Place) -> f64 {
        if plain.has_leading_zero() {
            self.codes.add(text, place);
        }
        let float = plain.to_float();
        match plain.fit(float) {
            Fit::Float => {}
            Fit::OnlyInteger => self.only_integers_hold.add(text, place),
            Fit::Neither => self.nothing_holds.add(text, place),
        }
        float
    }

    /// The one mark that all the numbers allow, if they rule the other out.
    pub fn proven_mark(&self) -> Option<DecimalMark> {
        match (self.ruling_out[POINT].any(), self.ruling_out[COMMA].any()) {
            (false, true) => Some(DecimalMark::Point),
            (true, false) => Some(DecimalMark::Comma),
            _ => None,
        }
    }
}
