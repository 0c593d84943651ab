//! Stores and removes the values of secrets.

use crate::config::values::Variable;
use crate::config::{TEMPLATE, UserFolders};
use anyhow::{Context, ensure};
use std::path::PathBuf;
use toolbay_sandbox::private;

/// The most bytes that a value may have.
pub const MAX_SIZE: u64 = 64 << 10;

/// Where one tenant's secret is kept. Making one checks the name, so a caller can do that before it asks for a value.
pub struct StoredSecret {
    name: String,
    file: PathBuf,
}

/// The template stands for many tenants, so nothing would ever read a secret that was stored for it.
pub fn check_can_have_secrets(tenant: &str) -> anyhow::Result<()> {
    ensure!(
        tenant != TEMPLATE,
        "each tenant has its own secrets; name one, or mark the secret `shared = true` and leave out --tenant"
    );
    Ok(())
}

/// No secret has a name that is not valid.
pub fn is_stored(user_folders: &UserFolders, tenant: &str, name: &str) -> bool {
    StoredSecret::new(user_folders, tenant, name).is_ok_and(|secret| secret.file.exists())
}

impl StoredSecret {
    pub fn new(user_folders: &UserFolders, tenant: &str, name: &str) -> anyhow::Result<Self> {
        let Variable(name) = name.parse().map_err(anyhow::Error::msg)?;
        Ok(Self { file: user_folders.secret(tenant, &name), name })
    }

    /// Writes the value to a file that only this user can read.
    pub fn set(&self, value: &str) -> anyhow::Result<()> {
        ensure!(!value.trim().is_empty(), "the value is empty");
        ensure!(value.len() as u64 <= MAX_SIZE, "the value is larger than 64 KiB");
        private::folder(self.file.parent().context("the secret has no folder")?)?;
        private::replace(&self.file, value.as_bytes())
    }

    pub fn remove(&self) -> anyhow::Result<()> {
        std::fs::remove_file(&self.file).with_context(|| format!("cannot remove the secret {}", self.name))
    }
}
