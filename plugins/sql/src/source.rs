//! What the tools need of a database. SQLite, with the files that are loaded into it, is one, and PostgreSQL the other.

use crate::parameters::Parameters;
use crate::rows::RowPage;
use toolbay_sdk::{Context, Result};

pub trait Source {
    /// Every table and view that a query can read, in the order in which to show them.
    fn tables(&mut self, context: &Context) -> Result<TableList>;

    /// Fails with the names that exist if `table` is none of them.
    fn describe(&mut self, context: &Context, table: &str) -> Result<Table>;

    /// Runs one statement that only reads, and gives `page` its columns, and then its rows until the page is full.
    fn query(&mut self, context: &Context, sql: &str, parameters: &Parameters, page: &mut RowPage) -> Result;
}

#[derive(Debug, Default)]
pub struct TableList {
    /// The list shows only the name, the kind and the columns' names and types, so the rest may be left empty.
    pub tables: Vec<Table>,
    /// Sentences on what the list leaves out.
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Table {
    /// As a query writes it, with any schema and quotes.
    pub name: String,
    /// Such as `table` or `view`.
    pub kind: String,
    pub columns: Vec<Column>,
    /// One entry for each key, index or other fact about the whole table.
    pub details: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Column {
    /// As a query writes it, with any quotes.
    pub name: String,
    /// Empty if the column has no type.
    pub type_name: String,
    /// What follows the type in a description, such as `NOT NULL DEFAULT 0`.
    pub details: String,
}
