//! JSON Lines, and arrays of objects.

use crate::{Outcome, assert_mentions, refusal, try_read};
use serde_json::json;

fn read(text: &str) -> Outcome {
    try_read("data.jsonl", text, json!({})).unwrap()
}

#[test]
fn lines_and_arrays_give_the_same_table() {
    for text in [
        "{\"a\": 1}\n{\"b\": \"\\u00e9\", \"a\": null}\n{}",
        "\u{feff}// export\r{\"a\": 1},\r\r{\"a\": NaN, \"b\": \"é\"}\r{}\r",
        "[\n {\n  \"a\": 1\n },\n {\"b\": \"é\"}, {},\n]",
    ] {
        let outcome = read(text);
        assert_eq!(outcome.names, ["a", "b"]);
        assert_eq!(outcome.rows, json!([[1, null], [null, "é"], [null, null]]));
    }
}

#[test]
fn values_keep_their_digits_their_spaces_and_their_nesting() {
    let outcome = read(r#"{"n": 12345678901234567890, "x": 1.234, "s": " a ", "e": "", "o": {"k": [1]}, "t": true}"#);
    assert_eq!(outcome.rows, json!([["12345678901234567890", 1.234, " a ", "", "{\"k\": [1]}", 1]]));
}

#[test]
fn a_separator_that_is_given_for_all_files_leaves_json_alone() {
    assert_eq!(try_read("a.jsonl", "{\"a\": 1}", json!({"separator": ";"})).unwrap().rows, json!([[1]]));
}

#[test]
fn strings_are_numbers_only_among_numbers() {
    let outcome = read("{\"a\": \"1.10\", \"b\": 1}\n{\"a\": \"2\", \"b\": \"2\"}");
    assert_eq!(outcome.rows, json!([["1.10", 1], ["2", 2]]));
    assert_mentions(&outcome.notes, &["JSON strings", "\"2\" in line 2 as numbers"]);
}

#[test]
fn an_object_may_span_the_pieces_of_a_long_file() {
    let long = "é".repeat(200_000);
    let row = "{\"a\": -Infinity, \"b\": \"NaN\\\"\", \"c\": 12.5e-1, \"d\": false}\n";
    let outcome = read(&format!("{}{{\"b\": \"{long}\"}}", row.repeat(12_000)));
    let rows = outcome.rows.as_array().unwrap();
    assert!(rows[..12_000].iter().all(|row| *row == json!(["-Infinity", "NaN\"", 1.25, 0])));
    assert_eq!(rows[12_000][1], long);
}

#[test]
fn what_is_no_row_is_refused_with_its_line() {
    assert_mentions(&refusal("a.jsonl", "{\"a\": 1}\n{\"a\": oops}\n"), &["line 2", "oops"]);
    assert_mentions(&refusal("a.jsonl", "{\"a\": 1}\n{\"a\": 2"), &["line 2", "last_line"]);
    assert_mentions(&refusal("a.jsonl", "{\"a\": 1, \"a\": 2}"), &["line 1", "twice"]);
    assert_mentions(&refusal("a.json", "[{\"a\": 1},\n 2]"), &["line 2", "must be an object"]);
    assert_mentions(&refusal("a.json", "[{\"a\": 1},"), &["never closed"]);
}
