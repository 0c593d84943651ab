//! The tables of a call's files, for one attempt at reading them.

use super::cache::Cache;
use super::sheets::Sheet;
use crate::interruption;
use crate::names::{choices, short_list};
use crate::source::{Table, TableList};
use crate::sqlite::errors::explain;
use crate::sqlite::schema::{Shadows, StoredTable};
use crate::sqlite::text::{as_written, quoted};
use result_budget::excerpt;
use rusqlite::Connection;
use std::collections::HashMap;
use std::path::PathBuf;
use toolbay_sdk::{Error, Result};

pub struct Catalog<'a> {
    /// Has the SQLite files attached.
    pub connection: Connection,
    /// The name and the path of each of them.
    pub schemas: Vec<(String, PathBuf)>,
    pub stored: Vec<StoredTable>,
    pub sheets: Vec<Sheet>,
    pub cache: &'a mut Cache,
}

impl Catalog<'_> {
    pub fn list(&mut self) -> Result<TableList> {
        let mut list = TableList::default();
        if self.schemas.len() > 1 {
            let schemas = self.schemas.iter().map(|(name, path)| format!("{} is {}", as_written(name), path.display()));
            list.notes.push(format!("The schema {}.", short_list(&schemas.collect::<Vec<_>>())));
        }
        let shadows = Shadows::of(&self.connection).unwrap_or_default();
        let mut internal = Vec::new();
        for table in &self.stored {
            let name = self.name_of(table);
            if table.is_internal(&shadows) {
                internal.push(name);
                continue;
            }
            let columns = table.columns(&self.connection).unwrap_or_else(|error| {
                list.notes.push(format!("{name} cannot be read: {}", explain(&error)));
                Vec::new()
            });
            list.tables.push(Table { name, kind: table.kind.clone(), columns, details: Vec::new() });
        }
        for sheet in &self.sheets {
            list.notes.extend(sheet.note_on_name());
            match self.cache.layout(sheet) {
                Ok(layout) => {
                    list.notes.extend(layout.notes.iter().map(|note| format!("{}: {note}", sheet.table_name)));
                    if sheet.place.is_hidden {
                        list.notes.push(format!("{} is the {}.", sheet.table_name, sheet.origin()));
                    }
                    list.tables.push(sheet.describe(&layout));
                }
                Err(error) if self.sheets.len() + self.stored.len() == 1 => return Err(error),
                Err(error) => list.notes.push(error.to_string()),
            }
            interruption::check()?;
        }
        if !internal.is_empty() {
            list.notes.push(format!("SQLite's own tables are not listed: {}.", short_list(&internal)));
        }
        Ok(list)
    }

    /// Takes the name with or without its quotes and its schema.
    pub fn describe(&mut self, wanted: &str) -> Result<Table> {
        let is_called = |prefix: &str, name: &str| {
            let spellings = [name.into(), quoted(name), as_written(name), format!("[{name}]"), format!("`{name}`")];
            spellings.iter().any(|spelling| wanted.eq_ignore_ascii_case(&format!("{prefix}{spelling}")))
        };
        if let Some(sheet) = self.sheets.iter().find(|sheet| is_called("", &sheet.table_name)) {
            return Ok(sheet.describe(&*self.cache.layout(sheet)?));
        }
        let is_wanted = |table: &&StoredTable| {
            is_called("", &table.name) || is_called(&format!("{}.", as_written(&table.schema)), &table.name)
        };
        let Some(table) = self.stored.iter().find(is_wanted) else {
            return Err(Error::new(format!("There is no table {}. {}", excerpt(wanted), self.tables_like(wanted))));
        };
        let mut details = table.definitions(&self.connection).map_err(|error| explain(&error))?;
        let columns = table.columns(&self.connection).unwrap_or_else(|error| {
            details.push(format!("It cannot be read: {}", explain(&error)));
            Vec::new()
        });
        Ok(Table { name: self.name_of(table), kind: table.kind.clone(), columns, details })
    }

    /// A sentence for an error about the table `wanted`.
    pub fn tables_like(&self, wanted: &str) -> String {
        let shadows = Shadows::of(&self.connection).unwrap_or_default();
        let stored = self.stored.iter().filter(|table| !table.is_internal(&shadows)).map(|table| self.name_of(table));
        let sheets = self.sheets.iter().map(|sheet| as_written(&sheet.table_name));
        format!("The tables are: {}.", choices(wanted, stored.chain(sheets)))
    }

    pub fn name_of(&self, table: &StoredTable) -> String {
        if self.schemas.len() > 1 { table.qualified_name() } else { as_written(&table.name) }
    }

    /// For each name that several SQLite files use, those tables. The name alone means the first.
    pub fn namesakes(&self) -> Vec<Vec<&StoredTable>> {
        let mut by_name: HashMap<String, Vec<&StoredTable>> = HashMap::new();
        for table in &self.stored {
            by_name.entry(table.name.to_ascii_lowercase()).or_default().push(table);
        }
        by_name.into_values().filter(|tables| tables.len() > 1).collect()
    }
}
