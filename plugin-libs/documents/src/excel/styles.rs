//! What each style that cells can have says of their values: the number format, and whether they are struck out.

use super::format::Format;
use crate::error::Error;
use crate::package::Package;
use crate::xml::Element;
use std::collections::{BTreeMap, BTreeSet};

/// Excel allows about 65,000 styles.
const MAX_STYLES: usize = 1 << 20;

struct Style {
    format_id: u32,
    font_id: usize,
}

pub struct Styles {
    all: Vec<Style>,
    struck_out_fonts: BTreeSet<usize>,
    formats: BTreeMap<u32, Format>,
    general: Format,
}

impl Styles {
    pub fn read(package: &mut Package<'_>, part: Option<&str>) -> Result<Self, Error> {
        let mut styles = Self {
            all: Vec::new(),
            struck_out_fonts: BTreeSet::new(),
            formats: BTreeMap::new(),
            general: Format::general(),
        };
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
                "fonts" => {
                    let mut id = 0;
                    while let Some(font) = reader.next_whole_child()? {
                        if font.switch("strike") == Some(true) {
                            styles.struck_out_fonts.insert(id);
                        }
                        id += 1;
                    }
                }
                "cellXfs" => {
                    while let Some(style) = reader.next_whole_child()? {
                        let format_id = style.number("numFmtId").unwrap_or(0);
                        styles.add(Style { format_id, font_id: style.number("fontId").unwrap_or(0) })?;
                    }
                }
                _ => reader.skip()?,
            }
        }
        reader.finish()?;
        Ok(styles)
    }

    fn add(&mut self, style: Style) -> Result<(), Error> {
        if self.all.len() == MAX_STYLES {
            return Err(Error::damaged("it has more styles than Excel allows"));
        }
        self.formats.entry(style.format_id).or_insert_with(|| Format::built_in(style.format_id));
        self.all.push(style);
        Ok(())
    }

    pub fn format(&self, style: usize) -> &Format {
        self.all.get(style).and_then(|style| self.formats.get(&style.format_id)).unwrap_or(&self.general)
    }

    pub fn is_struck_out(&self, cell: &Element) -> bool {
        // Most workbooks have no such font, and then no cell's style need be looked up.
        if self.struck_out_fonts.is_empty() {
            return false;
        }
        let style = self.all.get(cell.number::<usize>("s").unwrap_or(0));
        style.is_some_and(|style| self.struck_out_fonts.contains(&style.font_id))
    }
}
