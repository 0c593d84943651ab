//! Questions for the person at the terminal, and progress bars.

use super::terminal::{inert, note};
use crate::admin::progress::Progress;
use crate::source::DownloadProgress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

const SPINNER: &str = "{spinner} {msg} ({elapsed})";

#[derive(clap::Args)]
pub struct Consent {
    /// Accept without asking. This grants nothing
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    pub fn can_ask(&self) -> bool {
        !self.yes && io::stdin().is_terminal()
    }

    pub fn given(&self, question: &str) -> io::Result<bool> {
        if self.can_ask() {
            return confirm(question);
        }
        if !self.yes {
            note("There is no terminal to ask at. To accept, add --yes.");
        }
        Ok(self.yes)
    }
}

/// Ends a command whose change was not accepted.
pub fn nothing_changed() -> ExitCode {
    note("Nothing was changed.");
    ExitCode::FAILURE
}

pub fn ask(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{} ", inert(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().into())
}

pub fn confirm(question: &str) -> io::Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N]"))?.to_lowercase().as_str(), "y" | "yes"))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

/// It is drawn only on a terminal, and goes when it is dropped.
fn progress(template: &str, message: String) -> ProgressBar {
    let bar = ProgressBar::no_length()
        .with_style(style(template))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// Shows each slow step as a bar or a spinner.
pub struct TerminalProgress;

impl Progress for TerminalProgress {
    fn fetching(&self, plugin: &str) -> Box<dyn DownloadProgress> {
        Box::new(progress("{msg} {wide_bar} {bytes}/{total_bytes}", format!("Fetching {plugin}")))
    }

    fn compiling(&self, plugin: &str) -> Box<dyn Send> {
        Box::new(spinner(format!("Compiling {plugin}")))
    }
}

impl DownloadProgress for ProgressBar {
    fn set_total(&self, bytes: u64) {
        self.set_length(bytes);
    }

    fn set_received(&self, bytes: u64) {
        self.set_position(bytes);
    }

    fn set_step(&self, doing: &str) {
        self.set_style(style(SPINNER));
        self.set_message(doing.to_owned());
    }
}

pub fn spinner(doing: String) -> ProgressBar {
    progress(SPINNER, doing)
}
