//! One cell of a result, and its exact form in JSON.

use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// A number as the database printed it, of any size, or `NaN` or `Infinity`. Its digits are passed on unchanged.
    Number(&'a str),
    /// Text that should be UTF-8, and may not be. Times, and every other type that has no variant here, are text.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// What JSON has no form for is an object, whose key says what it is.
    pub fn write_json(self, json: &mut String) {
        match self {
            Self::Null => json.push_str("null"),
            Self::Boolean(value) => write_displayed(value, json),
            Self::Integer(value) => write_displayed(value, json),
            Self::Float(value) => match serde_json::Number::from_f64(value) {
                Some(finite) => write_displayed(finite, json),
                None if value.is_nan() => write_number_in_words("NaN", json),
                None if value > 0.0 => write_number_in_words("Infinity", json),
                None => write_number_in_words("-Infinity", json),
            },
            Self::Number(digits) if is_json_number(digits) => json.push_str(digits),
            Self::Number(word) => write_number_in_words(word, json),
            Self::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) => write_string(text, json),
                Err(_) => write_hex("text_as_hex", bytes, json),
            },
            Self::Bytes(bytes) => write_hex("hex", bytes, json),
        }
    }

    /// The JSON takes at least this many bytes, which is known without writing it.
    pub fn least_bytes(self) -> usize {
        match self {
            Self::Number(digits) => digits.len(),
            Self::Text(bytes) | Self::Bytes(bytes) => bytes.len(),
            _ => 1,
        }
    }
}

pub fn is_json_number(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if is_digits(unsigned) {
        return unsigned == "0" || !unsigned.starts_with('0');
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let has_leading_zero = whole.len() > 1 && whole.starts_with('0');
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    is_digits(whole) && !has_leading_zero && is_digits(fraction) && is_digits(exponent)
}

fn write_displayed(value: impl std::fmt::Display, json: &mut String) {
    write!(json, "{value}").expect("a String takes any text");
}

fn write_string(text: &str, json: &mut String) {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        json.push_str(&serde_json::to_string(text).expect("any text has a form in JSON"));
    } else {
        json.extend(["\"", text, "\""]);
    }
}

fn write_number_in_words(word: &str, json: &mut String) {
    json.push_str("{\"number\":");
    write_string(word, json);
    json.push('}');
}

fn write_hex(key: &str, bytes: &[u8], json: &mut String) {
    write_displayed(format_args!("{{\"{key}\":\"{}\"}}", hex::encode(bytes)), json);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json_of(value: Value) -> String {
        let mut json = String::new();
        value.write_json(&mut json);
        json
    }

    #[test]
    fn values_that_look_alike_stay_apart() {
        assert_eq!(json_of(Value::Null), "null");
        assert_eq!(json_of(Value::Text(b"null")), "\"null\"");
        assert_eq!(json_of(Value::Integer(1)), "1");
        assert_eq!(json_of(Value::Float(1.0)), "1.0");
        assert_eq!(json_of(Value::Number("1.00")), "1.00");
        assert_eq!(json_of(Value::Number("-Infinity")), json_of(Value::Float(f64::NEG_INFINITY)));
        assert_eq!(json_of(Value::Bytes(b"\xff")), r#"{"hex":"ff"}"#);
        assert_eq!(json_of(Value::Text(b"\xff")), r#"{"text_as_hex":"ff"}"#);
    }

    #[test]
    fn only_a_number_of_json_goes_without_quotes() {
        for text in ["0", "-0.50", "1e+400", "123456789012345678901234567890"] {
            assert!(is_json_number(text), "{text}");
        }
        for text in ["", "-", "01", "1.", ".5", "1e", "+1", "1,2", "NaN"] {
            assert!(!is_json_number(text), "{text}");
        }
    }
}
