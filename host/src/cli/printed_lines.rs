//! Shows what a plugin prints during `toolbay call` and `toolbay dev`, plainly and only once.

use super::terminal::note_without_waiting;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::fmt;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

/// The log is one for the whole process, and so is its memory. The sandbox limits how much a call may print.
static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// It takes the events of the sandbox's console.
pub struct PrintedLines;

#[derive(Default)]
struct PrintedLine {
    plugin: String,
    /// It is `None` if the event is the sandbox's own remark, which `message` then has.
    text: Option<String>,
    message: String,
}

impl<S: Subscriber> Layer<S> for PrintedLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = PrintedLine::default();
        event.record(&mut line);
        let Some(text) = line.text else { return note_without_waiting(&format!("{}: {}", line.plugin, line.message)) };
        // The bar keeps a plugin's text from passing for ours.
        note_without_waiting(&format!("{} | {text}", line.plugin));
        SHOWN.lock().insert(text);
    }
}

impl Visit for PrintedLine {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "plugin" => self.plugin = value.into(),
            "text" => self.text = Some(value.into()),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "message" {
            self.message = format!("{value:?}");
        }
    }
}

/// A new build's failure is shown in full, whatever the plugin has printed before.
pub fn forget_those_shown() {
    SHOWN.lock().clear();
}

/// A failure ends with the plugin's last words. This takes out those that have just been shown.
pub fn without_those_shown(failure: &str) -> String {
    let shown = SHOWN.lock();
    let mut lines = failure.split('\n');
    let mut kept = Vec::from_iter(lines.next());
    kept.extend(lines.filter(|line| !shown.contains(line.trim_ascii_end())));
    kept.join("\n")
}
