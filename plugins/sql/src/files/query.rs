//! Runs a query on a call's files: loads the sheets that it names, and says what the caller must know of them.

use super::catalog::Catalog;
use super::sheets::Sheet;
use crate::interruption;
use crate::names::{choices, short_list};
use crate::parameters::Parameters;
use crate::rows::RowPage;
use crate::sqlite::comparisons::Words;
use crate::sqlite::errors::{Missing, explain};
use crate::sqlite::statement::Query;
use crate::sqlite::text::{as_written, mentions};
use crate::sqlite::{attach, decimals, sums};
use std::rc::Rc;
use table_files::{ColumnType, Table};
use toolbay_sdk::{Error, Result};

const MAX_NOTE_BYTES: usize = 1500;
const MAX_TABLES_IN_ERROR: usize = 6;

struct LoadedSheet {
    sheet: Sheet,
    layout: Rc<Table>,
}

/// The sheets whose names stand in a statement.
#[derive(Default)]
struct Mentioned {
    loaded: Vec<LoadedSheet>,
    /// The name may be meant as a column or an alias, so the error counts only if SQLite looks for that table.
    unreadable: Vec<(String, Error)>,
}

pub fn run(catalog: &mut Catalog, sql: &str, parameters: &Parameters, page: &mut RowPage) -> Result {
    let Mentioned { loaded, unreadable } = load_mentioned_sheets(catalog, sql)?;
    let explain_fully = |error| explain_with_names(&error, catalog, &loaded, sql);
    let words = Words::of(sql);
    decimals::register_functions(&catalog.connection, &words).map_err(explain_fully)?;
    if !loaded.is_empty() {
        sums::replace_builtins(&catalog.connection, &words).map_err(explain_fully)?;
    }
    let mut query = match Query::prepare(&catalog.connection, sql) {
        Ok(query) => query,
        Err(error) => return Err(why_table_is_missing(&error, unreadable).unwrap_or_else(|| explain_fully(error))),
    };
    let mut notes = notes_on_names(catalog, sql)?;
    for each in &loaded {
        notes.extend(notes_on_sheet(each, &query, &words)?);
    }
    query.run(parameters, page).map_err(explain_fully)?;
    add_notes(notes, page);
    Ok(())
}

fn load_mentioned_sheets(catalog: &mut Catalog, sql: &str) -> Result<Mentioned> {
    // A pragma gives no rows for a table that is missing, which would hide the error.
    let has_pragma = sql.to_ascii_lowercase().contains("pragma");
    let mut mentioned = Mentioned::default();
    for sheet in catalog.sheets.iter().filter(|sheet| mentions(sql, &sheet.table_name)) {
        let encoding: String = catalog.connection.pragma_query_value(None, "encoding", |row| row.get(0))?;
        match catalog.cache.loaded(sheet, &encoding) {
            Ok((layout, storage)) => {
                let schema = format!("loaded table {}", mentioned.loaded.len() + 1);
                attach(&catalog.connection, &storage, &schema).map_err(|error| sheet.cannot_read(&explain(&error)))?;
                mentioned.loaded.push(LoadedSheet { sheet: sheet.clone(), layout });
            }
            Err(error) if has_pragma => return Err(error),
            Err(error) => mentioned.unreadable.push((sheet.table_name.clone(), error)),
        }
        interruption::check()?;
    }
    catalog.cache.trim_idle();
    Ok(mentioned)
}

fn why_table_is_missing(error: &rusqlite::Error, unreadable: Vec<(String, Error)>) -> Option<Error> {
    let Some(Missing::Table(missing)) = Missing::of(error) else { return None };
    unreadable.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&missing)).map(|(_, cause)| cause)
}

/// Fails if the query reads a column that could mean two things, or would get a DECIMAL column wrong.
fn notes_on_sheet(loaded: &LoadedSheet, query: &Query, words: &Words) -> Result<Vec<String>> {
    let LoadedSheet { sheet, layout } = loaded;
    let mut notes = layout.notes.clone();
    for column in &layout.columns {
        if !query.may_read(&sheet.table_name, &column.name) {
            continue;
        }
        if let Some(ambiguity) = &column.ambiguity {
            return Err(sheet.cannot_read(ambiguity));
        }
        notes.extend(column.notes.iter().cloned());
        if column.kind == ColumnType::Decimal {
            decimals::check_use_of_column(&column.name, words)?;
            let name = as_written(&column.name);
            notes.push(format!("sum, decimal_add, decimal_sub and decimal_mul keep every digit of {name}."));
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
