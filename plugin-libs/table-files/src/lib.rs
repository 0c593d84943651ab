//! Reads CSV, TSV, JSON Lines and Excel files as typed tables.

mod options;

pub use options::{DateOrder, DecimalMark, Options};
use std::borrow::Cow;
use std::path::Path;

/// Why a file gives no table. The message is worded to follow `Cannot read NAME: `.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Whether a file's name says that it holds tables which can be read.
pub fn has_table_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["csv", "tsv", "tab", "psv", "jsonl", "ndjson", "json", "xlsx", "xlsm"].iter().any(|known| ending == *known)
}

/// A place in a file that holds one table.
#[derive(Clone, Debug, PartialEq)]
pub struct Sheet {
    /// Only a workbook's sheets have names.
    pub name: Option<String>,
    pub is_hidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Integer,
    Real,
    Decimal,
    Boolean,
    Date,
    DateTime,
    Text,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    pub notes: Vec<String>,
    pub ambiguity: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<Column>,
    pub row_count: u64,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
}

pub struct Row<'a>(&'a [Value<'a>]);

impl<'a> Row<'a> {
    pub fn value(&self, column: usize) -> Result<Value<'a>, Error> {
        Ok(self.0[column].clone())
    }
}

pub struct TableFile {
    sheets: Vec<Sheet>,
}

impl TableFile {
    pub fn open(_path: &Path, _options: &Options) -> Result<Self, Error> {
        Err(not_yet())
    }

    pub fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    pub fn table(&mut self, _sheet: usize) -> Result<Table, Error> {
        Err(not_yet())
    }

    pub fn read_rows<E: From<Error>>(
        &mut self,
        _table: &Table,
        _use_row: impl FnMut(&Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        Err(not_yet().into())
    }
}

fn not_yet() -> Error {
    Error("this build has no reader for it".to_owned())
}
