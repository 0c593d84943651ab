//! Shows what a plugin would tell the model, or how that has changed, with nothing hidden.

use super::prompt::Consent;
use super::review_text::{HEADING, difference, line, show_quoted, visible};
use super::skill_review::{show_changed_skills, show_skills};
use super::terminal::{note, show};
use super::tool_outline::{Outliner, parameter_names};
use crate::admin::candidate::ToolsWithGrants;
use crate::admin::offer::Offer;
use crate::catalog::{OPERATIONS_MARK, OperationsMark};
use crate::config::parse_grant;
use anstyle::{AnsiColor, Style};
use serde_json::Value;
use std::collections::BTreeSet;
use std::io;
use toolbay_protocol::json::is_alike;
use toolbay_sandbox::contract::Prompt;
use toolbay_sandbox::{Manifest, Needs, quote};

pub const HAS_OPERATIONS: &str = "Has operations: to narrow it, name those in `tools` in the config, or in a scope";
pub const STATEFUL: &str = "Stateful: it remembers each user's earlier calls, until it is restarted";

fn show_tool(label: &str, name: &str, definition: &Value, outliner: &mut Outliner) -> io::Result<()> {
    line(HEADING, &format!("{label} {name}({})", parameter_names(definition).join(", ")))?;
    show_quoted(definition["description"].as_str().unwrap_or_default())?;
    let mut definition = definition.clone();
    let mut lines = Vec::from_iter(take_operations_mark(&mut definition));
    lines.extend(outliner.outline(&definition));
    lines.iter().try_for_each(|text| line(Style::new().dimmed(), &format!("  |   {text}")))
}

/// Gives a line in place of the mark, whose many names no model is shown.
fn take_operations_mark(definition: &mut Value) -> Option<String> {
    let mark = OperationsMark::read(&definition["extra"]).ok()??;
    let extra = definition["extra"].as_object_mut()?;
    let meta = extra["_meta"].as_object_mut()?;
    meta.shift_remove(OPERATIONS_MARK);
    if meta.is_empty() {
        extra.shift_remove("_meta");
    }
    match mark.runs {
        Some(names) => Some(format!("Runs operations, of which it has {}", names.len())),
        None => Some("Tells of operations, and runs none".into()),
    }
}

fn show_whether_repeats_are_left_out(outliner: &Outliner) -> io::Result<()> {
    if outliner.has_left_out_repeats {
        show("What several tools say alike of a parameter or a result is shown only with the first of them.")?;
    }
    Ok(())
}

fn show_instructions(offer: &Offer) -> io::Result<()> {
    if offer.instructions_for_model().is_empty() {
        return Ok(());
    }
    line(HEADING, "Tells the model")?;
    show_quoted(offer.instructions_for_model())
}

pub fn show_offer(name: &str, offer: &Offer) -> io::Result<()> {
    let manifest = &offer.manifest;
    line(HEADING, format!("{name} {}", manifest.version).trim_end())?;
    show_quoted(&manifest.description)?;
    if manifest.stateful {
        line(HEADING, STATEFUL)?;
    }
    if manifest.operations {
        line(HEADING, HAS_OPERATIONS)?;
    }
    show_instructions(offer)?;
    let mut outliner = Outliner::default();
    for (tool, definition) in &offer.tools {
        show_tool("Tool", tool, definition, &mut outliner)?;
    }
    show_whether_repeats_are_left_out(&outliner)?;
    for prompt in offer.prompts_by_name().values() {
        show_prompt("Prompt", prompt)?;
    }
    show_skills(&offer.skills)?;
    let needs = describe_needs(&manifest.needs);
    // A server that was not written for Toolbay has no way to ask, so its silence says nothing.
    if needs.is_empty() && manifest.lenient {
        return Ok(());
    }
    line(HEADING, if needs.is_empty() { "Asks for no grants" } else { "Asks for" })?;
    needs.iter().try_for_each(|need| line(Style::new(), &format!("  {need}")))
}

pub fn show_changes(old: &Offer, new: &Offer) -> io::Result<()> {
    let about = |offer: &Offer| {
        let Manifest { name, version, description, .. } = &offer.manifest;
        let instructions = offer.instructions_for_model();
        let parts =
            [("name", name), ("version", version), ("description", description), ("instructions", instructions)];
        parts.map(|(key, text)| format!("{key}: {}\n", Value::from(text.as_str()))).concat()
    };
    let is_first_listing =
        old.manifest == new.manifest && old.tools.is_empty() && old.instructions_for_model().is_empty();
    if is_first_listing {
        show_instructions(new)?;
    } else {
        difference("About it", &about(old), &about(new))?;
    }
    if old.manifest.stateful != new.manifest.stateful {
        let now = if new.manifest.stateful { STATEFUL } else { "Not stateful: each call gets a new instance" };
        line(HEADING, "Changed kind")?;
        line(AnsiColor::Green.on_default(), &format!("+ {now}"))?;
    }
    if old.manifest.operations != new.manifest.operations {
        let now = if new.manifest.operations {
            HAS_OPERATIONS
        } else {
            "Has no operations: `tools` and scopes name its tools"
        };
        line(HEADING, "Changed names")?;
        line(AnsiColor::Green.on_default(), &format!("+ {now}"))?;
    }
    let needs = |offer: &Offer| {
        describe_needs(&offer.manifest.needs).iter().map(|need| visible(need) + "\n").collect::<String>()
    };
    difference("What it asks for (an update grants nothing)", &needs(old), &needs(new))?;
    let mut outliner = Outliner::default();
    for name in old.tools.keys().chain(new.tools.keys()).collect::<BTreeSet<_>>() {
        match (old.tools.get(name), new.tools.get(name)) {
            (Some(before), Some(after)) if is_alike(before, after) => {}
            (Some(before), Some(after)) => {
                difference(&format!("Changed tool {name}"), &format!("{before:#}\n"), &format!("{after:#}\n"))?;
            }
            (None, Some(after)) => show_tool("New tool", name, after, &mut outliner)?,
            (_, None) => line(HEADING, &format!("Removed tool {name}"))?,
        }
    }
    show_whether_repeats_are_left_out(&outliner)?;
    show_changed_prompts(old, new)?;
    show_changed_skills(&old.skills, &new.skills)
}

/// All that a client is told of a prompt beside its name, with one part on each line.
fn describe_prompt(prompt: &Prompt) -> String {
    let mut lines = Vec::from_iter(prompt.description.clone());
    lines.extend(prompt.extra.clone());
    for parameter in &prompt.parameters {
        let need = if parameter.required { "required" } else { "optional" };
        let description = parameter.description.as_deref().unwrap_or_default();
        lines.push(format!("{} ({need}) {description}", parameter.name));
        lines.extend(parameter.extra.clone());
    }
    lines.join("\n") + "\n"
}

fn show_prompt(label: &str, prompt: &Prompt) -> io::Result<()> {
    line(HEADING, &format!("{label} {}", prompt.name))?;
    show_quoted(&describe_prompt(prompt))
}

fn show_changed_prompts(old: &Offer, new: &Offer) -> io::Result<()> {
    let old = old.prompts_by_name();
    let new = new.prompts_by_name();
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        match (old.get(name), new.get(name)) {
            (Some(before), Some(after)) => {
                difference(&format!("Changed prompt {name}"), &describe_prompt(before), &describe_prompt(after))?;
            }
            (None, Some(after)) => show_prompt("New prompt", after)?,
            (_, None) => line(HEADING, &format!("Removed prompt {name}"))?,
        }
    }
    Ok(())
}

/// Only the first line is shown. If the plugin also fails with its grants, the whole cause is shown then.
pub fn note_failure_without_grants(cause: &str) {
    note(&format!("With no grants, {}", cause.lines().next().unwrap_or_default()));
}

/// Asks again if a plugin lists other tools with its grants. Returns the offer to record, or `None` if it is declined.
pub fn confirm_tools(
    name: &str,
    reviewed: &Offer,
    tools: ToolsWithGrants,
    consent: &Consent,
) -> io::Result<Option<Offer>> {
    match tools {
        ToolsWithGrants::AsReviewed => Ok(Some(reviewed.clone())),
        ToolsWithGrants::Unavailable(cause) => {
            note(&format!("{name} is not served yet: {cause}"));
            Ok(Some(reviewed.clone()))
        }
        ToolsWithGrants::Different(offer) if *offer == *reviewed => Ok(Some(*offer)),
        ToolsWithGrants::Different(offer) => {
            let what = if reviewed.tools.is_empty() { "these tools" } else { "other definitions" };
            show(&format!("With its grants, {name} lists {what}:"))?;
            show_changes(reviewed, &offer)?;
            if consent.given("Accept these?")? { Ok(Some(*offer)) } else { Ok(None) }
        }
    }
}

/// Prints each entry that will not be served, in the words that `list` and `check` use.
pub fn show_left_out(name: &str, left_out: &[String]) -> io::Result<()> {
    for why in left_out {
        show(&format!("problem: {name}: {why}"))?;
    }
    Ok(())
}

/// Each need, as the flag that would meet it.
pub fn describe_needs(needs: &Needs) -> Vec<String> {
    let folders = [("read", &needs.read), ("write", &needs.write)].into_iter();
    let mut lines: Vec<_> =
        folders.filter_map(|(verb, why)| Some(format!("--{verb} DIR  ({})", why.as_ref()?))).collect();
    lines.extend(needs.network.iter().map(|host| format!("--network {}", quote(host))));
    lines.extend(needs.storage.iter().map(|size| format!("--storage {}", quote(size))));
    lines.extend(needs.client.iter().map(|topic| format!("--client {}", quote(topic))));
    lines.extend(needs.env.iter().map(|(name, why)| format!("--env {}=VALUE  ({why})", quote(name))));
    for (name, secret) in &needs.secrets {
        let mut line = match parse_grant::declared_secret(name, secret) {
            Ok(grant) => format!("{}  ({})", grant.flags(), secret.description),
            Err(why) => format!("the secret {name}  ({}), which cannot be granted: {why}", secret.description),
        };
        if secret.reveal {
            line += ", which shows it the value";
        }
        lines.push(line);
    }
    lines
}
