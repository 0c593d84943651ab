//! Keeps the records of a sheet from the first pass for the second, since parsing XML takes most of a pass's time.

use crate::record::Record;

const MAX_KEPT_BYTES: usize = 48 << 20;

pub struct KeptRows {
    pub sheet: usize,
    /// It is `None` once they have become too many.
    pub records: Option<Vec<Record>>,
    bytes: usize,
}

impl KeptRows {
    pub fn new(sheet: usize) -> Self {
        Self { sheet, records: Some(Vec::new()), bytes: 0 }
    }

    pub fn add(&mut self, record: &Record) {
        let Some(records) = &mut self.records else { return };
        self.bytes += record.memory();
        if self.bytes > MAX_KEPT_BYTES {
            self.records = None;
        } else {
            records.push(record.clone());
        }
    }
}
