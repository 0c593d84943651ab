//! Keeps what a stateful plugin has listed, so that it need not be started only to list again.
//!
//! A listing that used nothing but its settings is the same whenever those are, for any tenant. One that used its
//! surroundings, such as a folder or the network, might be different next time. It is kept only if it holds nothing
//! but what a pin fixes anyway, and counts only for the same tenant, until the plugin says that its lists have changed.
//!
//! A remote server is the exception. No start may wait for one, so its records are shown whatever they hold, and each
//! user's instance checks them before its first call.

use super::raw_listing::RawListing;
use crate::config::Settings;
use crate::source::{Definitions, Digest, Pin, RecordedLists};
use crate::tenant::Tenant;
use serde_json::{Value, json};
use std::sync::Arc;
use toolbay_sandbox::folders::Folder;
use toolbay_sandbox::secrets::Secret;
use toolbay_sandbox::{Grants, Sandbox};

/// What a listing has used, and so could differ by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dependence {
    Settings,
    Surroundings,
    Subject,
}

/// The records that one tenant's plugin may use, which are in its pin and in the cache. Its methods block.
pub(super) struct ListRecords {
    pub sandbox: Arc<Sandbox>,
    pub plugin: String,
    pub tenant: Arc<Tenant>,
    pub settings: Arc<Settings>,
    /// What the host itself tells the plugin, such as the user's time zone or the command that grants to this tenant.
    pub host_variables: Vec<(String, String)>,
    /// The digest of the plugin's file, in hex.
    pub file_digest: String,
    pub pin: Option<Arc<Pin>>,
    /// Whether the plugin stands for a remote MCP server, pinned or not.
    pub is_server: bool,
}

impl ListRecords {
    /// `has_changed` says whether the plugin has reported a change of its lists.
    pub fn find(&self, has_changed: bool) -> Option<RawListing> {
        if let Some(pin) = self.pin.as_deref().filter(|pin| pin.source.is_server()) {
            return self.find_for_server(pin);
        }
        let mut fingerprints = vec![self.fingerprint(Dependence::Settings)];
        if self.binding_pin().is_some() && !has_changed {
            fingerprints.push(self.fingerprint(Dependence::Surroundings));
        }
        // A signature does not cover the lock file, so signed code shows only what it has listed on this machine.
        if let Some(pin) = &self.pin
            && pin.signature.is_none()
            && let Some(record) = &pin.lists
            && fingerprints.contains(&record.settings)
            && let Some(raw) = RawListing::of_record(record.clone(), &pin.tools)
        {
            return Some(raw);
        }
        let cached = fingerprints.iter().find_map(|fingerprint| self.sandbox.cached_note(&self.cache_key(fingerprint)));
        RawListing::of_record(cached?, &Definitions::new())
    }

    fn find_for_server(&self, pin: &Pin) -> Option<RawListing> {
        let fingerprint = self.fingerprint(Dependence::Surroundings);
        let last_listed = self.sandbox.cached_note::<RecordedLists>(&self.cache_key(&fingerprint));
        if self.settings.dynamic && last_listed.is_some() {
            return RawListing::of_record(last_listed?, &Definitions::new());
        }
        // There is nothing to show of a dynamic server that has never listed, and no other way to its first use.
        if self.settings.dynamic && pin.tools.is_empty() && pin.lists.is_none() {
            return None;
        }
        let mut raw = RawListing::of_definitions(&pin.tools);
        raw.instructions.clone_from(&pin.instructions);
        if let Some(record) = &pin.lists {
            raw = RawListing::of_record(record.clone(), &pin.tools)?;
            // The names of resources may be private to whoever had the credential.
            if record.settings != fingerprint {
                raw.resources.clear();
            }
        }
        raw.prompts.clone_from(&pin.prompts);
        if let Some(last_listed) = last_listed {
            raw.resources = last_listed.resources;
        }
        Some(raw)
    }

    /// Whether a remote server may have resources for this tenant, and none of its own are on record.
    pub fn lacks_own_resources(&self) -> bool {
        let Some(pin) = &self.pin else { return false };
        // With no tool and no prompt, there is no first call at which they would be listed.
        let has_nothing_else = pin.tools.is_empty() && pin.prompts.is_empty();
        let Some(record) = &pin.lists else { return has_nothing_else };
        let may_have_resources = !record.resources.is_empty() || has_nothing_else;
        may_have_resources && record.settings != self.fingerprint(Dependence::Surroundings) && !self.is_in_cache()
    }

    pub fn is_in_cache(&self) -> bool {
        let keys = [Dependence::Settings, Dependence::Surroundings].map(|kind| self.cache_key(&self.fingerprint(kind)));
        keys.iter().any(|key| self.sandbox.cached_note::<RecordedLists>(key).is_some())
    }

    /// Puts a listing in the cache if a later start could use it, and gives the record for a pin, if there can be one.
    pub fn keep(&self, raw: &RawListing, dependence: Dependence) -> Option<RecordedLists> {
        let suits_cache = match dependence {
            Dependence::Settings => true,
            Dependence::Surroundings if self.is_server => true,
            Dependence::Surroundings if raw.prompts.is_empty() && raw.resources.is_empty() => {
                self.binding_pin().is_some_and(|pin| raw.is_as_pinned(pin))
            }
            Dependence::Surroundings | Dependence::Subject => return None,
        };
        let record = raw.record(self.fingerprint(dependence));
        if suits_cache {
            self.sandbox.cache_note(&self.cache_key(&record.settings), &record);
        }
        Some(record)
    }

    /// The pin, if the plugin is held to what that records.
    fn binding_pin(&self) -> Option<&Pin> {
        if self.settings.dynamic { None } else { self.pin.as_deref() }
    }

    fn cache_key(&self, fingerprint: &Digest) -> String {
        format!("lists {} {fingerprint} {:?}", self.file_digest, self.host_variables)
    }

    /// Lock files keep it, so a change in how it is made costs each of their plugins a start.
    fn fingerprint(&self, dependence: Dependence) -> Digest {
        let mut seen = describe(&self.settings.grants);
        seen["plugin"] = self.plugin.as_str().into();
        if dependence != Dependence::Settings {
            seen["tenant"] = self.tenant.name().into();
        }
        Digest::of(seen.to_string().as_bytes())
    }
}

/// What a plugin can tell of its grants as it lists. A secret's value is no part of a grant.
fn describe(grants: &Grants) -> Value {
    let Grants { folders, network, private_network, env, env_templates, args, secrets, storage, client } = grants;
    let describe_folder = |folder: &Folder| json!([folder.path.as_path().to_string_lossy(), folder.at, folder.write]);
    let describe_secret =
        |secret: &Arc<Secret>| json!([secret.name, spell(&secret.hosts), spell(&secret.places), secret.reveal]);
    json!({
        "folders": folders.iter().map(describe_folder).collect::<Value>(),
        "network": spell(network),
        "private-network": spell(private_network),
        "env": env,
        "env-templates": env_templates,
        "args": args,
        "secrets": secrets.iter().map(describe_secret).collect::<Value>(),
        "storage": storage.is_some(),
        "client": client.iter().map(|feature| feature.name()).collect::<Value>(),
    })
}

/// Each as the config spells it, which does not change between releases.
fn spell(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}
