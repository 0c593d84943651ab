//! Reads a server's entry, whichever client's it is, to tell what changing it would lose.

use super::variables::{FOLDER_VARIABLES, is_copied};
use serde_json::{Value, json};
use std::ffi::OsStr;
use std::path::Path;

const HOLDS_KEY: &str = "holds a key, which may be its only copy";
/// Each client has one name of each pair.
const VARIABLE_TABLES: [&str; 2] = ["env", "environment"];
const HEADER_TABLES: [&str; 2] = ["headers", "http_headers"];
const REFERENCE_MARKS: [&str; 3] = ["${", "{env:", "{file:"];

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
    pub fn reason_to_keep(&self) -> Option<String> {
        if self.program().is_some() && !self.starts_toolbay() {
            return Some("starts another program".into());
        }
        if self.holds_key() {
            return Some(HOLDS_KEY.into());
        }
        let headers = self.members_of(HEADER_TABLES).filter(|(_, value)| is_written_out(value));
        let (name, _) = self.users_variables().chain(headers).next()?;
        Some(format!("holds a value for {name:?}, which may be its only copy"))
    }

    /// The variables to which the user has given a value here, which may be a secret.
    pub fn users_variables(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.members_of(VARIABLE_TABLES).filter(|(name, value)| !is_copied(name) && is_written_out(value))
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.members_of(VARIABLE_TABLES)
    }

    fn members_of(&self, tables: [&'static str; 2]) -> impl Iterator<Item = (&String, &Value)> {
        tables.into_iter().filter_map(|table| self.0[table].as_object()).flatten()
    }

    pub fn is_switched_off(&self) -> bool {
        self.0["enabled"] == false || self.0["disabled"] == true
    }

    pub fn is_remote(&self) -> bool {
        self.url().iter().any(|url| url.is_string())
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
        VARIABLE_TABLES.into_iter().find_map(|table| self.0[table].get(name))
    }

    /// Gemini CLI has a key for each transport.
    fn url(&self) -> [&Value; 2] {
        [&self.0["url"], &self.0["httpUrl"]]
    }

    fn authorization(&self) -> Option<&Value> {
        let (_, value) = self.members_of(HEADER_TABLES).find(|(name, _)| name.eq_ignore_ascii_case("Authorization"))?;
        Some(value)
    }

    fn sends_key(&self) -> bool {
        self.authorization().is_some() || self.0.get("bearer_token_env_var").is_some()
    }

    /// Whether the key itself is written there, and not a reference to it.
    fn holds_key(&self) -> bool {
        self.authorization().is_some_and(is_written_out)
    }
}

/// Whether this is a value itself, and not a reference to a variable or a file.
fn is_written_out(value: &Value) -> bool {
    let Some(text) = value.as_str() else { return false };
    !text.is_empty() && !REFERENCE_MARKS.iter().any(|mark| text.contains(mark))
}
