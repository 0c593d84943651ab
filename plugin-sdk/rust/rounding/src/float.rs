//! Tells whether a floating-point type holds a JSON number as it was written.

use crate::excerpt::excerpt;
use std::fmt::Debug;
use std::str::FromStr;

/// Every type of float takes a number that has this many digits or fewer, and no exponent.
const ALWAYS_HELD_DIGITS: usize = 7;
/// It takes this many digits to name any `f32`, so a decimal of this length may be rounded to one as usual.
const F32_DIGITS: usize = 9;
const MAX_DIGITS: usize = 100;

/// Whether any number in the JSON needs a closer look. It passes over strings quickly.
pub fn has_long_number(json: &str) -> bool {
    let mut rest = json;
    let mut digits = 0;
    while let Some(byte) = rest.bytes().next() {
        match byte {
            b'0'..=b'9' => digits += 1,
            b'.' => {}
            b'e' | b'E' if digits > 0 => return true,
            _ => digits = 0,
        }
        if digits > ALWAYS_HELD_DIGITS {
            return true;
        }
        rest = rest.get(1..).unwrap_or_default();
        if byte == b'"' {
            rest = after_string(rest);
        }
    }
    false
}

/// What follows a string, given the text after its opening quote.
fn after_string(mut rest: &str) -> &str {
    while let Some((before, after)) = rest.split_once('"') {
        rest = after;
        let backslashes = before.bytes().rev().take_while(|byte| *byte == b'\\').count();
        if backslashes % 2 == 0 {
            break;
        }
    }
    rest
}

/// A number's size, whichever way it is written.
#[derive(PartialEq)]
struct Decimal {
    /// With no zero at either end.
    digits: String,
    /// The power of ten of the last digit.
    exponent: i64,
}

impl Decimal {
    fn of(literal: &str) -> Self {
        let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches(['-', '0']);
        let digits = significant.trim_end_matches('0');
        if digits.is_empty() {
            return Self { digits: String::new(), exponent: 0 };
        }
        let exponent: i32 = exponent.parse().unwrap_or(i32::MAX);
        let zeros = significant.len() - digits.len();
        Self { digits: digits.into(), exponent: i64::from(exponent) + zeros as i64 - fraction.len() as i64 }
    }
}

fn is_whole(literal: &str) -> bool {
    !literal.contains(['.', 'e', 'E'])
}

/// A whole number may be an identifier, so it must come back the same when it is printed in the usual way.
fn prints_back(literal: &str, shortest: &str, nearest: f64) -> bool {
    let written = Decimal::of(literal);
    if Decimal::of(shortest) == written {
        return true;
    }
    let length = written.digits.len();
    if is_whole(literal) || !(1..=MAX_DIGITS).contains(&length) {
        return false;
    }
    Decimal::of(&format!("{nearest:.*e}", length - 1)) == written
}

fn read<F: Copy + FromStr + Into<f64> + Debug>(literal: &str) -> Result<F, String> {
    const OTHERWISE: &str = "or a string if the tool takes one";
    let finite = literal.parse::<F>().ok().filter(|nearest| (*nearest).into().is_finite());
    let Some(nearest) = finite else {
        return Err(format!("{} is too large; send a smaller number, {OTHERWISE}", excerpt(literal)));
    };
    let shortest = format!("{nearest:?}");
    if prints_back(literal, &shortest, nearest.into()) {
        return Ok(nearest);
    }
    let shortest = shortest.trim_end_matches(".0");
    Err(format!("{} would be rounded to {shortest}; send that number, {OTHERWISE}", excerpt(literal)))
}

/// The error says what to send instead.
pub fn read_f64(literal: &str) -> Result<f64, String> {
    read(literal)
}

/// The error says what to send instead.
pub fn read_f32(literal: &str) -> Result<f32, String> {
    let written = Decimal::of(literal);
    // `16777217.0` is a whole number too, however it is written.
    let is_short_decimal = written.exponent < 0 && written.digits.len() <= F32_DIGITS;
    match literal.parse::<f32>() {
        Ok(nearest) if is_short_decimal && nearest.is_normal() => Ok(nearest),
        _ => read(literal),
    }
}
