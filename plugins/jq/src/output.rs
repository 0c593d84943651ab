//! jaq has values that JSON lacks, and writes whole numbers with a fraction.

use jaq_all::json::{Error, Num, Val, ValR};

/// The value as jq would write it.
pub fn as_json(value: &Val) -> ValR {
    let field = |(key, value): (&Val, &Val)| match key {
        Val::TStr(_) => Ok((key.clone(), as_json(value)?)),
        _ => Err(Error::str(format!("an object's keys must be strings, not {key}"))),
    };
    Ok(match value {
        Val::Arr(items) => items.iter().map(as_json).collect::<ValR>()?,
        Val::Obj(fields) => Val::obj(fields.iter().map(field).collect::<Result<_, _>>()?),
        Val::Num(Num::Float(number)) if number.is_nan() => Val::Null,
        Val::Num(Num::Float(number)) if number.fract() == 0.0 && number.abs() < 1e17 => {
            Val::Num(Num::from_integral(*number as i64))
        }
        Val::Num(Num::Float(number)) => Val::from(number.clamp(f64::MIN, f64::MAX)),
        other => other.clone(),
    })
}
