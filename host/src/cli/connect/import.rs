//! `toolbay import`

use super::command::note_that_codex_waits;
use super::undo_import::undo;
use crate::admin::clients::client::Client;
use crate::admin::server_import::{Fate, ImportRequest, Imported, Move, PendingImport, SecretValue, Verdict};
use crate::cli::options::Global;
use crate::cli::prompt::{Consent, TerminalProgress, nothing_changed};
use crate::cli::review_text::visible;
use crate::cli::terminal::{note, show};
use std::collections::BTreeMap;
use std::io;
use std::process::ExitCode;
use toolbay_sandbox::{Grant, quote};

#[derive(clap::Args)]
#[command(mut_arg("yes", |yes| yes.help("Accept without asking, with the grants that are shown")))]
pub struct Import {
    client: Client,
    /// Give the client back the servers that were moved
    #[arg(long, conflicts_with_all = ["only", "name"])]
    undo: bool,
    /// Move no server but this one. It can be repeated
    #[arg(long, value_name = "SERVER")]
    only: Vec<String>,
    /// The name of Toolbay's entry in the client [default: the one that it has, or toolbay]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Import {
    /// Exits with 1 if it is declined, or a server fails to move.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        if self.undo {
            return undo(&config_source, self.client, &self.consent);
        }
        let request = ImportRequest {
            client: self.client,
            only: self.only,
            entry_name: self.name,
            config_file: if global.config.is_some() { config_source.file.clone() } else { None },
            can_ask: self.consent.can_ask(),
        };
        let mut pending = PendingImport::prepare(&config_source, request).await?;
        show_plan(&pending)?;
        let flag = config_source.config_flag();
        if !flag.is_empty() && pending.move_count() < pending.verdicts.len() {
            note(&format!("Give any command above{flag} too."));
        }
        let count = pending.move_count();
        if count == 0 {
            note("There is no server to move, so nothing was changed.");
            return Ok(ExitCode::SUCCESS);
        }
        note_what_else_changes(self.client, &pending);
        let servers = if count == 1 { "this server".into() } else { format!("these {count} servers") };
        if !self.consent.given(&format!("Move {servers} into Toolbay?"))? {
            return Ok(nothing_changed());
        }
        ask_for_tokens(&mut pending)?;

        let imported = pending.run(&TerminalProgress).await?;
        note_outcomes(&imported);
        if !imported.written_files.is_empty() {
            note(&format!("Restart the client. To go back, run: toolbay import {} --undo{flag}", self.client.id()));
        }
        let has_failure = imported.outcomes.iter().any(|(_, outcome)| outcome.is_err());
        Ok(ExitCode::from(u8::from(has_failure)))
    }
}

fn show_plan(pending: &PendingImport) -> io::Result<()> {
    for file in &pending.sources {
        note(&format!("Reading {}", file.display()));
    }
    for Verdict { server, fate } in &pending.verdicts {
        let mut name = visible(&server.name);
        if let Some(project) = &server.project {
            name += &format!(" (in {})", visible(project));
        }
        match fate {
            Fate::Moves(planned) => show_move(&name, planned)?,
            Fate::Stays(reason) => show(&format!("{name} stays: {}", indented(reason)))?,
        }
    }
    Ok(())
}

fn show_move(name: &str, Move { successor, replacement }: &Move) -> io::Result<()> {
    let plugin = &successor.plugin;
    let source = &replacement.source;
    let mut lines = Vec::new();
    if successor.is_new {
        show(&format!("{name} becomes the plugin {plugin}, from {source}"))?;
        lines.extend(replacement.grants.iter().map(|grant| describe_grant(grant, &replacement.secrets)));
        if !replacement.args.is_empty() {
            let args: Vec<_> = replacement.args.iter().map(|argument| quote(argument)).collect();
            lines.push(format!("arguments {}", args.join(" ")));
        }
        if let Some(timeout) = replacement.restrictions.timeout {
            lines.push(format!("timeout {}", humantime::format_duration(timeout)));
        }
    } else {
        show(&format!("{name} becomes the plugin {plugin}, which Toolbay has already"))?;
    }
    if replacement.restrictions.limits_tools() {
        lines.push("It serves only those of its present tools that the client allows.".into());
    } else if !replacement.added_tools.is_empty() {
        lines.push(format!("It also has {}.", replacement.added_tools.join(" and ")));
    }
    if let Some(file) = &replacement.graph_file {
        lines.push(format!("Its graph is copied from {}.", file.display()));
    }
    lines.extend(
        [&successor.differences, &replacement.notes, &replacement.restrictions.notes].into_iter().flatten().cloned(),
    );
    lines.iter().try_for_each(|line| show(&format!("    {}", visible(line))))
}

fn describe_grant(grant: &Grant, secrets: &BTreeMap<String, SecretValue>) -> String {
    let Grant::Secret(secret) = grant else { return grant.to_string() };
    match secrets.get(&secret.name) {
        None => grant.to_string(),
        Some(SecretValue::Known(_)) => format!("{grant}, kept in the secret store"),
        Some(SecretValue::ToBeTyped) => format!("{grant}, which you will be asked for"),
        Some(SecretValue::Variable(name)) => format!("{grant}, read from the variable {name}"),
        Some(SecretValue::File(path)) => format!("{grant}, read from {}", path.display()),
    }
}

fn note_what_else_changes(client: Client, pending: &PendingImport) {
    if !pending.other_plugins.is_empty() {
        note(&format!("The client also gets Toolbay's other plugins: {}.", pending.other_plugins.join(", ")));
    }
    note("Every client that uses this Toolbay gets the new plugins.");
    if pending.is_toolbay_trusted {
        note("warning: the client calls Toolbay's tools without asking you, and so will call these without asking.");
    }
    if matches!(client, Client::ClaudeDesktop | Client::Cursor | Client::Vscode) {
        note("What you have switched off in the client's own window is not in its file, and will be on again.");
    }
}

fn ask_for_tokens(pending: &mut PendingImport) -> io::Result<()> {
    for Verdict { server, fate } in &mut pending.verdicts {
        let Fate::Moves(planned) = fate else { continue };
        for (name, value) in
            planned.replacement.secrets.iter_mut().filter(|(_, value)| **value == SecretValue::ToBeTyped)
        {
            let server = visible(&server.name);
            let typed = rpassword::prompt_password(format!("Value of {name} for {server}, or Enter to let it stay: "))?;
            if !typed.trim().is_empty() {
                *value = SecretValue::Known(typed);
            }
        }
    }
    Ok(())
}

fn note_outcomes(imported: &Imported) {
    for (server, outcome) in &imported.outcomes {
        let server = visible(server);
        match outcome {
            Ok(arrival) => {
                let tools = if arrival.tool_count == 1 { "tool" } else { "tools" };
                note(&format!("Moved {server} to the plugin {}, with {} {tools}.", arrival.plugin, arrival.tool_count));
                for secret in &arrival.stored_secrets {
                    note(&format!("    It uses the stored secret {secret}."));
                }
                for remark in &arrival.notes {
                    note(&format!("    {}", indented(remark)));
                }
            }
            Err(cause) => note(&format!("{server} stays: {}", indented(&format!("{cause:#}")))),
        }
    }
    for file in &imported.written_files {
        note(&format!("Wrote {}", file.display()));
    }
    if imported.codex_waits_now {
        note_that_codex_waits();
    }
}

/// Later lines are indented, so that no text of an entry's or a plugin's can pass for a verdict.
fn indented(text: &str) -> String {
    text.replace('\n', "\n    ")
}
