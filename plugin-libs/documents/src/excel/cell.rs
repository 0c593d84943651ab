//! The text or the value of one cell, and its place.

use super::dates::Epoch;
use super::format::{self, Format};
use super::strings::{self, SharedStrings};
use super::styles::Styles;
use crate::error::Error;
use crate::xml::Element;
use std::borrow::Cow;

const MAX_COLUMN_LETTERS: usize = 3;
pub const PERHAPS_NOT_CALCULATED: &str = "[stored as 0, but perhaps never calculated]";

/// What a workbook's sheets have in common, and need to give their cells' texts.
pub struct CellReader {
    pub strings: SharedStrings,
    pub styles: Styles,
    pub epoch: Epoch,
    /// A program that cannot calculate asks Excel to do so on opening, and may store 0 for each result until then.
    pub awaits_calculation: bool,
}

/// What a cell holds.
#[derive(Debug, PartialEq)]
pub enum CellValue<'a> {
    /// Text, which is empty for an empty cell. Dates, `TRUE`, `FALSE` and errors such as `#N/A` are text too.
    Text(Cow<'a, str>),
    /// A number, with a point for its decimal mark and perhaps an exponent.
    Number(Cow<'a, str>),
    /// A formula whose result the file does not have.
    Uncalculated(String),
}

impl CellReader {
    /// The cell as a reader of the sheet should see it.
    pub fn text(&self, cell: &Element) -> Result<String, Error> {
        let text = match self.stored_value(cell)? {
            CellValue::Text(text) => text.into_owned(),
            CellValue::Number(stored) => self.format_of(cell).apply(&stored, self.epoch),
            CellValue::Uncalculated(formula) => formula,
        };
        // Where a text's runs say which of them are struck out, they overrule the cell's font.
        if self.styles.is_struck_out(cell) && !text.is_empty() && !text.contains("~~") {
            return Ok(format!("~~{text}~~"));
        }
        Ok(text)
    }

    /// The cell as something to calculate with. A number is bare, unless its format makes it a date or a code.
    pub fn value<'a>(&'a self, cell: &'a Element) -> Result<CellValue<'a>, Error> {
        let stored = match self.stored_value(cell)? {
            CellValue::Number(stored) => stored,
            other => return Ok(other),
        };
        match self.format_of(cell).date_or_code(&stored, self.epoch) {
            Some(text) => Ok(CellValue::Text(text.into())),
            None => Ok(CellValue::Number(format::without_noise(stored))),
        }
    }

    fn format_of(&self, cell: &Element) -> &Format {
        self.styles.format(cell.number("s").unwrap_or(0))
    }

    fn stored_value<'a>(&'a self, cell: &'a Element) -> Result<CellValue<'a>, Error> {
        let kind = cell.attribute("t").unwrap_or_default();
        if let Some(inline) = cell.child("is") {
            return Ok(CellValue::Text(strings::rich_text(inline).into()));
        }
        let value = cell.child("v").map(|value| value.text.as_str());
        let stored = value.unwrap_or_default().trim();
        if let Some(formula) = cell.child("f") {
            let gave_empty_text = kind == "str" && value.is_some() && !self.awaits_calculation;
            if stored.is_empty() && !gave_empty_text {
                return Ok(CellValue::Uncalculated(format!("{} [not calculated]", formula_text(formula))));
            }
            if stored == "0" && self.awaits_calculation && matches!(&*kind, "" | "n") {
                return Ok(CellValue::Uncalculated(format!("{} {PERHAPS_NOT_CALCULATED}", formula_text(formula))));
            }
        }
        let text = match &*kind {
            "str" | "inlineStr" => return Ok(CellValue::Text(strings::unescape(value.unwrap_or_default()).into())),
            _ if stored.is_empty() => "",
            "s" => {
                let text = stored.parse().ok().and_then(|index| self.strings.get(index));
                text.ok_or_else(|| Error::damaged("a cell refers to a text that is missing"))?
            }
            "b" if matches!(stored, "0" | "false") => "FALSE",
            "b" => "TRUE",
            // Excel stores an error beside such a value, for programs that do not know it.
            "e" if stored == "#VALUE!" && cell.attribute("vm").is_some() => "[Picture or linked data, not read]",
            "e" | "d" => stored,
            _ => return Ok(CellValue::Number(stored.into())),
        };
        Ok(CellValue::Text(text.into()))
    }
}

/// Of cells that were filled with one formula, only the first has its text.
fn formula_text(formula: &Element) -> String {
    if formula.text.is_empty() {
        return "=(a formula filled from an earlier cell)".to_owned();
    }
    format!("={}", formula.text)
}

/// The column of an address such as `AB12`, counted from 1.
pub fn column_of(address: &str) -> Option<u32> {
    let letters = address.trim_end_matches(|character: char| character.is_ascii_digit());
    if !(1..=MAX_COLUMN_LETTERS).contains(&letters.len()) || !letters.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    Some(letters.bytes().fold(0, |column, letter| column * 26 + u32::from(letter.to_ascii_uppercase() - b'A') + 1))
}

/// The column and the row of such an address.
pub fn place_of(address: &str) -> Option<(u32, u32)> {
    let row = address.trim_start_matches(|character: char| character.is_ascii_alphabetic());
    Some((column_of(address)?, row.parse().ok()?))
}
