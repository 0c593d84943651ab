//! Where each client keeps its servers, and how it writes one.

use anyhow::ensure;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use url::Url;

/// A client starts its servers with little of the environment, and these say where Toolbay's files are.
pub const FOLDER_VARIABLES: [&str; 3] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
    Gemini,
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
    /// The file for all of a user's projects.
    pub fn file(self, home: &Path) -> PathBuf {
        let given = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let applications = match std::env::consts::OS {
            "macos" => home.join("Library").join("Application Support"),
            "windows" => given("APPDATA").unwrap_or_else(|| home.join("AppData").join("Roaming")),
            _ => given("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")),
        };
        match self {
            Self::ClaudeDesktop => applications.join("Claude").join("claude_desktop_config.json"),
            Self::ClaudeCode => given("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.into()).join(".claude.json"),
            Self::Cursor => home.join(".cursor").join("mcp.json"),
            Self::Vscode => applications.join("Code").join("User").join("mcp.json"),
            Self::Codex => given("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("config.toml"),
            Self::Gemini => home.join(".gemini").join("settings.json"),
        }
    }

    pub fn section(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    pub fn entry(self, target: Target) -> anyhow::Result<Value> {
        let mut entry = json!({});
        let is_local = matches!(target, Target::Local { .. });
        if matches!(self, Self::ClaudeCode | Self::Vscode) || (self == Self::Cursor && is_local) {
            entry["type"] = if is_local { "stdio" } else { "http" }.into();
        }
        match target {
            Target::Local { command, args, env } => {
                entry["command"] = command.into();
                entry["args"] = args.into();
                if !env.is_empty() {
                    entry["env"] = env.into();
                }
            }
            Target::Hosted { url, key } => {
                ensure!(
                    self != Self::ClaudeDesktop,
                    "Claude Desktop's file holds only local servers; add {url} under Settings, Connectors"
                );
                entry[if self == Self::Gemini { "httpUrl" } else { "url" }] = url.as_str().into();
                match (self, key) {
                    (_, None) => {}
                    (Self::Codex, Some(key)) => entry["bearer_token_env_var"] = key.into(),
                    (Self::Cursor | Self::Vscode, Some(key)) => {
                        entry["headers"] = json!({"Authorization": format!("Bearer ${{env:{key}}}")});
                    }
                    (_, Some(key)) => entry["headers"] = json!({"Authorization": format!("Bearer ${{{key}}}")}),
                }
            }
        }
        Ok(entry)
    }
}

/// Why writing `new` over `old` would lose something. The program may have moved to another folder.
pub fn conflict(old: &Value, new: &Value) -> Option<&'static str> {
    let identity = |entry: &Value| {
        let program = entry["command"].as_str().and_then(|command| Some(Path::new(command).file_stem()?.to_owned()));
        (program, entry["url"].clone(), entry["httpUrl"].clone())
    };
    let has_key = |entry: &Value| entry["headers"].get("Authorization").or(entry.get("bearer_token_env_var")).is_some();
    if identity(old) != identity(new) {
        Some("leads to another server")
    } else if old.get("args").is_some_and(|args| *args != new["args"] && *args != json!(["serve"])) {
        Some("has other arguments")
    } else if FOLDER_VARIABLES.iter().any(|name| old["env"].get(name).is_some_and(|old| *old != new["env"][name])) {
        Some("has other XDG_* folders, and so may use another config")
    } else if old["headers"]["Authorization"].as_str().is_some_and(|header| !header.contains("${")) {
        Some("holds a key, which may be its only copy")
    } else {
        (has_key(old) && !has_key(new)).then_some("sends a key")
    }
}
