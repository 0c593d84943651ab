//! Writes the `oauth` table of a secret.

use super::secret_edit::{SECRETS, tidy};
use super::toml_tables::{child, dotted, set_value};
use toml_edit::{InlineTable, TableLike, Value};

/// The keys that say where a value comes from, which a token does not have.
const OTHER_SOURCES: [&str; 4] = ["stored", "env", "file", "shared"];

/// Makes the secret a token, and sets these keys of its `oauth`. Its other keys stay.
pub(super) fn set(plugin: &mut dyn TableLike, name: &str, keys: &InlineTable) -> anyhow::Result<()> {
    let secrets = child(plugin, SECRETS, dotted())?;
    let secret = child(secrets, name, InlineTable::new())?;
    for key in OTHER_SOURCES {
        secret.remove(key);
    }
    let oauth = child(secret, "oauth", InlineTable::new())?;
    // A secret belongs to its client, and endpoints to their issuer.
    let mut outdated = Vec::new();
    let has_changed = |key: &str| {
        let new = keys.get(key).and_then(Value::as_str);
        new.is_some() && new != oauth.get(key).and_then(|old| old.as_str())
    };
    if has_changed("client-id") {
        outdated.push("client-secret");
    }
    if has_changed("issuer") && oauth.contains_key("issuer") {
        outdated.extend(["authorization-url", "token-url", "device-url", "revocation-url"]);
    }
    for key in outdated {
        oauth.remove(key);
    }
    for (key, value) in keys {
        set_value(oauth, key, value.clone());
    }
    tidy(secret, "oauth");
    tidy(secrets, name);
    Ok(())
}
