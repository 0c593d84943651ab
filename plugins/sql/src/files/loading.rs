//! Loads a sheet into a database of its own in the temporary folder.

use super::sheets::Sheet;
use crate::interruption;
use crate::scratch::Scratch;
use crate::sqlite::errors::explain;
use crate::sqlite::text::quoted;
use crate::sqlite::vfs::{SharedStorage, Storage};
use crate::sqlite::{decimals, open_for_loading};
use rusqlite::Statement;
use rusqlite::types::ValueRef;
use std::cell::RefCell;
use std::rc::Rc;
use table_files::{Column, ColumnType, Row, Table, TableFile, Value};

const ROWS_BETWEEN_CHECKS: u64 = 4096;

/// Why a load failed, worded to follow `Cannot read NAME: `.
pub struct Failure(pub String);

impl From<table_files::Error> for Failure {
    fn from(error: table_files::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self(explain(&error))
    }
}

/// SQLite joins only databases that store their text in the same `encoding`.
pub fn load(file: &mut TableFile, sheet: &Sheet, layout: &Table, encoding: &str) -> Result<SharedStorage, Failure> {
    let scratch = Scratch::on_disk().map_err(|error| Failure(error.to_string()))?;
    let storage = Rc::new(RefCell::new(Storage::Scratch(scratch)));
    let connection = open_for_loading(&storage)?;
    connection.pragma_update(None, "encoding", encoding)?;

    let name = quoted(&sheet.table_name);
    let columns: Vec<String> = layout.columns.iter().map(definition_of).collect();
    connection.execute_batch(&format!("BEGIN; CREATE TABLE {name} ({})", columns.join(", ")))?;
    let placeholders = vec!["?"; columns.len()].join(", ");
    let mut insert = connection.prepare(&format!("INSERT INTO {name} VALUES ({placeholders})"))?;
    let mut rows_loaded: u64 = 0;
    file.read_rows(layout, |row| {
        rows_loaded += 1;
        if rows_loaded.is_multiple_of(ROWS_BETWEEN_CHECKS) {
            interruption::check().map_err(Failure)?;
        }
        insert_row(&mut insert, row, columns.len())
    })?;
    connection.execute_batch("COMMIT")?;
    Ok(storage)
}

fn insert_row(insert: &mut Statement, row: &Row, columns: usize) -> Result<(), Failure> {
    for column in 0..columns {
        let value = row.value(column)?;
        let cell = match &value {
            Value::Null => ValueRef::Null,
            Value::Integer(integer) => ValueRef::Integer(*integer),
            Value::Real(float) => ValueRef::Real(*float),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
        };
        insert.raw_bind_parameter(column + 1, cell)?;
    }
    insert.raw_execute()?;
    Ok(())
}

/// A type with TEXT in its name keeps SQLite from turning text into a number.
fn definition_of(column: &Column) -> String {
    let name = quoted(&column.name);
    match column.kind {
        ColumnType::Integer | ColumnType::Boolean => format!("{name} INTEGER"),
        ColumnType::Real => format!("{name} REAL"),
        ColumnType::Decimal => format!("{name} DECIMAL TEXT COLLATE {}", decimals::COLLATION),
        ColumnType::Date | ColumnType::DateTime | ColumnType::Text => format!("{name} TEXT"),
    }
}
