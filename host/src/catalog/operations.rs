//! The tools that stand for a plugin's operations, where it has too many to list each as a tool.
//!
//! Such a tool names its operations in its definition, and is served only as far as tools of those names would be. So
//! a plugin gains nothing by the mark that it would not gain by listing them.

use super::json::parse;
use super::names;
use crate::config::Filter;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_protocol::excerpt;
use toolbay_sandbox::{MAX_OPERATION_NAME, MAX_OPERATIONS, contract};

/// The key of an [`OperationsMark`] in a tool's `_meta`. Clients never see it.
pub const OPERATIONS_MARK: &str = "toolbay/operations";

/// What a tool says of itself. `docs/components.md` describes each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperationsMark {
    pub argument: Option<String>,
    pub runs: Option<Vec<String>>,
}

/// For each operation's own name, the name that it would be served under as a tool.
type ServedNames = BTreeMap<String, String>;

/// What one tool has to do with its plugin's operations.
pub struct ToolOperations {
    /// The argument that names an operation. A tool that runs operations always has one.
    pub argument: Option<String>,
    /// If it does not run them, it only tells of them, and may have no side effects.
    pub runs_them: bool,
    /// Those that the filter opens. A tool that only tells of operations has those of all its siblings.
    pub names: Arc<ServedNames>,
}

/// A tool that the filter lets through, with its operations if it has any, or with what is wrong with its mark.
pub(super) type OpenTool = (contract::Tool, Result<Option<ToolOperations>, String>);

impl OperationsMark {
    /// `extra` is the part of a tool's definition that has its `_meta`.
    pub fn read(extra: &Value) -> Result<Option<Self>, String> {
        let Some(written) = extra["_meta"].get(OPERATIONS_MARK) else { return Ok(None) };
        let mark = Self::deserialize(written).map_err(|error| error.to_string());
        match mark.and_then(Self::checked) {
            Ok(mark) => Ok(Some(mark)),
            Err(why) => Err(format!("its `{OPERATIONS_MARK}` is not valid: {}", excerpt(&why))),
        }
    }

    fn checked(self) -> Result<Self, String> {
        let Some(names) = &self.runs else { return Ok(self) };
        if self.argument.is_none() {
            return Err("`runs` needs an `argument`".into());
        }
        if names.len() > MAX_OPERATIONS {
            return Err(format!("`runs` has more than {MAX_OPERATIONS} names"));
        }
        match names.iter().find(|name| !is_plain_name(name)) {
            Some(name) => {
                Err(format!("a name is 1 to {MAX_OPERATION_NAME} letters, digits, `_` and `-`, and not {name:?}"))
            }
            None => Ok(self),
        }
    }
}

/// With no character to replace, two operations never share a served name.
fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    (1..=MAX_OPERATION_NAME).contains(&name.len()) && name.bytes().all(is_plain)
}

/// The name that an operation would have as a tool, which is what scopes are matched against.
pub fn served_operation_name(prefix: Option<&str>, name: &str) -> String {
    names::served(prefix, name, |_| false)
}

/// Applies the filter to the tools of a plugin whose manifest says that it has operations.
pub(super) fn open_tools(tools: Vec<contract::Tool>, prefix: Option<&str>, filter: &Filter) -> Vec<OpenTool> {
    let marks: Vec<_> = tools.iter().map(mark_of).collect();
    let open_names = |names: &[String]| -> ServedNames {
        let open = names.iter().filter(|name| filter.opens_tool(name));
        open.map(|name| (name.clone(), served_operation_name(prefix, name))).collect()
    };
    let mut all_names = ServedNames::new();
    for mark in marks.iter().flatten().flatten() {
        all_names.extend(open_names(mark.runs.as_deref().unwrap_or_default()));
    }
    let all_names = Arc::new(all_names);

    let mut open = Vec::new();
    for (tool, mark) in tools.into_iter().zip(marks) {
        let Ok(Some(OperationsMark { argument, runs })) = mark else {
            if filter.opens_tool(&tool.name) {
                open.push((tool, mark.map(|_| None)));
            }
            continue;
        };
        let names = match &runs {
            Some(names) => Arc::new(open_names(names)),
            None => all_names.clone(),
        };
        if !names.is_empty() {
            open.push((tool, Ok(Some(ToolOperations { argument, runs_them: runs.is_some(), names }))));
        }
    }
    open
}

fn mark_of(tool: &contract::Tool) -> Result<Option<OperationsMark>, String> {
    match &tool.extra {
        Some(extra) => OperationsMark::read(&parse("`extra`", extra)?),
        None => Ok(None),
    }
}
