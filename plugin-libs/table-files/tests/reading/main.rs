//! Reads small files, as people save them, through the crate's interface.

mod json;
mod layout;
mod separated;
mod values;

use serde_json::{Value as Json, json};
use table_files::{ColumnType, Error, Options, TableFile, Value};

/// All that reading a file gave.
#[derive(Debug)]
struct Outcome {
    names: Vec<String>,
    kinds: Vec<ColumnType>,
    rows: Json,
    /// The notes of the table and of its columns.
    notes: String,
    ambiguities: String,
}

fn try_read(name: &str, bytes: impl AsRef<[u8]>, options: Json) -> Result<Outcome, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let options: Options = serde_json::from_value(options).unwrap();
    let mut file = TableFile::open(&path, &options)?;
    let table = file.table(0)?;
    let mut rows = Vec::new();
    file.read_rows(&table, |row| {
        let values = (0..table.columns.len()).map(|column| row.value(column).map(to_json));
        rows.push(values.collect::<Result<Json, _>>().expect("the first pass has allowed for every value"));
        Ok::<(), Error>(())
    })?;
    assert_eq!(rows.len() as u64, table.row_count);
    let columns = || table.columns.iter().cloned();
    let notes: Vec<String> = table.notes.iter().cloned().chain(columns().flat_map(|column| column.notes)).collect();
    Ok(Outcome {
        names: columns().map(|column| column.name).collect(),
        kinds: columns().map(|column| column.kind).collect(),
        rows: rows.into(),
        notes: notes.join("\n"),
        ambiguities: columns().filter_map(|column| column.ambiguity).collect(),
    })
}

fn to_json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Integer(integer) => integer.into(),
        Value::Real(real) if real.is_infinite() => real.to_string().into(),
        Value::Real(real) => real.into(),
        Value::Text(text) => text.into(),
    }
}

fn csv(text: impl AsRef<[u8]>) -> Outcome {
    csv_with(text, json!({}))
}

fn csv_with(text: impl AsRef<[u8]>, options: Json) -> Outcome {
    try_read("data.csv", text, options).unwrap()
}

fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    try_read(name, bytes, json!({})).unwrap_err().to_string()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

#[test]
fn other_formats_are_refused_with_what_to_do() {
    assert_mentions(&refusal("a.parquet", b"PAR1\x15\x04"), &["Parquet", "export it"]);
    assert_mentions(&refusal("a.csv.gz", b"\x1f\x8b\x08"), &["gzip", "unpack it"]);
    assert_mentions(&refusal("a.xls", "<html><table>"), &["HTML"]);
    assert_mentions(&refusal("a.xlsx", b"PK\x03\x04"), &["damaged"]);
    assert_mentions(&refusal("a.xlsx", b""), &["no bytes"]);
}

#[test]
fn a_file_that_changes_between_the_passes_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a,b\n1,2\n").unwrap();
    let mut tables = TableFile::open(file.path(), &Options::default()).unwrap();
    let table = tables.table(0).unwrap();
    std::fs::write(&file, "a,b\n1,2\n3,4\n").unwrap();
    let error = tables.read_rows(&table, |_| Ok::<(), Error>(())).unwrap_err();
    assert_mentions(&error.to_string(), &["changed"]);
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(16);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

proptest::proptest! {
    #![proptest_config(seeded(1500))]

    /// `try_read` checks that the passes agree on the rows, and that each value converts.
    #[test]
    fn the_passes_agree_on_any_text(pieces in proptest::collection::vec(proptest::sample::select(&[
        ",", ",", ",", ";", "\n", "\n", "\n", "\r", "\"", " ", "\t", "a", "é", "1", "234", "0", ".", "-", "e", "%", "$",
        "# ", "Total", "NA", "true", "inf", "1/2/2024", "13.1.2024", "2024-01-05", "T", "10:30", "{\"a\":", "}", "[",
    ][..]), 0..40)) {
        if let Ok(outcome) = try_read("data.csv", pieces.concat(), json!({})) {
            proptest::prop_assert!(outcome.names.iter().all(|name| !name.is_empty()));
        }
    }
}
