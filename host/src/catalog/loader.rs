//! Keeps one tenant's plugin listed, through changes of its lists, its file and its config, and through failures.

use super::backoff::{Backoff, Occasion};
use super::fallbacks::CodeVersion;
use super::last_good::LastGood;
use super::lister::Lister;
use super::loaded::{LoadError, LoadErrorKind, LoadResult, LoadedPlugin};
use super::scan::Version;
use super::slot::Slot;
use super::withheld::WITHHELD;
use crate::tenant::Changes;
use arc_swap::ArcSwapOption;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::{Binding, Code};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const MAX_SUBJECTS: usize = 1024;

/// What a plugin hands on when a reload replaces it with another version of itself.
#[derive(Default)]
pub(super) struct Lineage {
    /// It counts the times that the plugin has said that its lists changed. A call of an old version may still say so.
    list_changes: AtomicU64,
    last_good: Mutex<Option<LastGood>>,
    last_good_by_subject: Mutex<BTreeMap<Arc<str>, LastGood>>,
}

pub(super) struct Loader {
    pub lister: Lister,
    pub slot: Arc<Slot>,
    pub lineage: Arc<Lineage>,
    pub is_replaced: AtomicBool,
    common: Arc<ListingCell>,
    by_subject: Mutex<BTreeMap<Arc<str>, Arc<ListingCell>>>,
}

/// The listing for one subject, or for all.
#[derive(Default)]
struct ListingCell {
    subject: Option<Arc<str>>,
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
        let is_replaced = AtomicBool::new(false);
        Arc::new(Self { lister, slot, lineage, is_replaced, common: Arc::default(), by_subject: Mutex::default() })
    }

    /// Waits for the plugin to compile, and to list what it offers this subject.
    pub async fn loaded(self: &Arc<Self>, subject: Option<&Arc<str>>) -> LoadResult {
        let common = self.get(&self.common).await?;
        match subject {
            Some(subject) if common.is_personal => self.get(&self.cell_of(subject)).await,
            _ => Ok(common),
        }
    }

    /// What it served last to callers without a subject.
    pub fn last_loaded(&self) -> Option<Arc<LoadedPlugin>> {
        self.common.latest.load().as_ref()?.served.clone().ok()
    }

    /// The lists are read again when they are next needed.
    pub fn forget_lists(&self) {
        self.lineage.list_changes.fetch_add(1, SeqCst);
        self.lister.tenant.note_lists_changed();
    }

    /// It reuses the binding that is being served, with its open connections, if that is of the same code.
    pub fn binding(&self, code: Arc<Code>) -> Arc<Binding> {
        match self.last_loaded() {
            Some(loaded) if Arc::ptr_eq(&loaded.binding.code, &code) => loaded.binding.clone(),
            _ => self.lister.bind(code),
        }
    }

    fn cell_of(&self, subject: &Arc<str>) -> Arc<ListingCell> {
        let mut cells = self.by_subject.lock();
        if cells.len() > MAX_SUBJECTS {
            cells.clear();
        }
        let new_cell = || Arc::new(ListingCell { subject: Some(subject.clone()), ..ListingCell::default() });
        cells.entry(subject.clone()).or_insert_with(new_cell).clone()
    }

    async fn get(self: &Arc<Self>, cell: &Arc<ListingCell>) -> LoadResult {
        let list_changes = self.lineage.list_changes.load(SeqCst);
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
        let list_changes = self.lineage.list_changes.load(SeqCst);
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
            let retry = if may_pass { Some(self.retry_after(backoff.delay, cell)) } else { None };
            if previous_failure.is_none_or(|previous| previous.error.cause != error.cause) {
                self.log_failure(error, loaded.as_deref());
            }
            failure = Some(Box::new(Failure { error: error.clone(), backoff, _retry: retry }));
        }
        let served = loaded.ok_or_else(|| errors.remove(0));
        cell.latest.store(Some(Arc::new(Attempt { list_changes, served: served.clone(), failure })));

        let served_before = previous.as_ref().and_then(|previous| previous.served.as_deref().ok());
        let served_now = served.as_deref().ok();
        if let Some(loaded) = served_now {
            self.log_success(cell, served_before, loaded);
        }
        // Clients have been told of a list that was stale or lacked this plugin, and nothing else will correct that.
        if previous_failure.is_some() {
            self.announce_recovery(cell, served_before, served_now);
        }
        served
    }

    /// It tries the file, then its earlier versions, and then what was served last.
    async fn load_common(&self, errors: &mut Vec<LoadError>) -> Option<Arc<LoadedPlugin>> {
        let last_good = self.lineage.last_good.lock().clone();
        for version in std::iter::once(self.slot.current.clone()).chain(self.slot.fallbacks()) {
            match self.load_version(&version).await {
                Ok(loaded) => {
                    self.note_working(&version, &loaded);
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
        let code = version.code().await.map_err(|cause| LoadError { kind: LoadErrorKind::BadFile, cause })?;
        let pin = match &version.version {
            Version::Pinned(pin) if !self.lister.settings.dynamic => Some(pin.clone()),
            _ => None,
        };
        self.lister.load(self.binding(code), pin, None).await
    }

    fn note_working(&self, version: &Arc<CodeVersion>, loaded: &LoadedPlugin) {
        version.mark_working();
        // A host that serves the local user has no other tenant that could need the earlier versions.
        if !self.lister.is_hosted() && Arc::ptr_eq(version, &self.slot.current) {
            self.slot.forget_fallbacks();
        }
        if !self.is_replaced.load(SeqCst) {
            *self.lineage.last_good.lock() = Some(LastGood::of(loaded, &self.lister.settings));
        }
    }

    async fn load_personal(&self, subject: &Arc<str>, errors: &mut Vec<LoadError>) -> Option<Arc<LoadedPlugin>> {
        let latest_common = self.common.latest.load_full().expect("the common listing comes first");
        let listed = match &latest_common.served {
            Ok(common) => self.lister.load(common.binding.clone(), common.pin.clone(), Some(subject.clone())).await,
            Err(error) => Err(error.clone()),
        };
        let mut last_goods = self.lineage.last_good_by_subject.lock();
        match listed {
            Ok(loaded) => {
                if last_goods.len() > MAX_SUBJECTS {
                    last_goods.clear();
                }
                if !self.is_replaced.load(SeqCst) {
                    last_goods.insert(subject.clone(), LastGood::of(&loaded, &self.lister.settings));
                }
                Some(loaded)
            }
            Err(error) => {
                errors.push(error);
                self.go_on_with(last_goods.get(subject)?.clone(), errors.last()?)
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

    fn announce_recovery(&self, cell: &ListingCell, before: Option<&LoadedPlugin>, after: Option<&LoadedPlugin>) {
        let changes = list_changes_between(before, after);
        if changes.is_empty() {
            return;
        }
        if cell.subject.is_none() {
            self.by_subject.lock().clear();
        }
        self.lister.tenant.note_lists_changed();
        self.lister.tenant.notices.announce(changes, cell.subject.as_deref());
    }

    fn tenant_to_log(&self) -> Option<&str> {
        if self.lister.is_hosted() { Some(self.lister.tenant.name()) } else { None }
    }

    fn log_failure(&self, error: &LoadError, served: Option<&LoadedPlugin>) {
        let message = match served {
            None => "cannot load",
            Some(served) if self.slot.current.is(&served.binding.code) => {
                "cannot list again, so the last lists are still served"
            }
            Some(_) => "the new file is broken, so the old version is still served",
        };
        let file = &self.slot.file.path;
        tracing::error!(
            plugin = self.lister.name,
            tenant = self.tenant_to_log(),
            ?file,
            cause = error.cause,
            "{message}"
        );
    }

    fn log_success(&self, cell: &ListingCell, before: Option<&LoadedPlugin>, loaded: &LoadedPlugin) {
        if before.is_some_and(|before| before.listing.digest == loaded.listing.digest) {
            return;
        }
        let plugin = &self.lister.name;
        let tenant = self.tenant_to_log();
        if tenant.is_some() || cell.subject.is_some() {
            tracing::debug!(plugin, tenant, "loaded");
        } else {
            let tools = loaded.listing.entries(List::Tools).len();
            tracing::info!(plugin, tools, digest = &loaded.binding.code.digest[..12], "loaded");
        }
        // Tenants with equal listings share one, and its problems need telling only once.
        if !loaded.listing.was_logged.swap(true, SeqCst) {
            for problem in loaded.problems() {
                tracing::warn!(target: WITHHELD, plugin, tenant, problem, "left out");
            }
        }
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

/// The lists in which a client could see a difference between two states of a plugin.
pub(super) fn list_changes_between(before: Option<&LoadedPlugin>, after: Option<&LoadedPlugin>) -> Changes {
    let mut changes = Changes::default();
    for list in [List::Tools, List::Prompts, List::Resources] {
        let identity = |loaded: Option<&LoadedPlugin>| {
            let loaded = loaded.filter(|loaded| loaded.listing.has(list))?;
            Some((loaded.binding.code.digest.clone(), loaded.listing.digest))
        };
        if identity(before) != identity(after) {
            changes.add(Change::List(list));
        }
    }
    changes
}
