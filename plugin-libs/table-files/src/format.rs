//! Tells the formats apart, and refuses those that cannot be read.

use crate::error::Error;
use documents::Kind;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

const JSON_ENDINGS: [&str; 3] = ["json", "jsonl", "ndjson"];
const OTHER_ENDINGS: [&str; 6] = ["csv", "tsv", "tab", "psv", "xlsx", "xlsm"];

const EXPORT: &str = "export it as CSV or JSON Lines first";
const UNPACK: &str = "unpack it first";
/// The first bytes of a format, what it is, and what to do about it.
const REFUSED: [(&[u8], &str, &str); 12] = [
    (b"PAR1\x15", "a Parquet file", EXPORT),
    (b"ARROW1\0", "an Arrow file", EXPORT),
    (b"Obj\x01", "an Avro file", EXPORT),
    (b"$FL2@", "an SPSS file", EXPORT),
    (b"<stata_dta>", "a Stata file", EXPORT),
    (b"\x89HDF", "an HDF5 file", EXPORT),
    (b"%PDF-", "a PDF", EXPORT),
    (b"\x1f\x8b", "compressed with gzip", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"BZh91AY", "compressed with bzip2", UNPACK),
    (b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
];

/// Whether a file's name says that it holds tables which can be read.
pub fn has_table_ending(path: &Path) -> bool {
    has_ending(path, &JSON_ENDINGS) || has_ending(path, &OTHER_ENDINGS)
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Whether the file is a workbook. If not, it is to be read as text. It is left at its start.
pub fn is_workbook(file: &mut File, path: &Path) -> Result<bool, Error> {
    let mut start = Vec::new();
    file.take(Kind::START_BYTES as u64).read_to_end(&mut start)?;
    if let Some((_, format, advice)) = REFUSED.iter().find(|(signature, ..)| start.starts_with(signature)) {
        return Err(Error(format!("it is {format}, which cannot be read as a table; {advice}")));
    }
    if start.is_empty() && has_ending(path, &["xlsx", "xlsm"]) {
        return Err(Error("it has no bytes at all; get it again".to_owned()));
    }
    let kind = Kind::of(&start);
    if kind == Some(Kind::OldOffice) {
        // Only the rest of such a file says whether it is an old workbook or an encrypted new one.
        file.take((documents::MAX_FILE_BYTES - start.len()) as u64).read_to_end(&mut start)?;
        return Err(documents::why_old_office_is_unreadable(&start).into());
    }
    file.rewind()?;
    Ok(kind == Some(Kind::Zip))
}

/// Whether a text that starts like this is JSON. If not, it is to be read as separated values.
pub fn is_json(start: &str, path: &Path) -> Result<bool, Error> {
    let start = start.trim_start();
    let first_line = start.lines().next().unwrap_or_default();
    if first_line.contains('\0') {
        return Err(Error(
            "its first line has NUL bytes, so it is binary, or else needs the option encoding=\"utf-16le\"".to_owned(),
        ));
    }
    let starts_with = |tag: &str| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    if ["<?xml", "<!doctype", "<html", "<table"].into_iter().any(starts_with) {
        return Err(Error(format!("it is HTML or XML, which cannot be read as a table; {EXPORT}")));
    }
    let first_item = start.strip_prefix('[').unwrap_or(start).trim_start();
    let has_object = first_item.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"'));
    Ok(has_object || has_ending(path, &JSON_ENDINGS))
}
