//! The plugin contract's functions, each as a request to the server.

use crate::mcp::{self, Fields, Purpose, Session};
use crate::{notes, pack, package};
use mcp_client::bindings::types::{Content, Stop};
use mcp_client::bindings::{completions, introduction, prompts, resources, tools};
use mcp_client::shapes;
use serde_json::{Value, json};
use std::cell::RefCell;

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

struct Plugin;

mcp_client::bindings::export!(Plugin with_types_in mcp_client::bindings);

/// The server starts at the instance's first operation.
fn with_session<T>(purpose: Purpose, work: impl FnOnce(&mut Session) -> T) -> T {
    SESSION.with_borrow_mut(|session| work(session.get_or_insert_with(|| Session::start(purpose))))
}

/// `kind` is `tools`, `prompts` or `resources`.
fn list(kind: &str, method: &str, key: &str) -> Result<Vec<Fields>, String> {
    if !package::is_attached() {
        return Ok(Vec::new());
    }
    with_session(Purpose::Listing, |session| {
        // Some servers have tools and do not say so, and clients ask them all the same.
        if kind != "tools" && !session.can(&format!("/{kind}")) {
            return Ok(Vec::new());
        }
        let entries = session.list(method, key);
        notes::show_only_on_failure();
        entries
    })
}

fn call(method: &str, params: &str) -> Result<Fields, Stop> {
    with_session(Purpose::Call, |session| session.request(method, params, Purpose::Call))
}

fn name_and_arguments(name: String, arguments: &str) -> String {
    format!(r#"{{"name":{},"arguments":{arguments}}}"#, Value::from(name))
}

impl tools::Guest for Plugin {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        if !package::is_attached() {
            return Ok(vec![pack::definition()]);
        }
        Ok(list("tools", "tools/list", "tools")?.into_iter().map(shapes::tool).collect())
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        if !package::is_attached() {
            pack::run(&arguments).map_err(|error| Stop::Failed(format!("{error:#}")))?;
            return Ok(tools::Output { content: Vec::new(), structured: None, is_error: false, extra: None });
        }
        let result = call("tools/call", &name_and_arguments(name, &arguments))?;
        let mut output = shapes::tool_output(result).map_err(mcp::failure)?;
        notes::show_if_named_in(&arguments);
        for block in &output.content {
            if let Content::Text(text) = block {
                notes::show_if_named_in(text);
            }
        }
        for note in notes::take(output.is_error) {
            let has_note = |block: &Content| matches!(block, Content::Text(text) if text.contains(&note));
            if !output.content.iter().any(has_note) {
                output.content.push(Content::Text(note));
            }
        }
        Ok(output)
    }
}

impl prompts::Guest for Plugin {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        Ok(list("prompts", "prompts/list", "prompts")?.into_iter().map(shapes::prompt).collect())
    }

    fn get_prompt(name: String, arguments: String) -> Result<prompts::Conversation, Stop> {
        let result = call("prompts/get", &name_and_arguments(name, &arguments))?;
        let conversation = shapes::conversation(result).map_err(mcp::failure)?;
        notes::write_to_log();
        Ok(conversation)
    }
}

impl resources::Guest for Plugin {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        let mut entries = list("resources", "resources/list", "resources")?;
        entries.extend(list("resources", "resources/templates/list", "resourceTemplates")?);
        Ok(entries.into_iter().map(shapes::listing).collect())
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        let params = json!({"uri": uri}).to_string();
        let reading = shapes::reading(call("resources/read", &params)?).map_err(mcp::failure)?;
        with_session(Purpose::Call, |session| session.subscribe(&uri));
        notes::write_to_log();
        Ok(reading)
    }
}

impl completions::Guest for Plugin {
    fn complete(
        target: completions::Target,
        argument: String,
        typed: String,
        others: String,
    ) -> Result<Vec<String>, Stop> {
        let params = shapes::completion_params(target, &argument, &typed, &others).rest().expect("it has fields");
        let result = with_session(Purpose::Completion, |session| {
            session.request("completion/complete", &params, Purpose::Completion)
        })?;
        notes::write_to_log();
        Ok(shapes::completion_values(result))
    }
}

impl introduction::Guest for Plugin {
    fn instructions() -> Result<String, String> {
        if !package::is_attached() {
            return Ok(String::new());
        }
        Ok(with_session(Purpose::Listing, |session| session.instructions.clone()))
    }
}
