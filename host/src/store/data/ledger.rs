//! Records which tenants have left the config, so that a new one of the same name does not get their data.
//!
//! A tenant that is not recognized, and finds something under its name, is held until the operator hands that over
//! or deletes it.

use super::dataset::{Contents, Dataset, Selection};
use super::recognition::{Identity, Kinship, Presence};
use crate::config::{Config, DEFAULT_TENANT, OwnPath, TEMPLATE};
use crate::store::database::Transaction;
use crate::store::sql::{Purpose, Row, cells};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::PathBuf;

/// All that is kept under the name of a tenant that has left.
#[derive(Default)]
pub struct Leftovers {
    pub stored: Contents,
    /// Folders and secrets' files that have `{tenant}` in their path.
    pub paths: Vec<PathBuf>,
}

impl Leftovers {
    pub fn new(stored: Contents, paths: Vec<OwnPath>) -> Self {
        Self { stored, paths: paths.into_iter().map(|own| own.path).collect() }
    }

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

/// The config's tenants, with the keys of each gathered once.
struct Presences<'a> {
    config: &'a Config,
    keys: HashMap<&'a str, BTreeSet<String>>,
}

impl<'a> Presences<'a> {
    fn new(config: &'a Config) -> Self {
        let mut keys = HashMap::<_, BTreeSet<_>>::new();
        for (digest, held) in config.tenants.iter().flat_map(|tenants| &tenants.keys) {
            keys.entry(&*held.holder.tenant).or_default().insert(digest.to_string());
        }
        Self { config, keys }
    }

    fn of(&self, tenant: &str) -> Option<Presence> {
        Some(Presence {
            has_own_table: !self.config.roster(tenant)?.is_template,
            keys: self.keys.get(tenant).cloned().unwrap_or_default(),
            issuer: self.config.http.oauth.as_ref().map(|oauth| oauth.issuer.clone()).unwrap_or_default(),
        })
    }
}

fn read_identity(row: &mut Row) -> anyhow::Result<Identity> {
    Ok(serde_json::from_slice(&row.bytes()?)?)
}

pub(super) async fn identities(
    transaction: &mut Transaction,
    owner: &str,
) -> anyhow::Result<BTreeMap<String, Identity>> {
    let mut identities = BTreeMap::new();
    let select = "SELECT tenant, identity FROM toolbay.tenants WHERE owner = $1";
    for mut row in transaction.query(select, cells![owner]).await? {
        identities.insert(row.text()?, read_identity(&mut row)?);
    }
    Ok(identities)
}

async fn identity(dataset: &Dataset, tenant: &str) -> anyhow::Result<Option<Identity>> {
    let select = "SELECT identity FROM toolbay.tenants WHERE owner = $1 AND tenant = $2";
    let mut rows = dataset.database.query(Purpose::Read, select, cells![&dataset.owner, tenant]).await?;
    rows.first_mut().map(read_identity).transpose()
}

pub(super) async fn record(
    transaction: &mut Transaction,
    owner: &str,
    identities: Vec<(String, Identity)>,
) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for (tenant, identity) in identities {
        rows.push(cells![owner, tenant, serde_json::to_string(&identity)?]);
    }
    let on_conflict = "ON CONFLICT (owner, tenant) DO UPDATE SET identity = excluded.identity";
    transaction.insert("toolbay.tenants", rows, on_conflict).await.map(drop)
}

/// How the ledger stands to one version of the config.
#[derive(Default)]
pub(super) struct Review {
    pub held: BTreeMap<String, Leftovers>,
    /// What has yet to be recorded.
    pub changes: Vec<(String, Identity)>,
}

pub(super) async fn review(
    transaction: &mut Transaction,
    dataset: &Dataset,
    config: &Config,
) -> anyhow::Result<Review> {
    let known = identities(transaction, &dataset.owner).await?;
    let mut names: BTreeSet<String> = known.keys().cloned().collect();
    names.extend(config.tenants.iter().flat_map(|tenants| tenants.rosters.keys()).map(|name| name.to_string()));
    // The template's tenants are known only by what they have stored.
    let storing = "SELECT DISTINCT tenant FROM toolbay.spaces WHERE owner = $1 \
        UNION SELECT DISTINCT tenant FROM toolbay.aliases WHERE owner = $1";
    for mut row in transaction.query(storing, cells![&dataset.owner]).await? {
        names.insert(row.text()?);
    }
    // A secret may be set before its tenant is made, so one alone does not show that a tenant has left.
    let with_secrets = "SELECT DISTINCT tenant FROM toolbay.secrets WHERE owner = $1";
    for mut row in transaction.query(with_secrets, cells![&dataset.owner]).await? {
        let tenant = row.text()?;
        if config.roster(&tenant).is_some() {
            names.insert(tenant);
        }
    }
    // Tenants that left before there was a ledger are known only by their folders.
    let mut found_folders = if known.is_empty() { config.folders_of_absent_tenants() } else { BTreeMap::new() };
    names.extend(found_folders.keys().cloned());
    names.remove(DEFAULT_TENANT);

    let presences = Presences::new(config);
    let mut review = Review::default();
    for name in names {
        let now = presences.of(&name);
        let mut next = match (known.get(&name), &now) {
            (None, Some(now)) => now.as_new_tenant(),
            (None, None) => Identity::unknown(known.get(TEMPLATE).map(|template| template.issuer.as_str())),
            (Some(old), None) => Identity { has_left: true, ..old.clone() },
            (Some(old), Some(now)) => match old.follow(Some(now)) {
                Some(next) => next,
                None => {
                    let stored = dataset.contents_in(transaction, &Selection::of_tenant(&name)).await?;
                    let leftovers = Leftovers::new(stored, paths_of(config, &name, Some(old)));
                    if !leftovers.is_empty() {
                        if !old.has_left {
                            review.changes.push((name.clone(), Identity { has_left: true, ..old.clone() }));
                        }
                        review.held.insert(name, leftovers);
                        continue;
                    }
                    now.as_new_tenant()
                }
            },
        };
        for own in config.granted_paths(&name).into_iter().chain(found_folders.remove(&name).unwrap_or_default()) {
            *next.paths.entry(own.path.to_string_lossy().into_owned()).or_default() |= own.is_written;
        }
        if known.get(&name) != Some(&next) {
            review.changes.push((name, next));
        }
    }
    Ok(review)
}

fn paths_of(config: &Config, tenant: &str, identity: Option<&Identity>) -> Vec<OwnPath> {
    let recorded = identity.iter().flat_map(|identity| &identity.paths);
    config.own_paths(tenant, recorded.map(|(path, is_written)| OwnPath { path: path.into(), is_written: *is_written }))
}

/// The paths that have the tenant's name and hold something, with those whose grants have gone.
pub async fn own_paths(dataset: &Dataset, config: &Config, tenant: &str) -> anyhow::Result<Vec<OwnPath>> {
    Ok(paths_of(config, tenant, identity(dataset, tenant).await?.as_ref()))
}

/// The paths that the tenant has been granted, if it has not left.
pub async fn paths_in_use(dataset: &Dataset, tenant: &str) -> anyhow::Result<Vec<PathBuf>> {
    let present = identity(dataset, tenant).await?.filter(|identity| !identity.has_left);
    Ok(present.into_iter().flat_map(|identity| identity.paths.into_keys()).map(PathBuf::from).collect())
}

/// What a tenant of this name has left behind. It is `None` unless one has left.
pub async fn leftovers(dataset: &Dataset, config: &Config, tenant: &str) -> anyhow::Result<Option<Leftovers>> {
    let Some(old) = identity(dataset, tenant).await?.filter(|identity| identity.has_left) else { return Ok(None) };
    let stored = dataset.contents(&Selection::of_tenant(tenant)).await?;
    Ok(Some(Leftovers::new(stored, paths_of(config, tenant, Some(&old)))))
}

/// Says of each tenant of an export whether it is the one that has its name here.
pub async fn kinships(
    dataset: &Dataset,
    config: &Config,
    exported: &BTreeMap<String, Identity>,
) -> anyhow::Result<Vec<(String, Kinship)>> {
    let mut transaction = dataset.database.begin(Purpose::Read).await?;
    let known = identities(&mut transaction, &dataset.owner).await?;
    transaction.commit().await?;
    let presences = Presences::new(config);
    let judge = |(name, identity): (&String, &Identity)| {
        let kinship = identity.kinship(known.get(name), presences.of(name).as_ref());
        (name.clone(), kinship)
    };
    Ok(exported.iter().map(judge).collect())
}

/// Has the tenant that the config has now own all that is kept under its name.
pub async fn hand_back(dataset: &Dataset, tenant: &str) -> anyhow::Result<()> {
    let Some(old) = identity(dataset, tenant).await?.filter(|identity| identity.has_left) else { return Ok(()) };
    let mut transaction = dataset.database.begin(Purpose::Change).await?;
    let present = Identity { has_left: false, keys: BTreeSet::new(), ..old };
    record(&mut transaction, &dataset.owner, vec![(tenant.into(), present)]).await?;
    transaction.commit().await
}

/// Forgets all that is known of a tenant, once nothing is kept under its name.
pub async fn forget_tenant(dataset: &Dataset, tenant: &str) -> anyhow::Result<()> {
    let mut transaction = dataset.database.begin(Purpose::Change).await?;
    for table in ["tenants", "aliases"] {
        let delete = format!("DELETE FROM toolbay.{table} WHERE owner = $1 AND tenant = $2");
        transaction.query(&delete, cells![&dataset.owner, tenant]).await?;
    }
    transaction.commit().await
}
