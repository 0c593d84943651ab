//! What a client's entry allows its server, apart from how it is started.

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::time::Duration;
use wildmatch::WildMatch;

const ALLOWED_TOOLS_KEYS: [&str; 2] = ["enabled_tools", "includeTools"];
/// These say how the server is started, or only describe it.
const UNRESTRICTING_KEYS: [&str; 22] = [
    "type",
    "transport",
    "transportType",
    "command",
    "args",
    "env",
    "environment",
    "env_vars",
    "envFile",
    "url",
    "httpUrl",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token",
    "bearer_token_env_var",
    "cwd",
    "enabled",
    "disabled",
    "description",
    "gallery",
    "version",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restrictions {
    /// If there is such a list, the server's other tools are off.
    pub only_tools: Option<Vec<String>>,
    /// Patterns, with `*` and `?`, of the tools that are off.
    pub excluded_tools: Vec<String>,
    /// How long a call may take.
    pub timeout: Option<Duration>,
    /// What the client says of the server that does not carry over, each in a sentence.
    pub notes: Vec<String>,
}

impl Restrictions {
    /// The error is a restriction that Toolbay could not keep up.
    pub fn of_entry(entry: &Value) -> anyhow::Result<Self> {
        let mut restrictions = Self::default();
        let mut left_out = Vec::new();
        for (key, value) in entry.as_object().into_iter().flatten() {
            if value.is_null() || *value == false {
                continue;
            }
            match key.as_str() {
                key if ALLOWED_TOOLS_KEYS.contains(&key) => restrictions.only_tools = Some(tool_names(key, value)?),
                "disabled_tools" | "excludeTools" | "disabledTools" => {
                    restrictions.excluded_tools.extend(tool_names(key, value)?);
                }
                "tool_timeout_sec" => restrictions.timeout = Some(timeout(key, value, 1.0)?),
                "timeout" => restrictions.timeout = Some(timeout(key, value, 0.001)?),
                "default_tools_approval_mode" | "tools" if !approves_all(value) => {
                    bail!("its `{key}` has rules for its tools, which would not follow them")
                }
                "sandboxEnabled" | "sandbox" | "omit_tools_from" | "environment_id" | "experimental_environment" => {
                    bail!("its `{key}` restricts it in a way that would not follow it")
                }
                key if UNRESTRICTING_KEYS.contains(&key) => {}
                _ if value.as_array().is_some_and(Vec::is_empty) => {}
                _ => left_out.push(format!("`{key}`")),
            }
        }
        if !left_out.is_empty() {
            restrictions.notes.push(format!("This does not carry over: {}.", left_out.join(", ")));
        }
        Ok(restrictions)
    }

    /// Whether an entry has a list outside which every tool is off.
    pub fn names_allowed_tools(entry: &Value) -> bool {
        ALLOWED_TOOLS_KEYS.iter().any(|key| entry[key].is_array())
    }

    /// Whether an entry has the client call its tools without asking.
    pub fn waives_approval(entry: &Value) -> bool {
        entry["trust"] == true || entry["default_tools_approval_mode"] == "approve"
    }

    pub fn excludes_every_tool(&self) -> bool {
        self.only_tools.as_ref().is_some_and(Vec::is_empty) || self.excluded_tools.iter().any(|pattern| pattern == "*")
    }

    pub fn limits_tools(&self) -> bool {
        self.only_tools.is_some() || !self.excluded_tools.is_empty()
    }

    pub fn allows_tool(&self, tool: &str) -> bool {
        let is_excluded = self.excluded_tools.iter().any(|pattern| WildMatch::new(pattern).matches(tool));
        !is_excluded && self.only_tools.as_ref().is_none_or(|only| only.iter().any(|name| name == tool))
    }
}

fn tool_names(key: &str, list: &Value) -> anyhow::Result<Vec<String>> {
    let names: Vec<String> =
        serde_json::from_value(list.clone()).ok().with_context(|| format!("its `{key}` is not a list of names"))?;
    // Gemini CLI takes `NAME(anything)` for `NAME`.
    Ok(names.iter().map(|name| name.split('(').next().unwrap_or(name).to_owned()).collect())
}

/// `unit` is in seconds.
fn timeout(key: &str, value: &Value, unit: f64) -> anyhow::Result<Duration> {
    let seconds = value.as_f64().with_context(|| format!("its `{key}` is not a number"))? * unit;
    // People write seconds where milliseconds are meant, in clients that then ignore the key.
    ensure!((1.0..=86_400.0).contains(&seconds), "its `{key}` is not between a second and a day; mend it or delete it");
    Ok(Duration::from_millis((seconds * 1000.0).round() as u64))
}

/// Whether Codex's rules for approval ask for no more than it would by itself.
fn approves_all(rules: &Value) -> bool {
    match rules {
        Value::Object(members) => members.values().all(approves_all),
        mode => mode == "approve" || mode == "auto",
    }
}
