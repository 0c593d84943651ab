//! Finds the plugin that answers for a call, and turns the call into an operation of that plugin's.

use super::check::{BadArguments, Checker};
use super::info::CallInfo;
use super::policy_name::{NameRefusal, PolicyName};
use crate::catalog::{Listing, Route, Tool};
use crate::skills::SkillFile;
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolbay_protocol::headers::Headers;
use toolbay_protocol::request::{Reference, Target};
use toolbay_protocol::{Error, List, Reply, excerpt, json};
use toolbay_sandbox::{Operation, contract};

pub(super) enum Resolution {
    Run(Resolved),
    /// The reply needs no plugin.
    Answered(Reply),
    /// The host reads the file itself.
    SkillFile(Route, SkillFile),
}

pub(super) struct Resolved {
    pub route: Route,
    pub operation: Operation,
    pub tool: Option<Arc<Tool>>,
    pub policy_name: PolicyName,
    /// How long its arguments took to check, which counts against its timeout.
    pub checking_time: Duration,
}

pub(super) async fn resolve(
    info: &CallInfo,
    arguments: Value,
    headers: Option<Arc<dyn Headers>>,
) -> Result<Resolution, Error> {
    let access = &info.access;
    let (list, key) = list_and_key(&info.target);
    let view = info.app.catalog.view(access)?;
    if let Target::Resource(uri) = &info.target
        && let Some(route) = Box::pin(view.route_to_skill(uri, access)).await?
    {
        return resolve_skill_file(info, uri, route);
    }
    let Some(route) = view.route(list, key, access.principal.subject.as_ref()).await? else {
        if matches!(list, List::Tools | List::Prompts) {
            return Err(Box::pin(view.unknown(list, key, access)).await);
        }
        // Outside its scopes, a token cannot tell a resource that exists from one that does not.
        access.check(key)?;
        return Ok(Resolution::Answered(Reply::NoSuchResource(key.into())));
    };
    drop(view);
    if let Some(record) = &info.record {
        record.found(route.plugin.name(), &route.loaded.binding.code.digest);
    }

    if list != List::Tools {
        access.check(key)?;
        let operation = operation_for(&info.target, &route.loaded.listing, &arguments)?;
        let policy_name = PolicyName::Target;
        let checking_time = Duration::ZERO;
        return Ok(Resolution::Run(Resolved { route, operation, tool: None, policy_name, checking_time }));
    }
    let tool = route.loaded.listing.tools[key].clone();
    let invalid = |problems: String| Reply::BadToolArguments(format!("invalid arguments for {key}: {problems}"));
    let policy_name = match PolicyName::of_tool_call(info, &route.loaded.listing, key, &tool, &arguments).await {
        Ok(policy_name) => policy_name,
        Err(NameRefusal::Invalid(problem)) => return Ok(Resolution::Answered(invalid(problem))),
        Err(NameRefusal::Forbidden(error)) => return Err(error),
    };
    let started = Instant::now();
    let checker = Checker { tenant: &access.tenant, plugin: &route.plugin, timeout: route.plugin.settings().timeout };
    match checker.arguments(&tool, arguments, &info.client, headers).await {
        Ok(arguments) => {
            let operation = Operation::CallTool { name: tool.name.clone(), arguments };
            let checking_time = started.elapsed();
            Ok(Resolution::Run(Resolved { route, operation, tool: Some(tool), policy_name, checking_time }))
        }
        Err(BadArguments::Invalid(problems)) => Ok(Resolution::Answered(invalid(problems))),
        Err(BadArguments::Refused(error)) => Err(error),
    }
}

fn resolve_skill_file(info: &CallInfo, uri: &str, route: Route) -> Result<Resolution, Error> {
    let Some((listed_uri, file)) = route.loaded.listing.skills.file(uri) else {
        return Ok(Resolution::Answered(Reply::NoSuchResource(uri.into())));
    };
    info.access.check(&listed_uri)?;
    if let Some(record) = &info.record {
        record.found(route.plugin.name(), &route.loaded.binding.code.digest);
    }
    let file = file.clone();
    Ok(Resolution::SkillFile(route, file))
}

/// The list in which a target stands, and its name or URI there.
pub(super) fn list_and_key(target: &Target) -> (List, &str) {
    match target {
        Target::Tool(name) => (List::Tools, name),
        Target::Prompt(name) | Target::Completion { of: Reference::Prompt(name), .. } => (List::Prompts, name),
        Target::Completion { of: Reference::Template(uri), .. } if uri.contains('{') => (List::Templates, uri),
        Target::Resource(uri) | Target::Completion { of: Reference::Template(uri), .. } => (List::Resources, uri),
    }
}

/// The operation for a target that is not a tool.
fn operation_for(target: &Target, listing: &Listing, arguments: &Value) -> Result<Operation, Error> {
    match target {
        Target::Completion { of, argument, typed } => {
            let target = match of {
                Reference::Prompt(name) => contract::Target::Prompt(listing.prompts[name].name.clone()),
                Reference::Template(uri) => contract::Target::Template(uri.clone()),
            };
            let others = strings_as_text(arguments)?;
            Ok(Operation::Complete { target, argument: argument.clone(), typed: typed.clone(), others })
        }
        Target::Prompt(name) => {
            let prompt = &listing.prompts[name];
            let text = strings_as_text(arguments)?;
            if let Some(missing) = prompt.required.iter().find(|required| arguments.get(required).is_none()) {
                let message = format!("the prompt {name} needs the argument {:?}", excerpt(missing));
                return Err(Error::invalid_params(message));
            }
            Ok(Operation::GetPrompt { name: prompt.name.clone(), arguments: text })
        }
        Target::Resource(uri) => Ok(Operation::ReadResource { uri: uri.clone() }),
        Target::Tool(_) => unreachable!("a tool's arguments are checked against its schema"),
    }
}

/// A prompt's arguments are all strings.
fn strings_as_text(arguments: &Value) -> Result<String, Error> {
    match arguments.as_object().into_iter().flatten().find(|(_, value)| !value.is_string()) {
        Some((name, _)) => Err(Error::invalid_params(format!("the argument {:?} must be a string", excerpt(name)))),
        None => Ok(json::write(arguments)),
    }
}
