//! Decides by which name the operator's rules judge a call of a tool: its own, or that of the operation that it names.

use super::info::CallInfo;
use crate::catalog::{Listing, Tool, ToolOperations};
use crate::tenant::Access;
use serde_json::Value;
use std::sync::Arc;
use toolbay_protocol::{Error, excerpt, nearest_few};

const MAX_SUGGESTIONS: usize = 3;

/// What the `tools` filter, a token's scopes and any other rule about names see of one call.
pub(super) enum PolicyName {
    /// The name or URI that was called.
    Target,
    Operation {
        /// As the plugin and the filter know it.
        own: String,
        /// As scopes know it.
        served: String,
    },
    /// The call names no operation, and may only tell of those that its caller is served.
    AnyOperation,
}

pub(super) enum NameRefusal {
    /// The call names no operation that its tool has. The text is for the model.
    Invalid(String),
    Forbidden(Error),
}

impl PolicyName {
    /// Finds the name for a call of the tool that is served as `key`, and checks it against the caller's scopes.
    ///
    /// The plugin gets these arguments written out again, so it cannot read another operation in them.
    pub async fn of_tool_call(
        info: &CallInfo,
        listing: &Arc<Listing>,
        key: &str,
        tool: &Tool,
        arguments: &Value,
    ) -> Result<Self, NameRefusal> {
        let access = &info.access;
        let Some(operations) = &tool.operations else {
            access.check(key).map_err(NameRefusal::Forbidden)?;
            return Ok(Self::Target);
        };
        let Some(argument) = &operations.argument else {
            check_any(access, operations).map_err(NameRefusal::Forbidden)?;
            return Ok(Self::AnyOperation);
        };
        let Some(own) = arguments[argument].as_str() else {
            return Err(NameRefusal::Invalid(format!("`{argument}` must be a string that names an operation")));
        };
        if let Some(record) = &info.record {
            record.names_operation(own);
        }
        let Some(served) = operations.names.get(own) else {
            let listing = listing.clone();
            let caller = access.clone();
            let name = excerpt(own).to_owned();
            // Comparing names is slow.
            let explaining = access.tenant.workers.run(move || explain_unknown(&listing, &caller, &name));
            return Err(NameRefusal::Invalid(Box::pin(explaining).await));
        };
        access.check(served).map_err(NameRefusal::Forbidden)?;
        Ok(Self::Operation { own: own.into(), served: served.clone() })
    }
}

fn check_any(access: &Access, operations: &ToolOperations) -> Result<(), Error> {
    if operations.names.values().any(|name| access.reaches(name)) {
        return Ok(());
    }
    // The refusal names a scope to ask for, if there is one that would help.
    let mut names = operations.names.values();
    let wanted = names.find(|name| access.could_reach(name)).or(operations.names.values().next());
    access.check(wanted.expect("a tool with no operation is not served"))
}

/// It tells only of operations that the caller may use, and one that is filtered out reads as one that does not exist.
fn explain_unknown(listing: &Listing, access: &Access, name: &str) -> String {
    let mut known = Vec::new();
    for (tool, operations) in listing.tools_with_operations() {
        if !operations.runs_them {
            continue;
        }
        for (own, served) in operations.names.iter() {
            if !access.reaches(served) {
                continue;
            }
            if own == name {
                return format!("this tool does not run {name}; call it with the tool {tool}");
            }
            known.push(own.as_str());
        }
    }
    known.sort_unstable();
    known.dedup();
    let near: Vec<_> = nearest_few(name, known, MAX_SUGGESTIONS).iter().map(|near| format!("{near:?}")).collect();
    if near.is_empty() {
        return format!("unknown operation {name:?}; search for the one that you need");
    }
    format!("unknown operation {name:?}; did you mean {}?", near.join(" or "))
}
