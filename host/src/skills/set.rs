//! A plugin's skills, once they have been read and checked.

use super::file::SkillFile;
use super::rules::MAIN_FILE;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use toolbay_protocol::{Object, excerpt};

/// What one archive holds. Of the files' contents it keeps only each `SKILL.md`.
#[derive(Default)]
pub struct SkillSet {
    /// The SHA-256 of the archive.
    pub digest: [u8; 32],
    pub skills: BTreeMap<String, Skill>,
    /// Why each other folder of the archive is no skill, by its name.
    pub faults: BTreeMap<String, String>,
    /// Why the archive as a whole cannot be used.
    pub(super) failure: Option<String>,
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
