//! Runs a query on a call's files: loads the sheets that it names, and says what the caller must know of them.

use super::catalog::Catalog;
use super::sheets::Sheet;
use crate::names::{choices, short_list};
use crate::parameters::Parameters;
use crate::rows::RowPage;
use crate::sqlite::errors::{Missing, explain};
use crate::sqlite::statement::Query;
use crate::sqlite::text::{as_written, mentions};
use crate::sqlite::{ColumnRead, attach, sums};
use std::collections::BTreeSet;
use std::rc::Rc;
use table_files::{ColumnType, Table};
use toolbay_sdk::{Error, Result};

const MAX_NOTE_BYTES: usize = 1500;
const MAX_TABLES_IN_ERROR: usize = 6;

struct LoadedSheet {
    sheet: Sheet,
    layout: Rc<Table>,
}

pub fn run(catalog: &mut Catalog, sql: &str, parameters: &Parameters, page: &mut RowPage) -> Result {
    let loaded = load_mentioned_sheets(catalog, sql)?;
    let explain_fully = |error| explain_with_names(&error, catalog, &loaded, sql);
    if !loaded.is_empty() {
        sums::replace_builtins(&catalog.connection, sql).map_err(explain_fully)?;
    }
    let mut query = Query::prepare(&catalog.connection, sql).map_err(explain_fully)?;
    let mut notes = notes_on_names(catalog, sql)?;
    for each in &loaded {
        notes.extend(notes_on_sheet(each, &query.reads)?);
    }
    query.run(parameters, page).map_err(explain_fully)?;
    add_notes(notes, page);
    Ok(())
}

fn load_mentioned_sheets(catalog: &mut Catalog, sql: &str) -> Result<Vec<LoadedSheet>> {
    let mut loaded = Vec::new();
    for sheet in catalog.sheets.iter().filter(|sheet| mentions(sql, &sheet.table_name)) {
        let encoding: String = catalog.connection.pragma_query_value(None, "encoding", |row| row.get(0))?;
        let (layout, storage) = catalog.cache.loaded(sheet, &encoding)?;
        let schema = format!("loaded table {}", loaded.len() + 1);
        attach(&catalog.connection, &storage, &schema).map_err(|error| sheet.cannot_read(&explain(&error)))?;
        loaded.push(LoadedSheet { sheet: sheet.clone(), layout });
    }
    catalog.cache.trim_idle();
    Ok(loaded)
}

/// Fails if the query reads a column that could mean two things.
fn notes_on_sheet(loaded: &LoadedSheet, reads: &BTreeSet<ColumnRead>) -> Result<Vec<String>> {
    let LoadedSheet { sheet, layout } = loaded;
    let mut notes = layout.notes.clone();
    for column in &layout.columns {
        if !reads.contains(&ColumnRead { table: sheet.table_name.clone(), column: column.name.clone() }) {
            continue;
        }
        if let Some(ambiguity) = &column.ambiguity {
            return Err(sheet.cannot_read(ambiguity));
        }
        notes.extend(column.notes.iter().cloned());
        if column.kind == ColumnType::Decimal {
            notes.push(format!(
                "Put a long number in single quotes to compare it with {}. \
                 sum, decimal_add, decimal_sub and decimal_mul keep every digit.",
                as_written(&column.name)
            ));
        }
    }
    Ok(notes.into_iter().map(|note| format!("{}: {note}", sheet.table_name)).collect())
}

/// Says where a name in the query means less than its author may think.
fn notes_on_names(catalog: &Catalog, sql: &str) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for sheet in &catalog.sheets {
        if sheet.taken_name.as_ref().is_some_and(|name| mentions(sql, name)) {
            notes.extend(sheet.note_on_name());
        }
    }
    if catalog.schemas.len() > 1 {
        for tables in catalog.namesakes().iter().filter(|tables| mentions(sql, &tables[0].name)) {
            let names: Vec<String> = tables.iter().map(|table| table.qualified_name()).collect();
            notes.push(format!("Without a schema, {} is the first of {}.", tables[0].name, short_list(&names)));
        }
    }
    if ["sqlite_master", "sqlite_schema", "table_list", "pragma_table_list"].iter().any(|name| mentions(sql, name)) {
        if catalog.schemas.is_empty() {
            return Err(Error::new(format!(
                "No SQLite file is named, so use list_tables. {}",
                catalog.tables_like("")
            )));
        }
        if catalog.schemas.len() + catalog.sheets.len() > 1 {
            notes.push("SQLite's own list does not cover every file. list_tables does.".into());
        }
    }
    if mentions(sql, "localtime") {
        notes.push("A plugin's local time is UTC. Shift a time with a modifier such as '+2 hours'.".into());
    }
    Ok(notes)
}

fn add_notes(notes: Vec<String>, page: &mut RowPage) {
    let mut bytes = 0;
    for (index, note) in notes.iter().enumerate() {
        bytes += note.len();
        if bytes > MAX_NOTE_BYTES {
            page.note(format!(
                "There are {} more notes on these tables. describe_table has them.",
                notes.len() - index
            ));
            return;
        }
        page.note(note);
    }
}

fn explain_with_names(error: &rusqlite::Error, catalog: &Catalog, loaded: &[LoadedSheet], sql: &str) -> Error {
    let mut lines = vec![explain(error)];
    match Missing::of(error) {
        Some(Missing::Column(column)) => lines.extend(columns_like(&column, catalog, loaded, sql)),
        Some(Missing::Table(_)) if catalog.schemas.is_empty() && catalog.sheets.is_empty() => {
            lines.push(crate::no_source_advice());
        }
        Some(Missing::Table(table)) => lines.push(catalog.tables_like(&table)),
        // A file's name may be a keyword or begin with a digit, and then needs quotes.
        None if loaded.iter().any(|each| as_written(&each.sheet.table_name) != each.sheet.table_name) => {
            lines.push(catalog.tables_like(""));
        }
        None => {}
    }
    Error::new(lines.join("\n"))
}

/// A line for each table that the query names.
fn columns_like(wanted: &str, catalog: &Catalog, loaded: &[LoadedSheet], sql: &str) -> Vec<String> {
    let wanted = wanted.rsplit('.').next().unwrap_or(wanted);
    let mut tables = Vec::new();
    for LoadedSheet { sheet, layout } in loaded {
        tables.push((as_written(&sheet.table_name), sheet.describe(layout).columns));
    }
    for table in catalog.stored.iter().filter(|table| mentions(sql, &table.name)) {
        tables.push((catalog.name_of(table), table.columns(&catalog.connection).unwrap_or_default()));
    }
    let mut lines = Vec::new();
    for (name, columns) in tables.iter().take(MAX_TABLES_IN_ERROR) {
        lines.push(format!("{name} has: {}.", choices(wanted, columns.iter().map(|column| &column.name))));
    }
    lines
}
