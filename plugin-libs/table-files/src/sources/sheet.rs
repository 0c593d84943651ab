//! Reads a sheet of a workbook.

use super::UseRecord;
use crate::error::Error;
use crate::record::{self, MAX_RECORD_BYTES, Origin, Record};
use crate::wording::Place;
use documents::{CellValue, MergedCells, Workbook};
use std::fs::File;
use std::io::BufReader;
use std::ops::{ControlFlow, RangeInclusive};

const READ_BYTES: usize = 64 << 10;

pub fn open(file: File) -> Result<Workbook, Error> {
    Ok(Workbook::open(BufReader::with_capacity(READ_BYTES, file))?)
}

pub fn scan(
    workbook: &mut Workbook,
    sheet: usize,
    rows: RangeInclusive<u64>,
    use_record: UseRecord<'_>,
) -> Result<Vec<MergedCells>, Error> {
    let mut record = Record::default();
    workbook.read_sheet(sheet, |row| {
        let line = u64::from(row.number);
        record.follows_gap = line > record.place.line + 1;
        record.is_hidden = row.is_hidden;
        record.start(Place { line, is_in_sheet: true });
        row.read_cells(|column, value| add_cell(&mut record, column as usize - 1, value))?;
        // The rows after the last are read all the same, to reach the merged cells.
        if !rows.contains(&line) {
            return Ok(ControlFlow::Continue(()));
        }
        use_record(&mut record)
    })
}

fn add_cell(record: &mut Record, column: usize, value: CellValue<'_>) -> Result<(), Error> {
    match value {
        CellValue::Text(text) if text.is_empty() => {}
        CellValue::Text(text) => record.set(column, &text, Origin::Untyped),
        CellValue::Number(number) => record.set(column, &number, Origin::Number),
        CellValue::Uncalculated(formula) => record.set(column, &formula, Origin::Uncalculated),
    }
    if record.bytes() > MAX_RECORD_BYTES {
        return Err(record::too_long(record.place));
    }
    Ok(())
}
