//! The plugin contract's functions, each as a request to the server.

use crate::call::{Calls, Request};
use crate::session::{PROMPTS, RESOURCES, Session, TEMPLATES, TOOLS};
use crate::settings::{self, Settings};
use mcp_client::bindings::types::{Content, Stop};
use mcp_client::bindings::{completions, introduction, prompts, resources, tools};
use mcp_client::client::Purpose;
use mcp_client::message::Fields;
use mcp_client::shapes;
use serde_json::value::RawValue;
use std::cell::RefCell;

thread_local! {
    static STATE: RefCell<Option<(Session, Calls)>> = const { RefCell::new(None) };
}

pub struct Plugin;

// The unit tests are built for this machine, whose linker cannot read the names of the exports.
#[cfg(target_family = "wasm")]
mcp_client::bindings::export!(Plugin with_types_in mcp_client::bindings);

fn with_state<T>(work: impl FnOnce(&mut Session, &mut Calls) -> T) -> Result<T, String> {
    STATE.with_borrow_mut(|state| {
        let (session, calls) = match state {
            Some(state) => state,
            None => state.insert((Session::new(Settings::read()?), Calls::default())),
        };
        Ok(work(session, calls))
    })
}

/// The bare runtime has no server, and so nothing to list.
fn listed<T: Default>(read: impl FnOnce(&mut Session) -> T) -> Result<T, String> {
    if settings::has_server() { with_state(|session, _| read(session)) } else { Ok(T::default()) }
}

fn call(method: &'static str, params: Fields, purpose: Purpose) -> Result<Fields, Stop> {
    let request = Request { method, params, purpose };
    let run = |session: &mut Session, calls: &mut Calls| {
        let outcome = calls.run(session, &request);
        session.announce_changed_lists();
        outcome
    };
    with_state(run).map_err(Stop::Failed)?.map(without_what_is_not_the_servers_to_say)
}

/// The client's connection is with the host, which says for itself who it is and how long a result may be cached.
fn without_what_is_not_the_servers_to_say(mut result: Fields) -> Fields {
    result.retain(|name| !matches!(name, "resultType" | "ttlMs" | "cacheScope" | "requestState" | "inputRequests"));
    let mut meta: Fields = result.take("_meta").unwrap_or_default();
    meta.retain(|key| !key.starts_with("io.modelcontextprotocol/") && !key.starts_with("toolbay/"));
    if meta.is_empty() { result } else { result.with("_meta", meta) }
}

fn from_host(json: String) -> Box<RawValue> {
    RawValue::from_string(json).expect("the host gives JSON")
}

fn name_and_arguments(name: String, arguments: String) -> Fields {
    Fields::default().with("name", name).with("arguments", from_host(arguments))
}

fn take_loss_note() -> Option<String> {
    with_state(|session, _| session.take_loss_note()).ok()?
}

impl tools::Guest for Plugin {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        if let Some(failure) = listed(|session| session.update_lists().err())? {
            return Err(failure.to_string());
        }
        listed(|session| session.lists.entries(&TOOLS).map(shapes::tool).collect())
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        let result = call("tools/call", name_and_arguments(name, arguments), Purpose::Call)?;
        let mut output = shapes::tool_output(result).map_err(Stop::Failed)?;
        if let Some(note) = take_loss_note() {
            // The host shows the structured output as text only where there is no other content.
            if output.content.is_empty() {
                output.content.extend(output.structured.clone().map(Content::Text));
            }
            output.content.push(Content::Text(note));
        }
        Ok(output)
    }
}

impl prompts::Guest for Plugin {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        listed(|session| session.lists.entries(&PROMPTS).map(shapes::prompt).collect())
    }

    fn get_prompt(name: String, arguments: String) -> Result<prompts::Conversation, Stop> {
        let result = call("prompts/get", name_and_arguments(name, arguments), Purpose::Call)?;
        shapes::conversation(result).map_err(Stop::Failed)
    }
}

impl resources::Guest for Plugin {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        listed(|Session { lists, .. }| {
            lists.entries(&RESOURCES).chain(lists.entries(&TEMPLATES)).map(shapes::listing).collect()
        })
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        let result = call("resources/read", Fields::default().with("uri", &uri), Purpose::Call)?;
        with_state(|session, _| session.watch_resource(&uri)).map_err(Stop::Failed)?;
        shapes::reading(result).map_err(Stop::Failed)
    }
}

impl completions::Guest for Plugin {
    fn complete(
        target: completions::Target,
        argument: String,
        typed: String,
        others: String,
    ) -> Result<Vec<String>, Stop> {
        let params = shapes::completion_params(target, &argument, &typed, &others);
        Ok(shapes::completion_values(call("completion/complete", params, Purpose::Completion)?))
    }
}

impl introduction::Guest for Plugin {
    fn instructions() -> Result<String, String> {
        listed(|session| session.peer.instructions.clone())
    }
}
