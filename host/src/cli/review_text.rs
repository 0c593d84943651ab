//! Prints a plugin's text, or how it has changed, so that a person sees all that a model would read.

use anstyle::{AnsiColor, Style};
use regex::{Captures, Regex};
use similar::{ChangeTag, TextDiff};
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

pub const HEADING: Style = Style::new().bold();

/// Spells out each character that a model reads and a person cannot see, the end of a line too.
pub fn visible(text: &str) -> String {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\x{2800}]--[ ]]").expect("the pattern is valid")
    });
    UNSEEN.replace_all(text, |found: &Captures| found[0].escape_default().to_string()).into()
}

pub fn line(style: Style, text: &str) -> io::Result<()> {
    writeln!(anstream::stdout(), "{style}{}{style:#}", visible(text))
}

/// Behind a bar, so that a plugin's text cannot pass for ours. Blank lines could scroll it out of sight.
pub fn show_quoted(text: &str) -> io::Result<()> {
    let mut lines = text.lines().map(|part| part.trim_matches([' ', '\t'])).filter(|part| !part.is_empty());
    lines.try_for_each(|part| line(Style::new(), &format!("  | {part}")))
}

pub fn difference(title: &str, before: &str, after: &str) -> io::Result<()> {
    if before == after {
        return Ok(());
    }
    line(HEADING, title)?;
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
    for (index, group) in diff.grouped_ops(2).iter().enumerate() {
        if index > 0 {
            line(Style::new(), "  ...")?;
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let style = match change.tag() {
                ChangeTag::Delete => AnsiColor::Red.on_default(),
                ChangeTag::Insert => AnsiColor::Green.on_default(),
                ChangeTag::Equal => Style::new(),
            };
            line(style, &format!("{} {}", change.tag(), change.value().trim_end_matches('\n')))?;
        }
    }
    Ok(())
}
