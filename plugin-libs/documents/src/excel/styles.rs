//! The number format of each style that cells can have.

use super::format::Format;
use crate::error::Error;
use crate::package::Package;
use std::collections::BTreeMap;

/// Excel allows about 65,000 styles.
const MAX_STYLES: usize = 1 << 20;

pub struct Styles {
    /// The id of each style's format.
    format_ids: Vec<u32>,
    formats: BTreeMap<u32, Format>,
    general: Format,
}

impl Styles {
    pub fn read(package: &mut Package<'_>, part: Option<&str>) -> Result<Self, Error> {
        let mut styles = Self { format_ids: Vec::new(), formats: BTreeMap::new(), general: Format::general() };
        let Some(part) = part else { return Ok(styles) };
        let (mut reader, _) = package.read(part)?;
        while let Some(list) = reader.next_child()? {
            match list.name() {
                "numFmts" => {
                    for format in reader.complete(list)?.children {
                        if let (Some(id), Some(code)) = (format.number("numFmtId"), format.attribute("formatCode")) {
                            styles.formats.insert(id, Format::parse(&code));
                        }
                    }
                }
                "cellXfs" => {
                    while let Some(style) = reader.next_whole_child()? {
                        styles.add(style.number("numFmtId").unwrap_or(0))?;
                    }
                }
                _ => reader.skip()?,
            }
        }
        reader.finish()?;
        Ok(styles)
    }

    fn add(&mut self, format_id: u32) -> Result<(), Error> {
        if self.format_ids.len() == MAX_STYLES {
            return Err(Error::damaged("it has more styles than Excel allows"));
        }
        self.format_ids.push(format_id);
        self.formats.entry(format_id).or_insert_with(|| Format::built_in(format_id));
        Ok(())
    }

    pub fn format(&self, style: usize) -> &Format {
        self.format_ids.get(style).and_then(|id| self.formats.get(id)).unwrap_or(&self.general)
    }
}
