//! Lets a native test call a tool of the built plugin, in the real sandbox.

use serde_json::Value;
use std::io::Write;
use std::process::{Command, Stdio};

/// A call of one of the project's tools. The project is built first if it has changed.
pub struct Call {
    command: Command,
    arguments: Value,
}

/// What a tool returned.
#[derive(Debug)]
pub struct Called {
    /// The text blocks, joined by line breaks.
    pub text: String,
    /// The structured content, or null.
    pub structured: Value,
    /// Whether the tool failed. `text` then says why.
    pub is_error: bool,
    /// Every block, as an MCP client gets it.
    pub content: Vec<Value>,
    /// What the build and the plugin printed.
    pub log: String,
}

impl Call {
    /// It runs `toolbay` from `PATH`, or the program that the variable `TOOLBAY` names.
    pub fn new(tool: &str, arguments: Value) -> Self {
        let mut command = Command::new(std::env::var_os("TOOLBAY").unwrap_or("toolbay".into()));
        command.args(["call", tool, "-", "--json", "--project", "."]);
        Self { command, arguments }
    }

    /// Adds flags of `toolbay call`, such as `["--network", url]`. Without any, the plugin has no grants.
    pub fn flags<'a>(mut self, flags: impl IntoIterator<Item = &'a str>) -> Self {
        self.command.args(flags);
        self
    }

    /// Gives the value of a secret that a `--secret` flag grants.
    pub fn secret(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// # Panics
    ///
    /// If the tool could not be called, as when the build fails or there is no such tool.
    #[track_caller]
    pub fn run(mut self) -> Called {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().expect("cannot run toolbay; put it on PATH, or set TOOLBAY to its path");
        let mut stdin = child.stdin.take().expect("stdin is piped");
        // Toolbay reads this before it prints anything. If it has ended instead, its log says why.
        let _ = stdin.write_all(self.arguments.to_string().as_bytes());
        drop(stdin);
        let output = child.wait_with_output().expect("cannot read toolbay's output");
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        let Ok(result) = serde_json::from_slice::<Value>(&output.stdout) else {
            panic!("the tool could not be called:\n{log}");
        };
        let content = result["content"].as_array().cloned().unwrap_or_default();
        let texts: Vec<_> = content.iter().filter_map(|block| block["text"].as_str()).collect();
        let text = texts.join("\n");
        let structured = result["structuredContent"].clone();
        Called { text, structured, is_error: result["isError"] == true, content, log }
    }
}
