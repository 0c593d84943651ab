//! `toolbay import --undo`

use crate::admin::clients::client::Client;
use crate::admin::server_import::{PendingUndo, Undone};
use crate::cli::prompt::{Consent, nothing_changed};
use crate::cli::review_text::visible;
use crate::cli::terminal::{note, show};
use crate::config::ConfigSource;
use std::collections::BTreeSet;
use std::process::ExitCode;

/// Exits with 1 if it is declined, or a server cannot be put back.
pub fn undo(config_source: &ConfigSource, client: Client, consent: &Consent) -> anyhow::Result<ExitCode> {
    let pending = PendingUndo::prepare(config_source, client)?;
    for file in pending.other_files() {
        note(&format!("Servers were also moved from {}, which is not the client's file now.", file.display()));
    }
    let servers = pending.servers();
    if servers.is_empty() {
        note("There is no import to undo, so nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    }
    for (file, server) in servers {
        show(&format!("{} goes back to {}", visible(&server.name), file.display()))?;
    }
    // Asking for an undo is consent enough where there is nobody to ask, since it deletes nothing.
    if consent.can_ask() && !consent.given("Put these back, with their tokens, to run outside the sandbox?")? {
        return Ok(nothing_changed());
    }

    let undone = pending.undo()?;
    for name in &undone.blocked {
        note(&format!("{name:?} was not put back, since another entry has its name. Rename that, and run this again."));
    }
    if !undone.restored.is_empty() {
        note_what_is_left(config_source, client, &undone);
    }
    Ok(ExitCode::from(u8::from(!undone.blocked.is_empty())))
}

fn note_what_is_left(config_source: &ConfigSource, client: Client, undone: &Undone) {
    let flag = config_source.config_flag();
    let names: Vec<_> = undone.restored.iter().map(|server| visible(&server.name)).collect();
    note(&format!("Put back {}. Restart the client.", names.join(", ")));
    if undone.is_connected {
        note("The client still uses Toolbay, so it has those tools twice until you remove their plugins.");
    } else {
        note(&format!("The client no longer uses Toolbay. To change that, run: toolbay connect {}{flag}", client.id()));
    }
    for server in &undone.restored {
        if let Some(file) = &server.graph_file {
            note(&format!("What {} has learned since the import is not in {}.", server.plugin, file.display()));
        }
    }
    note("Toolbay keeps the plugins, their data and their secrets, which other clients may use. To remove them, run:");
    for plugin in undone.restored.iter().map(|server| &server.plugin).collect::<BTreeSet<_>>() {
        note(&format!("  toolbay remove {plugin}{flag}"));
    }
    for secret in undone.restored.iter().flat_map(|server| &server.secrets).collect::<BTreeSet<_>>() {
        note(&format!("  toolbay secret remove {secret}{flag}"));
    }
}
