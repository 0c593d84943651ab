//! How a client's settings refer to a value that is somewhere else, such as `${env:TOKEN}`.

use crate::admin::clients::client::Client;
use crate::config::UserFolders;
use regex::{Captures, Regex};
use std::path::{MAIN_SEPARATOR_STR, PathBuf};
use std::sync::LazyLock;

/// An argument, or a variable's value, as a server would get it. It may be a token, so it has no `Debug`.
#[derive(Clone)]
pub struct Given {
    pub origin: Origin,
    /// What it comes to now. The error says why that is not known, and holds none of the value.
    value: Result<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// It is written out, and is always the same.
    Written,
    /// It is all of one variable of the client's environment.
    Variable(String),
    /// It is all of one file.
    File(PathBuf),
    /// VS Code asked for it once, and keeps the answer to itself.
    Input,
    /// It has a reference with a default, or beside other text.
    Composed,
}

impl Given {
    pub fn written(text: &str) -> Self {
        Self { origin: Origin::Written, value: Ok(text.into()) }
    }

    pub fn variable(name: &str) -> Self {
        let value = std::env::var(name).map_err(|_| format!("the variable {name} is not set here"));
        Self { origin: Origin::Variable(name.into()), value }
    }

    fn file(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).map_err(|error| format!("{path:?} cannot be read: {error}"));
        Self { origin: Origin::File(path), value: text.map(|text| text.trim().into()) }
    }

    pub fn is_unset_variable(&self) -> bool {
        matches!(self.origin, Origin::Variable(_)) && self.value.is_err()
    }

    pub fn value(&self) -> anyhow::Result<&str> {
        self.value.as_deref().map_err(|why| anyhow::anyhow!("{why}"))
    }
}

/// Reads the references in one of a client's files.
#[derive(Clone)]
pub struct References {
    pub client: Client,
    pub user_folders: UserFolders,
    /// The folder of that file.
    pub folder: PathBuf,
}

impl References {
    pub fn read(&self, text: &str) -> Given {
        let Some(pattern) = self.pattern() else { return Given::written(text) };
        let mut origin = Origin::Written;
        let mut failure = None;
        let value = pattern.replace_all(text, |found: &Captures| {
            let part = self.read_one(found);
            if found[0].len() == text.len() {
                origin = part.origin;
            } else if part.origin != Origin::Written {
                origin = Origin::Composed;
            }
            part.value.unwrap_or_else(|why| {
                failure = Some(why);
                String::new()
            })
        });
        Given { origin, value: failure.map_or_else(|| Ok(value.into()), Err) }
    }

    fn pattern(&self) -> Option<&'static Regex> {
        fn compile(pattern: &str) -> Regex {
            Regex::new(pattern).expect("the pattern is valid")
        }
        static CLAUDE_CODE: LazyLock<Regex> =
            LazyLock::new(|| compile(r"\$\{(?<variable>\w+)(?::-(?<default>[^}]*))?\}"));
        static GEMINI: LazyLock<Regex> = LazyLock::new(|| {
            let windows = if cfg!(windows) { r"|%(?<windows>\w+)%" } else { "" };
            compile(&(r"\$\{(?<variable>\w+)(?::-(?<default>[^}]*))?\}|\$(?<bare>\w+)".to_owned() + windows))
        });
        static EDITORS: LazyLock<Regex> = LazyLock::new(|| compile(r"\$\{(?:env:(?<variable>\w+)|(?<other>[^}]+))\}"));
        static OPENCODE: LazyLock<Regex> =
            LazyLock::new(|| compile(r"\{(?:env:(?<variable>\w+)|file:(?<file>[^}]+))\}"));
        match self.client {
            Client::ClaudeDesktop | Client::Codex => None,
            Client::ClaudeCode => Some(&CLAUDE_CODE),
            Client::Gemini => Some(&GEMINI),
            Client::Cursor | Client::Vscode => Some(&EDITORS),
            Client::Opencode => Some(&OPENCODE),
        }
    }

    fn read_one(&self, found: &Captures) -> Given {
        if let Some(path) = found.name("file") {
            return Given::file(self.user_folders.absolute(path.as_str(), &self.folder));
        }
        let variable = ["variable", "bare", "windows"].into_iter().find_map(|group| found.name(group));
        let Some(variable) = variable else { return self.read_editors_variable(&found["other"]) };
        let given = Given::variable(variable.as_str());
        match found.name("default") {
            Some(default) if !default.is_empty() && given.value().unwrap_or_default().is_empty() => {
                Given { origin: Origin::Composed, value: Ok(default.as_str().into()) }
            }
            _ => given,
        }
    }

    fn read_editors_variable(&self, name: &str) -> Given {
        let unknown = |origin, why: &str| Given { origin, value: Err(why.into()) };
        match name {
            "userHome" => Given::written(&self.user_folders.home.to_string_lossy()),
            "/" | "pathSeparator" => Given::written(MAIN_SEPARATOR_STR),
            _ if name.starts_with("input:") => unknown(Origin::Input, "the client keeps what you typed for it"),
            _ if name.starts_with("workspace") => unknown(Origin::Composed, "it depends on the project that is open"),
            _ => unknown(Origin::Composed, "only the client can fill in its ${...}"),
        }
    }
}
