//! Notices when jq may have lost digits. jq keeps a number as it was written until it computes with it, and then uses
//! a double. The rounding of a fraction such as 1/3 is no loss in this sense.

use std::cell::Cell;

/// Above this, a double cannot hold every whole number. A result equal to it may be 2^53 + 1, rounded.
const FIRST_UNSAFE_INTEGER: f64 = (1_u64 << 53) as f64;
/// This many digits tell any two doubles apart, so programs write as many. A longer number did not come from a double.
const MAX_DIGITS_OF_DOUBLE: i32 = 17;

const NOTE: &str = "Numbers may have been rounded: jq computes with 64-bit floats, and this filter computed with a \
    number that they cannot always hold, such as one of 2^53 or more, or with over 17 digits. \
    Numbers that it only passed on are exact.";

thread_local!(static MAY_HAVE_ROUNDED: Cell<bool> = const { Cell::new(false) });

/// A literal of this many digits has become this double.
pub fn watch_literal(digits: i32, is_zero: bool, number: f64) {
    let is_too_small = !is_zero && number.abs() < f64::MIN_POSITIVE;
    if digits > MAX_DIGITS_OF_DOUBLE || is_too_small {
        MAY_HAVE_ROUNDED.set(true);
    }
    watch_double(number);
}

/// Infinity does not count here, because a filter can ask for it by name.
pub fn watch_computed(number: f64) {
    if number.is_finite() {
        watch_double(number);
    }
}

/// A double is printed, or was made from a literal. Infinity counts here, because it stands for a finite number.
pub fn watch_double(number: f64) {
    if number.abs() >= FIRST_UNSAFE_INTEGER {
        MAY_HAVE_ROUNDED.set(true);
    }
}

/// What to tell the caller about the numbers that were watched since the last call of this function.
pub fn take_note() -> Option<&'static str> {
    MAY_HAVE_ROUNDED.take().then_some(NOTE)
}
