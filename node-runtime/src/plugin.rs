//! The component's exports. What is attached to it decides who serves them: an npm server, a project, or the packer.

use crate::bindings::start_up;
use crate::mcp::Server;
use crate::package::{self, Contents};
use crate::project::{self, Project};
use crate::{bindings, pack};
use mcp_client::bindings::types::Stop;
use mcp_client::bindings::{completions, introduction, prompts, resources, tools};

struct Plugin;

mcp_client::bindings::export!(Plugin with_types_in mcp_client::bindings);
bindings::export_start_up!(Plugin with_types_in bindings);

impl tools::Guest for Plugin {
    fn list_tools() -> Result<Vec<tools::Tool>, String> {
        match package::contents() {
            Contents::Server => Server::list_tools(),
            Contents::Project => Project::list_tools(),
            Contents::Nothing => Ok(vec![pack::definition()]),
        }
    }

    fn call_tool(name: String, arguments: String) -> Result<tools::Output, Stop> {
        match package::contents() {
            Contents::Server => Server::call_tool(name, arguments),
            Contents::Project => Project::call_tool(name, arguments),
            Contents::Nothing => {
                pack::run(&arguments).map_err(|error| Stop::Failed(format!("{error:#}")))?;
                Ok(tools::Output { content: Vec::new(), structured: None, is_error: false, extra: None })
            }
        }
    }
}

impl prompts::Guest for Plugin {
    fn list_prompts() -> Result<Vec<prompts::Prompt>, String> {
        match package::contents() {
            Contents::Server => Server::list_prompts(),
            Contents::Project => Project::list_prompts(),
            Contents::Nothing => Ok(Vec::new()),
        }
    }

    fn get_prompt(name: String, arguments: String) -> Result<prompts::Conversation, Stop> {
        match package::contents() {
            Contents::Server => Server::get_prompt(name, arguments),
            Contents::Project => Project::get_prompt(name, arguments),
            Contents::Nothing => Err(Stop::NotFound),
        }
    }
}

impl resources::Guest for Plugin {
    fn list_resources() -> Result<Vec<resources::Listing>, String> {
        match package::contents() {
            Contents::Server => Server::list_resources(),
            Contents::Project => Project::list_resources(),
            Contents::Nothing => Ok(Vec::new()),
        }
    }

    fn read_resource(uri: String) -> Result<resources::Reading, Stop> {
        match package::contents() {
            Contents::Server => Server::read_resource(uri),
            Contents::Project => Project::read_resource(uri),
            Contents::Nothing => Err(Stop::NotFound),
        }
    }
}

impl completions::Guest for Plugin {
    fn complete(
        target: completions::Target,
        argument: String,
        typed: String,
        others: String,
    ) -> Result<Vec<String>, Stop> {
        match package::contents() {
            Contents::Server => Server::complete(target, argument, typed, others),
            Contents::Project => Project::complete(target, argument, typed, others),
            Contents::Nothing => Err(Stop::NotFound),
        }
    }
}

impl introduction::Guest for Plugin {
    fn instructions() -> Result<String, String> {
        match package::contents() {
            Contents::Server => Server::instructions(),
            // A project's are in its manifest.
            Contents::Project | Contents::Nothing => Ok(String::new()),
        }
    }
}

impl start_up::Guest for Plugin {
    /// A server and a project both start at their first operation, which can report a failure.
    fn start() {}

    fn prepare_copy() -> bool {
        if package::contents() != Contents::Project {
            return false;
        }
        project::prepare_copy();
        true
    }
}
