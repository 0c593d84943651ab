//! Gives the value of cells that are merged down a column to each of their rows. The file has it only in the first.

use super::body::Body;
use crate::record::{Origin, Record};
use crate::table::{Column, ColumnType};
use crate::wording::quoted;
use documents::MergedCells;
use std::collections::BTreeMap;

/// The merged ranges of each column that has any, by the column's place in a record.
#[derive(Clone, Default)]
pub struct FillDown(BTreeMap<usize, MergedColumn>);

#[derive(Clone, Default)]
struct MergedColumn {
    /// The last row of each range, by its first.
    ranges: BTreeMap<u64, u64>,
    /// The value of the latest range, and its last row.
    value: String,
    origin: Origin,
    last_row: u64,
}

impl FillDown {
    /// Numbers are not repeated, since a sum would then count them several times.
    pub fn plan(merged: Vec<MergedCells>, body: &Body, columns: &mut [Column]) -> Self {
        let mut plan = Self::default();
        for range in merged {
            let first_row = u64::from(range.first_row);
            if range.last_row > range.first_row && first_row >= body.first_line && body.lines.contains(&first_row) {
                let column = plan.0.entry(range.first_column as usize - 1).or_default();
                column.ranges.insert(first_row, range.last_row.into());
            }
        }
        for column in columns.iter_mut() {
            let Some(first_row) = plan.0.get(&column.place).and_then(|merged| merged.ranges.keys().next()) else {
                continue;
            };
            let start = format!("Column {} has merged cells, as in row {first_row}", quoted(&column.name));
            if matches!(column.kind, ColumnType::Integer | ColumnType::Real | ColumnType::Decimal) {
                column.notes.push(format!("{start}. Their first row has the number, and the others have NULL."));
                plan.0.remove(&column.place);
            } else {
                column.notes.push(format!("{start}. Each of their rows has the value."));
            }
        }
        plan
    }

    /// Takes each row in turn.
    pub fn apply(&mut self, record: &mut Record) {
        for (place, column) in &mut self.0 {
            let cell = record.cell(*place);
            if let Some(last_row) = column.ranges.get(&record.place.line) {
                column.value = cell.written.to_owned();
                column.origin = cell.origin;
                column.last_row = *last_row;
            } else if record.place.line <= column.last_row && cell.written.is_empty() {
                record.set(*place, &column.value, column.origin);
            }
        }
    }
}
