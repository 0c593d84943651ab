//! Sign-ins, which are kept among the stored secrets, under names that no secret can have.
//!
//! So they are encrypted, exported, moved and deleted as secrets are. Here they are only bytes.

use super::config_data::ConfigData;
use super::record::SecretName;
use super::secrets::{HOW_TO_SHARE_A_KEY, ONE_SECRET};
use crate::store::sql::{Purpose, Row, cells};

/// What is stored under one name.
pub enum StoredSignIn {
    Nothing,
    /// No key of this machine opens it. The text says what to do.
    Unreadable(String),
    Value(Vec<u8>, Version),
}

/// It tells one write of a row from every other.
pub struct Version(Vec<u8>);

impl ConfigData {
    pub async fn read_sign_in(&self, name: &SecretName) -> anyhow::Result<StoredSignIn> {
        if !self.may_exist() {
            return Ok(StoredSignIn::Nothing);
        }
        let standing = self.standing_for(&name.tenant).await?;
        let secrets = self.secrets(&standing.dataset);
        let select = format!("SELECT sealed FROM toolbay.secrets WHERE {ONE_SECRET}");
        let mut rows = standing.dataset.database.query(Purpose::Read, &select, secrets.values(name)).await?;
        let sealed = rows.iter_mut().map(Row::bytes).collect::<anyhow::Result<Vec<_>>>()?;
        if sealed.is_empty() {
            return Ok(StoredSignIn::Nothing);
        }
        Ok(match secrets.open_one(name, &sealed)? {
            Some((index, value)) => StoredSignIn::Value(value, Version(sealed[index].clone())),
            None => StoredSignIn::Unreadable(format!(
                "it is encrypted under a key that this host does not have; {HOW_TO_SHARE_A_KEY}"
            )),
        })
    }

    /// Writes the row only if it is still at `version`, or is still missing. It says whether it was.
    pub async fn swap_sign_in(
        &self,
        name: &SecretName,
        version: Option<Version>,
        value: &[u8],
    ) -> anyhow::Result<bool> {
        let standing = self.standing_for(&name.tenant).await?;
        let secrets = self.secrets(&standing.dataset);
        let mut values = secrets.row(name, &secrets.keyring.key_for_new_secrets()?, value);
        let mut statement =
            "INSERT INTO toolbay.secrets VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING name".into();
        if let Some(Version(sealed)) = version {
            values.extend(cells![sealed]);
            statement = format!(
                "UPDATE toolbay.secrets SET key_id = $5, sealed = $6 WHERE {ONE_SECRET} AND sealed = $7 RETURNING name"
            );
        }
        Ok(!standing.dataset.database.query(Purpose::Change, &statement, values).await?.is_empty())
    }

    /// Takes the place of whatever is there.
    pub async fn set_sign_in(&self, name: &SecretName, value: &str) -> anyhow::Result<()> {
        self.secrets(&self.standing_for(&name.tenant).await?.dataset).set(name, value).await
    }

    /// Says whether there was one.
    pub async fn remove_sign_in(&self, name: &SecretName) -> anyhow::Result<bool> {
        if !self.may_exist() {
            return Ok(false);
        }
        self.secrets(&self.standing_for(&name.tenant).await?.dataset).remove(name).await
    }
}
