//! Reads a server's entry, whichever client's it is, to tell what changing it would lose.

use super::variables::FOLDER_VARIABLES;
use serde_json::{Value, json};
use std::ffi::OsStr;
use std::path::Path;

const HOLDS_KEY: &str = "holds a key, which may be its only copy";

pub struct Entry<'a>(pub &'a Value);

impl Entry<'_> {
    /// Why writing `new` over this entry would lose something.
    pub fn conflict_with(&self, new: &Entry) -> Option<&'static str> {
        if self.program() != new.program() || self.url() != new.url() {
            return Some("leads to another server");
        }
        let arguments = self.arguments();
        if !arguments.is_empty() && arguments != new.arguments() && arguments != [json!("serve")] {
            return Some("has other arguments");
        }
        let differs = |name| self.variable(name).is_some() && self.variable(name) != new.variable(name);
        if FOLDER_VARIABLES.into_iter().any(differs) {
            return Some("has other XDG_* folders, and so may use another config");
        }
        if self.holds_key() {
            return Some(HOLDS_KEY);
        }
        if self.sends_key() && !new.sends_key() {
            return Some("sends a key");
        }
        None
    }

    /// Why removing this entry might lose something that is not Toolbay's to remove.
    pub fn reason_to_keep(&self) -> Option<&'static str> {
        if self.program().is_some() && !self.starts_toolbay() {
            return Some("starts another program");
        }
        if self.holds_key() {
            return Some(HOLDS_KEY);
        }
        None
    }

    pub fn starts_toolbay(&self) -> bool {
        let Some(program) = self.program() else { return false };
        let this_program = std::env::current_exe().unwrap_or_default();
        program == "toolbay" || Some(program) == this_program.file_stem()
    }

    /// The program's name, without the folder, from which it may have moved.
    fn program(&self) -> Option<&OsStr> {
        let command = &self.0["command"];
        Path::new(command.as_str().or(command[0].as_str())?).file_stem()
    }

    fn arguments(&self) -> &[Value] {
        match (&self.0["command"], &self.0["args"]) {
            (Value::Array(words), _) => words.get(1..).unwrap_or_default(),
            (_, Value::Array(arguments)) => arguments,
            _ => &[],
        }
    }

    fn variable(&self, name: &str) -> Option<&Value> {
        self.0["env"].get(name).or(self.0["environment"].get(name))
    }

    /// Gemini CLI has a key for each transport.
    fn url(&self) -> [&Value; 2] {
        [&self.0["url"], &self.0["httpUrl"]]
    }

    fn authorization(&self) -> Option<&str> {
        self.0["headers"]["Authorization"].as_str().or(self.0["http_headers"]["Authorization"].as_str())
    }

    fn sends_key(&self) -> bool {
        self.authorization().is_some() || self.0.get("bearer_token_env_var").is_some()
    }

    /// Whether the key itself is written there, and not a reference to it.
    fn holds_key(&self) -> bool {
        self.authorization().is_some_and(|header| !header.contains('{'))
    }
}
