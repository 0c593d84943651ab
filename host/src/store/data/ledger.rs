//! Remembers which tenants have left the config, so that a new one of the same name does not get their data.
//!
//! A table that is deleted by mistake and put back has one of its old keys, or for a tenant without keys its old
//! issuer, and goes on as before. Any other tenant that finds something under its name is held until the operator
//! hands that over or deletes it.

use super::dataset::{Contents, Dataset, Selection};
use crate::config::{Config, DEFAULT_TENANT, TEMPLATE};
use crate::store::database::Transaction;
use crate::store::sql::{Purpose, cells};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

/// What is known of one tenant.
#[derive(Clone, Debug, Default, PartialEq)]
struct Entry {
    /// The digests of the last keys that it had.
    keys: BTreeSet<String>,
    /// It is empty without OAuth.
    issuer: String,
    has_left: bool,
}

/// How the config has a tenant now.
#[derive(Debug)]
struct Presence {
    keys: BTreeSet<String>,
    issuer: String,
    has_own_table: bool,
}

/// All that is kept under the name of a tenant that has left.
#[derive(Default)]
pub struct Leftovers {
    pub stored: Contents,
    /// Folders and secrets' files that have `{tenant}` in their path.
    pub paths: Vec<PathBuf>,
}

impl Leftovers {
    pub fn is_empty(&self) -> bool {
        self.stored.is_empty() && self.paths.is_empty()
    }

    /// What the operator must do to be rid of them. `flags` tell `toolbay data delete` whose they are.
    pub fn how_to_clear(&self, flags: &str) -> String {
        match (self.paths.is_empty(), self.stored.is_empty()) {
            (true, _) => format!("run: toolbay data delete {flags}"),
            (false, true) => "move those files away".into(),
            (false, false) => format!("move those files away, and run: toolbay data delete {flags}"),
        }
    }
}

impl fmt::Display for Leftovers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
        if !self.stored.is_empty() {
            parts.insert(0, self.stored.to_string());
        }
        f.write_str(&parts.join(", "))
    }
}

impl Presence {
    fn as_new_tenant(&self) -> Entry {
        Entry { keys: self.keys.clone(), issuer: self.issuer.clone(), has_left: false }
    }
}

/// The tenant's next entry, or `None` if the config may have another tenant under its name.
fn follow(old: &Entry, now: Option<&Presence>) -> Option<Entry> {
    let left = Entry { has_left: true, ..old.clone() };
    let Some(now) = now else { return Some(left) };
    let has_same_issuer = old.issuer == now.issuer;
    if !old.keys.is_empty() && now.keys.is_empty() {
        return match (old.has_left, now.has_own_table) {
            (false, true) => Some(Entry { issuer: now.issuer.clone(), ..old.clone() }),
            // The issuer still vouches for its tokens, but a key that comes later could be anyone's.
            _ if has_same_issuer && !now.issuer.is_empty() => Some(left),
            _ => None,
        };
    }
    let is_recognized = !old.keys.is_disjoint(&now.keys) || (now.keys.is_empty() && has_same_issuer);
    if !old.has_left || is_recognized { Some(now.as_new_tenant()) } else { None }
}

async fn entries(transaction: &mut Transaction, owner: &str) -> anyhow::Result<BTreeMap<String, Entry>> {
    let mut entries = BTreeMap::new();
    let select = "SELECT tenant, keys, issuer, has_left FROM toolbay.tenants WHERE owner = $1";
    for mut row in transaction.query(select, cells![owner]).await? {
        let tenant = row.text()?;
        let keys = row.text()?.split_whitespace().map(String::from).collect();
        entries.insert(tenant, Entry { keys, issuer: row.text()?, has_left: row.integer()? == 1 });
    }
    Ok(entries)
}

/// Brings the ledger up to date with the config, and gives the tenants that must be held.
pub(super) async fn settle(
    transaction: &mut Transaction,
    dataset: &Dataset,
    config: &Config,
) -> anyhow::Result<BTreeMap<String, Leftovers>> {
    let owner = &dataset.owner;
    let known = entries(transaction, owner).await?;
    let mut names: BTreeSet<String> = known.keys().cloned().collect();
    let mut keys = BTreeMap::<&str, BTreeSet<String>>::new();
    if let Some(tenants) = &config.tenants {
        names.extend(tenants.rosters.keys().map(|name| name.to_string()));
        for (digest, held) in &tenants.keys {
            keys.entry(&held.holder.tenant).or_default().insert(digest.to_string());
        }
    }
    // The template's tenants are known only by what they have stored.
    let storing = "SELECT tenant FROM toolbay.spaces WHERE owner = $1 \
        UNION SELECT tenant FROM toolbay.aliases WHERE owner = $1";
    for mut row in transaction.query(storing, cells![owner]).await? {
        names.insert(row.text()?);
    }
    names.remove(DEFAULT_TENANT);

    let issuer = config.http.oauth.as_ref().map_or("", |oauth| &oauth.issuer);
    let mut held = BTreeMap::new();
    let mut changed = Vec::new();
    for name in names {
        let now = config.roster(&name).map(|roster| Presence {
            keys: keys.remove(name.as_str()).unwrap_or_default(),
            issuer: issuer.into(),
            has_own_table: !roster.is_template,
        });
        let next = match (known.get(&name), &now) {
            (Some(old), _) => follow(old, now.as_ref()),
            (None, Some(now)) => Some(now.as_new_tenant()),
            (None, None) => follow(&known.get(TEMPLATE).cloned().unwrap_or_default(), None),
        };
        let next = match (next, now) {
            (Some(next), _) => next,
            (None, now) => {
                let leftovers = find_leftovers(transaction, dataset, config, &name).await?;
                if !leftovers.is_empty() {
                    held.insert(name, leftovers);
                    continue;
                }
                now.map(|now| now.as_new_tenant()).unwrap_or_default()
            }
        };
        if known.get(&name) != Some(&next) {
            let keys = Vec::from_iter(next.keys).join(" ");
            changed.push(cells![owner, name, keys, next.issuer, i64::from(next.has_left)]);
        }
    }
    let on_conflict = "ON CONFLICT (owner, tenant) \
        DO UPDATE SET keys = excluded.keys, issuer = excluded.issuer, has_left = excluded.has_left";
    transaction.insert("toolbay.tenants", changed, on_conflict).await?;
    Ok(held)
}

async fn find_leftovers(
    transaction: &mut Transaction,
    dataset: &Dataset,
    config: &Config,
    tenant: &str,
) -> anyhow::Result<Leftovers> {
    let stored = dataset.contents_in(transaction, &Selection::of_tenant(tenant)).await?;
    Ok(Leftovers { stored, paths: config.own_paths(tenant).into_iter().map(|own| own.path).collect() })
}

/// What a tenant of this name has left behind. It is `None` unless one has left.
pub async fn leftovers(dataset: &Dataset, config: &Config, tenant: &str) -> anyhow::Result<Option<Leftovers>> {
    let mut transaction = dataset.database.begin(Purpose::Read).await?;
    let select = "SELECT 1 FROM toolbay.tenants WHERE owner = $1 AND tenant = $2 AND has_left = 1";
    let mut leftovers = None;
    if !transaction.query(select, cells![&dataset.owner, tenant]).await?.is_empty() {
        leftovers = Some(find_leftovers(&mut transaction, dataset, config, tenant).await?);
    }
    transaction.commit().await?;
    Ok(leftovers)
}

/// Has the tenant that the config has now, or gets next, own all that is kept under its name.
pub async fn hand_back(dataset: &Dataset, tenant: &str) -> anyhow::Result<()> {
    delete_rows(dataset, tenant, &["tenants"]).await
}

/// Forgets all that is known of a tenant, once nothing is kept under its name.
pub async fn forget_tenant(dataset: &Dataset, tenant: &str) -> anyhow::Result<()> {
    delete_rows(dataset, tenant, &["tenants", "aliases"]).await
}

async fn delete_rows(dataset: &Dataset, tenant: &str, tables: &[&str]) -> anyhow::Result<()> {
    let mut transaction = dataset.database.begin(Purpose::Change).await?;
    for table in tables {
        let delete = format!("DELETE FROM toolbay.{table} WHERE owner = $1 AND tenant = $2");
        transaction.query(&delete, cells![&dataset.owner, tenant]).await?;
    }
    transaction.commit().await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(keys: &[&str], issuer: &str) -> Option<Presence> {
        Some(Presence {
            keys: keys.iter().map(|key| key.to_string()).collect(),
            issuer: issuer.into(),
            has_own_table: true,
        })
    }

    fn template(issuer: &str) -> Option<Presence> {
        Some(Presence { keys: BTreeSet::new(), issuer: issuer.into(), has_own_table: false })
    }

    /// Whether the tenant is trusted at each of these versions of the config.
    fn is_trusted(versions: &[Option<Presence>]) -> bool {
        let first = versions[0].as_ref().unwrap().as_new_tenant();
        versions[1..].iter().try_fold(first, |old, now| follow(&old, now.as_ref())).is_some()
    }

    #[test]
    fn a_tenant_that_stays_may_change_all_its_keys() {
        assert!(is_trusted(&[table(&["a"], ""), table(&["b"], ""), table(&[], ""), table(&["c"], "issuer")]));
    }

    #[test]
    fn a_table_that_is_put_back_is_the_same_tenant() {
        assert!(is_trusted(&[table(&["a", "b"], ""), None, table(&["b", "c"], "")]));
        assert!(is_trusted(&[table(&["a"], ""), table(&[], ""), None, table(&["a"], "")]));
        assert!(is_trusted(&[template("issuer"), None, template("issuer")]));
    }

    #[test]
    fn a_name_that_comes_back_with_other_credentials_is_not() {
        assert!(!is_trusted(&[table(&["a"], ""), None, table(&["b"], "")]));
        assert!(!is_trusted(&[table(&["a"], ""), None, table(&[], "")]));
        assert!(!is_trusted(&[template("issuer"), None, table(&["b"], "issuer")]));
        assert!(!is_trusted(&[template("issuer"), None, template("other")]));
    }

    #[test]
    fn the_template_takes_in_a_tenants_tokens_and_no_later_key() {
        let mut versions = vec![table(&["a"], "issuer"), template("issuer"), table(&[], "issuer")];
        assert!(is_trusted(&versions));
        versions.push(table(&["b"], "issuer"));
        assert!(!is_trusted(&versions));
    }
}
