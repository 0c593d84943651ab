//! The plugin contract's functions, each as a request to the server.

use super::session::Session;
use crate::{notes, results};
use mcp_client::bindings::types::Stop;
use mcp_client::bindings::{completions, introduction, prompts, resources, tools};
use mcp_client::client::Purpose;
use mcp_client::message::Fields;
use mcp_client::shapes;
use serde_json::{Value, json};
use std::cell::RefCell;

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

pub struct Server;

/// The server starts at the instance's first operation.
fn with_session<T>(purpose: Purpose, work: impl FnOnce(&mut Session) -> T) -> T {
    SESSION.with_borrow_mut(|session| work(session.get_or_insert_with(|| Session::start(purpose))))
}

/// `kind` is `tools`, `prompts` or `resources`.
fn list(kind: &str, method: &str, key: &str) -> Result<Vec<Fields>, String> {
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

impl tools::Guest for Server {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        Ok(list("tools", "tools/list", "tools")?.into_iter().map(shapes::tool).collect())
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        let result = call("tools/call", &name_and_arguments(name, &arguments))?;
        let mut output = shapes::tool_output(result).map_err(results::failure)?;
        results::add_notes(&mut output, &arguments);
        Ok(output)
    }
}

impl prompts::Guest for Server {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        Ok(list("prompts", "prompts/list", "prompts")?.into_iter().map(shapes::prompt).collect())
    }

    fn get_prompt(name: String, arguments: String) -> Result<prompts::Conversation, Stop> {
        let result = call("prompts/get", &name_and_arguments(name, &arguments))?;
        let conversation = shapes::conversation(result).map_err(results::failure)?;
        notes::write_to_log();
        Ok(conversation)
    }
}

impl resources::Guest for Server {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        let mut entries = list("resources", "resources/list", "resources")?;
        entries.extend(list("resources", "resources/templates/list", "resourceTemplates")?);
        Ok(entries.into_iter().map(shapes::listing).collect())
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        let params = json!({"uri": uri}).to_string();
        let reading = shapes::reading(call("resources/read", &params)?).map_err(results::failure)?;
        with_session(Purpose::Call, |session| session.subscribe(&uri));
        notes::write_to_log();
        Ok(reading)
    }
}

impl completions::Guest for Server {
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

impl introduction::Guest for Server {
    fn instructions() -> Result<String, String> {
        Ok(with_session(Purpose::Listing, |session| session.instructions.clone()))
    }
}
