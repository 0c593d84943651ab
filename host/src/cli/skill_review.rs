//! Shows what a plugin's skills would tell the model, or how that has changed.

use super::review_text::{HEADING, difference, line, show_quoted, visible};
use super::terminal::show;
use crate::skills::{MAIN_FILE, SkillRecord, SkillRecords, SkillSet};
use anyhow::bail;
use std::collections::BTreeSet;
use std::io;
use toolbay_sandbox::Code;

const OUTSIDE_THE_SANDBOX: &str = "A client follows a skill, and runs any script of it, outside the sandbox. \
    `toolbay inspect SOURCE --skill NAME` prints all of a skill's files.";

pub fn show_skills(skills: &SkillRecords) -> io::Result<()> {
    for (name, skill) in skills {
        show_skill("Skill", name, skill)?;
    }
    if skills.is_empty() { Ok(()) } else { show(OUTSIDE_THE_SANDBOX) }
}

pub fn show_changed_skills(old: &SkillRecords, new: &SkillRecords) -> io::Result<()> {
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        match (old.get(name), new.get(name)) {
            (Some(before), Some(after)) => {
                difference(&format!("Changed skill {name}"), &before.text, &after.text)?;
                difference(&format!("Changed files of skill {name}"), &file_lines(before), &file_lines(after))?;
            }
            (None, Some(after)) => show_skill("New skill", name, after)?,
            (_, None) => line(HEADING, &format!("Removed skill {name}"))?,
        }
    }
    let has_new_contents = new.iter().any(|(name, skill)| old.get(name) != Some(skill));
    if has_new_contents { show(OUTSIDE_THE_SANDBOX) } else { Ok(()) }
}

/// Prints each file of one skill, as far as it is text.
pub fn show_files_of_skill(code: &Code, name: &str) -> anyhow::Result<()> {
    let set = SkillSet::of_code(code);
    let Some(skill) = set.skills.get(name) else {
        if let Some(why) = set.faults.get(name) {
            bail!("the skill {name:?} is left out: {why}");
        }
        let names = Vec::from_iter(set.skills.keys().map(String::as_str)).join(", ");
        bail!("it has no skill {name:?}; it has {}", if names.is_empty() { "none" } else { &names });
    };
    let mut files = Vec::from_iter(&skill.files);
    files.sort_by_key(|(path, _)| *path != MAIN_FILE);
    for (path, file) in files {
        line(HEADING, &format!("{path} ({}, {})", file.mime_type, bytesize::ByteSize(file.size)))?;
        if file.is_text {
            show_indented(&String::from_utf8(file.read(code)?)?)?;
        }
    }
    Ok(())
}

/// Unlike a description, a script needs its indentation to be understood.
fn show_indented(text: &str) -> io::Result<()> {
    text.lines().try_for_each(|part| show(format!("  | {}", visible(&part.replace('\t', "    "))).trim_end()))
}

fn show_skill(label: &str, name: &str, skill: &SkillRecord) -> io::Result<()> {
    line(HEADING, &format!("{label} {name}"))?;
    show_quoted(&skill.text)?;
    skill.files.keys().try_for_each(|path| line(anstyle::Style::new(), &format!("  with {path}")))
}

fn file_lines(skill: &SkillRecord) -> String {
    skill.files.iter().map(|(path, digest)| format!("{path} {digest}\n")).collect()
}
