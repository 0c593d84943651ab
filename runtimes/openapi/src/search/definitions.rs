//! What a client is told of the four tools.

use super::areas;
use super::entries::Entries;
use crate::api::{API_KEY, Api};
use crate::archive::Archive;
use crate::operation::Heading;
use result_budget::excerpt;
use toolbay_sdk::{Result, Value, json};
use web_api::answer::Narrowing;

pub const SEARCH: &str = "search_operations";
pub const DESCRIBE: &str = "describe_operation";
pub const READ: &str = "read_operation";
pub const CHANGE: &str = "change_operation";
pub const TOOL_NAMES: [&str; 4] = [SEARCH, DESCRIBE, READ, CHANGE];

/// The argument that names an operation. The host reads it too, and judges the call by that name.
pub const OPERATION_ARGUMENT: &str = "operation";
const MARK: &str = "toolbay/operations";
/// Some clients refuse a longer description, and others cut it.
const MAX_DESCRIPTION_BYTES: usize = 1024;

/// The tools that stand for these operations, in MCP's JSON.
pub fn tools(archive: &Archive, served: &[Heading]) -> Result<Vec<Value>> {
    let api: Api = archive.get(API_KEY).expect("every archive tells of its API");
    let api_name = name_of(&api);
    let (reading, changing): (Vec<&Heading>, Vec<&Heading>) = served.iter().partition(|heading| heading.is_read_only());
    let areas = areas::served(archive, &mut Entries::new(archive)?);

    let mut tools = vec![search_tool(&api_name, served.len(), &areas), describe_tool(&api_name)];
    if !reading.is_empty() {
        let mut description = format!("Calls an operation of {api_name} that only reads (GET). Find it with {SEARCH}.");
        if changing.is_empty() {
            description += " No operation that changes anything is served.";
        }
        tools.push(call_tool(READ, "Read", &description, "GET", &reading));
    }
    if !changing.is_empty() {
        let description = format!(
            "Calls an operation of {api_name} that may create, change or delete something (POST, PUT, PATCH, DELETE). \
             Find it with {SEARCH}."
        );
        tools.push(call_tool(CHANGE, "Make a change", &description, "POST", &changing));
    }
    Ok(tools)
}

fn name_of(api: &Api) -> String {
    let title = api.title.split_whitespace().collect::<Vec<_>>().join(" ");
    if title.is_empty() { "this API".into() } else { format!("\"{}\"", excerpt(&title)) }
}

fn search_tool(api_name: &str, count: usize, areas: &[(String, usize)]) -> Value {
    const MORE: &str = ", and more.";
    let mut description = format!(
        "Finds which of the {count} operations of {api_name} does a task. Start here. Each result has the operation's \
         name and main arguments, which is enough for a simple call. With no arguments, it lists the tags. Tags:"
    );
    let mut ending = ".";
    for (index, (area, _)) in areas.iter().enumerate() {
        let item = if index == 0 { format!(" {area}") } else { format!(", {area}") };
        if description.len() + item.len() + MORE.len() > MAX_DESCRIPTION_BYTES {
            ending = MORE;
            break;
        }
        description += &item;
    }
    description += ending;
    let properties = json!({
        "query": {"type": "string", "description": "The task in a few words, in the API's language: a verb and a thing."},
        "tag": {"type": "string", "description": "Only operations with this tag. With no query, all of them."},
        "offset": {"type": "integer", "minimum": 0, "description": "How many results to skip."},
    });
    json!({
        "name": SEARCH,
        "title": "Search operations",
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
        "_meta": {MARK: {}},
    })
}

fn describe_tool(api_name: &str) -> Value {
    let properties = json!({
        OPERATION_ARGUMENT: operation_property(),
        "offset": {"type": "integer", "minimum": 0, "description": "Where a cut description goes on."},
    });
    json!({
        "name": DESCRIBE,
        "title": "Describe an operation",
        "description": format!("Gives the documentation of an operation of {api_name}: all of its arguments, and its answer's fields."),
        "inputSchema": {"type": "object", "properties": properties, "required": [OPERATION_ARGUMENT]},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
        "_meta": {MARK: {"argument": OPERATION_ARGUMENT}},
    })
}

/// `method` is typical of the operations, and decides how their answers can be narrowed.
fn call_tool(name: &str, title: &str, description: &str, method: &str, operations: &[&Heading]) -> Value {
    let is_read_only = web_api::is_reading(method);
    // Some clients want `properties` in every object's schema.
    let arguments = json!({
        "type": "object",
        "properties": {},
        "additionalProperties": true,
        "description": "The operation's arguments, by name.",
    });
    let mut properties = serde_json::Map::new();
    properties.insert(OPERATION_ARGUMENT.into(), operation_property());
    properties.insert("arguments".into(), arguments);
    properties.extend(Narrowing::properties(method));
    let names: Vec<&str> = operations.iter().map(|heading| heading.name.as_str()).collect();
    json!({
        "name": name,
        "title": title,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": [OPERATION_ARGUMENT]},
        "annotations": {"readOnlyHint": is_read_only, "destructiveHint": !is_read_only, "openWorldHint": true},
        "_meta": {MARK: {"argument": OPERATION_ARGUMENT, "runs": names}},
    })
}

fn operation_property() -> Value {
    json!({"type": "string", "description": "The operation's name, as a search gives it."})
}
