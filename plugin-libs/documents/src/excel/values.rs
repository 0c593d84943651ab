//! Gives the cells of a workbook as values, a row at a time, without loading the file.

use super::arrays::UncalculatedArrays;
use super::cell::{self, CellReader, CellValue};
use super::workbook::{Contents, SheetEntry};
use crate::error::Error;
use crate::main_part::main_part;
use crate::package::Package;
use crate::xml::Reader;
use std::io::{Read, Seek};
use std::ops::ControlFlow;

/// Each takes 16 bytes of memory.
const MAX_MERGED_RANGES: usize = 1 << 20;

/// An open `.xlsx` file. Its shared texts are in memory, and its sheets are not.
pub struct Workbook {
    package: Package<'static>,
    contents: Contents,
}

/// A range that shows the value of its first cell. Rows and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MergedCells {
    pub first_row: u32,
    pub last_row: u32,
    pub first_column: u32,
    pub last_column: u32,
}

/// A row whose cells have yet to be read.
pub struct SheetRow<'a, 'file> {
    pub number: u32,
    pub is_hidden: bool,
    reader: &'a mut Reader<'file>,
    cells: &'a CellReader,
    arrays: &'a mut UncalculatedArrays,
}

impl Workbook {
    pub fn open(file: impl Read + Seek + 'static) -> Result<Self, Error> {
        let mut package = Package::open(file)?;
        let main_part = main_part(&mut package)?;
        if package.root_of(&main_part)?.name() != "workbook" {
            return Err(Error::NotADocument("an Office file that is no workbook"));
        }
        let contents = Contents::read(&mut package, &main_part)?;
        Ok(Self { package, contents })
    }

    pub fn sheets(&self) -> &[SheetEntry] {
        &self.contents.sheets
    }

    /// Gives each row to `use_row`, which must read its cells or break off. The merged cells come after the rows in a
    /// file, so none are returned if it breaks off.
    pub fn read_sheet<E: From<Error>>(
        &mut self,
        sheet: usize,
        mut use_row: impl FnMut(SheetRow<'_, '_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<Vec<MergedCells>, E> {
        let mut merged = Vec::new();
        let Some(part) = &self.contents.sheets[sheet].part else { return Ok(merged) };
        self.package.reset_unpacked_bytes();
        let (mut reader, _) = self.package.read(part)?;
        while let Some(section) = reader.next_child()? {
            match section.name() {
                "sheetData" => {
                    if read_rows(&mut reader, &self.contents.cells, &mut use_row)?.is_break() {
                        return Ok(merged);
                    }
                }
                "mergeCells" => read_merged_cells(&mut reader, &mut merged)?,
                _ => reader.skip()?,
            }
        }
        reader.finish()?;
        Ok(merged)
    }
}

impl SheetRow<'_, '_> {
    /// Gives each cell to `use_cell`, with its column, counted from 1.
    pub fn read_cells<E: From<Error>>(
        self,
        mut use_cell: impl FnMut(u32, CellValue<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut column: u32 = 0;
        while let Some(cell) = self.reader.next_whole_child()? {
            column = cell.attribute("r").and_then(|address| cell::column_of(&address)).unwrap_or(column + 1);
            match self.arrays.visit(&cell, column, self.number, self.cells.awaits_calculation) {
                Some(placeholder) => use_cell(column, CellValue::Uncalculated(placeholder))?,
                None => use_cell(column, self.cells.value(&cell)?)?,
            }
        }
        Ok(())
    }
}

fn read_rows<E: From<Error>>(
    reader: &mut Reader<'_>,
    cells: &CellReader,
    use_row: &mut impl FnMut(SheetRow<'_, '_>) -> Result<ControlFlow<()>, E>,
) -> Result<ControlFlow<()>, E> {
    let mut number: u32 = 0;
    let mut arrays = UncalculatedArrays::default();
    while let Some(element) = reader.next_child()? {
        number = element.number("r").unwrap_or(number.saturating_add(1));
        let row = SheetRow { number, is_hidden: element.is_true("hidden"), reader, cells, arrays: &mut arrays };
        if use_row(row)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn read_merged_cells(reader: &mut Reader<'_>, merged: &mut Vec<MergedCells>) -> Result<(), Error> {
    while let Some(element) = reader.next_whole_child()? {
        if merged.len() == MAX_MERGED_RANGES {
            return Err(Error::PieceTooLarge);
        }
        merged.extend(element.attribute("ref").and_then(|range| parse_range(&range)));
    }
    Ok(())
}

fn parse_range(range: &str) -> Option<MergedCells> {
    let (first, last) = range.split_once(':')?;
    let (first_column, first_row) = cell::place_of(first)?;
    let (last_column, last_row) = cell::place_of(last)?;
    Some(MergedCells { first_row, last_row, first_column, last_column })
}
