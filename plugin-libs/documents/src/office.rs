//! Finds out which kind of Office file this is, and hands it to its reader.

use crate::error::Error;
use crate::main_part::{OTHER_ARCHIVE, main_part};
use crate::output::Output;
use crate::package::Package;
use std::io::Cursor;

#[cfg(feature = "text")]
pub fn write(file: &[u8], output: &mut Output) -> Result<(), Error> {
    let mut package = Package::open(Cursor::new(file))?;
    let main_part = main_part(&mut package)?;
    match package.root_of(&main_part)?.name() {
        "document" => crate::word::write(&mut package, &main_part, output),
        "workbook" => crate::excel::write(&mut package, &main_part, output),
        "presentation" => Err(Error::OtherFormat { format: "a PowerPoint presentation", save_as: "PDF" }),
        _ => Err(OTHER_ARCHIVE),
    }
}

/// Says what a file in the old Office container is, by the names of the streams in it.
pub fn why_unreadable(file: &[u8]) -> Error {
    // The container's directory has an entry of 128 bytes for each stream, which begins with its name in UTF-16.
    let has_stream = |name: &str| {
        let name: Vec<u8> = name.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect();
        file.chunks(128).any(|entry| entry.starts_with(&name))
    };
    if has_stream("EncryptedPackage") {
        Error::Encrypted
    } else if has_stream("PowerPoint Document") {
        Error::OtherFormat { format: "in PowerPoint's old format (.ppt)", save_as: "PDF" }
    } else if has_stream("WordDocument") {
        Error::OtherFormat { format: "in Word's old format (.doc)", save_as: ".docx or PDF" }
    } else if has_stream("Workbook") || has_stream("Book") {
        Error::OtherFormat { format: "in Excel's old format (.xls)", save_as: ".xlsx" }
    } else {
        Error::NotADocument("a Microsoft compound file")
    }
}
