//! Chooses the secret that gets a plugin's OAuth token, and the secrets that make way for it.

use super::service::TOKEN;
use crate::config::{Draft, parse_grant};
use anyhow::{bail, ensure};
use std::sync::Arc;
use toml_edit::{InlineTable, Value};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::secrets::{Place, Secret, Source};
use toolbay_sandbox::{Grant, Grants, variables_in_argument};

/// A change of the config that makes a secret a token, or changes how its tokens are got.
#[derive(Clone)]
pub struct OAuthEdit {
    pub secret: String,
    /// The hosts to add to the secret.
    pub hosts: Vec<String>,
    /// Keys of its `oauth` table.
    pub keys: InlineTable,
    /// The secrets whose place the token takes, as they were. One of them may be the secret that becomes the token.
    replaced: Vec<Arc<Secret>>,
}

/// What decides which secret gets the token.
pub(super) struct TokenChoice<'a> {
    pub plugin: &'a str,
    pub grants: &'a Grants,
    /// Whether it is a described API, where the name of a secret decides how that secret is sent.
    pub is_api: bool,
    /// The hosts of a service that is being added, which it may not have been granted yet.
    pub service_hosts: Vec<String>,
}

impl OAuthEdit {
    pub fn grants(&self) -> anyhow::Result<Vec<Grant>> {
        let mut grants = Vec::new();
        for host in &self.hosts {
            grants.push(Grant::Secret(parse_grant::secret(&self.secret, Some(host))?));
        }
        Ok(grants)
    }

    pub fn apply(&self, draft: &mut Draft, plugin: &str, tenant: Option<&str>) -> anyhow::Result<()> {
        draft.grant(plugin, tenant, &self.grants()?)?;
        draft.set_oauth(plugin, tenant, &self.secret, &self.keys)?;
        for rival in self.replaced.iter().filter(|replaced| replaced.name != self.secret) {
            for host in shared_hosts(rival, &self.hosts) {
                let grant = Grant::Secret(parse_grant::secret(&rival.name, Some(&host))?);
                draft.revoke(plugin, tenant, &[grant])?;
            }
        }
        Ok(())
    }

    /// Says which secrets the token takes the place of, and how to get them back.
    pub fn describe_replacements(&self) -> Vec<String> {
        let describe = |secret: &Arc<Secret>| {
            format!(
                "The sign-in takes the place of the secret {}, whose value is not deleted.\n\
                 To go back, put this in place of secrets.{} in the config: secrets.{} = {}",
                secret.name,
                self.secret,
                secret.name,
                as_table(secret)
            )
        };
        self.replaced.iter().map(describe).collect()
    }
}

/// A secret with a fixed value, as the config would have it.
fn as_table(secret: &Secret) -> InlineTable {
    let mut table = InlineTable::new();
    table.insert("hosts", Value::from_iter(secret.hosts.iter().map(ToString::to_string)));
    if secret.places != [Place::default()] {
        table.insert("in", Value::from_iter(secret.places.iter().map(ToString::to_string)));
    }
    let (key, value) = match &secret.source {
        Source::Stored(name) | Source::StoredForAll(name) => ("stored", name.clone()),
        Source::Variable(name) => ("env", name.clone()),
        Source::File(file) => ("file", file.as_path().display().to_string()),
        Source::OAuth { .. } => return table,
    };
    table.insert(key, value.into());
    if matches!(secret.source, Source::StoredForAll(_)) {
        table.insert("shared", true.into());
    }
    table
}

impl TokenChoice<'_> {
    /// `named` is `NAME` or `NAME@HOST`, and `keys` are to be set in that secret's `oauth` table.
    pub fn edit(&self, named: Option<&str>, keys: InlineTable) -> anyhow::Result<OAuthEdit> {
        let (name, host) = match named {
            Some(named) => named.split_once('@').map_or((named, None), |(name, host)| (name, Some(host))),
            None => (self.usual_name()?, None),
        };
        ensure!(!name.contains('='), "--secret takes a name, and never a value");
        let mut hosts = Vec::from_iter(host.map(String::from));
        let mut replaced = Vec::new();
        match self.grants.secrets.iter().find(|secret| secret.name == name) {
            Some(held) if held.oauth().is_some() => {}
            Some(held) => replaced.push(held.clone()),
            None => {
                if hosts.is_empty() {
                    hosts = self.hosts_of_new_secret(name)?;
                }
                replaced = self.rivals();
                replaced.retain(|rival| self.can_withdraw(rival) && !shared_hosts(rival, &hosts).is_empty());
            }
        }
        Ok(OAuthEdit { secret: name.into(), hosts, keys, replaced })
    }

    /// The only token, or else `TOKEN`, unless the plugin knows its credential by another name.
    fn usual_name(&self) -> anyhow::Result<&str> {
        let secrets = &self.grants.secrets;
        let tokens: Vec<_> = secrets.iter().filter(|secret| secret.oauth().is_some()).collect();
        let mut candidates: Vec<_> = tokens.iter().map(|secret| secret.name.as_str()).collect();
        if tokens.is_empty() && secrets.iter().all(|secret| secret.name != TOKEN) {
            let lasting = secrets.iter().filter(|secret| is_rival(secret) && !self.can_withdraw(secret));
            candidates = lasting.map(|secret| secret.name.as_str()).collect();
        }
        match candidates[..] {
            [] => Ok(TOKEN),
            [only] => Ok(only),
            _ => bail!(
                "say which secret gets the token, with --secret NAME[@HOST]; {} has {}",
                self.plugin,
                candidates.join(", ")
            ),
        }
    }

    fn rivals(&self) -> Vec<Arc<Secret>> {
        self.grants.secrets.iter().filter(|secret| is_rival(secret)).cloned().collect()
    }

    /// An API sends a secret as the scheme of that name says, perhaps as a password, so its token is a new secret.
    /// Any other plugin may look for a secret by its name, and so does an argument.
    fn can_withdraw(&self, rival: &Secret) -> bool {
        let names_it = |argument: &String| variables_in_argument(argument).contains(&rival.name.as_str());
        self.is_api && !self.grants.args.iter().any(names_it)
    }

    fn hosts_of_new_secret(&self, name: &str) -> anyhow::Result<Vec<String>> {
        if !self.service_hosts.is_empty() {
            return Ok(self.service_hosts.clone());
        }
        let rivals = self.rivals();
        let can_withdraw_all = rivals.iter().all(|rival| self.can_withdraw(rival));
        let http_hosts: Vec<_> = self.grants.network.iter().filter(|rule| !rule.is_tcp()).collect();
        match (&rivals[..], &http_hosts[..]) {
            ([only], _) if can_withdraw_all => Ok(only.hosts.iter().map(ToString::to_string).collect()),
            (_, [only]) if can_withdraw_all && only.is_exact() => Ok(vec![only.to_string()]),
            _ => bail!("{} has no secret {name}; say where the token may go, as in --secret {name}@HOST", self.plugin),
        }
    }
}

/// Whether it has a fixed value that goes in `Authorization`, and so could be sent in place of a token.
fn is_rival(secret: &Secret) -> bool {
    secret.oauth().is_none() && !secret.hosts.is_empty() && secret.allows(&Place::default())
}

/// Those of the secret's hosts that overlap one of `hosts`.
fn shared_hosts(secret: &Secret, hosts: &[String]) -> Vec<String> {
    let rules: Vec<Rule> = hosts.iter().filter_map(|host| host.parse().ok()).collect();
    let shared = secret.hosts.iter().filter(|own| rules.iter().any(|rule| rule.overlaps(own)));
    shared.map(ToString::to_string).collect()
}
