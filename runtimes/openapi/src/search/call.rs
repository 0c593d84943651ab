//! Reads the arguments of the four tools, and runs the one that was called.

use super::definitions::{CHANGE, DESCRIBE, OPERATION_ARGUMENT, READ, SEARCH};
use super::describe::describe;
use super::find::find;
use crate::archive::Archive;
use crate::operation::{Operation, operation_key};
use crate::{request, served};
use result_budget::excerpt;
use serde::de::DeserializeOwned;
use toolbay_sdk::bindings::toolbay::plugin::operations;
use toolbay_sdk::{Error, Output, Result, Value};
use web_api::answer::{JQ_ARGUMENT, OFFSET_ARGUMENT, SAVE_ARGUMENT};
use web_api::members_of;

/// A tool's arguments, each as its JSON text, so that a number keeps all of its digits.
struct Arguments<'a>(Vec<(String, &'a str)>);

pub fn call(archive: &Archive, tool: &str, arguments: &str) -> Result<Output> {
    let mut arguments = Arguments::read(arguments).ok_or("the arguments must be an object")?;
    if tool == SEARCH {
        let query: String = arguments.take("query")?;
        let tag: String = arguments.take("tag")?;
        let offset = arguments.take("offset")?;
        arguments.refuse_others("This tool takes `query`, `tag` and `offset`")?;
        return find(archive, query.trim(), tag.trim(), offset).map(Output::text);
    }
    let operation = served_operation(archive, &arguments.take::<String>(OPERATION_ARGUMENT)?)?;
    if tool == DESCRIBE {
        let offset = arguments.take("offset")?;
        arguments.refuse_others("This tool takes `operation` and `offset`")?;
        return describe(archive, &operation, offset).map(Output::text);
    }
    let right_tool = if operation.heading.is_read_only() { READ } else { CHANGE };
    if tool != right_tool {
        let name = &operation.heading.name;
        return Err(Error::invalid_arguments(format!("this tool does not run {name}; call it with {right_tool}")));
    }
    request::call(archive, &operation, &arguments_of_operation(arguments)?)
}

/// The host refuses any other name first, and suggests near ones, unless the manifest lacks `operations`.
fn served_operation(archive: &Archive, name: &str) -> Result<Operation> {
    if operations::are_served(&[name.into()]) == [true]
        && let Some(operation) = archive.get::<Operation>(&operation_key(name))
    {
        served::check_read_only(&operation.heading)?;
        return Ok(operation);
    }
    Err(Error::invalid_arguments(format!("unknown operation {:?}; find it with {SEARCH}", excerpt(name))))
}

/// The object that the operation would get as a tool of its own.
fn arguments_of_operation(mut outer: Arguments) -> Result<String> {
    let inner = Arguments::read(outer.take_json("arguments").unwrap_or("{}"));
    let mut inner = inner.ok_or_else(|| Error::invalid_arguments("`arguments` must be an object"))?;
    for name in [JQ_ARGUMENT, OFFSET_ARGUMENT, SAVE_ARGUMENT] {
        let Some(json) = outer.take_json(name) else { continue };
        if inner.take_json(name).is_some_and(|other| other != json) {
            return Err(Error::invalid_arguments(format!("`{name}` is given twice; give it only beside `arguments`")));
        }
        inner.0.push((name.into(), json));
    }
    outer.refuse_others("Put the operation's own arguments inside `arguments`")?;
    let members: Vec<_> = inner.0.into_iter().map(|(name, json)| format!("{}:{json}", Value::from(name))).collect();
    Ok(format!("{{{}}}", members.join(",")))
}

impl<'a> Arguments<'a> {
    fn read(json: &'a str) -> Option<Self> {
        members_of(json).map(Self)
    }

    /// Some clients send `null` for an argument that is left out.
    fn take_json(&mut self, name: &str) -> Option<&'a str> {
        let place = self.0.iter().position(|(given, _)| given == name)?;
        let (_, json) = self.0.remove(place);
        if json == "null" { None } else { Some(json) }
    }

    fn take<Given: DeserializeOwned + Default>(&mut self, name: &str) -> Result<Given> {
        let Some(json) = self.take_json(name) else { return Ok(Given::default()) };
        let explain = |error: serde_json::Error| format!("`{name}`: {}", excerpt(&error.to_string()));
        serde_json::from_str(json).map_err(|error| Error::invalid_arguments(explain(error)))
    }

    fn refuse_others(&self, advice: &str) -> Result {
        // A name such as `action` is the client's own only if it comes with one that no model would make up.
        let has_clients_own = self.0.iter().any(|(name, _)| request::is_added_by_client(name, false));
        let is_meant =
            |(name, json): &&(String, &str)| *json != "null" && !request::is_added_by_client(name, has_clients_own);
        match self.0.iter().find(is_meant) {
            Some((name, _)) => Err(Error::invalid_arguments(format!("unknown argument {:?}. {advice}", excerpt(name)))),
            None => Ok(()),
        }
    }
}
