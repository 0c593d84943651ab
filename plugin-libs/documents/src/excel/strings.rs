//! The texts of cells, which a workbook keeps in one list for all its sheets.

use crate::error::Error;
use crate::limits::MAX_TEXT_BYTES;
use crate::notation::Script;
use crate::package::Package;
use crate::xml::Element;

/// There may be millions, so they are kept end to end in one string.
#[derive(Default)]
pub struct SharedStrings {
    all: String,
    ends: Vec<u32>,
}

impl SharedStrings {
    pub fn read(package: &mut Package<'_>, part: Option<&str>) -> Result<Self, Error> {
        let mut strings = Self::default();
        let Some(part) = part else { return Ok(strings) };
        package.for_each_child(part, |item| {
            let text = rich_text(&item);
            if strings.all.len() + text.len() + size_of_val(&strings.ends[..]) > MAX_TEXT_BYTES {
                return Err(Error::TextTooLong);
            }
            strings.all += &text;
            strings.ends.push(strings.all.len() as u32);
            Ok(())
        })?;
        strings.all.shrink_to_fit();
        Ok(strings)
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Some(&self.all[start as usize..end as usize])
    }
}

/// Text that may be in runs of different formats. The reading that Excel stores for Japanese is no part of it.
pub fn rich_text(item: &Element) -> String {
    let mut text = String::new();
    for child in &item.children {
        match child.name() {
            "t" => text += &unescape(&child.text),
            "r" => {
                let properties = child.child("rPr");
                let alignment = properties.and_then(|properties| properties.property("vertAlign"));
                let script = Script::from_alignment(&alignment.unwrap_or_default());
                let is_struck_out = properties.and_then(|properties| properties.switch("strike")) == Some(true);
                let strike = if is_struck_out { "~~" } else { "" };
                text += &[strike, script.opening(), &rich_text(child), script.closing(), strike].concat();
            }
            _ => {}
        }
    }
    text
}

/// Excel writes a character that XML cannot hold as `_x000D_`.
pub fn unescape(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("_x") {
        text += before;
        if let Some(character) = escaped_character(after) {
            text.push(character);
            rest = &after["000D_".len()..];
        } else {
            text += "_x";
            rest = after;
        }
    }
    text + rest
}

fn escaped_character(text: &str) -> Option<char> {
    let digits = text.get(.."000D_".len())?.strip_suffix('_')?;
    if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_escape_is_undone_and_only_once() {
        assert_eq!(unescape("a_x000D_b _x005F_x000D_ max_x _x12_ _xéé_"), "a\rb _x000D_ max_x _x12_ _xéé_");
    }
}
