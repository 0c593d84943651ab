//! The Agent Skills that a plugin ships: their format, and its limits.
//!
//! They travel as a tar archive in the attachment `skills`. A build and a host that loads the plugin both check that
//! archive with [`SkillSet::read`], so what builds is served.

mod archive;
mod file;
mod front_matter;
mod rules;
mod set;
#[cfg(test)]
mod tests;

pub use file::SkillFile;
pub use rules::{MAIN_FILE, MAX_BYTES, MAX_FILE, MAX_FILES};
pub use set::{Skill, SkillRecord, SkillRecords, SkillSet};
