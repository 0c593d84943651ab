//! Lists what its attachment `lists` says, as a plugin made of a package does. It uses the contract without the SDK.
//!
//! The attachment is a JSON object with `tools`, `prompts`, `resources` and `instructions`. An instance prints a line to
//! the operator's log when it first lists, so that a test can count listings.
//!
//! | variable | what it does to a listing |
//! | --- | --- |
//! | `LISTS` | Its JSON takes the place of the attachment's, key by key |
//! | `NEEDS_FILE` | Fails unless this file can be read |
//! | `NAMES_TENANT` | Adds a resource with the tenant's name |
//! | `TOKEN` | Takes the place of `TOKEN` in the instructions |
//!
//! The tools `size` and `read` call those functions of `attachments`, and `change` reports a change of the tools.
//! Any other returns its arguments.
#![cfg(target_family = "wasm")]

use exports::toolbay::plugin::{introduction, prompts, resources, tools};
use serde_json::{Map, Value, json};
use std::env::var;
use std::sync::LazyLock;
use toolbay::plugin::types::{Body, Content, Document, Stop};
use toolbay::plugin::{attachments, context};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "
        package test:packaged;
        world packaged {
            include toolbay:plugin/tool-plugin@0.1.0;
            import toolbay:plugin/attachments@0.1.0;
            export toolbay:plugin/prompts@0.1.0;
            export toolbay:plugin/resources@0.1.0;
            export toolbay:plugin/introduction@0.1.0;
        }
    ",
    world: "test:packaged/packaged",
    generate_all,
});

static LISTS: LazyLock<Value> = LazyLock::new(|| {
    eprintln!("an instance lists");
    let size = attachments::size("lists").expect("there is an attachment");
    let attached = attachments::read("lists", 0, size as u32);
    let mut lists: Map<String, Value> = serde_json::from_slice(&attached).expect("the attachment is an object");
    if let Ok(replacements) = var("LISTS") {
        lists.extend(serde_json::from_str::<Map<String, Value>>(&replacements).expect("LISTS is an object"));
    }
    lists.into()
});

fn listed(key: &str) -> impl Iterator<Item = &'static Value> {
    LISTS[key].as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

struct Packaged;

impl tools::Guest for Packaged {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        let tool = |given: &Value| tools::Tool {
            name: text(&given["name"]),
            description: text(&given["description"]),
            input_schema: given["inputSchema"].to_string(),
            output_schema: given.get("outputSchema").map(Value::to_string),
            extra: given.get("extra").map(Value::to_string),
        };
        let tools = listed("tools").map(tool).collect();
        if let Ok(path) = var("NEEDS_FILE") {
            std::fs::read(path).map_err(|error| format!("its file cannot be read: {error}"))?;
        }
        Ok(tools)
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        let arguments: Value = serde_json::from_str(&arguments).expect("the host sends JSON");
        let attachment = text(&arguments["name"]);
        let number = |key: &str| arguments[key].as_u64().expect("it is a number");
        let structured = match name.as_str() {
            "size" => json!({"size": attachments::size(&attachment)}),
            "read" => {
                let bytes = attachments::read(&attachment, number("offset"), number("length") as u32);
                json!({"text": String::from_utf8_lossy(&bytes)})
            }
            "change" => {
                context::changed(&context::Change::Tools);
                json!({})
            }
            _ => arguments,
        };
        Ok(tools::Output {
            content: Vec::new(),
            structured: Some(structured.to_string()),
            is_error: false,
            extra: None,
        })
    }
}

impl prompts::Guest for Packaged {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        let prompt = |name: &Value| {
            let topic = prompts::Parameter { name: "topic".into(), description: None, required: true, extra: None };
            prompts::Prompt { name: text(name), description: None, parameters: vec![topic], extra: None }
        };
        Ok(listed("prompts").map(prompt).collect())
    }

    fn get_prompt(name: String, _arguments: String) -> Result<prompts::Conversation, Stop> {
        let message = prompts::Message { role: prompts::Role::User, content: Content::Text(name) };
        Ok(prompts::Conversation { messages: vec![message], extra: None })
    }
}

impl resources::Guest for Packaged {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        let mut uris: Vec<_> = listed("resources").map(text).collect();
        if var("NAMES_TENANT").is_ok() {
            uris.push(format!("tenant:{}", context::tenant()));
        }
        let resource = |uri: String| resources::Listing {
            is_template: uri.contains('{'),
            name: uri.clone(),
            uri,
            description: None,
            mime_type: None,
            extra: None,
        };
        Ok(uris.into_iter().map(resource).collect())
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        let document = Document { body: Body::Text(uri.clone()), uri, mime_type: None, extra: None };
        Ok(resources::Reading { documents: vec![document], extra: None })
    }
}

impl introduction::Guest for Packaged {
    fn instructions() -> Result<String, String> {
        let instructions = text(&LISTS["instructions"]);
        Ok(instructions.replace("TOKEN", &var("TOKEN").unwrap_or_default()))
    }
}

export!(Packaged);
