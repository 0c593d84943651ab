//! The clients that Toolbay can be connected to, and how each writes a server.

use anyhow::ensure;
use serde_json::{Map, Value, json};
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
    Gemini,
    Opencode,
}

pub enum Target {
    Local {
        command: String,
        args: Vec<String>,
        env: Map<String, Value>,
    },
    /// `key` names an environment variable.
    Hosted {
        url: Url,
        key: Option<String>,
    },
}

impl Client {
    /// Its name on the command line.
    pub fn id(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// Whether a server that it starts gets the client's own environment, tokens included.
    pub fn passes_on_variables(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode | Self::Opencode)
    }

    /// The key under which its settings list servers.
    pub fn section(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            Self::ClaudeDesktop | Self::ClaudeCode | Self::Cursor | Self::Gemini => "mcpServers",
        }
    }

    pub fn entry(self, target: Target) -> anyhow::Result<Value> {
        match target {
            Target::Local { command, args, env } => Ok(self.local_entry(command, args, env)),
            Target::Hosted { url, key } => self.hosted_entry(&url, key),
        }
    }

    /// How its settings stand for the value of an environment variable.
    pub fn reference_to(self, variable: &str) -> String {
        match self {
            Self::Cursor | Self::Vscode => format!("${{env:{variable}}}"),
            Self::Opencode => format!("{{env:{variable}}}"),
            _ => format!("${{{variable}}}"),
        }
    }

    fn local_entry(self, command: String, args: Vec<String>, env: Map<String, Value>) -> Value {
        let mut entry = match self {
            Self::Opencode => {
                let words = [vec![command], args].concat();
                json!({"type": "local", "command": words})
            }
            Self::ClaudeCode | Self::Cursor | Self::Vscode => {
                json!({"type": "stdio", "command": command, "args": args})
            }
            Self::ClaudeDesktop | Self::Codex | Self::Gemini => json!({"command": command, "args": args}),
        };
        if !env.is_empty() {
            let key = if self == Self::Opencode { "environment" } else { "env" };
            entry[key] = env.into();
        }
        entry
    }

    fn hosted_entry(self, url: &Url, key: Option<String>) -> anyhow::Result<Value> {
        ensure!(
            self != Self::ClaudeDesktop,
            "Claude Desktop's file holds only local servers; add {url} under Settings, Connectors"
        );
        let mut entry = match self {
            Self::ClaudeCode | Self::Vscode => json!({"type": "http", "url": url.as_str()}),
            Self::Opencode => json!({"type": "remote", "url": url.as_str()}),
            Self::Gemini => json!({"httpUrl": url.as_str()}),
            _ => json!({"url": url.as_str()}),
        };
        let Some(key) = key else { return Ok(entry) };
        if self == Self::Codex {
            entry["bearer_token_env_var"] = key.into();
        } else {
            entry["headers"] = json!({"Authorization": format!("Bearer {}", self.reference_to(&key))});
        }
        if self == Self::Opencode {
            // It would otherwise answer a refused key by trying to sign in.
            entry["oauth"] = false.into();
        }
        Ok(entry)
    }
}
