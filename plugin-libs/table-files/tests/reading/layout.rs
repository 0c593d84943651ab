//! What stands above, below and between the rows of a table.

use crate::{assert_mentions, csv, csv_with, refusal};
use serde_json::json;

const TABLE: &str = "name,city,sales\nAnn,Oslo,10\nBo,Rome,20\nCy,Bern,30\n";

#[track_caller]
fn assert_is_the_table(text: &str, notes: &[&str]) {
    let outcome = csv(text);
    assert_eq!(outcome.names, ["name", "city", "sales"], "{text}");
    assert_eq!(outcome.rows, json!([["Ann", "Oslo", 10], ["Bo", "Rome", 20], ["Cy", "Bern", 30]]), "{text}");
    assert_mentions(&outcome.notes, notes);
}

#[test]
fn what_stands_above_the_header_is_left_out_and_named() {
    let comments = "# a comment, with a comma\n".repeat(300);
    for above in [
        "Sales\n",
        "Sales,,\n,,\n",
        "Sales, by city\n\n",
        "Exported,2024-01-05\nBy,Ann\n",
        "Exported,2024-01-05,\nBy,Ann,\n,,\n",
        "# one, two, three\n",
        "Who,,What\n",
        &comments,
    ] {
        assert_is_the_table(&format!("{above}{TABLE}"), &["above the table", "line 1", "first_line"]);
    }
    assert_eq!(csv("Report,Sales\nBy,Ann\n\nname,sales\nAnn,1\nBo,2\n").names, ["name", "sales"]);
    assert_eq!(csv("People\nname,city\nAnn,Oslo\nBo,Rome\n").names, ["name", "city"]);
}

#[test]
fn totals_and_footnotes_are_left_out_and_named() {
    for below in ["Total,,60\n", "TOTAL:,,20\n", "Total sales,all,60\n", ",,60\n", "\nProvisional\n", "* Estimated,,\n"]
    {
        assert_is_the_table(&format!("{TABLE}{below}"), &["below the table", "line ", "last_line"]);
    }
    assert_is_the_table(&format!("{TABLE}Total,,60\n\nSource: our books\n"), &["line 5", "1 other", "last_line=7"]);
    assert_eq!(csv_with(format!("{TABLE}Total,,60\n"), json!({"last_line": 5})).rows[3], json!(["Total", null, 60]));
}

#[test]
fn remarks_across_the_columns_are_left_out() {
    assert_is_the_table(&format!("{TABLE}Checked,,\n,by,Ann\n"), &["line 5", "1 other"]);
}

#[test]
fn a_last_row_that_may_be_data_is_kept() {
    assert_eq!(csv(format!("{TABLE}Dee,,\n")).rows[3], json!(["Dee", null, null]));
    assert_eq!(csv(format!("{TABLE},Pisa,60\n")).rows[3], json!([null, "Pisa", 60]));
    let firm = csv(format!("{TABLE}Total,Paris,7\n"));
    assert_eq!(firm.rows[3], json!(["Total", "Paris", 7]));
    assert_mentions(&firm.notes, &["may be totals", "line 5"]);
}

#[test]
fn units_comments_and_a_repeated_header_are_no_rows() {
    assert_is_the_table(&TABLE.replace("Ann", ",,EUR\nAnn"), &["as units", "line 2"]);
    assert_is_the_table(&TABLE.replace("Bo", "# checked\nBo"), &["line 3"]);
    assert_is_the_table(&TABLE.replace("Bo", "\u{feff}name,city,sales\nBo"), &["line 3"]);
}

#[test]
fn a_second_table_must_be_chosen() {
    let text = format!("{TABLE}\nitem,unit,price\nnail,box,2\n");
    assert_mentions(&refusal("a.csv", &text), &["line 6", "last_line=5", "first_line=6"]);
    assert_eq!(csv_with(&text, json!({"first_line": 6})).rows, json!([["nail", "box", 2]]));
    assert_eq!(csv_with(&text, json!({"last_line": 5})).rows, csv(TABLE).rows);
}

#[test]
fn a_first_row_of_data_is_no_header() {
    let outcome = csv("Ann,10\nBo,20\n");
    assert_eq!(outcome.names, ["column_1", "column_2"]);
    assert_eq!(outcome.rows, json!([["Ann", 10], ["Bo", 20]]));
    assert_mentions(&outcome.notes, &["line 1", "header=true"]);
    assert_eq!(csv_with("Ann,10\nBo,20\n", json!({"header": true})).names, ["Ann", "10"]);
    assert_eq!(csv_with("a,b\nc,d\n", json!({"header": false})).rows, json!([["a", "b"], ["c", "d"]]));
    assert_eq!(csv("land,2022,2023\nPeru,5,6\nChad,7,8\n").names, ["land", "2022", "2023"]);
}

#[test]
fn a_header_that_may_be_data_is_named() {
    assert_mentions(&csv("Ann,Oslo\nBo,Rome\n").notes, &["line 1", "header=false"]);
    assert_mentions(&csv("Ann\nBo\n").notes, &["line 1", "header=false"]);
    assert_eq!(csv(TABLE).notes, "");
    assert_eq!(csv("1,absent,3,2\n2,5,6,7\n3,8,9,1\n").rows[0], json!([1, "absent", 3, 2]));
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    assert_eq!(csv("a,A,a_2,,\"b\nc\"\n1,2,3,4,5\n6,7,8,9,0\n").names, ["a", "A_2_", "a_2", "column_4", "b c"]);
    assert_eq!(csv(",value\n0,5\n1,6\n").names, ["column_1", "value"]);
    assert_eq!(csv("name,,city\na,b,c\nd,e,f\n").names, ["name", "column_2", "city"]);
    assert_eq!(csv("# id,name\n1,a\n2,b\n").names, ["# id", "name"]);
}

#[test]
fn a_header_of_two_rows_is_joined() {
    let outcome = csv("name,Q1,,Q2,\n,min,max,min,max\nAnn,1,2,3,4\nBo,5,6,7,8\n");
    assert_eq!(outcome.names, ["name", "Q1 min", "Q1 max", "Q2 min", "Q2 max"]);
    assert_eq!(outcome.rows[0], json!(["Ann", 1, 2, 3, 4]));
}

#[test]
fn a_file_may_have_no_rows_or_nothing_at_all() {
    assert_eq!(csv("a,b\n").names, ["a", "b"]);
    assert_mentions(&csv("").notes, &["no values"]);
}
