//! The log, on stderr.

use super::printed_lines::PrintedLines;
use super::terminal::send_notes_through;
use crate::catalog::WITHHELD;
use crate::store::data::NOTICES;
use std::io::IsTerminal;
use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

const CONSOLE: &str = "toolbay_sandbox::console";

/// What a command does with plugins, which decides what it logs unless a level is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It logs everything that an operator should know.
    Serves,
    /// It logs the same, and shows what plugins print as plain lines.
    Develops,
    /// It logs what plugins print, trouble with the cache, the audit log or traces, and whatever is withheld.
    Calls,
    /// It logs only trouble with the cache. Its report has what is withheld, and the last words of a plugin that fails.
    Reports,
}

/// Keep the guard until the end, when it writes what is left.
pub fn start(given: Option<Level>, json: bool, role: Role) -> WorkerGuard {
    // Some clients never read our stderr. Lines are dropped rather than let that stall the host.
    let (writer, guard) =
        NonBlockingBuilder::default().lossy(true).buffered_lines_limit(4096).finish(std::io::stderr());
    if role == Role::Develops {
        send_notes_through(writer.clone());
    }
    let format = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let format = if json { format.json().flatten_event(true).boxed() } else { format.with_ansi(colour).boxed() };
    let targets = targets(given, role);
    let registry = tracing_subscriber::registry();
    if matches!(role, Role::Calls | Role::Develops) && given.is_none() && !json {
        let all_but_console = targets.with_target(CONSOLE, LevelFilter::OFF);
        let only_console = Targets::new().with_target(CONSOLE, Level::INFO);
        registry.with(format.with_filter(all_but_console)).with(PrintedLines.with_filter(only_console)).init();
    } else {
        registry.with(format.with_filter(targets)).init();
    }
    guard
}

/// Libraries' own logs are never among them, since they can hold URLs and headers, and so secrets.
fn targets(given: Option<Level>, role: Role) -> Targets {
    if matches!(role, Role::Serves | Role::Develops) || given.is_some() {
        return Targets::new().with_target("toolbay", given.unwrap_or(Level::INFO));
    }
    let of_compiled_code =
        ["toolbay_sandbox::cache", "toolbay_sandbox::compile", "toolbay_sandbox::engine", "toolbay_sandbox::load"];
    let targets = Targets::new().with_targets(of_compiled_code.map(|target| (target, Level::WARN)));
    if role == Role::Calls {
        targets
            .with_target(CONSOLE, Level::INFO)
            .with_target(WITHHELD, Level::WARN)
            .with_target(NOTICES, Level::WARN)
            .with_target("toolbay::observe", Level::WARN)
    } else {
        targets
    }
}
