//! The tool that gives one operation's documentation.

use super::definitions::{CHANGE, READ};
use crate::archive::Archive;
use crate::operation::{Documentation, Heading, Operation, documentation_key};
use crate::request;
use result_budget::Budget;
use toolbay_sdk::{Error, Result};

/// `offset` counts bytes.
pub fn describe(archive: &Archive, operation: &Operation, offset: usize) -> Result<String> {
    let whole = whole_text(&operation.heading, &documentation_of(archive, operation));
    if offset >= whole.len() {
        let message = format!("`offset` is past the end of the description, which has {} bytes", whole.len());
        return Err(Error::invalid_arguments(message));
    }
    let start = whole.floor_char_boundary(offset);
    let part = Budget::for_result()?.take_start(&whole[start..]);
    let end = start + part.len();
    if end == whole.len() {
        return Ok(part.into());
    }
    Ok(format!("{part}\n[Cut at byte {end} of {}. For the rest, call again with offset={end}.]", whole.len()))
}

/// It leaves out the arguments that the plugin's settings supply.
pub fn documentation_of(archive: &Archive, operation: &Operation) -> Documentation {
    let key = documentation_key(&operation.heading.name);
    let documentation: Documentation = archive.get(&key).expect("each operation is documented");
    let input_schema = request::input_schema(archive, operation, documentation.input_schema);
    Documentation { input_schema, ..documentation }
}

fn whole_text(heading: &Heading, documentation: &Documentation) -> String {
    let Heading { name, method, path, summary, is_deprecated } = heading;
    let tool = if heading.is_read_only() { READ } else { CHANGE };
    let mut paragraphs = vec![format!("{name}: {method} {path}\nCall it with {tool}.")];
    if *is_deprecated {
        paragraphs.push("It is deprecated.".into());
    }
    if !documentation.description.starts_with(summary.as_str()) {
        paragraphs.push(summary.clone());
    }
    if !documentation.description.is_empty() {
        paragraphs.push(documentation.description.clone());
    }
    paragraphs.push(format!("The schema of its arguments:\n{}", documentation.input_schema));
    if !documentation.answer_outline.is_empty() {
        paragraphs.push(format!("Its answer:\n{}", documentation.answer_outline));
    }
    paragraphs.join("\n\n")
}
