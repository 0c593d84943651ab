//! Shows what a plugin would tell the model, or how that has changed, with nothing hidden.

use super::inspect::describe;
use anstyle::{AnsiColor, Style};
use regex::{Captures, Regex};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;
use toolbay_sandbox::Manifest;

use crate::source::{Definitions, Pin};

const HEADING: Style = Style::new().bold();

#[derive(Clone, Default, PartialEq)]
pub struct Offer {
    pub manifest: Manifest,
    pub tools: Definitions,
}

/// Spells out each character that a model reads and a person cannot see, the end of a line too.
pub fn visible(text: &str) -> String {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\x{2800}]--[ ]]").expect("the pattern is valid")
    });
    UNSEEN.replace_all(text, |found: &Captures| found[0].escape_default().to_string()).into()
}

fn line(style: Style, text: &str) -> io::Result<()> {
    writeln!(anstream::stdout(), "{style}{}{style:#}", visible(text))
}

/// Behind a bar, so that a plugin's text cannot pass for ours. Blank lines could scroll it out of sight.
fn quote(text: &str) -> io::Result<()> {
    let mut lines = text.lines().map(|part| part.trim_matches([' ', '\t'])).filter(|part| !part.is_empty());
    lines.try_for_each(|part| line(Style::new(), &format!("  | {part}")))
}

impl Offer {
    pub fn recorded(pin: &Pin) -> Self {
        Self { manifest: pin.manifest.clone(), tools: pin.tools.clone() }
    }

    pub fn show(&self, name: &str) -> io::Result<()> {
        let manifest = &self.manifest;
        line(HEADING, format!("{name} {}", manifest.version).trim_end())?;
        quote(&manifest.description)?;
        if !manifest.instructions.is_empty() {
            line(HEADING, "Tells the model")?;
            quote(&manifest.instructions)?;
        }
        for (tool, definition) in &self.tools {
            let parameters = definition["inputSchema"]["properties"].as_object().into_iter().flatten();
            let parameters: Vec<_> = parameters.map(|(name, _)| name.as_str()).collect();
            line(HEADING, &format!("Tool {tool}({})", parameters.join(", ")))?;
            quote(definition["description"].as_str().unwrap_or_default())?;
            let rest = definition.as_object().into_iter().flatten().filter(|(key, _)| *key != "description");
            rest.into_iter().try_for_each(|(key, part)| line(Style::new().dimmed(), &format!("  | {key}: {part}")))?;
        }
        let needs = describe(&manifest.needs);
        line(HEADING, if needs.is_empty() { "Asks for no grants" } else { "Asks for" })?;
        needs.iter().try_for_each(|need| line(Style::new(), &format!("  {need}")))
    }

    pub fn show_changes(&self, old: &Self) -> io::Result<()> {
        let about = |offer: &Self| {
            let Manifest { name, version, description, instructions, .. } = &offer.manifest;
            let parts =
                [("name", name), ("version", version), ("description", description), ("instructions", instructions)];
            parts.map(|(key, text)| format!("{key}: {}\n", Value::from(text.as_str()))).concat()
        };
        difference("About it", &about(old), &about(self))?;
        let needs =
            |offer: &Self| describe(&offer.manifest.needs).iter().map(|need| visible(need) + "\n").collect::<String>();
        difference("What it asks for (an update grants nothing)", &needs(old), &needs(self))?;
        for name in old.tools.keys().chain(self.tools.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [old, self].map(|offer| offer.tools.get(name));
            let verb = match (before, after) {
                _ if before == after => continue,
                (None, _) => "New",
                (_, None) => "Removed",
                _ => "Changed",
            };
            let [before, after] =
                [before, after].map(|tool| tool.map(|tool| format!("{tool:#}\n")).unwrap_or_default());
            difference(&format!("{verb} tool {name}"), &before, &after)?;
        }
        Ok(())
    }
}

fn difference(title: &str, before: &str, after: &str) -> io::Result<()> {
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
