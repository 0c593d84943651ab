//! The plugin contract's functions, each as a call of the SDK. All but a tool's result come back in MCP's JSON.

use super::outcome::ToolOutput;
use super::running::serve;
use crate::native::Text;
use crate::notes;
use crate::results::{self, describe, failure};
use mcp_client::bindings::types::{Content, Stop};
use mcp_client::bindings::{completions, prompts, resources, tools};
use mcp_client::message::Fields;
use mcp_client::shapes;
use rquickjs::function::IntoArgs;
use serde::de::DeserializeOwned;

pub struct Project;

fn with_notes(stop: Stop) -> Stop {
    match stop {
        Stop::Failed(why) => failure(why),
        other => {
            notes::write_to_log();
            other
        }
    }
}

fn serve_json<T: DeserializeOwned>(function: &str, arguments: impl for<'js> IntoArgs<'js>) -> Result<T, Stop> {
    let json: Text = serve(function, arguments).map_err(with_notes)?;
    notes::write_to_log();
    serde_json::from_str(&json.0).map_err(|error| failure(format!("the plugin's result has the wrong shape: {error}")))
}

fn list<T>(kind: &str, shape: fn(Fields) -> T) -> Result<Vec<T>, String> {
    let entries: Vec<Fields> = serve_json("list", (kind.to_owned(),)).map_err(describe)?;
    Ok(entries.into_iter().map(shape).collect())
}

impl tools::Guest for Project {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        list("tools", shapes::tool)
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        let ToolOutput(mut output) = serve("callTool", (name, arguments.clone())).map_err(with_notes)?;
        if !notes::is_empty() {
            // The host adds the text of structured output only to a result that has no content.
            if output.content.is_empty() {
                output.content.extend(output.structured.clone().map(Content::Text));
            }
            results::add_notes(&mut output, &arguments);
        }
        Ok(output)
    }
}

impl prompts::Guest for Project {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        list("prompts", shapes::prompt)
    }

    fn get_prompt(name: String, arguments: String) -> Result<prompts::Conversation, Stop> {
        shapes::conversation(serve_json("getPrompt", (name, arguments))?).map_err(failure)
    }
}

impl resources::Guest for Project {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        list("resources", shapes::listing)
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        shapes::reading(serve_json("readResource", (uri,))?).map_err(failure)
    }
}

impl completions::Guest for Project {
    fn complete(
        target: completions::Target,
        argument: String,
        typed: String,
        others: String,
    ) -> Result<Vec<String>, Stop> {
        let (kind, name) = match target {
            completions::Target::Prompt(name) => ("prompts", name),
            completions::Target::Template(uri) => ("resources", uri),
        };
        serve_json("complete", (kind, name, argument, typed, others))
    }
}
