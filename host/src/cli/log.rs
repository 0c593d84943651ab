//! The log, on stderr.

use std::io::IsTerminal;
use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// Keep the guard until the end, when it writes what is left.
///
/// A command that is not `serving` reports problems itself. Unless a level is `given`, it logs
/// only what plugins print and trouble with the cache.
pub fn start(given: Option<Level>, json: bool, serving: bool) -> WorkerGuard {
    // Some clients never read our stderr. Lines are dropped rather than let that stall the host.
    let (writer, guard) =
        NonBlockingBuilder::default().lossy(true).buffered_lines_limit(4096).finish(std::io::stderr());
    // Libraries' own logs can hold URLs and headers, and so secrets.
    let targets = if serving || given.is_some() {
        Targets::new().with_target("toolbay", given.unwrap_or(Level::INFO))
    } else {
        let own = ["toolbay_sandbox::cache", "toolbay_sandbox::engine", "toolbay_sandbox::code"];
        Targets::new()
            .with_target("toolbay_sandbox::console", Level::INFO)
            .with_targets(own.map(|target| (target, Level::WARN)))
    };
    let format = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let format = if json { format.json().flatten_event(true).boxed() } else { format.with_ansi(colour).boxed() };
    tracing_subscriber::registry().with(format.with_filter(targets)).init();
    guard
}
