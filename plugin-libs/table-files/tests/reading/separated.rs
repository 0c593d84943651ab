//! Separators, line ends, encodings and quotes.

use crate::{assert_mentions, csv, csv_with, refusal, seeded};
use proptest::prelude::*;
use serde_json::json;

const CLEAN: &str = "id,name,price\n1,Zoë,2.5\n2,Bo,10\n";

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let utf_16: Vec<u8> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.to_owned(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "|"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n , ,\n"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        "\"id\"; \"name\" ;\"price\"\n\"1\";\"Zoë\";\"2.5\"\n2;Bo;\"10\"".to_owned(),
        ",,,\n,id,name,price\n,1,Zoë,2.5\n,2,Bo,10\n".to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        let outcome = csv(&bytes);
        assert_eq!(outcome.names, ["id", "name", "price"], "{}", bytes.escape_ascii());
        assert_eq!(outcome.rows, json!([[1, "Zoë", 2.5], [2, "Bo", 10.0]]), "{}", bytes.escape_ascii());
        assert_eq!(outcome.notes, "");
    }
}

#[test]
fn an_encoding_is_never_guessed() {
    let bytes = b"id,name\r1,Bo\r2,Zo\xeb\r";
    assert_mentions(&refusal("a.csv", bytes), &["line 3", "option encoding", "windows-1252"]);
    assert_eq!(csv_with(bytes, json!({"encoding": "cp1252"})).rows, json!([[1, "Bo"], [2, "Zoë"]]));
    assert_mentions(&refusal("a.csv", b"a\0,\0b\0"), &["utf-16le"]);
}

#[test]
fn commas_within_the_values_of_one_column_separate_nothing() {
    assert_eq!(csv("price\n1,5\n2,25\n").rows, json!([[1.5], [2.25]]));
    assert_eq!(csv("name\nDoe, Jane\nRoe, Max\n").rows, json!([["Doe, Jane"], ["Roe, Max"]]));
    assert_eq!(csv("a;b\n1,5;2,5\n").rows, json!([[1.5, 2.5]]));
    assert_eq!(csv("id,tags\n1,a;b;c\n2,d;e;f\n").rows, json!([[1, "a;b;c"], [2, "d;e;f"]]));
}

#[test]
fn a_space_as_separator_stands_for_several() {
    assert_eq!(csv_with("  a   b\n  1 \"x y\"\n", json!({"separator": " "})).rows, json!([[1, "x y"]]));
}

#[test]
fn an_unclosed_quote_swallows_no_rows() {
    for text in ["a,b\n1,x\n2,\"y\n3,z\n", "a,b\n1,x\n2,\"y\n3,\"z\"\n"] {
        assert_mentions(&refusal("a.csv", text), &["line 3", "\\\"y", "quotes=false"]);
    }
    assert_eq!(csv_with("a,b\n2,\"y\n3,z\n", json!({"quotes": false})).rows, json!([[2, "\"y"], [3, "z"]]));
}

#[test]
fn quotes_within_a_cell_are_kept() {
    assert_eq!(csv("a\tb\n1\t\"Big\" Joe\n2\t5\" nail\n").rows, json!([[1, "\"Big\" Joe"], [2, "5\" nail"]]));
}

#[test]
fn a_short_row_is_filled_and_a_long_one_refused() {
    let short = csv("a,b,c\n1,\"x\ny\",3\n4,z\n5,w,6\n");
    assert_eq!(short.rows, json!([[1, "x\ny", 3], [4, "z", null], [5, "w", 6]]));
    assert_mentions(&short.notes, &["NULL", "line 4"]);
    let long = "a,b\n1,x\n2,y,z\n3,w\n";
    assert_mentions(&refusal("a.csv", long), &["line 3", "\"z\"", "ragged=true"]);
    assert_eq!(csv_with(long, json!({"ragged": true})).rows, json!([[1, "x", null], [2, "y", "z"], [3, "w", null]]));
}

#[test]
fn lines_are_counted_across_the_pieces_of_a_long_file() {
    let text = format!("a,b\r\n{}1,2,3\r\n", "1,é\r\n".repeat(70_000));
    assert_mentions(&refusal("a.csv", text), &["line 70002"]);
}

#[test]
fn what_is_past_a_limit_is_refused() {
    assert_mentions(&refusal("a.csv", "a,".repeat(2001)), &["2000 columns"]);
    assert_mentions(&refusal("a.csv", "a".repeat(17 << 20)), &["line 1", "16 MiB"]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn quoted_cells_come_back_as_they_were(
        cells in prop::collection::vec("[a\",;\t \r\né]{1,8}", 1..6),
        separator in "[,;\t|]",
    ) {
        let mut text = format!("id{separator}text\n");
        for cell in &cells {
            text += &format!("7{separator}\"{}\"\r\n", cell.replace('"', "\"\""));
        }
        let expected: Vec<_> = cells.iter().map(|cell| json!([7, cell])).collect();
        prop_assert_eq!(csv_with(text, json!({"text_columns": ["text"]})).rows, json!(expected));
    }
}
