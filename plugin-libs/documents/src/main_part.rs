//! Finds the part of an Office file that all others hang from, or says which other kind of archive it is.

use crate::error::Error;
use crate::package::Package;

pub const OTHER_ARCHIVE: Error = Error::NotADocument("a ZIP archive");

pub fn main_part(package: &mut Package<'_>) -> Result<String, Error> {
    if package.has("mimetype") && package.has("content.xml") {
        return Err(Error::OtherFormat { format: "an OpenDocument file", save_as: ".docx, .xlsx or PDF" });
    }
    let relationships = package.relationships("")?;
    let main_part = relationships.targets("officeDocument").next().ok_or(OTHER_ARCHIVE)?;
    if main_part.ends_with(".bin") {
        return Err(Error::OtherFormat { format: "a binary Excel workbook (.xlsb)", save_as: ".xlsx" });
    }
    Ok(main_part.to_owned())
}
