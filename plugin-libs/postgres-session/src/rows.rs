//! Hands a result's rows to the caller one at a time, so that a result is never held whole.

use crate::ServerError;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{DataRowBody, RowDescriptionBody};
use std::io;

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// The type's OID in `pg_type`. For a domain, it is that of the type underneath.
    pub type_id: u32,
}

pub trait RowSink {
    /// Comes once, before any row.
    fn set_columns(&mut self, _columns: Vec<Column>) {}

    /// Each cell is in PostgreSQL's text form, and `None` is NULL.
    fn add_row(&mut self, cells: &[Option<&[u8]>]);

    /// Whether it wants no more rows.
    fn is_full(&self) -> bool {
        false
    }

    /// Takes a warning or a notice that the statement raised.
    fn add_notice(&mut self, _notice: &ServerError) {}
}

/// Keeps every row as text, with NULL as the empty text. It is for queries on the catalog.
impl RowSink for Vec<Vec<String>> {
    fn add_row(&mut self, cells: &[Option<&[u8]>]) {
        self.push(cells.iter().map(|cell| String::from_utf8_lossy(cell.unwrap_or_default()).into_owned()).collect());
    }
}

pub(crate) fn columns_of(description: &RowDescriptionBody) -> io::Result<Vec<Column>> {
    description.fields().map(|field| Ok(Column { name: field.name().into(), type_id: field.type_oid() })).collect()
}

pub(crate) fn cells_of(row: &DataRowBody) -> io::Result<Vec<Option<&[u8]>>> {
    row.ranges().map(|range| Ok(range.map(|range| &row.buffer()[range]))).collect()
}
