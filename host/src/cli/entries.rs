//! Prints a plugin's tools, prompts, resources, templates and skills, for `list` and `inspect`.

use super::terminal::show;
use crate::admin::catalog_reader::ServedEntries;
use serde_json::Value;
use toolbay_protocol::{List, excerpt};

const MAX_NAME_COLUMN: usize = 40;

/// Adds a field to `report` for each list, with every definition in full.
pub fn add_definitions(report: &mut Value, served: &ServedEntries) {
    for list in List::ALL {
        let field = match list {
            List::Tools => "tools",
            List::Prompts => "prompts",
            List::Resources => "resources",
            List::Templates => "resourceTemplates",
            List::Skills => "skills",
        };
        let entries = served.entries.iter().filter(|entry| entry.list == list);
        report[field] = entries.map(|entry| Value::clone(&entry.definition)).collect();
    }
}

/// Prints a line for each entry, with the first sentence of its description.
pub fn show_entries(served: &ServedEntries) -> std::io::Result<()> {
    let longest_name = served.entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    let width = longest_name.min(MAX_NAME_COLUMN);
    let skills: Vec<_> = served.entries.iter().filter(|entry| entry.list == List::Skills).collect();
    for entry in &served.entries {
        // A skill is a resource too, and gets only its own line.
        if entry.list == List::Resources && skills.iter().any(|skill| skill.name == entry.name) {
            continue;
        }
        let kind = match entry.list {
            List::Tools => "tool",
            List::Prompts => "prompt",
            List::Resources => "resource",
            List::Templates => "template",
            List::Skills => "skill",
        };
        let name = entry.name.replace('\n', " ");
        let fields = if entry.list == List::Skills { &entry.definition["frontmatter"] } else { &*entry.definition };
        let words: Vec<_> = fields["description"].as_str().unwrap_or_default().split_whitespace().collect();
        let description = words.join(" ");
        let sentence = description.split_inclusive(". ").next().unwrap_or_default();
        show(format!("  {kind:8} {name:width$}  {}", excerpt(sentence)).trim_end())?;
    }
    Ok(())
}
