//! What one tenant sees of one snapshot, and which plugin answers for a name.

use super::lists::{Lists, conflict};
use super::tenant::Commons;
use super::{Plugin, Ready, Services, Snapshot, names};
use futures_util::future::join_all;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use toolbay_protocol::{Error, List, excerpt, nearest};

const MAX_INSTRUCTIONS: usize = 4 << 10;

pub struct View {
    plugins: BTreeMap<String, Arc<Plugin>>,
    /// The plugins that could answer for any name.
    unprefixed: Vec<Arc<Plugin>>,
    services: Arc<Services>,
    commons: Arc<Commons>,
    lists: Mutex<Option<Kept>>,
}

/// The lists that were made last.
struct Kept {
    generation: u64,
    /// The one subject that they are for, unless they are everyone's.
    audience: Option<Option<String>>,
    lists: Arc<Lists>,
}

#[derive(Clone)]
pub struct Route {
    pub plugin: Arc<Plugin>,
    pub ready: Arc<Ready>,
}

impl View {
    pub(super) fn new(
        services: &Arc<Services>,
        snapshot: &Snapshot,
        commons: &Arc<Commons>,
        previous: Option<&Self>,
    ) -> Self {
        let (config, mut plugins) = (&snapshot.config, BTreeMap::new());
        if let Some(roster) = config.roster(&commons.share.tenant) {
            let names: Vec<_> =
                if roster.others.is_some() { snapshot.slots.keys().collect() } else { roster.plugins.keys().collect() };
            let remedy = Arc::new(services.origin.remedy(commons.table(config)));
            for name in names {
                let Some((slot, settings)) = snapshot.slots.get(name).zip(roster.settings(name)) else { continue };
                let old = previous.and_then(|view| view.plugins.get(name));
                let kept = old.filter(|plugin| plugin.is_current(slot, settings, config, &remedy)).cloned();
                let plugin =
                    kept.unwrap_or_else(|| Plugin::new(services, commons, slot, settings, config, &remedy, old));
                plugins.insert(name.clone(), plugin);
            }
        }
        let unprefixed = plugins.values().filter(|plugin| !plugin.settings.prefix).cloned().collect();
        Self { plugins, unprefixed, services: services.clone(), commons: commons.clone(), lists: Mutex::default() }
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins.values()
    }

    pub fn plugin(&self, name: &str) -> Option<&Arc<Plugin>> {
        self.plugins.get(name)
    }

    /// Waits for every plugin, since many clients never ask twice.
    pub async fn lists(&self, subject: Option<&str>) -> Arc<Lists> {
        let generation = self.commons.generation();
        let fits = |kept: &&Kept| {
            kept.generation == generation && kept.audience.as_ref().is_none_or(|only| only.as_deref() == subject)
        };
        if let Some(kept) = self.lists.lock().as_ref().filter(fits) {
            return kept.lists.clone();
        }
        let listing = async |plugin: &Arc<Plugin>| {
            let common = plugin.ready().await.ok()?;
            let is_personal = common.is_personal();
            let own = common.for_subject(&self.services, &plugin.settings, subject).await;
            Some((is_personal, own.ok().map(|own| (plugin.name.clone(), own.listing.clone()))))
        };
        let found: Vec<_> =
            join_all(self.plugins().map(listing).collect::<Vec<_>>()).await.into_iter().flatten().collect();
        let is_personal = found.iter().any(|(is_personal, _)| *is_personal);
        let is_whole = found.iter().all(|(_, listing)| listing.is_some());
        let listings: Vec<_> = found.into_iter().filter_map(|(_, listing)| listing).collect();
        let lists = Lists::shared(&self.services.equal_lists, &listings);
        let audience = is_personal.then(|| subject.map(String::from));
        *self.lists.lock() = is_whole.then(|| Kept { generation, audience, lists: lists.clone() });
        lists
    }

    /// Every plugin's instructions for the model, each under its plugin's name.
    pub async fn instructions(&self) -> Option<String> {
        let mut sections = Vec::new();
        for plugin in self.plugins() {
            if let Some(text) =
                plugin.manifest().await.map(|manifest| manifest.instructions).filter(|text| !text.is_empty())
            {
                sections.push(format!(
                    "Plugin {}: {}",
                    plugin.name,
                    &text[..text.floor_char_boundary(MAX_INSTRUCTIONS)]
                ));
            }
        }
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }

    /// The one plugin that answers for `key`. A prefixed name waits for no other plugin to load.
    pub async fn route(&self, list: List, key: &str, subject: Option<&str>) -> Result<Option<Route>, Error> {
        let by_name = matches!(list, List::Tools | List::Prompts);
        let owner = self.plugins.get(names::owner(key)).filter(|plugin| by_name && plugin.settings.prefix);
        let candidates: Vec<_> =
            if by_name { owner.into_iter().chain(&self.unprefixed).collect() } else { self.plugins().collect() };
        let (mut found, mut broken) = (None::<Route>, None);
        for plugin in candidates {
            match (plugin.ready_for(subject).await, &found) {
                (Ok(ready), _) if !ready.listing.answers(list, key) => {}
                (Ok(_), Some(first)) => {
                    return Err(Error::invalid_params(conflict(key, &first.plugin.name, &plugin.name)));
                }
                (Ok(ready), None) => found = Some(Route { plugin: plugin.clone(), ready }),
                (Err(cause), _) if by_name && plugin.name == names::owner(key) => {
                    broken = Some(format!("{} cannot be loaded: {cause}", plugin.name))
                }
                (Err(_), _) => {}
            }
        }
        broken.filter(|_| found.is_none()).map_or(Ok(found), |cause| Err(Error::invalid_params(cause)))
    }

    /// The error for a tool or prompt that nothing answers for.
    pub async fn unknown(
        &self,
        list: List,
        name: &str,
        subject: Option<&str>,
        is_visible: impl Fn(&str) -> bool,
    ) -> Error {
        let lists = self.lists(subject).await;
        let known = lists.items(list).filter_map(|item| item["name"].as_str()).filter(|name| is_visible(name));
        let hint = nearest(name, known).map(|nearest| format!("; did you mean {nearest:?}?")).unwrap_or_default();
        Error::invalid_params(format!(
            "unknown {} {:?}{hint}",
            if list == List::Tools { "tool" } else { "prompt" },
            excerpt(name)
        ))
    }
}
