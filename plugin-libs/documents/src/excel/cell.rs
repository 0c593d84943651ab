//! The text of one cell, and its place.

use super::dates::Epoch;
use super::strings::{self, SharedStrings};
use super::styles::Styles;
use crate::error::Error;
use crate::xml::Element;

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

impl CellReader {
    pub fn text(&self, cell: &Element) -> Result<String, Error> {
        let value = self.value(cell)?;
        // Where a text's runs say which of them are struck out, they overrule the cell's font.
        if self.styles.is_struck_out(cell) && !value.is_empty() && !value.contains("~~") {
            return Ok(format!("~~{value}~~"));
        }
        Ok(value)
    }

    fn value(&self, cell: &Element) -> Result<String, Error> {
        let kind = cell.attribute("t").unwrap_or_default();
        if let Some(inline) = cell.child("is") {
            return Ok(strings::rich_text(inline));
        }
        let value = cell.child("v").map(|value| value.text.as_str());
        let stored = value.unwrap_or_default().trim();
        if let Some(formula) = cell.child("f") {
            let gave_empty_text = kind == "str" && value.is_some() && !self.awaits_calculation;
            if stored.is_empty() && !gave_empty_text {
                return Ok(format!("{} [not calculated]", formula_text(formula)));
            }
            if stored == "0" && self.awaits_calculation && matches!(&*kind, "" | "n") {
                return Ok(format!("{} {PERHAPS_NOT_CALCULATED}", formula_text(formula)));
            }
        }
        let text = match &*kind {
            "str" | "inlineStr" => strings::unescape(value.unwrap_or_default()),
            _ if stored.is_empty() => String::new(),
            "s" => {
                let text = stored.parse().ok().and_then(|index| self.strings.get(index));
                text.ok_or_else(|| Error::damaged("a cell refers to a text that is missing"))?.to_owned()
            }
            "b" => if matches!(stored, "0" | "false") { "FALSE" } else { "TRUE" }.to_owned(),
            // Excel stores an error beside such a value, for programs that do not know it.
            "e" if stored == "#VALUE!" && cell.attribute("vm").is_some() => {
                "[Picture or linked data, not read]".to_owned()
            }
            "e" | "d" => stored.to_owned(),
            _ => self.styles.format(cell.number("s").unwrap_or(0)).apply(stored, self.epoch),
        };
        Ok(text)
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
