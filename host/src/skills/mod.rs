//! The Agent Skills that a plugin ships: their format, and its limits.
//!
//! They travel as a tar archive in the attachment `skills`. A build and a host that loads the plugin both check that
//! archive with [`SkillSet::read`], so what builds is served.

mod archive;
mod file;
mod front_matter;
mod rules;
#[cfg(test)]
mod tests;

pub use file::SkillFile;
pub use rules::{MAX_BYTES, MAX_FILE, MAX_FILES};

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use toolbay_protocol::{Object, excerpt};
use toolbay_sandbox::{Code, SKILLS_ATTACHMENT};

/// The file that makes a folder a skill.
pub const MAIN_FILE: &str = "SKILL.md";

/// What one archive holds. Of the files' contents it keeps only each `SKILL.md`.
#[derive(Default)]
pub struct SkillSet {
    /// The SHA-256 of the archive.
    pub digest: [u8; 32],
    pub skills: BTreeMap<String, Skill>,
    /// Why each other folder of the archive is no skill, by its name.
    pub faults: BTreeMap<String, String>,
    /// Why the archive as a whole cannot be used.
    failure: Option<String>,
}

/// A folder that has passed every rule.
pub struct Skill {
    pub front_matter: Object,
    /// Its `SKILL.md`, with the front matter.
    pub text: String,
    /// By their paths from the skill's folder, with `/` between the parts.
    pub files: BTreeMap<String, SkillFile>,
}

/// What a person reviews of a skill, and what the lock file keeps so that an update can show what has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SkillRecord {
    /// Its `SKILL.md`.
    pub text: String,
    /// The digest of each other file, by its path.
    pub files: BTreeMap<String, String>,
}

/// By the skills' names.
pub type SkillRecords = BTreeMap<String, SkillRecord>;

impl SkillSet {
    /// Reads the plugin's file, so it blocks.
    pub fn of_code(code: &Code) -> Self {
        let Some(size) = code.attachment_size(SKILLS_ATTACHMENT) else { return Self::default() };
        let read = || {
            if size > rules::MAX_ARCHIVE {
                return Err(rules::too_large());
            }
            let archive = code.read_attachment(SKILLS_ATTACHMENT, 0, size).map_err(|error| error.to_string())?;
            Self::read(&archive)
        };
        read().unwrap_or_else(|why| Self { failure: Some(why), ..Self::default() })
    }

    /// What is left out, and why.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::from_iter(self.failure.as_ref().map(|why| format!("its skills are left out: {why}")));
        for (name, why) in &self.faults {
            problems.push(format!("the skill {:?} is left out: {why}", excerpt(name)));
        }
        problems
    }

    pub fn records(&self) -> SkillRecords {
        self.skills.iter().map(|(name, skill)| (name.clone(), skill.record())).collect()
    }
}

impl Skill {
    fn record(&self) -> SkillRecord {
        let other_files = self.files.iter().filter(|(path, _)| *path != MAIN_FILE);
        let files = other_files.map(|(path, file)| (path.clone(), file.digest.clone())).collect();
        SkillRecord { text: self.text.clone(), files }
    }
}
