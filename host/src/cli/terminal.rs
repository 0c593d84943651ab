//! Printing text that a plugin wrote, so that a terminal shows it and does not obey it.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use tracing_appender::non_blocking::NonBlocking;

static LOG_QUEUE: OnceLock<NonBlocking> = OnceLock::new();

/// Escapes control characters, and those that reorder or hide text. Lines and tabs stay.
pub fn inert(text: &str) -> String {
    let is_hidden = |c: char| matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if (c.is_control() && c != '\n' && c != '\t') || is_hidden(c) {
            shown.extend(c.escape_unicode())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// Prints a line of a report on stdout.
pub fn show(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", inert(text))
}

/// Prints data on stdout: exactly as it is, unless a terminal would get it.
pub fn emit(text: &str) -> io::Result<()> {
    let text = text.strip_suffix('\n').unwrap_or(text);
    if io::stdout().is_terminal() { show(text) } else { writeln!(io::stdout(), "{text}") }
}

/// From here on, [`note_without_waiting`] writes to the log's queue.
pub fn send_notes_through(queue: NonBlocking) {
    LOG_QUEUE.get_or_init(|| queue);
}

/// Like [`note`], for what a server may print. A client that never reads stderr must not stall it.
pub fn note_without_waiting(text: &str) {
    match LOG_QUEUE.get() {
        Some(queue) => drop(queue.clone().write_all(format!("{}\n", inert(text)).as_bytes())),
        None => note(text),
    }
}

/// Prints a line on stderr.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(text));
}
