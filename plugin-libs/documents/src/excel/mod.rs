//! Reads an Excel workbook, as one table for each sheet.
//!
//! A cell's value, its number format and its formula are all needed to show it rightly, and are read in one pass.

mod arrays;
mod cell;
mod dates;
mod decimal;
mod format;
mod sheet;
mod strings;
mod styles;
mod values;
mod workbook;

pub use cell::CellValue;
pub use values::{MergedCells, SheetRow, Workbook};
pub use workbook::{SheetEntry, write};
