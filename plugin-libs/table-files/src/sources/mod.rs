//! Turns each format into records.

mod json;
mod separated;
mod separator;
mod sheet;
mod text;

use crate::error::Error;
use crate::format;
use crate::options::Options;
use crate::record::{MAX_COLUMNS, Record};
use documents::{MergedCells, Workbook};
use json::JsonFile;
use separated::SeparatedFile;
use std::fs::File;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;
use text::TextFile;

/// Takes each record in turn, and says whether it wants more.
pub type UseRecord<'a> = &'a mut dyn FnMut(&mut Record) -> Result<ControlFlow<()>, Error>;

pub enum Source {
    Separated(SeparatedFile),
    Json(JsonFile),
    Workbook(Box<Workbook>),
}

impl Source {
    pub fn open(mut file: File, path: &Path, options: &Options) -> Result<Self, Error> {
        if format::is_workbook(&mut file, path)? {
            return Ok(Self::Workbook(Box::new(sheet::open(file)?)));
        }
        let text = TextFile::open(file, options.encoding.as_deref())?;
        if format::is_json(text.reader()?.peek()?, path)? {
            return Ok(Self::Json(JsonFile::new(text)));
        }
        Ok(Self::Separated(SeparatedFile::open(text, options)?))
    }

    /// Reads the records that start within these lines, but for empty ones, and returns a sheet's merged cells.
    pub fn scan(
        &mut self,
        sheet: usize,
        lines: RangeInclusive<u64>,
        use_record: UseRecord<'_>,
    ) -> Result<Vec<MergedCells>, Error> {
        // In JSON, an object with no values is a row all the same.
        let skips_empty_records = !matches!(self, Self::Json(_));
        let mut has_skipped = false;
        let mut use_unless_empty = |record: &mut Record| {
            if record.is_too_wide {
                return Err(Error(format!("{} goes beyond {MAX_COLUMNS} columns, which is the limit", record.place)));
            }
            if skips_empty_records && record.filled().next().is_none() {
                has_skipped = true;
                return Ok(ControlFlow::Continue(()));
            }
            record.follows_gap |= std::mem::take(&mut has_skipped);
            let flow = use_record(record);
            record.follows_gap = false;
            flow
        };
        match self {
            Self::Separated(file) => file.scan(lines, &mut use_unless_empty)?,
            Self::Json(file) => file.scan(lines, &mut use_unless_empty)?,
            Self::Workbook(workbook) => return sheet::scan(workbook, sheet, lines, &mut use_unless_empty),
        }
        Ok(Vec::new())
    }
}
