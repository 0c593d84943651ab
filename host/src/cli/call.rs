//! `toolbay call`, which takes the same path through the server as any client's call.

use super::grant_flags::GrantFlags;
use super::options::{ForTenant, Global};
use super::terminal::{emit, note};
use crate::catalog::Catalog;
use crate::server::{Access, Link, Outgoing, Outlet, Server, Session};
use anyhow::{Context, bail};
use serde_json::{Value, json};
use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;
use toolbay_protocol::{Client, MAX_MESSAGE, Object, json, jsonrpc};

#[derive(clap::Args)]
pub struct Call {
    /// The tool's name, as `toolbay list` shows it
    tool: String,
    /// KEY=VALUE pairs, or one JSON object, or - to read that from stdin
    arguments: Vec<String>,
    /// A .wasm file or a folder of them. Without --config, only these are loaded
    #[arg(long, short, value_name = "PATH")]
    plugin: Vec<PathBuf>,
    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    grants: GrantFlags,
}

impl Call {
    /// Exits with 1 if the tool ran and failed.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let params =
            json!({"name": self.tool, "arguments": arguments(&self.arguments)?, "_meta": {"progressToken": 1}});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
        let (payload, size) = jsonrpc::parse(request.as_bytes())?;

        let server = Server::new(Catalog::open(global.config_source(&self.plugin, &self.grants)?)?)?;
        let access = Access::local(&server.catalog, self.tenant.name())?;
        let room = access.tenant.intakes.requests.take(size)?;
        let (outlet, mut inbox) = Outlet::new(None);
        let link =
            Link { session: Session::new(&access, Client::terminal()), access, outlet, headers: None, streams: true };
        server.accept(payload, link, room);
        let mut response = loop {
            match inbox.next().await.context("the call ended without a result")? {
                Outgoing::Message(message) => report(&json::parse(&message)?["params"]),
                Outgoing::Response(response) => break json::parse(&response.body)?,
            }
        };
        server.observer.close();
        if let Some(message) = response["error"]["message"].as_str() {
            bail!("{message}");
        }
        let result = response["result"].take();
        if result["resultType"] != "complete" {
            bail!("the tool wants to go on in another round, which needs an MCP client");
        }
        let failed = result["isError"] == true;
        if self.json {
            emit(&format!("{result:#}"))?;
        } else {
            for text in result["content"].as_array().into_iter().flatten().map(as_text) {
                if failed { note(&text) } else { emit(&text)? }
            }
        }
        Ok(ExitCode::from(u8::from(failed)))
    }
}

/// Values stay strings. The server reads one as JSON where the tool's schema wants another type.
fn arguments(words: &[String]) -> anyhow::Result<Value> {
    let mut text = String::new();
    match words {
        [only] if only == "-" => {
            std::io::stdin().take(MAX_MESSAGE as u64 + 1).read_to_string(&mut text).context("cannot read stdin")?;
        }
        [only] if only.trim_start().starts_with('{') => text.clone_from(only),
        pairs => {
            let pair = |word: &String| {
                word.split_once('=')
                    .map(|(key, value)| (key.into(), value.into()))
                    .with_context(|| format!("expected KEY=VALUE, not {word:?}"))
            };
            return Ok(pairs.iter().map(pair).collect::<anyhow::Result<Object>>()?.into());
        }
    }
    anyhow::ensure!(text.len() <= MAX_MESSAGE, "the arguments are larger than the limit of {} MiB", MAX_MESSAGE >> 20);
    json::parse(text.trim_start_matches('\u{feff}').as_bytes()).context("the arguments are not valid JSON")
}

fn report(params: &Value) {
    let text = |field: &str| params[field].as_str().unwrap_or_default();
    match (params.get("progress"), params.get("total")) {
        (Some(done), Some(total)) => note(format!("[{done}/{total}] {}", text("message")).trim_end()),
        (Some(done), None) => note(format!("[{done}] {}", text("message")).trim_end()),
        (None, _) => note(&format!("{}: {}", text("level"), text("data"))),
    }
}

fn as_text(block: &Value) -> String {
    let block = block.get("resource").unwrap_or(block);
    let field = |name: &str| block[name].as_str();
    field("text").map_or_else(
        || format!("[{}; use --json to get it]", field("uri").or(field("mimeType")).unwrap_or("content")),
        String::from,
    )
}
