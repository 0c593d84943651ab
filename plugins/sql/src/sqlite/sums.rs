//! Sums in which 0.1 and 0.2 make 0.3.
//!
//! A file's numbers are decimals, and are stored as the nearest floats so that SQLite can compare and compute with
//! them. A sum turns each back into its decimal, and adds those.

use super::comparisons::Words;
use super::decimals::{decimal_of, exact_value, function_flags, nearest_float};
use super::errors::refusal;
use bigdecimal::BigDecimal;
use result_budget::excerpt;
use rusqlite::functions::{Aggregate, Context, WindowAggregate};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};
use std::ops::Range;

const PLACES: usize = 19;
/// Two decimals of 15 digits never have the same float.
const SHORT_DIGITS_LIMIT: f64 = 1e15;
/// Here a float with cents has more than 15 digits, and is still likely to be an amount.
const LARGE_AMOUNTS: Range<f64> = 1e11..1e17;
/// Numbers with more places than amounts have are measurements, whose sum is best given as the nearest float.
const PLACES_OF_AMOUNTS: i64 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Function {
    /// A sum that no 64-bit number holds is text.
    ExactSum,
    /// Such a sum is an error, since SQLite would compare and sort it as text.
    NumericSum,
    Total,
    Average,
}

pub fn register_decimal_sum(connection: &Connection, statement: &Words) -> Result<()> {
    let sum = if statement.compares_result_of("decimal_sum") { Function::NumericSum } else { Function::ExactSum };
    connection.create_window_function("decimal_sum", 1, function_flags(), sum)
}

/// Replaces SQLite's own functions for one statement.
pub fn replace_builtins(connection: &Connection, statement: &Words) -> Result<()> {
    let sum = if statement.may_compare_any_aggregate() { Function::NumericSum } else { Function::ExactSum };
    for (name, function) in [("sum", sum), ("total", Function::Total), ("avg", Function::Average)] {
        connection.create_window_function(name, 1, function_flags(), function)?;
    }
    Ok(())
}

#[derive(Default)]
struct Sum {
    count: i64,
    /// For each number of decimal places, the sum of the digits of the short numbers that have that many.
    short: [i128; PLACES],
    long: Option<BigDecimal>,
    /// Floats that are no short decimals, such as the result of a division.
    floats: FloatSum,
    has_real: bool,
    has_text: bool,
}

impl Sum {
    /// `sign` is -1 for a value that leaves a window.
    fn add(&mut self, value: ValueRef, sign: i8) -> Result<()> {
        match value {
            ValueRef::Null => return Ok(()),
            ValueRef::Integer(integer) => self.add_short(integer, 0, sign),
            ValueRef::Real(float) => {
                self.has_real = true;
                match short_decimal(float) {
                    Some((digits, places)) => self.add_short(digits, places, sign),
                    None if LARGE_AMOUNTS.contains(&float.abs()) => return self.add_long(value, sign),
                    None => self.floats.add(float, sign),
                }
            }
            ValueRef::Text(_) | ValueRef::Blob(_) => {
                self.has_text = true;
                return self.add_long(value, sign);
            }
        }
        self.count += i64::from(sign);
        Ok(())
    }

    fn add_short(&mut self, digits: i64, places: usize, sign: i8) {
        self.short[places] += if sign < 0 { -i128::from(digits) } else { i128::from(digits) };
    }

    fn add_long(&mut self, value: ValueRef, sign: i8) -> Result<()> {
        if let Some(decimal) = decimal_of(value)? {
            *self.long.get_or_insert_default() += if sign < 0 { -decimal } else { decimal };
            self.count += i64::from(sign);
        }
        Ok(())
    }

    fn result(&self, function: Function) -> Result<Value> {
        if self.count == 0 {
            return Ok(if function == Function::Total { Value::Real(0.0) } else { Value::Null });
        }
        let divisor = if function == Function::Average { self.count } else { 1 };
        let is_float = self.has_real || matches!(function, Function::Total | Function::Average);
        if self.floats.count != 0 {
            return Ok(Value::Real((nearest_float(&self.exact_part()) + self.floats.sum()) / divisor as f64));
        }
        if let Some((digits, unit)) = self.as_short_fraction(divisor) {
            // Both are exact as floats, so their quotient is the float nearest to the true one.
            return Ok(if is_float { Value::Real(digits as f64 / unit as f64) } else { Value::Integer(digits) });
        }

        let exact = self.exact_part();
        let is_measured = !self.has_text && exact.normalized().fractional_digit_count() > PLACES_OF_AMOUNTS;
        if is_measured || matches!(function, Function::Total | Function::Average) {
            return Ok(Value::Real(nearest_float(&(exact / divisor))));
        }
        match exact_value(&exact) {
            Value::Text(digits) if function == Function::NumericSum => Err(refusal(format!(
                "A sum is {}, which no 64-bit number holds. Select decimal_sum(x) for its digits as text, \
                 and compare or sort by total(x), which is the nearest float.",
                excerpt(&digits)
            ))),
            value => Ok(value),
        }
    }

    /// The sum over `divisor` as a fraction of two numbers that floats hold, which spares most sums the long arithmetic.
    fn as_short_fraction(&self, divisor: i64) -> Option<(i64, i64)> {
        if self.long.is_some() {
            return None;
        }
        let places = self.short.iter().rposition(|digits| *digits != 0).unwrap_or(0);
        let mut digits: i64 = 0;
        for part in &self.short[..=places] {
            digits = digits.checked_mul(10)?.checked_add(i64::try_from(*part).ok()?)?;
        }
        let unit = 10_i64.pow(places as u32).checked_mul(divisor)?;
        let is_short = |number: i64| (number as f64).abs() < SHORT_DIGITS_LIMIT;
        (is_short(digits) && is_short(unit)).then_some((digits, unit))
    }

    fn exact_part(&self) -> BigDecimal {
        let mut sum = self.long.clone().unwrap_or_default();
        for (places, digits) in self.short.iter().enumerate().filter(|(_, digits)| **digits != 0) {
            sum += BigDecimal::new((*digits).into(), places as i64);
        }
        sum
    }
}

/// The digits and the decimal places of a float that was written with at most 15 digits.
fn short_decimal(float: f64) -> Option<(i64, usize)> {
    let mut unit = 1.0;
    for places in 0..PLACES {
        let digits = (float * unit).round_ties_even();
        if digits.abs() >= SHORT_DIGITS_LIMIT {
            return None;
        }
        if digits / unit == float {
            return Some((digits as i64, places));
        }
        unit *= 10.0;
    }
    None
}

/// Carries along what each addition rounds off, as SQLite's own sum does.
#[derive(Default)]
struct FloatSum {
    count: i64,
    rounded: f64,
    lost: f64,
}

impl FloatSum {
    fn add(&mut self, float: f64, sign: i8) {
        let float = float * f64::from(sign);
        let sum = self.rounded + float;
        let (larger, smaller) =
            if self.rounded.abs() > float.abs() { (self.rounded, float) } else { (float, self.rounded) };
        self.lost += (larger - sum) + smaller;
        self.rounded = sum;
        self.count += i64::from(sign);
    }

    fn sum(&self) -> f64 {
        if self.lost.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}

impl Aggregate<Sum, Value> for Function {
    fn init(&self, _: &mut Context) -> Result<Sum> {
        Ok(Sum::default())
    }

    fn step(&self, call: &mut Context, sum: &mut Sum) -> Result<()> {
        sum.add(call.get_raw(0), 1)
    }

    fn finalize(&self, _: &mut Context, mut sum: Option<Sum>) -> Result<Value> {
        self.value(sum.as_mut())
    }
}

impl WindowAggregate<Sum, Value> for Function {
    fn value(&self, sum: Option<&mut Sum>) -> Result<Value> {
        match sum {
            Some(sum) => sum.result(*self),
            None => Sum::default().result(*self),
        }
    }

    fn inverse(&self, call: &mut Context, sum: &mut Sum) -> Result<()> {
        sum.add(call.get_raw(0), -1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result_of(function: Function, values: &[ValueRef]) -> Result<Value> {
        let mut sum = Sum::default();
        values.iter().try_for_each(|value| sum.add(*value, 1))?;
        sum.result(function)
    }

    #[test]
    fn amounts_add_up_to_the_cent() {
        let amount = |cents: i64| format!("{cents}e-2").parse::<f64>().unwrap();
        let mut sum = Sum::default();
        let mut all_cents = 0;
        for step in 0..20_000_i64 {
            let cents = step * 7_919_993 % 1_000_003 - 400_000;
            all_cents += cents;
            sum.add(ValueRef::Real(amount(cents)), 1).unwrap();
            assert_eq!(sum.result(Function::NumericSum), Ok(Value::Real(amount(all_cents))));
        }
        assert_eq!(result_of(Function::Average, &[ValueRef::Real(0.1); 3]), Ok(Value::Real(0.1)));
    }

    #[test]
    fn a_sum_beyond_64_bits_is_exact_or_refused() {
        let values = [ValueRef::Integer(i64::MAX), ValueRef::Text(b"1.5")];
        assert_eq!(result_of(Function::ExactSum, &values), Ok(Value::Text("9223372036854775808.5".into())));
        assert!(result_of(Function::NumericSum, &values).is_err());
        assert_eq!(result_of(Function::Total, &values), Ok(Value::Real(2_f64.powi(63))));
    }
}
