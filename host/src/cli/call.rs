//! `toolbay call`, which runs a call as any client's is run.

use super::builds::build_if_changed;
use super::grant_flags::GrantFlags;
use super::options::{ForTenant, Global};
use super::printed_lines::without_those_shown;
use super::terminal::{emit, note};
use crate::app::App;
use crate::call::{self, AnswerRoute, AnswerSheet, Audience, LongCalls, Outcome, Request, Start, Unanswered};
use crate::config::{ConfigSource, UserFolders};
use crate::project::{Builder, Project};
use crate::tenant::Queueing;
use anyhow::{Context, bail, ensure};
use futures_util::future::BoxFuture;
use serde_json::Value;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::question::Question;
use toolbay_protocol::request::Target;
use toolbay_protocol::{Client, Error, Level, MAX_MESSAGE, Object, json, reply};
use toolbay_sandbox::{Compilers, private};

/// What a shell reports for a command that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Call {
    /// The tool's name, as `toolbay list` shows it
    tool: String,
    /// KEY=VALUE pairs, or one JSON object, or - to read that from stdin
    arguments: Vec<String>,
    /// A .wasm file or a folder of them. Without --config, only these are loaded
    #[arg(long, short, value_name = "PATH")]
    plugin: Vec<PathBuf>,
    /// Load only the project that this folder is in, and build it first if it has changed. It gets none of your storage or stored secrets
    #[arg(long, value_name = "FOLDER", overrides_with = "project", conflicts_with = "plugin")]
    project: Option<PathBuf>,
    /// Keep the project's storage in this folder [default: a new one for each call]
    #[arg(long, value_name = "FOLDER", requires = "project")]
    data: Option<PathBuf>,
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
        let request = Request::new(Target::Tool(self.tool), arguments(&self.arguments)?);
        let temporary_data;
        let app = match (&self.project, &self.data) {
            (None, _) => App::open(global.config_source(&self.plugin, &self.grants)?, Compilers::Optimizing)?,
            (Some(folder), Some(data)) => open_project(folder, data, &self.grants, global).await?,
            (Some(folder), None) => {
                temporary_data = private::temporary_folder()?;
                open_project(folder, temporary_data.path(), &self.grants, global).await?
            }
        };
        let context = call::Context {
            access: app.catalog.local_access(self.tenant.name())?,
            client: Arc::new(Client::terminal()),
            audience: Arc::new(TerminalAudience),
            answer_route: AnswerRoute::Audience,
            long_calls: LongCalls::AreAwaited,
            queueing: Queueing::LoneClient,
            is_task: false,
            cancelled: CancellationToken::new(),
        };
        let interrupted = context.cancelled.clone();
        tokio::spawn(async move {
            if tokio::signal::ctrl_c().await.is_ok() {
                interrupted.cancel();
            }
        });
        let outcome = call::run(&app, Start::New(Box::new(request)), &context).await.outcome;
        app.close().await;
        let mut result = match outcome {
            Outcome::Replied(reply) => reply.into_complete_result()?,
            Outcome::Refused(error) if error.code == Error::MISSING_CAPABILITY => {
                return Err(error).context("the tool asks a question, and only an MCP client can answer one");
            }
            Outcome::Refused(error) if is_unknown_with_no_hint(&error) => {
                bail!("{error}; `toolbay list` shows the tools that there are");
            }
            Outcome::Refused(error) => bail!(without_those_shown(&error.to_string())),
            Outcome::Cancelled => return Ok(ExitCode::from(INTERRUPTED)),
            Outcome::Paused(_) | Outcome::Detached(_) => unreachable!("its context allows neither"),
        };
        reply::add_server_info(&mut result);
        let failed = result["isError"] == true;
        if self.json {
            emit(&format!("{result:#}"))?;
        } else {
            for text in result["content"].as_array().into_iter().flatten().map(as_text) {
                if failed { note(&without_those_shown(&text)) } else { emit(&text)? }
            }
        }
        Ok(ExitCode::from(u8::from(failed)))
    }
}

/// Builds the project if it has changed, and loads it with its storage in `data`.
async fn open_project(folder: &Path, data: &Path, grants: &GrantFlags, global: &Global) -> anyhow::Result<Arc<App>> {
    ensure!(global.config.is_none(), "--project uses no config; leave out --config");
    let user_folders = UserFolders::of_user()?.with_separate_data(std::path::absolute(data)?);
    let flag_grants = grants.to_run_with(&user_folders)?;
    let builder = Builder::new(Project::around(folder)?, user_folders.clone());
    build_if_changed(&builder, &builder.sources().await?).await?;
    let paths = vec![builder.project.output()];
    App::open(ConfigSource { user_folders, file: None, paths, flag_grants }, builder.compilers())
}

fn is_unknown_with_no_hint(error: &Error) -> bool {
    let message = error.to_string();
    message.starts_with("unknown tool ") && !message.ends_with('?')
}

/// Values stay strings. The call reads one as JSON where the tool's schema wants another type.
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
    ensure!(text.len() <= MAX_MESSAGE, "the arguments are larger than the limit of {} MiB", MAX_MESSAGE >> 20);
    json::parse(text.trim_start_matches('\u{feff}').as_bytes()).context("the arguments are not valid JSON")
}

/// Shows a call's progress and log on stderr.
struct TerminalAudience;

impl Audience for TerminalAudience {
    fn is_model(&self) -> bool {
        false
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let count = match total {
            Some(total) if total.is_finite() => format!("{done}/{total}"),
            _ => done.to_string(),
        };
        note(format!("[{count}] {}", message.unwrap_or_default()).trim_end());
    }

    fn log(&self, level: Level, _plugin: &str, message: &str) {
        note(&format!("{}: {message}", format!("{level:?}").to_lowercase()));
    }

    /// The command line declares no capability, so a plugin can pause here only to begin another round.
    fn ask(&self, _: Vec<(String, Question)>, _: Arc<AnswerSheet>) -> BoxFuture<'_, Result<(), Unanswered>> {
        Box::pin(std::future::ready(Ok(())))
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
