//! Which config has `audit.jsonl` in the data folder, and which file each other config has in its place.
//!
//! If two configs had one file, the smaller `audit.size` would decide what both keep, and their tenants would mix.

use super::user_folders::UserFolders;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

const MAX_STEM: usize = 40;

/// A config whose audit log would be `audit.jsonl` in the data folder.
#[derive(Clone, PartialEq)]
pub struct AuditClaimant {
    pub(super) user_folders: UserFolders,
    pub(super) config_file: PathBuf,
    /// Whether its `audit.file` names that file, which it then uses whoever else does.
    pub(super) names_the_file: bool,
}

impl AuditClaimant {
    /// The file that it would write to. This changes nothing.
    pub fn file(&self) -> anyhow::Result<PathBuf> {
        let own_file = self.own_file()?;
        let has_usual_file = match self.holder()? {
            Some(holder) => self.is_named_by(&holder),
            // A config does not leave the file that has its earlier lines.
            None => !own_file.exists(),
        };
        Ok(if has_usual_file || self.names_the_file { self.user_folders.audit() } else { own_file })
    }

    /// Like `file`, and records that the config has `audit.jsonl`, if it is the first.
    pub fn claim_file(&self) -> anyhow::Result<PathBuf> {
        let usual_file = self.user_folders.audit();
        if let Some(folder) = usual_file.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut record = File::options().create(true).append(true).open(self.record())?;
        record.lock()?;
        let file = self.file()?;
        if file == usual_file && self.holder()?.is_none() {
            record.set_len(0)?;
            record.write_all(self.name()?.as_bytes())?;
        }
        Ok(file)
    }

    /// The file that has the path of the config that holds `audit.jsonl`. A pattern such as `audit*` must not
    /// take it for a log.
    fn record(&self) -> PathBuf {
        self.user_folders.audit().with_file_name(".audit-owner")
    }

    /// The config that holds `audit.jsonl`, unless that config has gone.
    fn holder(&self) -> anyhow::Result<Option<PathBuf>> {
        let name = match fs::read_to_string(self.record()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            name => name?,
        };
        let holder = self.user_folders.absolute(&name, &self.user_folders.home);
        let has_gone = name.is_empty() || matches!(holder.try_exists(), Ok(false));
        Ok(if has_gone { None } else { Some(holder) })
    }

    fn is_named_by(&self, path: &Path) -> bool {
        self.user_folders.is_same_file(path, &self.config_file)
    }

    fn name(&self) -> anyhow::Result<String> {
        self.user_folders.portable(&self.config_file.to_string_lossy())
    }

    fn own_file(&self) -> anyhow::Result<PathBuf> {
        let stem = self.config_file.file_stem().unwrap_or_default().to_string_lossy();
        let stem = &stem[..stem.floor_char_boundary(MAX_STEM)];
        let digest = hex::encode(&Sha256::digest(self.name()?)[..6]);
        Ok(self.user_folders.audit().with_file_name(format!("audit-{stem}-{digest}.jsonl")))
    }
}
