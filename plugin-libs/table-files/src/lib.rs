//! Reads CSV, TSV, JSON Lines and Excel files as typed tables.
//!
//! Start at [`TableFile`]. A table is read twice, and need not fit in memory. The first pass finds its header, its last
//! row and the type of each column, from all of its values. The second gives the rows. Whatever was skipped or assumed
//! is said in a note, and what a file leaves open is settled by one of the [`Options`].
//!
//! The module `sources` turns each format into records of cells, `layout` finds the table among the records, and
//! `values` says what the cells mean.

mod error;
mod file;
mod format;
mod kept_rows;
mod layout;
mod options;
mod record;
mod sources;
mod table;
mod values;
mod wording;

pub use error::Error;
pub use file::{Sheet, TableFile};
pub use format::has_table_ending;
pub use options::{DateOrder, DecimalMark, Options};
pub use table::{Column, ColumnType, Row, Table, Value};
