//! The tools of an API: one for each operation, or those of `search` where there are too many.

use crate::archive::Archive;
use crate::document::shorten;
use crate::operation::{Documentation, Heading, Operation, documentation_key, operation_key};
use crate::{request, search, served};
use toolbay_sdk::{Error, Output, Result, Value, json};
use web_api::answer::Narrowing;

/// With more operations than this, their definitions would take too much of a model's context.
const MAX_LISTED_OPERATIONS: usize = 40;
/// Some clients refuse a longer description, and others cut it.
const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_TITLE_BYTES: usize = 100;

pub fn list(archive: &Archive) -> Result<Vec<Value>> {
    let headings = served::headings(archive)?;
    if headings.len() > MAX_LISTED_OPERATIONS {
        return search::tools(archive, &headings);
    }
    let mut tools = Vec::new();
    for heading in &headings {
        let operation = archive.get(&operation_key(&heading.name)).expect("each heading has an operation");
        let documentation = archive.get(&documentation_key(&heading.name)).expect("each operation is documented");
        tools.push(definition(archive, &operation, documentation));
    }
    Ok(tools)
}

/// The host calls only what was listed, and no operation has the name of one of `search`'s tools.
pub fn call(archive: &Archive, name: &str, arguments: &str) -> Result<Output> {
    if search::TOOL_NAMES.contains(&name) {
        return search::call(archive, name, arguments);
    }
    let operation: Operation = archive.get(&operation_key(name)).ok_or_else(Error::not_found)?;
    request::call(archive, &operation, arguments)
}

fn definition(archive: &Archive, operation: &Operation, documentation: Documentation) -> Value {
    let heading = &operation.heading;
    let mut input_schema = request::input_schema(archive, operation, documentation.input_schema);
    for (name, schema) in Narrowing::properties(&heading.method) {
        input_schema["properties"][name] = schema;
    }
    let is_read_only = heading.is_read_only();
    // A POST can cancel or merge as well as add, so only a method that reads is sure to destroy nothing.
    let annotations = json!({
        "readOnlyHint": is_read_only,
        "destructiveHint": !is_read_only,
        "idempotentHint": is_read_only || matches!(heading.method.as_str(), "PUT" | "DELETE" | "TRACE"),
        "openWorldHint": true,
    });
    json!({
        "name": heading.name,
        "title": title(heading),
        "description": description(heading, &documentation.description),
        "inputSchema": input_schema,
        "annotations": annotations,
    })
}

fn title(heading: &Heading) -> String {
    let words: Vec<&str> = heading.summary.split_whitespace().collect();
    if words.is_empty() {
        return shorten(&format!("{} {}", heading.method, heading.path), MAX_TITLE_BYTES);
    }
    shorten(&words.join(" "), MAX_TITLE_BYTES)
}

fn description(heading: &Heading, details: &str) -> String {
    let mut first_line = format!("{} {}", heading.method, heading.path);
    let summary = heading.summary.trim();
    let details = details.trim();
    if !details.starts_with(summary.trim_end_matches(['.', '…'])) {
        first_line = format!("{summary} ({first_line})");
    }
    if heading.is_deprecated {
        first_line = format!("Deprecated. {first_line}");
    }
    shorten(format!("{first_line}\n{details}").trim_end(), MAX_DESCRIPTION_BYTES)
}
