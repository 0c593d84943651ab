//! One file of a skill, which stays in the plugin's file until a client reads it.

use sha2::{Digest, Sha256};
use toolbay_sandbox::{Code, SKILLS_ATTACHMENT};

#[derive(Clone)]
pub struct SkillFile {
    /// Where its contents start in the archive.
    offset: u64,
    pub size: u64,
    /// `sha256:` and 64 hex digits.
    pub digest: String,
    pub mime_type: &'static str,
    /// Whether it is sent as text, and not in Base64.
    pub is_text: bool,
}

impl SkillFile {
    pub(super) fn new(path: &str, offset: u64, contents: &[u8]) -> Self {
        let is_text = !contents.contains(&0) && str::from_utf8(contents).is_ok();
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(contents)));
        Self { offset, size: contents.len() as u64, digest, mime_type: mime_type(path, is_text), is_text }
    }

    /// `code` must have the archive in which this file was found. It blocks.
    pub fn read(&self, code: &Code) -> anyhow::Result<Vec<u8>> {
        code.read_attachment(SKILLS_ATTACHMENT, self.offset, self.size)
    }
}

/// The contents overrule the name, by which a TypeScript file would be a video.
fn mime_type(path: &str, is_text: bool) -> &'static str {
    let by_name = mime_guess::from_path(path).first_raw();
    if !is_text {
        return by_name.unwrap_or("application/octet-stream");
    }
    let suits_text = |kind: &&str| kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("xml");
    by_name.filter(suits_text).unwrap_or("text/plain")
}
