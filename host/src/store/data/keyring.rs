//! The keys that stored secrets are encrypted under. None of them is ever in a database.

use super::record::SecretName;
use crate::cipher::Cipher;
use crate::config::{Config, UserFolders, hosting::SecretsKey};
use crate::random::random_id;
use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

const MIN_KEY_LENGTH: usize = 32;

/// It reads its keys at each use, so one that is put in place later needs no restart.
#[derive(Clone)]
pub struct Keyring {
    configured: Option<SecretsKey>,
    machine_file: PathBuf,
}

pub(super) struct Key {
    /// It is stored beside each secret, and tells nothing of the key.
    pub id: String,
    cipher: Cipher,
}

impl Keyring {
    pub fn new(config: &Config, user_folders: &UserFolders) -> Self {
        Self { configured: config.integrations.secrets_key.clone(), machine_file: user_folders.secrets_key() }
    }

    /// For a command that must work while the config is broken.
    pub fn of_machine(user_folders: &UserFolders) -> Self {
        Self { configured: None, machine_file: user_folders.secrets_key() }
    }

    /// Encrypts what holds secrets and is kept in a file. It opens only with the same `label`.
    pub fn seal_file(&self, label: &str, contents: &[u8]) -> anyhow::Result<Vec<u8>> {
        Ok(self.key_for_new_secrets()?.cipher.seal(contents, label.as_bytes()))
    }

    /// It is `None` if no key opens it.
    pub fn open_file(&self, label: &str, sealed: &[u8]) -> anyhow::Result<Option<Vec<u8>>> {
        Ok(self.keys()?.iter().find_map(|key| key.cipher.open(sealed, label.as_bytes())))
    }

    /// The config's keys. Each line of their text is one, so an old key can stay below a new one.
    pub(super) fn configured_keys(&self) -> anyhow::Result<Vec<Key>> {
        let Some(configured) = &self.configured else { return Ok(Vec::new()) };
        configured.text().and_then(|text| Key::each_in(&text)).context("cannot use the config's `secrets-key`")
    }

    pub(super) fn machine_keys(&self) -> anyhow::Result<Vec<Key>> {
        let keys = match std::fs::read_to_string(&self.machine_file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            text => text.map_err(anyhow::Error::from).and_then(|text| Key::each_in(&text)),
        };
        keys.with_context(|| format!("cannot use the key in {}", self.machine_file.display()))
    }

    /// All the keys that there are. New secrets get the first.
    pub(super) fn keys(&self) -> anyhow::Result<Vec<Key>> {
        let mut keys = self.configured_keys()?;
        keys.extend(self.machine_keys()?);
        Ok(keys)
    }

    pub(super) fn key_for_new_secrets(&self) -> anyhow::Result<Key> {
        match self.keys()?.into_iter().next() {
            Some(key) => Ok(key),
            None => self.machine_key(),
        }
    }

    /// The first key in the data folder, which is made if there is none.
    pub(super) fn machine_key(&self) -> anyhow::Result<Key> {
        if !self.machine_file.exists() {
            self.make_machine_key().with_context(|| format!("cannot write {}", self.machine_file.display()))?;
        }
        self.machine_keys()?.into_iter().next().with_context(|| format!("{} has gone", self.machine_file.display()))
    }

    fn make_machine_key(&self) -> anyhow::Result<()> {
        let folder = self.machine_file.parent().context("it has no folder")?;
        std::fs::create_dir_all(folder)?;
        // Only its user can read a temporary file.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}{}", random_id(), random_id())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&self.machine_file) {
            // Another process was first, and may have used its key already.
            Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error.into()),
            _ => Ok(()),
        }
    }
}

impl Key {
    fn each_in(text: &str) -> anyhow::Result<Vec<Self>> {
        ensure!(!text.trim().is_empty(), "it is empty");
        text.lines().filter(|line| !line.trim().is_empty()).map(Self::new).collect()
    }

    fn new(text: &str) -> anyhow::Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            text.len() >= MIN_KEY_LENGTH,
            "a key must have {MIN_KEY_LENGTH} random characters or more; `openssl rand -hex 32` makes one"
        );
        let derive =
            |purpose: &str| -> [u8; 32] { Sha256::new().chain_update(purpose).chain_update(text).finalize().into() };
        let id = hex::encode(&derive("toolbay secrets id\n")[..8]);
        Ok(Self { id, cipher: Cipher::new(derive("toolbay secrets key\n")) })
    }

    /// It opens only under the same name, so a row that is copied to another tenant is of no use there.
    pub fn seal(&self, name: &SecretName, value: &[u8]) -> Vec<u8> {
        self.cipher.seal(value, &bytes_of(name))
    }

    pub fn open(&self, name: &SecretName, sealed: &[u8]) -> Option<Vec<u8>> {
        self.cipher.open(sealed, &bytes_of(name))
    }
}

/// No name has a line break in it.
fn bytes_of(name: &SecretName) -> Vec<u8> {
    format!("{}\n{}\n{}", name.tenant, name.subject, name.name).into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(tenant: &str, subject: &str) -> SecretName {
        SecretName { tenant: tenant.into(), name: "TOKEN".into(), subject: subject.into() }
    }

    #[test]
    fn a_secret_opens_only_with_its_key_and_for_its_owner() {
        let key = Key::new(&"a".repeat(32)).unwrap();
        let sealed = key.seal(&name("acme", ""), b"value");
        assert_eq!(key.open(&name("acme", ""), &sealed).unwrap(), b"value");
        assert_eq!(key.open(&name("globex", ""), &sealed), None);
        assert_eq!(key.open(&name("acme", "key:ci"), &sealed), None);
        assert_eq!(Key::new(&"b".repeat(32)).unwrap().open(&name("acme", ""), &sealed), None);
    }

    #[test]
    fn a_key_is_the_same_however_its_file_was_saved() {
        let text = "0123456789abcdef0123456789abcdef";
        assert_eq!(Key::new(&format!("\u{feff}{text}\r\n")).unwrap().id, Key::new(text).unwrap().id);
        assert!(Key::new("password").is_err());
    }
}
