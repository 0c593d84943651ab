//! Exact arithmetic for the numbers that SQLite's 64-bit integers and floats would round.

use super::comparisons::Words;
use super::errors::refusal;
use super::sums;
use super::text::as_written;
use bigdecimal::{BigDecimal, ToPrimitive};
use result_budget::excerpt;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};
use std::cmp::Ordering;

/// Compares text as the numbers that it spells.
pub const COLLATION: &str = "decimal";
/// A number takes time and memory by its digits when written out, which `1e999999999` would have too many of.
const MAX_DIGITS: usize = 10_000;
/// Any float can be written with this many digits, and a program that sends one may use them all.
const FLOAT_DIGITS: u64 = 17;

pub fn register_collation(connection: &Connection) -> Result<()> {
    connection.create_collation(COLLATION, compare)
}

pub fn register_functions(connection: &Connection, statement: &Words) -> Result<()> {
    register_operation(connection, statement, "decimal_add", |left, right| left + right)?;
    register_operation(connection, statement, "decimal_sub", |left, right| left - right)?;
    register_operation(connection, statement, "decimal_mul", |left, right| left * right)?;
    sums::register_decimal_sum(connection, statement)
}

pub fn function_flags() -> FunctionFlags {
    FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS
}

fn register_operation(
    connection: &Connection,
    statement: &Words,
    name: &'static str,
    operate: fn(BigDecimal, BigDecimal) -> BigDecimal,
) -> Result<()> {
    let is_compared = statement.compares_result_of(name);
    connection.create_scalar_function(name, 2, function_flags(), move |call| {
        let Some(left) = decimal_of(call.get_raw(0))? else { return Ok(Value::Null) };
        let Some(right) = decimal_of(call.get_raw(1))? else { return Ok(Value::Null) };
        match exact_value(&operate(left, right)) {
            Value::Text(digits) if is_compared => Err(refusal(format!(
                "{name} gives {}, which no 64-bit number holds, and SQLite would compare it as text. \
                 Compare or sort by CAST({name}(...) AS NUMERIC), which is the nearest number.",
                excerpt(&digits)
            ))),
            value => Ok(value),
        }
    })
}

/// A float stands for the shortest decimal that gives it, which is how a file or a query wrote it.
pub fn decimal_of(value: ValueRef) -> Result<Option<BigDecimal>> {
    let text = match value {
        ValueRef::Null => return Ok(None),
        ValueRef::Integer(integer) => return Ok(Some(integer.into())),
        ValueRef::Real(float) => format!("{float:e}").into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes),
    };
    if text.trim().is_empty() {
        return Ok(None);
    }
    match parse(&text) {
        Some(decimal) => Ok(Some(decimal)),
        None => Err(refusal(format!(
            "{:?} is no number, so it cannot be added up. Leave out such cells with WHERE, or with null_values in options.",
            excerpt(&text)
        ))),
    }
}

fn parse(text: &str) -> Option<BigDecimal> {
    let text = text.trim();
    if text.len() > MAX_DIGITS || !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return None;
    }
    let decimal: BigDecimal = text.parse().ok()?;
    (decimal.fractional_digit_count().unsigned_abs() <= MAX_DIGITS as u64).then_some(decimal)
}

/// An integer or a float if one is exactly this number, and otherwise its digits as text.
pub fn exact_value(decimal: &BigDecimal) -> Value {
    if decimal.is_integer() {
        return decimal.to_i64().map_or_else(|| plain_digits(decimal), Value::Integer);
    }
    let float = nearest_float(decimal);
    if is_exactly(float, decimal) { Value::Real(float) } else { plain_digits(decimal) }
}

fn is_exactly(float: f64, decimal: &BigDecimal) -> bool {
    parse(&format!("{float:e}")).as_ref() == Some(decimal)
}

fn plain_digits(decimal: &BigDecimal) -> Value {
    Value::Text(decimal.normalized().to_plain_string())
}

pub fn nearest_float(decimal: &BigDecimal) -> f64 {
    decimal.to_scientific_notation().parse().expect("Rust reads any number in scientific notation")
}

/// A number that SQLite would round is bound as text, which a DECIMAL column compares exactly.
pub fn value_of_parameter(digits: &str) -> Result<Value> {
    if let Ok(integer) = digits.parse() {
        return Ok(Value::Integer(integer));
    }
    let float: f64 = digits.parse().unwrap_or(f64::NAN);
    if float.is_nan() {
        return Err(refusal("SQLite has no NaN. Pass null in its place."));
    }
    let Some(decimal) = parse(digits) else { return Ok(Value::Real(float)) };
    let is_written_as_float = digits.contains(['.', 'e', 'E']) && decimal.normalized().digits() <= FLOAT_DIGITS;
    Ok(if is_written_as_float && float.is_finite() { Value::Real(float) } else { exact_value(&decimal) })
}

/// Refuses a statement that would compare a DECIMAL column with a rounded number, or as plain text.
pub fn check_use_of_column(column: &str, statement: &Words) -> Result<(), String> {
    let name = as_written(column);
    if let Some(number) = statement.iter().find(|word| is_rounded_as_literal(word)) {
        let number = excerpt(number);
        return Err(format!(
            "SQLite would round {number}, while {name} keeps every digit. Write it in quotes: '{number}'."
        ));
    }
    if statement.compares_copy_of(column) {
        return Err(format!(
            "{name} keeps its digits as text, so SQLite would compare what max, coalesce or CASE makes of it as text. \
             Put CAST(... AS NUMERIC) around that for the nearest number, or sort by it with COLLATE {COLLATION}."
        ));
    }
    Ok(())
}

/// Whether `word` is a number that loses digits if a statement has it without quotes.
fn is_rounded_as_literal(word: &str) -> bool {
    parse(word).is_some_and(|decimal| {
        let is_kept = word.parse::<i64>().is_ok() || word.parse().is_ok_and(|float| is_exactly(float, &decimal));
        !is_kept
    })
}

/// Text that is no number comes after every number.
fn compare(left: &str, right: &str) -> Ordering {
    if let (Ok(left), Ok(right)) = (left.parse::<i128>(), right.parse::<i128>()) {
        return left.cmp(&right);
    }
    match (parse(left), parse(right)) {
        (Some(left), Some(right)) => left.cmp(&right),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => left.cmp(right),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_ordered_as_numbers() {
        let ordered = ["-100000000000000000000.5", "-2", "0.10", "9", "1e1", "100000000000000000001", "n/a"];
        assert!(ordered.windows(2).all(|pair| compare(pair[0], pair[1]).is_lt()));
        assert!(compare("1.50", "1.5").is_eq());
    }

    #[test]
    fn a_parameter_keeps_its_digits() {
        let value_of = |digits| value_of_parameter(digits).unwrap();
        assert_eq!(value_of("9007199254740993"), Value::Integer(9007199254740993));
        assert_eq!(value_of("0.10000000000000001"), Value::Real(0.1));
        assert_eq!(value_of("-Infinity"), Value::Real(f64::NEG_INFINITY));
        for digits in ["18446744073709551616", "0.1234567890123456789"] {
            assert_eq!(value_of(digits), Value::Text(digits.into()));
        }
    }
}
