//! One tenant's use of one plugin.

use super::instance_lists::InstanceLists;
use super::lister::{Lister, ListsToPin};
use super::listing::Listing;
use super::loaded::{LoadError, LoadErrorKind, LoadResult, LoadedPlugin, ShownPlugin};
use super::loader::Loader;
use super::slot::Slot;
use crate::config::Settings;
use crate::tenant::{Changes, Gate};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::{Binding, Code, Remedy, Returned, Subject, Summary};

/// A file under one tenant's settings. Neither ever changes: a reload makes a new `Plugin`, and marks this replaced.
pub struct Plugin {
    pub gate: Arc<Gate>,
    loader: Arc<Loader>,
}

impl Plugin {
    /// It gives `previous` again if nothing about it has changed.
    pub(super) fn new(lister: Lister, slot: &Arc<Slot>, previous: Option<&Arc<Self>>) -> Arc<Self> {
        let settings = &lister.settings;
        let mut lineage = None;
        let mut gate = None;
        if let Some(previous) = previous {
            if previous.is_unchanged(&lister, slot) {
                return previous.clone();
            }
            if slot.file.follows(&previous.loader.slot.file) {
                lineage = Some(previous.loader.lineage.clone());
            }
            // The calls that are still running count against the same places.
            if previous.settings().calls == settings.calls && previous.settings().queue == settings.queue {
                gate = Some(previous.gate.clone());
            }
        }
        let new_gate = || Arc::new(Gate::new(settings.calls, settings.queue, lister.resources.limits.calls.clone()));
        let gate = gate.unwrap_or_else(new_gate);
        Arc::new(Self { gate, loader: Loader::new(lister, slot.clone(), lineage.unwrap_or_default()) })
    }

    fn is_unchanged(&self, new: &Lister, slot: &Arc<Slot>) -> bool {
        let old = &self.loader.lister;
        let has_same_guard = old.settings.grants.folders.is_empty() || old.guard == new.guard;
        Arc::ptr_eq(&self.loader.slot, slot)
            && old.settings == new.settings
            && old.remedy == new.remedy
            && has_same_guard
    }

    pub fn name(&self) -> &str {
        &self.loader.lister.name
    }

    pub fn settings(&self) -> &Settings {
        &self.loader.lister.settings
    }

    pub fn remedy(&self) -> &Remedy {
        &self.loader.lister.remedy
    }

    pub fn path(&self) -> &Path {
        &self.loader.slot.file.path
    }

    /// The code of the file as it is now, even if an earlier version is served.
    pub async fn code(&self) -> Result<Arc<Code>, String> {
        self.loader.slot.current.code().await
    }

    /// It does not wait for the compiler.
    pub(super) async fn summary(&self) -> Summary {
        match self.loader.last_loaded() {
            Some(loaded) => loaded.binding.code.summary(),
            None => self.loader.slot.summary().await,
        }
    }

    /// Loads it ahead of its first use, unless its lists are on record and its file is known to be good.
    pub(super) async fn prepare(&self) {
        if !self.loader.slot.is_ready() || self.recalled().await.is_none() {
            // The loader logs a failure.
            let _ = self.loaded().await;
        }
    }

    /// See [`Loader::recalled`].
    pub(super) async fn recalled(&self) -> Option<&ShownPlugin> {
        self.loader.recalled().await
    }

    /// Like `recalled`, unless this subject's instance has lists of its own.
    pub(super) async fn recalled_for(&self, subject: Option<&Subject>) -> Option<&ShownPlugin> {
        let recalled = self.recalled().await?;
        if InstanceLists::of(&self.loader.lister, subject).is_some() { None } else { Some(recalled) }
    }

    /// What callers without a subject are shown. It loads the plugin only if no record says that.
    pub(super) async fn shown(&self) -> Option<ShownPlugin> {
        match self.recalled().await {
            Some(recalled) => Some(recalled.clone()),
            None => Some(self.loaded().await.ok()?.shown()),
        }
    }

    /// Waits for the plugin to compile, and to list what it offers a caller without a subject.
    pub async fn loaded(&self) -> LoadResult {
        self.loader.loaded(None).await
    }

    /// Like `loaded`, but a remote server is asked for its lists whatever is on record. If it is down, the record stands.
    pub async fn loaded_afresh(&self) -> LoadResult {
        let lister = &self.loader.lister;
        let loaded = self.loaded().await?;
        if !lister.is_server || loaded.pin.is_none() || lister.settings.dynamic {
            return Ok(loaded);
        }
        Ok(lister.load(loaded.binding.clone(), loaded.pin.clone(), None).await.unwrap_or(loaded))
    }

    /// Like `loaded`, with the lists that this subject sees.
    pub async fn loaded_for(&self, subject: Option<&Subject>) -> LoadResult {
        let loaded = self.loader.loaded(subject).await?;
        if loaded.binding.code.is_stateful()
            && let Some(own) = InstanceLists::of(&self.loader.lister, subject)
        {
            return Ok(Box::pin(own.checked(&self.loader.lister, loaded)).await);
        }
        Ok(loaded)
    }

    /// See [`InstanceLists::replace`].
    pub fn replace_instance_lists(
        &self,
        subject: Option<&Subject>,
        code: &Code,
        listed: Returned,
        changed_lists: Changes,
    ) -> Result<(), String> {
        InstanceLists::replace(&self.loader.lister, subject, &code.digest, listed, changed_lists)
    }

    /// Like `replace_instance_lists`, but the user is told only of the lists that are no longer as they were served.
    pub async fn check_instance_lists(
        &self,
        subject: Option<&Subject>,
        code: &Code,
        listed: Returned,
    ) -> Result<(), String> {
        let lister = &self.loader.lister;
        let earlier = self.loaded_for(subject).await.map_err(|error| error.to_string())?;
        let Some(lists) = InstanceLists::replace_quietly(lister, subject, &code.digest, listed)? else { return Ok(()) };
        let current = self.loaded_for(subject).await.map_err(|error| error.to_string())?;
        if current.listing.digest == earlier.listing.digest {
            return Ok(());
        }
        let mut changes = Changes::default();
        for list in [List::Tools, List::Prompts, List::Resources, List::Templates] {
            if current.listing.entries(list) != earlier.listing.entries(list) {
                changes.add(Change::List(if list == List::Templates { List::Resources } else { list }));
            }
        }
        lists.announce(lister, changes);
        Ok(())
    }

    pub fn serves_other_code_than(&self, code: &Code) -> bool {
        self.last_loaded().is_some_and(|served| served.binding.code.digest != code.digest)
    }

    /// Why this subject is not served the tool or the prompt, if that is because it is left out.
    pub(super) async fn why_left_out(&self, list: List, name: &str, subject: Option<&Subject>) -> Option<String> {
        let listing = match InstanceLists::of(&self.loader.lister, subject) {
            Some(_) => self.loaded_for(subject).await.ok()?.listing.clone(),
            None => self.last_shown()?.listing,
        };
        let left_out = if list == List::Tools { &listing.left_out_tools } else { &listing.left_out_prompts };
        left_out.get(name).cloned()
    }

    /// See [`Loader::stand_in`].
    pub(super) async fn stand_in(&self) -> Option<Arc<Listing>> {
        self.loader.stand_in().await
    }

    pub(super) fn is_compiled(&self) -> bool {
        self.loader.slot.is_compiled()
    }

    pub(super) fn last_shown(&self) -> Option<ShownPlugin> {
        self.loader.last_shown()
    }

    pub fn last_loaded(&self) -> Option<Arc<LoadedPlugin>> {
        self.loader.last_loaded()
    }

    /// It runs the plugin, whatever is on record.
    pub async fn lists_to_pin(&self) -> Result<ListsToPin, LoadError> {
        let code = self.code().await.map_err(|cause| LoadError { kind: LoadErrorKind::BadFile, cause })?;
        self.loader.lister.lists_to_pin(code).await
    }

    /// Whether a reload has changed or removed it. Its grants may then be ones that the operator has taken back.
    pub fn is_replaced(&self) -> bool {
        self.loader.is_replaced.load(SeqCst)
    }

    pub(super) fn mark_replaced(&self) {
        self.loader.is_replaced.store(true, SeqCst);
    }

    /// Puts the code of a call that began under `earlier` under this plugin's grants.
    /// It gives `None` if this is another plugin under the same name, whose grants that code must not have.
    pub fn adopt(&self, earlier: &Self, code: Arc<Code>) -> Option<Arc<Binding>> {
        if Arc::ptr_eq(&self.loader.lineage, &earlier.loader.lineage) { Some(self.loader.binding(code)) } else { None }
    }

    /// Splits the changes that a call for `subject` has reported. Each part comes with the one subject that may hear
    /// of it, or with `None` if it is the whole tenant's. Only the call knows whether a stored secret was personal.
    pub fn split_by_owner<'a>(
        &self,
        mut changes: Changes,
        subject: Option<&'a Subject>,
        has_personal_secret: bool,
    ) -> Vec<(Changes, Option<&'a Subject>)> {
        let owner = if has_personal_secret || self.settings().grants.is_per_subject() { subject } else { None };
        // Unless each subject has lists of its own, a change of them is everyone's.
        let owner_of_lists = if self.has_personal_lists() { owner } else { None };
        let mut parts = vec![(changes.take_lists(), owner_of_lists), (changes, owner)];
        parts.retain(|(changes, _)| !changes.is_empty());
        parts
    }

    pub(super) fn has_personal_lists(&self) -> bool {
        self.loader.lineage.has_personal_lists()
    }

    /// Tells listeners of changes, which are for `owner` alone if there is one.
    pub fn announce(&self, changes: Changes, owner: Option<&Subject>) {
        if changes.has_lists() {
            self.forget_lists();
        }
        self.loader.lister.tenant.notices.announce(changes, owner);
    }

    pub(super) fn forget_lists(&self) {
        self.loader.forget_lists();
    }
}
