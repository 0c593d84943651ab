//! Writes every sheet of a workbook under its name, and then the names that it defines.

use super::cell::CellReader;
use super::dates::Epoch;
use super::sheet;
use super::strings::{self, SharedStrings};
use super::styles::Styles;
use crate::error::Error;
use crate::output::Output;
use crate::package::Package;
use crate::xml::Element;

/// A sheet, as the workbook lists it.
pub struct SheetEntry {
    pub name: String,
    pub is_hidden: bool,
    /// The part that has its cells.
    pub(super) part: Option<String>,
}

/// All that must be known before a sheet is read.
pub struct Contents {
    pub workbook: Element,
    pub sheets: Vec<SheetEntry>,
    pub cells: CellReader,
}

impl Contents {
    pub fn read(package: &mut Package<'_>, main_part: &str) -> Result<Self, Error> {
        let parts = package.relationships(main_part)?;
        let workbook = package.read_whole(main_part)?;
        let is_set = |section, setting| workbook.child(section).is_some_and(|section| section.is_true(setting));
        let cells = CellReader {
            strings: SharedStrings::read(package, parts.targets("sharedStrings").next())?,
            styles: Styles::read(package, parts.targets("styles").next())?,
            epoch: if is_set("workbookPr", "date1904") { Epoch::Year1904 } else { Epoch::Year1900 },
            awaits_calculation: is_set("calcPr", "fullCalcOnLoad"),
        };
        let mut sheets = Vec::new();
        for entry in workbook.descendants("sheet") {
            sheets.push(SheetEntry {
                name: strings::unescape(&entry.attribute("name").unwrap_or_default()),
                is_hidden: matches!(entry.attribute("state").as_deref(), Some("hidden" | "veryHidden")),
                part: entry.attribute("id").and_then(|id| parts.with_id(&id)).map(|part| part.target.clone()),
            });
        }
        if sheets.is_empty() {
            return Err(Error::damaged("it has no sheets"));
        }
        Ok(Self { workbook, sheets, cells })
    }
}

pub fn write(package: &mut Package<'_>, main_part: &str, output: &mut Output) -> Result<(), Error> {
    let Contents { workbook, sheets, cells } = Contents::read(package, main_part)?;
    for (index, entry) in sheets.iter().enumerate() {
        if output.should_stop() {
            return Ok(());
        }
        let state = if entry.is_hidden { ", hidden" } else { "" };
        output.gap()?;
        output.line(&format!("[Sheet {} of {}{state}: {}]", index + 1, sheets.len(), entry.name))?;
        match &entry.part {
            Some(part) => sheet::write(package, part, &cells, output)?,
            None => output.line("[The file has no content for this sheet.]")?,
        }
    }
    if output.has_stopped() {
        return Ok(());
    }
    write_names(&workbook, output)
}

fn write_names(workbook: &Element, output: &mut Output) -> Result<(), Error> {
    let mut lines = Vec::new();
    for definition in workbook.descendants("definedName") {
        let name = definition.attribute("name").unwrap_or_default();
        // Excel keeps print areas and filters under names of its own.
        if !name.starts_with("_xlnm.") && !definition.is_true("hidden") {
            lines.push(format!("[Name {name}: {}]", definition.text));
        }
    }
    if !lines.is_empty() {
        output.gap()?;
    }
    lines.iter().try_for_each(|line| output.line(line))
}
