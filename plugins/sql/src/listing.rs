//! The text of `list_tables` and `describe_table`.

use crate::source::{Column, Table, TableList};
use result_budget::Budget;
use toolbay_sdk::{Content, Output};

/// A line for each table, with its columns if all of that fits in one result.
pub fn list(list: &TableList, budget: Budget, offset: usize) -> Output {
    let mut lines: Vec<String> = list.tables.iter().map(line_with_columns).collect();
    if lines.is_empty() {
        lines.push("There are no tables.".into());
    }
    lines.extend(list.notes.iter().cloned());
    if !{ budget }.take(&lines.join("\n")) {
        lines = list.tables.iter().map(heading).collect();
        lines.extend(list.notes.iter().cloned());
        lines.push("The columns do not fit here. describe_table gives those of one table.".into());
    }
    page(&lines.join("\n"), budget, offset)
}

pub fn describe(table: &Table, budget: Budget, offset: usize) -> Output {
    let mut lines = vec![format!("{} {}", table.kind, table.name)];
    for column in &table.columns {
        lines.push(format!("  {} {}", name_and_type(column), column.details).trim_end().into());
    }
    lines.extend(table.details.iter().cloned());
    page(&lines.join("\n"), budget, offset)
}

fn heading(table: &Table) -> String {
    if table.kind == "table" { table.name.clone() } else { format!("{} {}", table.kind, table.name) }
}

fn line_with_columns(table: &Table) -> String {
    let columns: Vec<String> = table.columns.iter().map(name_and_type).collect();
    format!("{}({})", heading(table), columns.join(", "))
}

fn name_and_type(column: &Column) -> String {
    format!("{} {}", column.name, column.type_name).trim_end().into()
}

/// The stretch of `text` that starts at the byte `offset`. It ends with a line, unless one line is too long for it.
fn page(text: &str, mut budget: Budget, offset: usize) -> Output {
    if offset >= text.len() {
        return Output::text(format!("There is nothing at offset={offset}. The text ends at {}.", text.len()));
    }
    let start = text.floor_char_boundary(offset);
    let shown = budget.take_start(&text[start..]);
    if start + shown.len() == text.len() {
        return Output::text(shown);
    }
    let shown = shown.rfind('\n').map_or(shown, |line_end| &shown[..=line_end]);
    let note =
        format!("There is more than fits here. For the rest, repeat the call with offset={}.", start + shown.len());
    Output::new([Content::text(shown.trim_end_matches('\n')), Content::text(note)])
}
