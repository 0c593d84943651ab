//! Finds the later cells of array formulas that were never calculated. Only an array's first cell has the formula,
//! so a placeholder in the others looks like a plain 0.

use super::cell::{self, PERHAPS_NOT_CALCULATED};
use crate::notation::letters;
use crate::xml::Element;
use std::collections::BTreeMap;

/// The latest such array of a sheet in each range of columns, by its first column.
#[derive(Default)]
pub struct UncalculatedArrays(BTreeMap<u32, Array>);

struct Array {
    first_row: u32,
    last_row: u32,
    last_column: u32,
}

impl UncalculatedArrays {
    /// Takes each cell of the sheet in turn, and gives the text of one that holds such a placeholder.
    pub fn visit(&mut self, cell: &Element, column: u32, row: u32, awaits_calculation: bool) -> Option<String> {
        let stored = || cell.child("v").map_or("", |value| value.text.trim());
        if let Some(formula) = cell.child("f") {
            if awaits_calculation || stored().is_empty() {
                self.add(formula, column, row);
            }
            return None;
        }
        let (first_column, array) = self.0.range(..=column).next_back()?;
        let is_number = matches!(&*cell.attribute("t").unwrap_or_default(), "" | "n");
        if column > array.last_column || row > array.last_row || !is_number || stored() != "0" {
            return None;
        }
        let first_cell = format!("{}{}", letters(*first_column), array.first_row);
        Some(format!("=(part of the array formula in {first_cell}) {PERHAPS_NOT_CALCULATED}"))
    }

    fn add(&mut self, formula: &Element, column: u32, row: u32) {
        let Some((last_column, last_row)) = last_cell_of_array(formula) else { return };
        // Arrays do not overlap, so any other that began in these columns has ended.
        while let Some((&ended, _)) = self.0.range(column..=last_column.max(column)).next() {
            self.0.remove(&ended);
        }
        self.0.insert(column, Array { first_row: row, last_row, last_column });
    }
}

/// Its column and its row.
fn last_cell_of_array(formula: &Element) -> Option<(u32, u32)> {
    if formula.attribute("t")? != "array" {
        return None;
    }
    let range = formula.attribute("ref")?;
    let (_, address) = range.split_once(':')?;
    cell::place_of(address)
}
