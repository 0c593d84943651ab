//! What one tenant sees of one snapshot, and which plugin answers for a name.

use super::contribution::{Contribution, Waiting};
use super::instructions::Introduction;
use super::lister::Lister;
use super::listing::Listing;
use super::loaded::{LoadError, LoadErrorKind, LoadedPlugin, list_changes_between};
use super::names;
use super::plugin::Plugin;
use super::resources::HostResources;
use super::snapshot::Snapshot;
use super::tenant_lists::{TenantLists, conflict};
use crate::config::{Config, TEMPLATE};
use crate::tenant::{Access, Changes, EVERY_TASK, Tenant};
use futures_util::future::join_all;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use toolbay_protocol::{Error, List, excerpt, nearest};
use toolbay_sandbox::Subject;

/// Work on lists with more entries than this is done by the tenant's workers.
const MANY_ENTRIES: usize = 200;
/// So is matching a longer URI than this against a plugin's templates.
const LONG_URI: usize = 256;

/// One tenant's plugins under one version of the config. It never gains or loses one.
pub struct View {
    pub tenant: Arc<Tenant>,
    plugins: BTreeMap<String, Arc<Plugin>>,
    /// The plugins that could answer for any name.
    unprefixed: Vec<Arc<Plugin>>,
    resources: Arc<HostResources>,
    cached_lists: Mutex<Option<CachedLists>>,
}

/// The lists that were made last.
struct CachedLists {
    /// The tenant's count of changes when they were made.
    version: u64,
    subject: Option<Subject>,
    /// Whether they hold only for that subject.
    is_personal: bool,
    lists: Arc<TenantLists>,
}

pub struct Route {
    pub plugin: Arc<Plugin>,
    pub loaded: Arc<LoadedPlugin>,
}

impl View {
    pub(super) fn new(
        resources: &Arc<HostResources>,
        snapshot: &Snapshot,
        tenant: Arc<Tenant>,
        previous: Option<&Self>,
    ) -> Arc<Self> {
        let config = &snapshot.config;
        let mut plugins = BTreeMap::new();
        if let Some(roster) = config.roster(tenant.name()) {
            let names: Vec<_> =
                if roster.others.is_some() { snapshot.slots.keys().collect() } else { roster.plugins.keys().collect() };
            let remedy = Arc::new(resources.config_source.remedy(table_of(config, tenant.name())));
            for name in names {
                let Some(slot) = snapshot.slots.get(name) else { continue };
                let Some(lister) = Lister::new(resources, config, &tenant, &remedy, name, &slot.file.path) else {
                    continue;
                };
                let previous = previous.and_then(|view| view.plugins.get(name));
                plugins.insert(name.clone(), Plugin::new(lister, slot, previous));
            }
        }
        let unprefixed = plugins.values().filter(|plugin| !plugin.settings().prefix).cloned().collect();
        Arc::new(Self { tenant, plugins, unprefixed, resources: resources.clone(), cached_lists: Mutex::default() })
    }

    /// The same tenant's view of a new snapshot. It marks the plugins that differ, and tells listeners of them.
    pub(super) fn successor(&self, snapshot: &Snapshot) -> Arc<Self> {
        let successor = Self::new(&self.resources, snapshot, self.tenant.clone(), Some(self));
        // A hosted tenant's changed plugin can wait for its first use, if nobody is listening.
        let loads_now = table_of(&snapshot.config, self.tenant.name()).is_none() || self.tenant.notices.has_listeners();
        let names: BTreeSet<_> = self.plugins.keys().chain(successor.plugins.keys()).collect();
        for name in names {
            let before = self.plugin(name);
            let after = successor.plugin(name);
            if before.map(Arc::as_ptr) == after.map(Arc::as_ptr) {
                continue;
            }
            if let Some(before) = before {
                before.mark_replaced();
                end_outdated_instances(&self.tenant, name, after);
            }
            if loads_now {
                tokio::spawn(announce_difference(self.tenant.clone(), before.cloned(), after.cloned()));
            }
        }
        successor
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins.values()
    }

    pub fn plugin(&self, name: &str) -> Option<&Arc<Plugin>> {
        self.plugins.get(name)
    }

    /// For when another replica may have reported changes that never arrived.
    pub fn assume_everything_changed(&self) {
        for plugin in self.plugins() {
            plugin.forget_lists();
        }
        self.tenant.notices.announce(Changes::everything(), None);
        self.tenant.notices.task_changed(EVERY_TASK);
    }

    pub async fn lists(&self, subject: Option<&Subject>, waiting: Waiting) -> Arc<TenantLists> {
        let version = self.tenant.lists_version();
        if let Some(cached) = &*self.cached_lists.lock()
            && cached.version == version
            && (!cached.is_personal || cached.subject.as_ref() == subject)
        {
            return cached.lists.clone();
        }
        let mut contributions = self.contributions(subject, waiting).await;
        // With nothing else to show, waiting hides nothing, and many clients never ask twice.
        let is_empty = contributions.iter().all(|contribution| contribution.listing().is_none());
        if is_empty && contributions.iter().any(Contribution::is_stand_in) {
            contributions = self.contributions(subject, Waiting::UntilLoaded).await;
        }
        let mut listings = Vec::new();
        let mut is_personal = false;
        let mut may_be_cached = true;
        for (plugin, contribution) in self.plugins().zip(contributions) {
            let has_personal_lists = plugin.has_personal_lists();
            is_personal |= has_personal_lists || self.tenant.instances.has_users_of(plugin.name());
            match contribution {
                Contribution::Loaded(Ok(loaded)) => {
                    // The instance that listed may have ended since.
                    is_personal |= loaded.is_personal;
                    listings.push((plugin.name().to_owned(), loaded.listing.clone()));
                }
                Contribution::Recalled(listing) => listings.push((plugin.name().to_owned(), listing)),
                Contribution::Loaded(Err(error)) => {
                    may_be_cached &= !has_personal_lists && error.kind != LoadErrorKind::NoMemory;
                }
                Contribution::StandIn(listing) => {
                    may_be_cached = false;
                    listings.extend(listing.map(|listing| (plugin.name().to_owned(), listing)));
                }
            }
        }
        let entries = listings.iter().map(|(_, listing)| listing.count()).sum();
        let resources = self.resources.clone();
        let lists = self.work_on(entries, move || TenantLists::shared(&resources.equal_lists, &listings)).await;
        if may_be_cached {
            let cached = CachedLists { version, subject: subject.cloned(), is_personal, lists: lists.clone() };
            *self.cached_lists.lock() = Some(cached);
        }
        lists
    }

    async fn contributions(&self, subject: Option<&Subject>, waiting: Waiting) -> Vec<Contribution> {
        let plugins: Vec<&Plugin> = self.plugins().map(Arc::as_ref).collect();
        Contribution::of_all(&plugins, subject, waiting).await
    }

    /// The lists as far as the access's scopes open them.
    pub async fn lists_for(&self, access: &Arc<Access>) -> Arc<TenantLists> {
        let lists = self.lists(access.principal.subject.as_ref(), Waiting::Briefly).await;
        if access.scopes.is_none() {
            return lists;
        }
        let access = access.clone();
        self.work_on(lists.count(), move || Arc::new(lists.narrowed(|name| access.reaches(name)))).await
    }

    async fn work_on<T: Send + 'static>(&self, entries: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        if entries > MANY_ENTRIES { self.tenant.workers.run(work).await } else { work() }
    }

    /// What each plugin says of itself to a model. It waits, as a list does, only for those that say it as they list.
    pub async fn introductions(&self, subject: Option<&Subject>, waiting: Waiting) -> Vec<Introduction> {
        let mut introductions = Vec::new();
        for plugin in self.plugins() {
            introductions.push(introduction_of(plugin, subject, waiting));
        }
        join_all(introductions).await
    }

    /// The introductions of the plugins of which the access's scopes open anything.
    pub async fn introductions_for(&self, access: &Access) -> Vec<Introduction> {
        let introductions = self.introductions(access.principal.subject.as_ref(), Waiting::Briefly).await;
        if access.scopes.is_none() {
            return introductions;
        }
        let contributions = self.contributions(access.principal.subject.as_ref(), Waiting::Briefly).await;
        let mut opened = Vec::new();
        for (introduction, contribution) in introductions.into_iter().zip(contributions) {
            if contribution.listing().is_some_and(|listing| listing.has_any(|key| access.reaches(key))) {
                opened.push(introduction);
            }
        }
        opened
    }

    /// The one plugin that answers for `key`. A prefixed name waits for no other plugin to load.
    pub async fn route(&self, list: List, key: &str, subject: Option<&Subject>) -> Result<Option<Route>, Error> {
        let mut candidates = Vec::new();
        let mut owner = None;
        if matches!(list, List::Tools | List::Prompts) {
            owner = self.plugins.get(names::owner(key));
            candidates.extend(owner.filter(|plugin| plugin.settings().prefix));
            candidates.extend(&self.unprefixed);
        } else {
            candidates.extend(self.plugins());
        }
        let mut found: Option<Route> = None;
        let mut owner_failure = None;
        for plugin in candidates {
            if let Some(recalled) = plugin.recalled_for(subject).await {
                if !self.answers(&recalled.listing, list, key).await {
                    continue;
                }
                owner = Some(plugin);
            }
            match plugin.loaded_for(subject).await {
                Ok(loaded) => {
                    if !self.answers(&loaded.listing, list, key).await {
                        continue;
                    }
                    if let Some(first) = found {
                        return Err(Error::invalid_params(conflict(key, first.plugin.name(), plugin.name())));
                    }
                    found = Some(Route { plugin: plugin.clone(), loaded });
                }
                Err(error) if owner.is_some_and(|owner| Arc::ptr_eq(owner, plugin)) => {
                    owner_failure = Some(cannot_be_loaded(plugin, error, subject));
                }
                _ => {}
            }
        }
        match (found, owner_failure) {
            (None, Some(error)) => Err(error),
            (found, _) => Ok(found),
        }
    }

    async fn answers(&self, listing: &Arc<Listing>, list: List, key: &str) -> bool {
        if list != List::Resources || key.len() <= LONG_URI || !listing.has_templates() {
            return listing.answers(list, key);
        }
        let listing = listing.clone();
        let uri = key.to_owned();
        Box::pin(self.tenant.workers.run(move || listing.answers(list, &uri))).await
    }

    /// The error for a tool or prompt that nothing answers for.
    pub async fn unknown(&self, list: List, name: &str, access: &Arc<Access>) -> Error {
        let lists = self.lists_for(access).await;
        if matches!(list, List::Tools | List::Prompts)
            && access.reaches(name)
            && let Some(why) = self.why_left_out(list, name, access.principal.subject.as_ref()).await
        {
            let kind = if list == List::Tools { "tool" } else { "prompt" };
            return Error::invalid_params(format!("the {kind} {name:?} is left out: {why}"));
        }
        if list == List::Tools
            && access.reaches(name)
            && let Some(advice) = self.how_to_call_operation(name)
        {
            return Error::invalid_params(format!("{name:?} is an operation, and no tool; {advice}"));
        }
        let restart = self.restart_hint(name, access);
        let name = excerpt(name).to_owned();
        let explain = move |lists: &TenantLists| {
            let known = lists.items(list).filter_map(|item| item["name"].as_str());
            let hint = nearest(&name, known).map(|nearest| format!("; did you mean {nearest:?}?")).unwrap_or_default();
            let kind = if list == List::Tools { "tool" } else { "prompt" };
            Error::invalid_params(format!("unknown {kind} {name:?}{hint}{restart}"))
        };
        // Comparing names is slow, even in a short list.
        self.tenant.workers.run(move || explain(&lists)).await
    }

    /// An instance that has ended may have been what offered the name. The text is empty if none has.
    fn restart_hint(&self, name: &str, access: &Access) -> String {
        for plugin in self.plugins.get(names::owner(name)).into_iter().chain(&self.unprefixed) {
            let plugin = plugin.name();
            if let Some(slot) = self.tenant.instances.slot(plugin, access.principal.subject.as_ref())
                && let Some(why) = slot.untold_ending()
            {
                return format!(
                    "\n{plugin} was restarted, because {why}. Anything that it had added to its lists is gone."
                );
            }
        }
        String::new()
    }

    /// For the name that an operation would have as a tool, where another tool runs it.
    fn how_to_call_operation(&self, name: &str) -> Option<String> {
        let candidates = self.plugins.get(names::owner(name)).into_iter().chain(&self.unprefixed);
        for shown in candidates.filter_map(|plugin| plugin.last_shown()) {
            for (tool, operations) in shown.listing.tools_with_operations() {
                if operations.runs_them
                    && let Some(argument) = &operations.argument
                    && let Some((own, _)) = operations.names.iter().find(|(_, served)| *served == name)
                {
                    return Some(format!("call {tool} with {}={own}", excerpt(argument)));
                }
            }
        }
        None
    }

    async fn why_left_out(&self, list: List, name: &str, subject: Option<&Subject>) -> Option<String> {
        for plugin in self.plugins.get(names::owner(name)).into_iter().chain(&self.unprefixed) {
            if let Some(why) = plugin.why_left_out(list, name, subject).await {
                return Some(why);
            }
        }
        None
    }
}

pub(super) fn cannot_be_loaded(plugin: &Plugin, error: LoadError, subject: Option<&Subject>) -> Error {
    let is_hosted_user = subject.is_some() && plugin.remedy().is_for_hosted_tenant();
    let cause = if is_hosted_user { error.for_hosted_user(plugin.remedy()) } else { error.cause };
    Error::invalid_params(format!("{} cannot be loaded: {cause}", plugin.name()))
}

async fn introduction_of(plugin: &Plugin, subject: Option<&Subject>, waiting: Waiting) -> Introduction {
    let summary = plugin.summary().await;
    let mut manifest = summary.manifest.unwrap_or_default();
    if summary.has_introduction {
        let contribution = Contribution::of(plugin, subject, waiting).await;
        if let Some(listing) = contribution.listing()
            && !listing.instructions.is_empty()
        {
            manifest.instructions = listing.instructions.clone();
        }
    }
    Introduction::new(plugin.name(), &manifest)
}

/// The name under `[tenants]` that holds a tenant's settings. The local user has none.
pub(super) fn table_of<'a>(config: &Config, tenant: &'a str) -> Option<&'a str> {
    let roster = config.roster(tenant).filter(|roster| roster.quota.is_some())?;
    Some(if roster.is_template { TEMPLATE } else { tenant })
}

/// Ends the kept instances that a changed plugin would not use. Any others stay, with their state.
fn end_outdated_instances(tenant: &Tenant, name: &str, successor: Option<&Arc<Plugin>>) {
    let Some(plugin) = successor.cloned() else { return tenant.instances.end_all_of(name) };
    let slots = tenant.instances.slots_of(name);
    for slot in &slots {
        slot.end_if_grants_differ(&plugin.settings().grants);
    }
    if slots.iter().any(|slot| slot.is_occupied()) {
        // Only loading shows which code is served, since a bad file leaves the earlier version in use.
        tokio::spawn(async move {
            if let Ok(loaded) = plugin.loaded().await
                && !plugin.is_replaced()
            {
                slots.iter().for_each(|slot| slot.end_if_code_differs(&loaded.binding.code.digest));
            }
        });
    }
}

async fn announce_difference(tenant: Arc<Tenant>, before: Option<Arc<Plugin>>, after: Option<Arc<Plugin>>) {
    let after = match after {
        Some(plugin) => plugin.shown().await,
        None => None,
    };
    let before = before.and_then(|plugin| plugin.last_shown());
    tenant.notices.announce(list_changes_between(before.as_ref(), after.as_ref()), None);
    if let Some(before) = before
        && let Some(after) = after
        && before.digest != after.digest
    {
        // New code may read any of its resources differently.
        let listing = after.listing.clone();
        tenant
            .notices
            .announce_documents(move |uri| listing.answers(List::Resources, uri) || listing.skills.reserves(uri));
    }
}
