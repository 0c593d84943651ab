//! Turns PDF, Word (`.docx`) and Excel (`.xlsx`) files into text for a model.
//!
//! Ask [`Kind::of`] about the start of a file. If it names a kind, give the whole file to [`start_of_text`], which
//! stops once it has what the caller will show, or to [`to_text`]. The same file always gives the same text, so a
//! caller can hand it out in parts, by lines or by characters. Whatever could not be read is named in the text, in
//! square brackets.
//!
//! [`Workbook`] gives the cells of an Excel file as values instead. A caller that needs no more than that can turn
//! the feature `text` off, and with it the readers of PDF and Word.

#![cfg_attr(not(feature = "text"), allow(dead_code, unused_imports))]

mod drawings;
mod error;
mod excel;
mod kind;
mod limits;
mod main_part;
mod notation;
mod office;
mod output;
mod package;
#[cfg(feature = "text")]
mod pdf;
pub mod roman;
#[cfg(feature = "text")]
mod symbols;
#[cfg(feature = "text")]
mod word;
mod xml;

pub use error::Error;
pub use excel::{CellValue, MergedCells, SheetEntry, SheetRow, Workbook};
pub use kind::Kind;
pub use limits::MAX_FILE_BYTES;
pub use notation::letters;
pub use office::why_unreadable as why_old_office_is_unreadable;
pub use output::{Enough, Text};

use output::Output;

/// The whole text of a document. Its lines end in `\n`.
#[cfg(feature = "text")]
pub fn to_text(kind: Kind, file: Vec<u8>) -> Result<String, Error> {
    Ok(start_of_text(kind, file, Enough::Everything)?.text)
}

/// The start of what [`to_text`] gives. It ends with a whole line, and has more than `enough` unless it is the whole.
///
/// The first pages of a long document take a small part of the time that all of it takes.
#[cfg(feature = "text")]
pub fn start_of_text(kind: Kind, file: Vec<u8>, enough: Enough) -> Result<Text, Error> {
    if file.len() > MAX_FILE_BYTES {
        return Err(Error::FileTooLarge);
    }
    let mut output = Output::new(enough);
    match kind {
        Kind::Pdf => pdf::write(file, &mut output)?,
        Kind::Zip => office::write(&file, &mut output)?,
        Kind::OldOffice => return Err(office::why_unreadable(&file)),
    }
    Ok(output.finish())
}
