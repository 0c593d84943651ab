//! Keeps one tenant's plugin listed, through changes of its lists, its file and its config, and through failures.

use super::backoff::{Backoff, Occasion};
use super::fallbacks::CodeVersion;
use super::last_good::LastGood;
use super::lineage::{Lineage, MAX_SUBJECTS};
use super::lister::Lister;
use super::listing::Listing;
use super::load_log;
use super::loaded::{LoadError, LoadErrorKind, LoadResult, LoadedPlugin, ShownPlugin, list_changes_between};
use super::raw_listing::RawListing;
use super::slot::Slot;
use crate::source::Pin;
use arc_swap::ArcSwapOption;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::{Binding, Code, Subject};

const FIRST_RETRY: Duration = Duration::from_secs(1);

pub(super) struct Loader {
    pub lister: Lister,
    pub slot: Arc<Slot>,
    pub lineage: Arc<Lineage>,
    pub is_replaced: AtomicBool,
    /// Whether a client got lists that did not wait for this plugin, and so must be told once it has listed.
    was_not_awaited: AtomicBool,
    /// What a record says that it lists. Only a stateful plugin has the cell.
    recalled: Option<Box<OnceCell<Option<ShownPlugin>>>>,
    common: Arc<ListingCell>,
    by_subject: Mutex<BTreeMap<Subject, Arc<ListingCell>>>,
}

/// The listing for one subject, or for all.
#[derive(Default)]
struct ListingCell {
    subject: Option<Subject>,
    latest: ArcSwapOption<Attempt>,
    /// One attempt runs at a time, and those who wait for it share its outcome.
    turn: tokio::sync::Mutex<()>,
}

/// What came of listing once.
struct Attempt {
    /// The lineage's count when it began.
    list_changes: u64,
    served: LoadResult,
    /// It is there if anything failed, even where an earlier version or listing is served.
    failure: Option<Box<Failure>>,
}

struct Failure {
    error: LoadError,
    backoff: Backoff,
    /// Retries happen in the background, so that no request waits for a plugin that is known to fail.
    _retry: Option<AbortOnDropHandle<()>>,
}

impl Loader {
    pub fn new(lister: Lister, slot: Arc<Slot>, lineage: Arc<Lineage>) -> Arc<Self> {
        Arc::new(Self {
            recalled: slot.stateful.is_some().then(Box::default),
            lister,
            slot,
            lineage,
            is_replaced: false.into(),
            was_not_awaited: false.into(),
            common: Arc::default(),
            by_subject: Mutex::default(),
        })
    }

    /// Waits for the plugin to compile, and to list what it offers this subject.
    pub async fn loaded(self: &Arc<Self>, subject: Option<&Subject>) -> LoadResult {
        let common = self.get(&self.common).await?;
        match subject {
            Some(subject) if common.is_personal => self.get(&self.cell_of(subject)).await,
            _ => Ok(common),
        }
    }

    /// What a record says that a stateful plugin lists. It holds until the plugin has loaded, or has failed to.
    pub async fn recalled(self: &Arc<Self>) -> Option<&ShownPlugin> {
        let cell = self.recalled.as_ref()?;
        let was_tried =
            || self.common.latest.load().is_some() || matches!(self.slot.current.code_if_ready(), Some(Err(_)));
        if was_tried() {
            return None;
        }
        let recalled = cell.get_or_init(|| Box::pin(self.recall())).await;
        // An attempt that ended meanwhile did not see the cell, and so would not correct what is shown from it.
        if was_tried() { None } else { recalled.as_ref() }
    }

    async fn recall(self: &Arc<Self>) -> Option<ShownPlugin> {
        let file = self.slot.stateful.as_ref()?;
        let pin = self.slot.file.version.pin().cloned();
        let has_changed = self.lineage.list_changes() > 0;
        let listing = self.lister.recall(&file.digest, &file.summary, None, pin.clone(), has_changed).await?;
        load_log::left_out(&self.lister, &listing, listing.problems.iter());
        if self.lister.is_server && self.lister.lacks_own_resources(&file.digest, pin).await {
            // No list waits for the server. Clients are told once it has answered.
            let loader = self.clone();
            tokio::spawn(async move { loader.loaded(None).await });
        }
        Some(ShownPlugin { digest: file.digest.clone(), listing })
    }

    fn last_recalled(&self) -> Option<&ShownPlugin> {
        self.recalled.as_ref()?.get()?.as_ref()
    }

    /// What callers without a subject were shown last.
    pub fn last_shown(&self) -> Option<ShownPlugin> {
        match &*self.common.latest.load() {
            Some(attempt) => attempt.served.as_deref().ok().map(LoadedPlugin::shown),
            None => self.last_recalled().cloned(),
        }
    }

    /// What stands in for the plugin's lists while it is being fetched or compiled. It is ready once a list should
    /// wait no longer, and never if the plugin has compiled by then. Await it beside `loaded`.
    pub async fn stand_in(&self) -> Option<Arc<Listing>> {
        let preparation = self.slot.preparation.begun().await;
        let listing = match &preparation.expected_tools {
            Some(tools) if !self.slot.is_compiled() => {
                let mut expected = RawListing::of_definitions(tools);
                expected.instructions = self.slot.file.version.pin().and_then(|pin| pin.instructions.clone());
                Some(self.lister.check(expected, None, &self.slot.summary().await, None).await)
            }
            _ => {
                tokio::time::sleep_until(preparation.grace_ends).await;
                let earlier = self.lineage.last_good(None);
                let holds = |earlier: &LastGood| earlier.holds_under(&self.lister.settings, LoadErrorKind::BadFile);
                earlier.filter(holds).map(|earlier| earlier.listing)
            }
        };
        // An attempt that ends from here on announces the plugin. One that has ended already had its code before.
        self.was_not_awaited.store(true, SeqCst);
        if self.slot.is_compiled() {
            return std::future::pending().await;
        }
        listing
    }

    /// What it served last to callers without a subject.
    pub fn last_loaded(&self) -> Option<Arc<LoadedPlugin>> {
        self.common.latest.load().as_ref()?.served.clone().ok()
    }

    /// The lists are read again when they are next needed.
    pub fn forget_lists(&self) {
        self.lineage.note_list_change();
        self.lister.tenant.note_lists_changed();
    }

    /// It reuses the binding that is being served, with its open connections, if that is of the same code.
    pub fn binding(&self, code: Arc<Code>) -> Arc<Binding> {
        match self.last_loaded() {
            Some(loaded) if Arc::ptr_eq(&loaded.binding.code, &code) => loaded.binding.clone(),
            _ => self.lister.bind(code),
        }
    }

    fn cell_of(&self, subject: &Subject) -> Arc<ListingCell> {
        let mut cells = self.by_subject.lock();
        if cells.len() > MAX_SUBJECTS {
            cells.clear();
        }
        let new_cell = || Arc::new(ListingCell { subject: Some(subject.clone()), ..ListingCell::default() });
        cells.entry(subject.clone()).or_insert_with(new_cell).clone()
    }

    async fn get(self: &Arc<Self>, cell: &Arc<ListingCell>) -> LoadResult {
        let list_changes = self.lineage.list_changes();
        let seen = cell.latest.load_full();
        if let Some(attempt) = &seen
            && attempt.list_changes >= list_changes
            && attempt.is_reusable(cell)
        {
            return attempt.served.clone();
        }
        let this = self.clone();
        let cell = cell.clone();
        // It is spawned, so that no cancelled or stalled request can hold up the others that wait.
        let loading = tokio::spawn(async move {
            let _turn = cell.turn.lock().await;
            if let Some(attempt) = cell.latest.load_full()
                && attempt.list_changes >= list_changes
                && !seen.is_some_and(|seen| Arc::ptr_eq(&seen, &attempt))
            {
                return attempt.served.clone();
            }
            this.attempt(&cell, Occasion::Request).await
        });
        loading
            .await
            .unwrap_or_else(|error| Err(LoadError { kind: LoadErrorKind::CannotList, cause: error.to_string() }))
    }

    /// The caller has the cell's turn.
    async fn attempt(self: &Arc<Self>, cell: &Arc<ListingCell>, occasion: Occasion) -> LoadResult {
        let list_changes = self.lineage.list_changes();
        let mut errors = Vec::new();
        let loaded = match &cell.subject {
            None => self.load_common(&mut errors).await,
            Some(subject) => self.load_personal(subject, &mut errors).await,
        };
        let previous = cell.latest.load_full();
        let previous_failure = previous.as_ref().and_then(|previous| previous.failure.as_ref());

        let mut failure = None;
        if let Some(error) = errors.first() {
            let backoff =
                Backoff::after_failure(previous_failure.map(|failure| failure.backoff), FIRST_RETRY, occasion);
            let may_pass = errors.iter().any(|error| error.kind != LoadErrorKind::BadFile);
            let retry_in = if may_pass { Some(backoff.delay) } else { None };
            let retry = retry_in.map(|delay| self.retry_after(delay, cell));
            if previous_failure.is_none_or(|previous| previous.error.cause != error.cause) {
                load_log::failure(&self.lister, &self.slot, error, loaded.as_deref(), retry_in);
            }
            failure = Some(Box::new(Failure { error: error.clone(), backoff, _retry: retry }));
        }
        let served = loaded.ok_or_else(|| errors.remove(0));
        cell.latest.store(Some(Arc::new(Attempt { list_changes, served: served.clone(), failure })));

        let served_before = previous.as_ref().and_then(|previous| previous.served.as_deref().ok());
        let served_now = served.as_deref().ok();
        if let Some(loaded) = served_now
            && served_before.is_none_or(|before| before.listing.digest != loaded.listing.digest)
        {
            load_log::success(&self.lister, loaded, cell.subject.as_ref());
        }
        // Clients have been told of a list that was stale or lacked this plugin, and nothing else will correct that.
        let shown_now = served_now.map(LoadedPlugin::shown);
        if previous_failure.is_some() {
            self.announce_correction(cell, served_before.map(LoadedPlugin::shown).as_ref(), shown_now.as_ref());
        } else if previous.is_none()
            && cell.subject.is_none()
            && let Some(recalled) = self.last_recalled()
        {
            self.announce_correction(cell, Some(recalled), shown_now.as_ref());
        }
        if self.was_not_awaited.swap(false, SeqCst) && previous.is_none() {
            let mut changes = list_changes_between(None, shown_now.as_ref());
            // The tools that stood in for it may have to go.
            changes.add(Change::List(List::Tools));
            self.lister.tenant.notices.announce(changes, None);
        }
        served
    }

    /// It tries the file, then its earlier versions, and then what was served last.
    async fn load_common(&self, errors: &mut Vec<LoadError>) -> Option<Arc<LoadedPlugin>> {
        let last_good = self.lineage.last_good(None);
        for version in std::iter::once(self.slot.current.clone()).chain(self.slot.fallbacks()) {
            match self.load_version(&version).await {
                Ok(loaded) => {
                    self.note_working(&version);
                    self.keep_as_last_good(None, &loaded);
                    return Some(loaded);
                }
                Err(error) => errors.push(error),
            }
            // A failure of code that has worked here is no reason to go back to older code.
            let has_worked_here = last_good.as_ref().is_some_and(|last_good| version.is(&last_good.code));
            if has_worked_here || errors.last().is_some_and(|error| error.kind == LoadErrorKind::NoMemory) {
                break;
            }
        }
        self.go_on_with(last_good?, errors.last()?)
    }

    async fn load_version(&self, version: &CodeVersion) -> LoadResult {
        let trial = self.slot.trial.lock().take_if(|trial| trial.holds_for(&self.lister));
        if let Some(trial) = trial {
            return Ok(trial.loaded);
        }
        let code = version.code().await.map_err(|cause| LoadError { kind: LoadErrorKind::BadFile, cause })?;
        let pin = version.version.pin().cloned();
        let binding = self.binding(code);
        if self.lister.is_server {
            return self.load_server(binding, pin).await;
        }
        match self.recorded_listing(&binding.code, version).await {
            Some(listing) => Ok(Arc::new(LoadedPlugin { binding, listing, pin, is_personal: false })),
            None => self.lister.load(binding, pin, None).await,
        }
    }

    /// Each user's instance checks a remote server's lists before its first call, so the pin's record is enough here.
    /// The server is asked only for what no pin holds: a dynamic one's tools, and resources that are this tenant's own.
    async fn load_server(&self, binding: Arc<Binding>, pin: Option<Arc<Pin>>) -> LoadResult {
        let code = binding.code.clone();
        let mut record = None;
        if pin.as_ref().is_some_and(|pin| !pin.tools.is_empty() || !pin.prompts.is_empty() || pin.lists.is_some()) {
            record = self.lister.recall(&code.digest, &code.summary(), Some(&code), pin.clone(), false).await;
        }
        let Some(listing) = record else { return self.lister.load(binding, pin, None).await };

        let must_ask = self.lister.settings.dynamic || self.lister.lacks_own_resources(&code.digest, pin.clone()).await;
        // While the server is down its record stands, and each call says why.
        if must_ask && let Ok(loaded) = self.lister.load(binding.clone(), pin.clone(), None).await {
            return Ok(loaded);
        }
        Ok(Arc::new(LoadedPlugin { binding, listing, pin, is_personal: false }))
    }

    async fn recorded_listing(&self, code: &Arc<Code>, version: &CodeVersion) -> Option<Arc<Listing>> {
        let summary = code.summary();
        if !summary.is_stateful() {
            return None;
        }
        // The lists in a pin are the same in every release, so they do not show that this build can start.
        if self.slot.has_earlier_build && !self.lister.has_listed(&code.digest).await {
            return None;
        }
        let has_changed = self.lineage.list_changes() > 0;
        if let Some(recalled) = self.last_recalled()
            && recalled.digest == code.digest
            && !has_changed
            && !summary.has_skills
        {
            return Some(recalled.listing.clone());
        }
        self.lister.recall(&code.digest, &summary, Some(code), version.version.pin().cloned(), has_changed).await
    }

    fn note_working(&self, version: &Arc<CodeVersion>) {
        version.mark_working();
        // A host that serves the local user has no other tenant that could need the earlier versions.
        if !self.lister.remedy.is_for_hosted_tenant() && Arc::ptr_eq(version, &self.slot.current) {
            self.slot.forget_fallbacks();
        }
    }

    fn keep_as_last_good(&self, subject: Option<&Subject>, loaded: &LoadedPlugin) {
        // Its successor may have listed already.
        if !self.is_replaced.load(SeqCst) {
            self.lineage.set_last_good(subject, LastGood::of(loaded, &self.lister.settings));
        }
    }

    async fn load_personal(&self, subject: &Subject, errors: &mut Vec<LoadError>) -> Option<Arc<LoadedPlugin>> {
        let latest_common = self.common.latest.load_full().expect("the common listing comes first");
        let listed = match &latest_common.served {
            Ok(common) => self.lister.load(common.binding.clone(), common.pin.clone(), Some(subject.clone())).await,
            Err(error) => Err(error.clone()),
        };
        match listed {
            Ok(loaded) => {
                self.keep_as_last_good(Some(subject), &loaded);
                Some(loaded)
            }
            Err(error) => {
                errors.push(error);
                self.go_on_with(self.lineage.last_good(Some(subject))?, errors.last()?)
            }
        }
    }

    fn go_on_with(&self, last_good: LastGood, error: &LoadError) -> Option<Arc<LoadedPlugin>> {
        if !last_good.holds_under(&self.lister.settings, error.kind) {
            return None;
        }
        let binding = self.binding(last_good.code.clone());
        Some(last_good.with_binding(binding))
    }

    fn retry_after(self: &Arc<Self>, delay: Duration, cell: &Arc<ListingCell>) -> AbortOnDropHandle<()> {
        let loader = Arc::downgrade(self);
        let cell = Arc::downgrade(cell);
        let retry: BoxFuture<()> = Box::pin(async move {
            let Some(loader) = loader.upgrade() else { return };
            let Some(cell) = cell.upgrade() else { return };
            let _turn = cell.turn.lock().await;
            if !loader.is_replaced.load(SeqCst) {
                let _ = loader.attempt(&cell, Occasion::Retry).await;
            }
        });
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            // The retry ends by dropping this timer, so it needs a task of its own.
            tokio::spawn(retry);
        }))
    }

    fn announce_correction(&self, cell: &ListingCell, before: Option<&ShownPlugin>, after: Option<&ShownPlugin>) {
        let changes = list_changes_between(before, after);
        if changes.is_empty() {
            return;
        }
        if cell.subject.is_none() {
            self.by_subject.lock().clear();
        }
        self.lister.tenant.note_lists_changed();
        self.lister.tenant.notices.announce(changes, cell.subject.as_ref());
    }
}

impl Attempt {
    /// Whether the next request may have its outcome, or should try for itself.
    fn is_reusable(&self, cell: &ListingCell) -> bool {
        match &self.served {
            Ok(_) => true,
            // One subject's failure holds up nobody else, and that subject may have mended its cause.
            Err(_) if cell.subject.is_some() => false,
            Err(error) => error.kind != LoadErrorKind::NoMemory,
        }
    }
}
