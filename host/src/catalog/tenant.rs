//! What lasts of a tenant from one snapshot to the next.

use super::gate::Places;
use super::usage::Usage;
use super::{Intakes, Listing, Plugin, Services, Snapshot, View};
use crate::config::{Config, Credential, TEMPLATE};
use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::TenantShare;

/// A tenant that nothing has used for this long is forgotten, and made again when it returns.
const IDLE: Duration = Duration::from_secs(3600);

pub struct Tenant {
    pub intakes: Intakes,
    pub usage: Usage,
    view: ArcSwap<View>,
    commons: Arc<Commons>,
    leases: Mutex<Leases>,
    task_changes: OnceLock<broadcast::Sender<String>>,
}

/// What a tenant's listeners hear.
#[derive(Clone)]
pub enum News {
    Change(Change),
    /// A plugin has new code, so any resource that it answers for may read differently.
    Replaced(Arc<Listing>),
}

struct Leases {
    config: Arc<Config>,
    /// Each credential in use, with a token that is cancelled when the config drops it.
    given: Vec<(Credential, CancellationToken)>,
    last: Instant,
}

/// What a tenant's plugins have in common.
pub(super) struct Commons {
    pub share: Arc<TenantShare>,
    /// For `quota.calls`.
    pub places: ArcSwapOption<Places>,
    changes: OnceLock<broadcast::Sender<News>>,
    /// Counts the times that a plugin has dropped its lists.
    generation: AtomicU64,
}

impl Commons {
    pub fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    pub fn lists_changed(&self) {
        self.generation.fetch_add(1, SeqCst);
    }

    pub fn announce(&self, change: Change) {
        self.tell(News::Change(change));
    }

    fn tell(&self, news: News) {
        // It fails only if nobody is listening.
        let _ = self.changes.get().map(|changes| changes.send(news));
    }

    /// The name under [tenants] that holds this tenant's settings.
    pub fn table<'a>(&'a self, config: &Config) -> Option<&'a str> {
        let roster = config.roster(&self.share.tenant).filter(|roster| roster.quota.is_some())?;
        Some(if roster.is_template { TEMPLATE } else { &self.share.tenant })
    }
}

impl Tenant {
    pub(super) fn new(name: &str, services: &Arc<Services>, snapshot: &Arc<Snapshot>) -> Arc<Self> {
        let commons = Arc::new(Commons {
            share: Arc::new(TenantShare::new(name.into())),
            places: ArcSwapOption::empty(),
            changes: OnceLock::new(),
            generation: 0.into(),
        });
        let is_hosted = commons.table(&snapshot.config).is_some();
        let tenant = Self {
            intakes: if is_hosted { services.intakes.part() } else { services.intakes.clone() },
            usage: Usage::default(),
            view: ArcSwap::from_pointee(View::new(services, snapshot, &commons, None)),
            commons,
            leases: Mutex::new(Leases { config: snapshot.config.clone(), given: Vec::new(), last: Instant::now() }),
            task_changes: OnceLock::new(),
        };
        tenant.follow(&snapshot.config);
        Arc::new(tenant)
    }

    pub fn share(&self) -> &TenantShare {
        &self.commons.share
    }

    pub fn view(&self) -> Arc<View> {
        self.view.load_full()
    }

    pub fn changes(&self) -> broadcast::Receiver<News> {
        self.commons.changes.get_or_init(|| broadcast::Sender::new(128)).subscribe()
    }

    pub fn announce(&self, change: Change) {
        self.commons.announce(change);
    }

    /// The id of each of its tasks that changes.
    pub fn task_changes(&self) -> broadcast::Receiver<String> {
        self.task_changes.get_or_init(|| broadcast::Sender::new(128)).subscribe()
    }

    pub fn task_changed(&self, id: &str) {
        let _ = self.task_changes.get().map(|changes| changes.send(id.into()));
    }

    /// A token that is cancelled once the credential no longer opens this tenant. `None` if it does not now.
    pub fn lease(&self, credential: &Credential) -> Option<CancellationToken> {
        let mut leases = self.leases.lock();
        leases.last = Instant::now();
        if let Some((_, token)) = leases.given.iter().find(|(given, _)| given == credential) {
            return Some(token.clone());
        }
        let token = leases.config.honours(&self.share().tenant, credential).then(CancellationToken::new)?;
        leases.given.push((credential.clone(), token.clone()));
        Some(token)
    }

    pub(super) fn is_idle(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) == 1 && self.leases.lock().last.elapsed() > IDLE
    }

    fn follow(&self, config: &Arc<Config>) {
        let name = &self.share().tenant;
        let quota = config.roster(name).and_then(|roster| roster.quota);
        self.share().budget.set_limit(quota.map_or(u64::MAX, |quota| quota.memory));
        let before = self.usage.follow(quota);
        if before.map(|quota| quota.calls) != quota.map(|quota| quota.calls) {
            self.commons.places.store(quota.map(|quota| Arc::new(Places::new(quota.calls))));
        }
        let mut leases = self.leases.lock();
        leases.config = config.clone();
        let dropped = leases.given.extract_if(.., |(credential, _)| !config.honours(name, credential));
        dropped.for_each(|(_, token)| token.cancel());
    }

    /// Loads every plugin in the background.
    pub(super) fn warm(&self) {
        for plugin in self.view().plugins() {
            let plugin = plugin.clone();
            tokio::spawn(async move { plugin.ready().await.is_ok() });
        }
    }

    /// Moves to a new snapshot. Calls in flight keep the plugins that they began with.
    pub(super) fn adopt(&self, services: &Arc<Services>, snapshot: &Arc<Snapshot>) {
        self.follow(&snapshot.config);
        let old = self.view();
        let new = Arc::new(View::new(services, snapshot, &self.commons, Some(&old)));
        self.view.store(new.clone());
        // With nobody listening, a changed plugin can wait for its first use.
        if self.commons.table(&snapshot.config).is_some() && self.commons.changes.get().is_none() {
            return;
        }
        for name in old.plugins().chain(new.plugins()).map(|plugin| &plugin.name).collect::<BTreeSet<_>>() {
            let (before, after) = (old.plugin(name).cloned(), new.plugin(name).cloned());
            if before.as_ref().map(Arc::as_ptr) != after.as_ref().map(Arc::as_ptr) {
                tokio::spawn(announce_difference(self.commons.clone(), before, after));
            }
        }
    }
}

async fn announce_difference(commons: Arc<Commons>, before: Option<Arc<Plugin>>, after: Option<Arc<Plugin>>) {
    let after = match after {
        Some(plugin) => plugin.ready().await.ok(),
        None => None,
    };
    let before = before.and_then(|plugin| plugin.last_ready());
    for list in [List::Tools, List::Prompts, List::Resources] {
        let [before, after] = [&before, &after].map(|ready| {
            let ready = ready.as_ref().filter(|ready| ready.listing.has(list))?;
            Some((&ready.binding.code.digest, ready.listing.digest))
        });
        if before != after {
            commons.announce(Change::List(list));
        }
    }
    if let Some((_, after)) = before.zip(after).filter(|(old, new)| old.binding.code.digest != new.binding.code.digest)
    {
        commons.tell(News::Replaced(after.listing.clone()));
    }
}
