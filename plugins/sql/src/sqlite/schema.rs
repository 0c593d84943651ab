//! The tables and views of a SQLite file.

use super::text::{as_written, quoted};
use crate::source::Column;
use rusqlite::{Connection, Result, Row};
use std::collections::HashSet;

pub struct StoredTable {
    pub schema: String,
    pub name: String,
    /// One of `table`, `view` and `virtual table`.
    pub kind: String,
}

impl StoredTable {
    /// Those of one attached file, in the order of their names.
    pub fn all(connection: &Connection, schema: &str) -> Result<Vec<Self>> {
        // `PRAGMA table_list` would compile every view, which each query would then wait for.
        let mut statement = connection.prepare(&format!(
            "SELECT name, iif(type = 'table' AND rootpage = 0, 'virtual table', type) FROM {}.sqlite_schema
             WHERE type IN ('table', 'view') ORDER BY name COLLATE NOCASE",
            quoted(schema)
        ))?;
        let table_of = |row: &Row| Ok(Self { schema: schema.into(), name: text(row, 0)?, kind: text(row, 1)? });
        statement.query_map([], table_of)?.collect()
    }

    /// Whether it is SQLite's own, or one of the `shadows`.
    pub fn is_internal(&self, shadows: &Shadows) -> bool {
        self.name.starts_with("sqlite_") || shadows.0.contains(&(self.schema.clone(), self.name.clone()))
    }

    pub fn qualified_name(&self) -> String {
        format!("{}.{}", as_written(&self.schema), as_written(&self.name))
    }

    /// This fails for a view or a virtual table that needs what this SQLite lacks.
    pub fn columns(&self, connection: &Connection) -> Result<Vec<Column>> {
        const HIDDEN_BY_VIRTUAL_TABLE: i64 = 1;
        let mut statement =
            connection.prepare("SELECT name, type FROM pragma_table_xinfo(?1, ?2) WHERE hidden != ?3")?;
        let column_of = |row: &Row| {
            let type_name = text(row, 1)?.split_whitespace().collect::<Vec<_>>().join(" ");
            Ok(Column { name: as_written(&text(row, 0)?), type_name, details: String::new() })
        };
        statement.query_map((&self.name, &self.schema, HIDDEN_BY_VIRTUAL_TABLE), column_of)?.collect()
    }

    /// The statements that made it and its indexes. They have its keys, checks and defaults, and its author's comments.
    pub fn definitions(&self, connection: &Connection) -> Result<Vec<String>> {
        let mut statement = connection.prepare(&format!(
            "SELECT sql || ';' FROM {}.sqlite_schema
             WHERE tbl_name = ?1 COLLATE NOCASE AND type != 'trigger' AND sql IS NOT NULL ORDER BY type = 'index', name",
            quoted(&self.schema)
        ))?;
        statement.query_map([&self.name], |row| text(row, 0))?.collect()
    }
}

/// The tables in which virtual tables keep their data, by schema and name.
#[derive(Default)]
pub struct Shadows(HashSet<(String, String)>);

impl Shadows {
    pub fn of(connection: &Connection) -> Result<Self> {
        let mut statement = connection.prepare("SELECT schema, name FROM pragma_table_list WHERE type = 'shadow'")?;
        let shadows = statement.query_map([], |row| Ok((text(row, 0)?, text(row, 1)?)))?;
        shadows.collect::<Result<_>>().map(Self)
    }
}

fn text(row: &Row, column: usize) -> Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()).into_owned())
}
