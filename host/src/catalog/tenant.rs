//! What lasts of a tenant from one snapshot to the next.

use super::{Plugin, Services, Snapshot, View};
use arc_swap::ArcSwap;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use tokio::sync::broadcast;
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_sandbox::Share;

pub struct Tenant {
    view: ArcSwap<View>,
    commons: Arc<Commons>,
}

/// What a tenant's plugins have in common.
pub(super) struct Commons {
    pub share: Arc<Share>,
    changes: broadcast::Sender<Change>,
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
        // It fails only if nobody is listening.
        let _ = self.changes.send(change);
    }
}

impl Tenant {
    pub(super) fn new(name: &str, services: &Arc<Services>, snapshot: &Arc<Snapshot>) -> Arc<Self> {
        let commons = Arc::new(Commons {
            share: Arc::new(Share::new(name.into())),
            changes: broadcast::Sender::new(128),
            generation: 0.into(),
        });
        Arc::new(Self { view: ArcSwap::from_pointee(View::new(services, snapshot, &commons, None)), commons })
    }

    pub fn view(&self) -> Arc<View> {
        self.view.load_full()
    }

    pub fn changes(&self) -> broadcast::Receiver<Change> {
        self.commons.changes.subscribe()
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
        let old = self.view();
        let new = Arc::new(View::new(services, snapshot, &self.commons, Some(&old)));
        self.view.store(new.clone());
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
}
