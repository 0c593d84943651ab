//! The types of columns, and their values.

use crate::{Outcome, assert_mentions, csv, csv_with, seeded};
use proptest::prelude::*;
use serde_json::{Value as Json, json};
use table_files::ColumnType::{self, Boolean, Date, DateTime, Decimal, Integer, Real, Text};

/// Reads the cells, which are parted by `|`, as the first column of a table.
fn column(cells: &str, options: Json) -> Outcome {
    let rows: String = cells.split('|').map(|cell| format!("\"{cell}\",x\n")).collect();
    let mut options = options;
    options["header"] = true.into();
    options["first_line"] = 1.into();
    let mut outcome = csv_with(format!("c,other\n{rows}"), options);
    outcome.rows = outcome.rows.as_array().unwrap().iter().map(|row| row[0].clone()).collect();
    outcome
}

#[track_caller]
fn check(cells: &str, kind: ColumnType, values: Json, notes: &[&str]) {
    let outcome = column(cells, json!({}));
    assert_eq!((outcome.kinds[0], &outcome.rows, &*outcome.ambiguities), (kind, &values, ""), "{cells}");
    assert_mentions(&outcome.notes, notes);
    assert_eq!(outcome.notes.is_empty(), notes.is_empty(), "{}", outcome.notes);
}

#[track_caller]
fn check_stays_text(cells: &str, notes: &[&str]) {
    check(cells, Text, cells.split('|').collect(), notes);
}

#[test]
fn numbers_stay_exact() {
    check("9223372036854775807|-9223372036854775808|", Integer, json!([i64::MAX, i64::MIN, null]), &[]);
    check("9223372036854775808|1", Decimal, json!(["9223372036854775808", "1"]), &["line 2"]);
    check("9007199254740993|0.5", Decimal, json!(["9007199254740993", "0.5"]), &["line 2"]);
    check("1234567890123456.75|1e-3", Decimal, json!(["1234567890123456.75", "0.001"]), &["round"]);
    check("0.30000000000000004|1.000000000000000056e-01", Real, json!([0.30000000000000004, 0.1]), &[]);
    check("1E3|.5|-2.|+3|-inf", Real, json!([1000.0, 0.5, -2.0, 3.0, "-inf"]), &[]);
}

#[test]
fn codes_stay_text() {
    check_stays_text("75001|01234", &["\"01234\" in line 3"]);
    check_stays_text("+4915112345678|+14155550100", &["codes"]);
    check_stays_text("192.168.100.200|10.100.200.123", &[]);
    check_stays_text("1.2.3|1.10.2", &[]);
}

#[test]
fn numbers_are_read_as_people_write_them() {
    check("1,234.5|12,34,567|7", Real, json!([1234.5, 1234567.0, 7.0]), &["decimal point"]);
    check("1.234,5|1.000|1\u{a0}000,25", Real, json!([1234.5, 1000.0, 1000.25]), &["decimal comma"]);
    check("1.000.000|2.500", Integer, json!([1_000_000, 2500]), &["decimal comma"]);
    check("$1,200|-$5|($7)|$ -", Integer, json!([1200, -5, -7, null]), &["$1,200", "NULL"]);
    check("12,50 €|3- €|−1|１２", Real, json!([12.5, -3.0, -1.0, 12.0]), &["€"]);
    check("7%|12.5 %|100%", Real, json!([0.07, 0.125, 1.0]), &["50% is 0.5"]);
}

#[test]
fn numbers_that_become_text_are_explained() {
    check_stays_text("1|2|about 3", &["\"about 3\" in line 4", "sorts", "null_values"]);
    check_stays_text("1.5|2,5", &["decimal marks"]);
    check_stays_text("$1|€2", &["currencies"]);
    check_stays_text("5%|6", &["percentages"]);
    check_stays_text("5 kg|12 kg", &["units"]);
    check_stays_text("9:05|10:30", &["do not sort"]);
    assert_eq!(column("1|-999|pending", json!({"null_values": ["pending", "-999"]})).rows, json!([1, null, null]));
}

#[test]
fn the_last_value_counts_as_much_as_the_first() {
    let start = "1|".repeat(5000);
    assert_eq!(column(&format!("{start}1.5"), json!({})).kinds[0], Real);
    assert_eq!(column(&format!("{start}01"), json!({})).kinds[0], Text);
}

#[test]
fn a_word_for_nothing_is_null_except_in_text() {
    check("1|NA|null|#N/A|-", Integer, json!([1, null, null, null, null]), &["4 cells", "line 3"]);
    check_stays_text("DE|NA", &["null_values"]);
    check("true|FALSE|n/a", Boolean, json!([1, 0, null]), &["1 for true"]);
}

#[test]
fn an_open_decimal_mark_is_settled_by_the_file_or_an_option() {
    assert_mentions(&column("12|1,234", json!({})).ambiguities, &["\"1,234\" in line 3", "decimal_mark"]);
    assert_mentions(&csv("a;b\nx;1.234\n").ambiguities, &["\"1.234\" in line 2", "decimal_mark"]);
    assert_eq!(column("12|1,234", json!({"decimal_mark": "."})).rows, json!([12, 1234]));
    assert_eq!(column("12|1,234", json!({"decimal_mark": ","})).rows, json!([12.0, 1.234]));
    assert_eq!(csv("a;b\n0,5;1.234\n").rows, json!([[0.5, 1234]]));
    check("1.234", Real, json!([1.234]), &["decimal_mark"]);
}

#[test]
fn dates_become_iso() {
    let days = || json!(["2024-01-31", "2024-02-01"]);
    check("2024-01-31|2024-02-01", Date, days(), &[]);
    check("31/01/2024|01/02/2024", Date, days(), &["day first"]);
    check("1/31/24|2/1/24", Date, days(), &["month first", "1969 to 2068"]);
    check("2024/1/31|01.02.2024", Date, days(), &["YYYY-MM-DD"]);
    check("31-JAN-2024|Thursday, February 1st, 2024", Date, days(), &["YYYY-MM-DD"]);
    check(
        "1/31/2024 12:05 AM|2/1/2024 1:05:09 PM",
        DateTime,
        json!(["2024-01-31 00:05:00", "2024-02-01 13:05:09"]),
        &["line 2"],
    );
    check("2024-01-31T10:00:00.123456789Z", DateTime, json!(["2024-01-31T10:00:00.123456789Z"]), &[]);
    check(
        "2024-01-31 10:00+01|2024-01-31T09:30Z",
        DateTime,
        json!(["2024-01-31 10:00:00+01:00", "2024-01-31 09:30:00Z"]),
        &["zones"],
    );
    check_stays_text("2024-01-31|2024-02-30", &["\"2024-02-30\" in line 3 is no date"]);
    check_stays_text("31/01/2024|01/31/2024", &["different places"]);
}

#[test]
fn an_open_date_order_is_settled_by_the_file_or_an_option() {
    assert_mentions(
        &column("01/01/2024|01/02/2024", json!({})).ambiguities,
        &["\"01/02/2024\" in line 3", "date_order"],
    );
    assert_mentions(&column("24-01-15", json!({})).ambiguities, &["date_order"]);
    assert_eq!(column("01/02/2024", json!({"date_order": "mdy"})).rows, json!(["2024-01-02"]));
    assert_eq!(csv("a,b\n01/02/2024,13/02/2024\n").rows, json!([["2024-02-01", "2024-02-13"]]));
}

#[test]
fn padding_goes_unless_the_column_is_kept_as_written() {
    check(" a |b", Text, json!(["a", "b"]), &["spaces"]);
    assert_eq!(column(" 1 |1.10", json!({"text_columns": ["C"]})).rows, json!([" 1 ", "1.10"]));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_float_comes_back_however_it_was_printed(float in prop::num::f64::NORMAL, cents in -10_000_000_000_i64..10_000_000_000) {
        // Numbers of this size may be money, and then keep their digits.
prop_assume!(!(1e12..1e18).contains(&float.abs()));
let amount = format!("{:.2}", cents as f64 / 100.0);
        let outcome = column(&format!("{float:e}|{float:.18e}|{amount}"), json!({}));
        prop_assert_eq!(outcome.rows, json!([float, float, amount.parse::<f64>().unwrap()]));
    }
}
