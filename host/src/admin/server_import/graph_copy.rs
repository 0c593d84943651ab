//! Has the `memory` plugin import the reference server's file.

use crate::app::App;
use crate::call::{self, AnswerRoute, AnswerSheet, Audience, LongCalls, Outcome, Request, Start, Unanswered};
use crate::config::{Config, ConfigSource, DEFAULT_TENANT, Draft};
use crate::tenant::Queueing;
use anyhow::{Context, bail, ensure};
use futures_util::future::BoxFuture;
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::question::Question;
use toolbay_protocol::request::Target;
use toolbay_protocol::{Client, Level};
use toolbay_sandbox::{Grant, private};

const TOOL: &str = "import_graph";

/// Gives the plugin's report. It fails unless every line was taken.
pub async fn copy_graph(config_source: &ConfigSource, plugin: &str, file: &Path) -> anyhow::Result<String> {
    // The plugin reads a copy, since the file's own folder may be one that cannot be granted, such as the home folder.
    let folder = private::temporary_folder()?;
    let copy = folder.path().join("memory.jsonl");
    std::fs::copy(file, &copy).with_context(|| format!("cannot read {file:?}"))?;

    let app = App::open_with(config_source.clone(), config_for_import(config_source, plugin, folder.path())?)?;
    let context = call::Context {
        access: app.catalog.local_access(DEFAULT_TENANT)?,
        client: Arc::new(Client::terminal()),
        audience: Arc::new(NoAudience),
        answer_route: AnswerRoute::Audience,
        long_calls: LongCalls::AreAwaited,
        queueing: Queueing::LoneClient,
        is_task: false,
        cancelled: CancellationToken::new(),
    };
    let request = Request::new(Target::Tool(format!("{plugin}_{TOOL}")), json!({"path": copy}));
    let outcome = call::run(&app, Start::New(Box::new(request)), &context).await.outcome;
    app.close().await;
    let result = match outcome {
        Outcome::Replied(reply) => reply.into_complete_result()?,
        Outcome::Refused(error) => return Err(error.into()),
        _ => bail!("the plugin did not finish"),
    };
    let report = result["content"][0]["text"].as_str().unwrap_or_default();
    let report = report.replace(&*copy.to_string_lossy(), &file.to_string_lossy());
    let has_skipped_lines = report.lines().any(|line| line.starts_with("Skipped "));
    ensure!(result["isError"] != true && !has_skipped_lines, "{report}");
    Ok(report)
}

/// This config is never saved, so the plugin has the folder and the tool for one call only.
fn config_for_import(config_source: &ConfigSource, plugin: &str, folder: &Path) -> anyhow::Result<Config> {
    let mut draft = Draft::open(config_source)?;
    draft.grant(plugin, None, &[Grant::Read(folder.to_string_lossy().into())])?;
    draft.set_plugin_key(plugin, &["tools"], [TOOL].into_iter().collect())?;
    draft.set_plugin_key(plugin, &["prefix"], true.into())?;
    draft.set_plugin_key(plugin, &["limits", "timeout"], "10m".into())?;
    config_source.interpret(&draft.text())
}

struct NoAudience;

impl Audience for NoAudience {
    fn is_model(&self) -> bool {
        false
    }

    fn progress(&self, _: f64, _: Option<f64>, _: Option<String>) {}

    fn log(&self, _: Level, _: &str, _: &str) {}

    fn ask(&self, _: Vec<(String, Question)>, _: Arc<AnswerSheet>) -> BoxFuture<'_, Result<(), Unanswered>> {
        Box::pin(std::future::ready(Ok(())))
    }
}
