//! What a file's table is, once all of it has been read.

use crate::error::Error;
use crate::layout::{Body, FillDown};
use crate::options::Options;
use crate::record::Record;
use crate::values::Conversion;
use std::borrow::Cow;

/// The shape of one table. [`TableFile::read_rows`](crate::TableFile::read_rows) gives its rows.
#[derive(Clone)]
pub struct Table {
    /// A file or a sheet with no values has none.
    pub columns: Vec<Column>,
    pub row_count: u64,
    /// Sentences on the lines that were left out, and on those that may not belong. They bear on every query.
    pub notes: Vec<String>,
    pub(crate) sheet: usize,
    pub(crate) body: Body,
    pub(crate) fill_down: FillDown,
}

#[derive(Clone, Debug)]
pub struct Column {
    /// It is not empty, has no control characters, and differs from the others in more than ASCII letter case.
    pub name: String,
    pub kind: ColumnType,
    /// Sentences on how the column was read. They bear on a query that uses it.
    pub notes: Vec<String>,
    /// Why its values cannot be known, and the option that settles it. They are given as text, and a query that uses
    /// them should be refused with this message.
    pub ambiguity: Option<String>,
    /// Its position among the cells of a record.
    pub(crate) place: usize,
    pub(crate) conversion: Conversion,
}

impl Column {
    pub(crate) fn of_text(name: String, place: usize) -> Self {
        Self { name, kind: ColumnType::Text, notes: Vec::new(), ambiguity: None, place, conversion: Conversion::Text }
    }
}

/// What every value of a column is, unless it is NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Integer,
    Real,
    /// Text such as `-12345678901234567890.5`, where an integer or a float would change one of the numbers.
    Decimal,
    /// The integer 1 or 0.
    Boolean,
    /// Text such as `2024-01-31`.
    Date,
    /// Text in ISO 8601, such as `2024-01-31 14:05:00`.
    DateTime,
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
}

/// One row. A value is converted only when it is asked for.
pub struct Row<'a> {
    pub(crate) record: &'a Record,
    pub(crate) columns: &'a [Column],
    pub(crate) options: &'a Options,
}

impl<'a> Row<'a> {
    /// The value of the column that has this index in [`Table::columns`].
    pub fn value(&self, column: usize) -> Result<Value<'a>, Error> {
        let column = &self.columns[column];
        let cell = self.record.cell(column.place);
        if self.options.means_null(cell) {
            return Ok(Value::Null);
        }
        column.conversion.apply(cell).ok_or_else(Error::file_changed)
    }
}
