//! Gives each table in a CSV, JSON Lines or Excel file its name and its options.

use crate::names::choices;
use crate::source::{Column, Table};
use crate::sqlite::text::{as_written, is_part_of_name};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use table_files::{ColumnType, Options, TableFile};
use toolbay_sdk::{Error, Result};

/// By the name of a table, or `*` for all.
pub type OptionsByTable = BTreeMap<String, Options>;

/// A text file, or one sheet of a workbook.
#[derive(Clone, PartialEq)]
pub struct Sheet {
    pub table_name: String,
    pub path: PathBuf,
    pub index: usize,
    pub place: table_files::Sheet,
    pub options: Options,
    /// The name that it would have, if another table did not.
    pub taken_name: Option<String>,
}

impl Sheet {
    /// Such as `sheet "Q1" of /data/sales.xlsx`.
    pub fn origin(&self) -> String {
        match &self.place.name {
            Some(name) if self.place.is_hidden => format!("hidden sheet {name:?} of {}", self.path.display()),
            Some(name) => format!("sheet {name:?} of {}", self.path.display()),
            None => self.path.display().to_string(),
        }
    }

    pub fn cannot_read(&self, reason: &str) -> Error {
        Error::new(self.with_advice(format!("Cannot read {}: {reason}", self.origin())))
    }

    /// Adds where an option goes, to a message that advises one.
    pub fn with_advice(&self, message: String) -> String {
        if !message.contains("option") {
            return message;
        }
        format!("{message} (Options go in options={{{:?}: {{...}}}}.)", self.table_name)
    }

    pub fn note_on_name(&self) -> Option<String> {
        let taken_name = self.taken_name.as_ref()?;
        Some(format!("Another table is called {taken_name}, so {} is {}.", self.origin(), self.table_name))
    }

    pub fn describe(&self, layout: &table_files::Table) -> Table {
        let mut columns = Vec::new();
        for column in &layout.columns {
            let details: Vec<&str> = column.notes.iter().chain(&column.ambiguity).map(String::as_str).collect();
            columns.push(Column {
                name: as_written(&column.name),
                type_name: type_name(column.kind).into(),
                details: if details.is_empty() { String::new() } else { format!("-- {}", details.join(" ")) },
            });
        }
        let mut details = vec![format!("It has {} rows, from {}.", layout.row_count, self.origin())];
        details.extend(layout.notes.iter().cloned());
        Table { name: as_written(&self.table_name), kind: "table".into(), columns, details }
    }
}

fn type_name(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Integer => "INTEGER",
        ColumnType::Real => "REAL",
        ColumnType::Decimal => "DECIMAL",
        ColumnType::Boolean => "BOOLEAN",
        ColumnType::Date => "DATE",
        ColumnType::DateTime => "DATETIME",
        ColumnType::Text => "TEXT",
    }
}

/// A file with one table gives it the file's name, and otherwise each has its sheet's. `names` has those in use.
pub fn find(paths: &[PathBuf], options: &OptionsByTable, mut names: Names) -> Result<Vec<Sheet>> {
    let mut sheets = Vec::new();
    for path in paths {
        let stem = name_of_file(path);
        let file = TableFile::open(path, &options_for(&stem, options))
            .map_err(|error| format!("Cannot read {}: {error}", path.display()))?;
        for (index, place) in file.sheets().iter().enumerate() {
            let wanted = match &place.name {
                Some(name) if file.sheets().len() > 1 => vec![plain_name(name), plain_name(&format!("{stem}_{name}"))],
                _ => vec![stem.clone()],
            };
            let table_name = names.claim(&wanted);
            sheets.push(Sheet {
                taken_name: (table_name != wanted[0]).then(|| wanted[0].clone()),
                options: options_for(&table_name, options),
                table_name,
                path: path.clone(),
                index,
                place: place.clone(),
            });
        }
    }
    let table_names = || sheets.iter().map(|sheet| &sheet.table_name);
    for key in options.keys() {
        if key != "*" && !table_names().any(|name| name.eq_ignore_ascii_case(key)) {
            return Err(Error::new(format!(
                "options has {:?}, and its keys must be \"*\" or tables from CSV, JSON Lines or Excel files: {}.",
                result_budget::excerpt(key),
                choices(key, table_names())
            )));
        }
    }
    Ok(sheets)
}

fn options_for(table_name: &str, options: &OptionsByTable) -> Options {
    let own = options.iter().find(|(key, _)| key.eq_ignore_ascii_case(table_name)).map(|(_, options)| options);
    let general = options.get("*").cloned().unwrap_or_default();
    own.cloned().unwrap_or_default().or(general)
}

pub fn name_of_file(path: &Path) -> String {
    plain_name(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// `Sales (EU)` becomes `Sales_EU`.
fn plain_name(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|character| !is_part_of_name(character)).filter(|word| !word.is_empty()).collect();
    match words.join("_") {
        name if name.is_empty() => "data".into(),
        // SQLite keeps these names for itself.
        name if name.to_ascii_lowercase().starts_with("sqlite_") => format!("_{name}"),
        name => name,
    }
}

/// The names that are in use. SQLite compares them without regard to the case of ASCII letters.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn reserve(&mut self, name: &str) -> bool {
        self.0.insert(name.to_ascii_lowercase())
    }

    /// Takes the first of `wanted` that is free, or else the last with a number.
    pub fn claim(&mut self, wanted: &[String]) -> String {
        let last = &wanted[wanted.len() - 1];
        let mut candidates = wanted.iter().cloned().chain((2..).map(|number| format!("{last}_{number}")));
        candidates.find(|name| self.reserve(name)).expect("the numbers do not run out")
    }
}
