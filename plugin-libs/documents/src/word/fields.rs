//! Follows fields, such as dates, cross-references and old-style links and form controls.
//!
//! A field is a begin, an instruction, a separator, its result and an end, each in a run of its own. Only the result
//! is shown. Fields nest, and one may span many paragraphs.

use crate::limits::MAX_DEPTH;
use crate::xml::Element;

#[derive(Default)]
pub struct Fields {
    open: Vec<Field>,
}

#[derive(Default)]
struct Field {
    instruction: String,
    has_reached_result: bool,
}

impl Fields {
    /// Follows a begin, a separator or an end. A form control keeps its value in its begin, and that is returned.
    pub fn follow(&mut self, marker: &Element) -> Option<String> {
        match marker.attribute("fldCharType").as_deref() {
            Some("begin") if self.open.len() < MAX_DEPTH => self.open.push(Field::default()),
            Some("separate") => self.open.last_mut()?.has_reached_result = true,
            Some("end") => {
                self.open.pop();
            }
            _ => {}
        }
        value_of_control(marker.child("ffData")?)
    }

    pub fn add_to_instruction(&mut self, text: &str) {
        if let Some(field) = self.open.last_mut() {
            field.instruction += text;
        }
    }

    /// Whether text at this point is part of an instruction, as the result of a field inside one is.
    pub fn is_in_instruction(&self) -> bool {
        self.open.iter().any(|field| !field.has_reached_result)
    }

    /// Ends any instruction that is still open, so that a stray begin does not hide the rest of the document.
    pub fn end_paragraph(&mut self) {
        self.open.retain(|field| field.has_reached_result);
    }

    /// Where the text at this point links to.
    pub fn address(&self) -> Option<&str> {
        self.open.iter().find_map(|field| address_in(&field.instruction))
    }
}

/// The address in an instruction such as `HYPERLINK "https://example.com" \o "A tip"`.
pub fn address_in(instruction: &str) -> Option<&str> {
    let arguments = instruction.trim_start().strip_prefix("HYPERLINK")?.trim_start();
    if let Some(quoted) = arguments.strip_prefix('"') {
        return quoted.split('"').next();
    }
    // With a switch first, the link is to a place in this document.
    arguments.split_whitespace().next().filter(|word| !word.starts_with('\\'))
}

fn value_of_control(control: &Element) -> Option<String> {
    if let Some(check_box) = control.child("checkBox") {
        let is_checked = check_box.switch("checked").or(check_box.switch("default")) == Some(true);
        return Some(if is_checked { "☒" } else { "☐" }.to_owned());
    }
    let list = control.child("ddList")?;
    let chosen = list.number_property("result").or(list.number_property("default")).unwrap_or(0);
    Some(list.children_named("listEntry").nth(chosen)?.attribute("val")?.into_owned())
}
