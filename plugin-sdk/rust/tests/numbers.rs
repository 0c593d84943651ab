//! A number is held exactly or refused, in arguments and in results.

use std::collections::BTreeMap;
use toolbay_sdk::__private::serde::de::{Deserialize, DeserializeOwned, Deserializer};
use toolbay_sdk::__private::{IntoOutput, decode, serde_json};
use toolbay_sdk::{JsonText, Output, Value, json};

fn argument<T: DeserializeOwned>(literal: &str) -> Result<T, String> {
    let arguments: Result<BTreeMap<String, T>, _> = decode(&format!(r#"{{"n":{literal}}}"#));
    arguments.map(|mut all| all.remove("n").unwrap()).map_err(|error| error.to_string())
}

#[test]
fn a_double_takes_what_prints_back() {
    let held = ["0.1", "0.10000000000000001", "-0.0", "0e999", "1e23", "5e-324", "5.684341886080802e-14"];
    for literal in held.into_iter().chain(["9007199254740992", "100000000000000000000", "1.50000000000000000000"]) {
        assert_eq!(argument::<f64>(literal), Ok(literal.parse().unwrap()));
    }
    for literal in ["9007199254740993", "18446744073709551616", "0.12345678901234567890123", "1e-400", "3e-324"] {
        assert!(argument::<f64>(literal).unwrap_err().starts_with(&format!("`n`: {literal} would be rounded to")));
    }
    assert!(argument::<f64>("1e400").unwrap_err().starts_with("`n`: 1e400 is too large"));
}

#[test]
fn an_f32_takes_short_decimals_and_whole_numbers_that_print_back() {
    for literal in ["0.1", "3.14159265", "16777216", "16777216.0", "3.40282347e38", "0.10000000149011612", "1e38"] {
        assert_eq!(argument::<f32>(literal), Ok(literal.parse().unwrap()));
    }
    for literal in ["16777217", "16777217.0", "1.23456789e8", "3.141592653589793", "1e39", "1e-50"] {
        assert!(argument::<f32>(literal).is_err(), "{literal}");
    }
}

#[test]
fn integers_and_json_text_are_exact() {
    assert_eq!(argument(&u128::MAX.to_string()), Ok(u128::MAX));
    assert_eq!(argument(&i128::MIN.to_string()), Ok(i128::MIN));
    assert_eq!(argument(&u64::MAX.to_string()), Ok(json!(u64::MAX)));
    assert!(argument::<i128>("123456789.5").is_err());
    assert_eq!(argument::<u8>("256").unwrap_err(), "`n`: 256 does not fit; send a whole number from 0 to 255");
    let text = "[20000000000000000001,1e400]";
    assert_eq!(argument::<Option<JsonText>>(text).unwrap().unwrap().as_str(), text);
}

#[test]
fn a_number_is_found_wherever_it_is() {
    let error = argument::<Value>(r#"{"a\\":"é\"","b":[1,20000000000000000001]}"#).unwrap_err();
    assert!(error.starts_with("`n.b[1]`: 20000000000000000001 would be rounded to 2e"), "{error}");
    assert_eq!(argument(r#""20000000000000000001""#), Ok(json!("20000000000000000001")));
}

#[toolbay_sdk::data]
#[derive(Debug, PartialEq)]
enum Shape {
    Point,
    Circle(f64),
    Line(u64, Option<u64>),
    Grid { cells: BTreeMap<u32, (char, bool)> },
}

#[test]
fn other_values_are_read_the_same_beside_a_long_number() {
    let text = r#"["Point",{"Circle":1.5},{"Line":[12345678901234567,null]},{"Grid":{"cells":{"7":["\n",true]}}}]"#;
    assert_eq!(argument::<Vec<Shape>>(text).unwrap(), serde_json::from_str::<Vec<Shape>>(text).unwrap());
    assert!(argument::<Shape>(r#"{"Circle":9007199254740993}"#).unwrap_err().starts_with("`n.Circle`: "));
}

#[derive(Debug, PartialEq)]
struct Length(usize);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&str>::deserialize(deserializer).map(|text| Self(text.len()))
    }
}

#[test]
fn a_type_can_borrow_a_string_beside_a_long_number() {
    assert_eq!(argument(r#"["abc",1700000000]"#), Ok((Length(3), 1_700_000_000_u64)));
}

#[test]
fn an_error_repeats_only_an_excerpt() {
    let error = argument::<u8>(&format!("{:?}", "é".repeat(100_000))).unwrap_err();
    assert!(error.len() < 500 && error.ends_with("expected u8"), "{error}");
    assert!(argument::<f64>(&format!("0.{}", "1".repeat(100_000))).unwrap_err().len() < 500);
}

#[test]
fn a_result_is_exact_or_an_error() {
    let exact = Output::text(u128::MAX.to_string()).structured(&u128::MAX);
    assert_eq!(u128::MAX.into_output(), exact);
    assert_eq!(None::<f64>.into_output(), Ok(Output::new([])));
    assert!(f64::NAN.into_output().unwrap_err().to_string().contains("NaN"));
    assert!(vec![Some(Shape::Circle(f64::INFINITY))].into_output().is_err());
    assert!(Output::new([]).structured(&[f32::NAN]).is_err());
}

#[test]
fn the_json_macro_takes_what_serde_jsons_does() {
    let key = "k";
    assert_eq!(
        json!({key: [null, -1, 1 + 2, {}, [],], format!("{key}2"): if key.contains("z") { 1 } else { 2 }, ("s"): *key}),
        serde_json::json!({"k": [null, -1, 3, {}, []], "k2": 2, "s": "k"})
    );
}

#[test]
fn the_json_macro_takes_an_expression_that_begins_with_brackets() {
    macro_rules! wrapped {
        ($value:expr) => {
            json!({"value": $value})
        };
    }
    assert_eq!(json!([7, 8].len()), 2);
    assert_eq!(wrapped!([0; 2]), serde_json::json!({"value": [0, 0]}));
    assert_eq!(wrapped!([7, 8].len())["value"], 2);
}

#[test]
#[should_panic = "a number came out as NaN"]
fn the_json_macro_does_not_turn_nan_into_null() {
    json!({"means": [f64::NAN]});
}
