//! Writes one sheet: its rows, and then what is attached to its cells.

use super::arrays::UncalculatedArrays;
use super::cell::{self, CellReader};
use super::strings;
use crate::drawings;
use crate::error::Error;
use crate::limits::MAX_PIECE_BYTES;
use crate::notation::{self, letters};
use crate::output::Output;
use crate::package::{Package, Relationships};
use crate::xml::{Element, Reader};

/// After more empty cells than this, a cell is written with its address instead.
const MAX_EMPTY_CELLS: u32 = 50;
/// Formatting alone can make a sheet claim thousands of columns, so a wider claim is not believed.
const MAX_CLAIMED_COLUMNS: u32 = 100;

pub fn write(package: &mut Package<'_>, part: &str, cells: &CellReader, output: &mut Output) -> Result<(), Error> {
    let relationships = package.relationships(part)?;
    let (mut reader, _) = package.read(part)?;
    let mut claimed_columns = 0;
    while let Some(section) = reader.next_child()? {
        match section.name() {
            "dimension" => claimed_columns = last_column_of(&reader.complete(section)?).unwrap_or(0),
            "cols" => write_hidden_columns(&reader.complete(section)?, output)?,
            "sheetData" => write_rows(&mut reader, claimed_columns, cells, output)?,
            "mergeCells" => write_merged_cells(&mut reader, output)?,
            "hyperlinks" => write_links(&mut reader, &relationships, output)?,
            _ => reader.skip()?,
        }
        if output.has_stopped() {
            return Ok(());
        }
    }
    reader.finish()?;
    for part in relationships.targets("comments") {
        write_comments(&package.read_whole(part)?, output)?;
    }
    for part in relationships.targets("drawing") {
        package.for_each_child(part, |drawing| write_drawing(&drawing, output))?;
    }
    Ok(())
}

fn last_column_of(dimension: &Element) -> Option<u32> {
    cell::column_of(dimension.attribute("ref")?.rsplit(':').next()?).filter(|column| *column <= MAX_CLAIMED_COLUMNS)
}

fn write_hidden_columns(columns: &Element, output: &mut Output) -> Result<(), Error> {
    let mut ranges = Vec::new();
    for range in columns.children.iter().filter(|range| range.is_true("hidden")) {
        let first = letters(range.number::<u32>("min").unwrap_or(1));
        let last = letters(range.number::<u32>("max").unwrap_or(1));
        ranges.push(if first == last { first } else { format!("{first} to {last}") });
    }
    if ranges.is_empty() {
        return Ok(());
    }
    output.line(&format!("[Hidden columns: {}]", ranges.join(", ")))
}

/// Empty rows are left out, since each row has its number.
fn write_rows(
    reader: &mut Reader<'_>,
    claimed_columns: u32,
    cells: &CellReader,
    output: &mut Output,
) -> Result<(), Error> {
    let mut number: u32 = 0;
    let mut columns_in_heading = 0;
    let mut arrays = UncalculatedArrays::default();
    while let Some(element) = reader.next_child()? {
        number = element.number("r").unwrap_or(number.saturating_add(1));
        let row = Row::read(reader, number, element.is_true("hidden"), cells, &mut arrays)?;
        if row.last_column == 0 {
            continue;
        }
        if output.should_stop() {
            return Ok(());
        }
        // The heading comes again if the sheet turns out to be wider than it claimed.
        let columns = claimed_columns.max(row.columns_in_place).max(1);
        if columns > columns_in_heading {
            output.line(&heading(columns))?;
            columns_in_heading = columns;
        }
        output.line(&row.text)?;
    }
    if columns_in_heading == 0 {
        output.line("[This sheet has no values.]")?;
    }
    Ok(())
}

fn heading(columns: u32) -> String {
    let mut line = "| row |".to_owned();
    for column in 1..=columns {
        notation::push_cell(&mut line, &letters(column));
    }
    line
}

struct Row {
    number: u32,
    text: String,
    /// The last column that has a value, or 0.
    last_column: u32,
    /// How many columns are written in their places. Once a cell has needed its address, all later ones have theirs.
    columns_in_place: u32,
}

impl Row {
    fn read(
        reader: &mut Reader<'_>,
        number: u32,
        is_hidden: bool,
        cells: &CellReader,
        arrays: &mut UncalculatedArrays,
    ) -> Result<Self, Error> {
        let text = if is_hidden { format!("| {number} (hidden) |") } else { format!("| {number} |") };
        let mut row = Self { number, text, last_column: 0, columns_in_place: 0 };
        let mut column: u32 = 0;
        while let Some(cell) = reader.next_whole_child()? {
            column = cell.attribute("r").and_then(|address| cell::column_of(&address)).unwrap_or(column + 1);
            let text = match arrays.visit(&cell, column, number, cells.awaits_calculation) {
                Some(placeholder) => placeholder,
                None => cells.text(&cell)?,
            };
            if !text.is_empty() {
                row.push(column, &text);
            }
            if row.text.len() > MAX_PIECE_BYTES {
                return Err(Error::PieceTooLarge);
            }
        }
        Ok(row)
    }

    fn push(&mut self, column: u32, text: &str) {
        let all_are_in_place = self.last_column == self.columns_in_place;
        match column.checked_sub(self.last_column + 1) {
            Some(empty_cells) if all_are_in_place && empty_cells <= MAX_EMPTY_CELLS => {
                self.text += &" |".repeat(empty_cells as usize);
                notation::push_cell(&mut self.text, text);
                self.columns_in_place = column;
            }
            _ => notation::push_cell(&mut self.text, &format!("[{}{}] {text}", letters(column), self.number)),
        }
        self.last_column = column;
    }
}

fn write_merged_cells(reader: &mut Reader<'_>, output: &mut Output) -> Result<(), Error> {
    const RANGES_ON_A_LINE: usize = 20;
    let mut ranges = Vec::new();
    loop {
        let merged = reader.next_whole_child()?;
        ranges.extend(merged.as_ref().and_then(|merged| merged.attribute("ref")).map(String::from));
        if ranges.len() == RANGES_ON_A_LINE || (merged.is_none() && !ranges.is_empty()) {
            output.line(&format!("[Merged cells: {}]", ranges.join(", ")))?;
            ranges.clear();
        }
        if merged.is_none() {
            return Ok(());
        }
    }
}

fn write_links(reader: &mut Reader<'_>, relationships: &Relationships, output: &mut Output) -> Result<(), Error> {
    while let Some(link) = reader.next_whole_child()? {
        let outside = link.attribute("id").and_then(|id| relationships.with_id(&id));
        let mut address = outside.map(|outside| outside.target.clone()).unwrap_or_default();
        if let Some(location) = link.attribute("location") {
            address += &format!("#{location}");
        }
        output.line(&format!("[Link at {}: {address}]", link.attribute("ref").unwrap_or_default()))?;
    }
    Ok(())
}

/// A thread of replies is stored here too, as one comment.
fn write_comments(comments: &Element, output: &mut Output) -> Result<(), Error> {
    let authors = comments.descendants("author");
    for comment in comments.descendants("comment") {
        let author = comment.number::<usize>("authorId").and_then(|index| authors.get(index));
        let by = match author {
            // A thread has an id in place of an author.
            Some(author) if !author.text.is_empty() && !author.text.starts_with("tc=") => {
                format!(" by {}", author.text)
            }
            _ => String::new(),
        };
        let text = comment.child("text").map(strings::rich_text).unwrap_or_default();
        output.line(&format!("[Comment at {}{by}: {text}]", comment.attribute("ref").unwrap_or_default()))?;
    }
    Ok(())
}

fn write_drawing(drawing: &Element, output: &mut Output) -> Result<(), Error> {
    if let Some(note) = drawings::note(drawing) {
        output.line(&note)?;
    }
    let text_of = |paragraph: &Element| paragraph.descendants("t").iter().map(|run| &*run.text).collect::<String>();
    for text_box in drawing.descendants("txBody") {
        let text = text_box.children_named("p").map(text_of).collect::<Vec<_>>().join("\n");
        if !text.trim().is_empty() {
            output.line(&format!("[Text box: {}]", text.trim()))?;
        }
    }
    Ok(())
}
