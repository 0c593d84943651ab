//! Says when to look at a project's sources again. What has changed always comes from a scan.

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::timeout;

/// An editor's steps in one save follow each other more closely than this.
const SETTLE: Duration = Duration::from_millis(10);
/// A log that is written without a pause must not hide a save.
const LONGEST_BURST: Duration = Duration::from_millis(200);
/// For changes that raise no event, as on a network mount.
const POLL: Duration = Duration::from_secs(1);

pub struct Saves {
    event: Arc<Notify>,
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
}

impl Saves {
    pub fn new() -> Self {
        let event = Arc::new(Notify::new());
        let sender = event.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                sender.notify_one();
            }
        };
        Self { event, watcher: notify::recommended_watcher(on_event).ok(), watched: BTreeSet::new() }
    }

    /// Waits until something may have changed in these folders.
    pub async fn next(&mut self, folders: &BTreeSet<PathBuf>) {
        self.follow(folders);
        if timeout(POLL, self.event.notified()).await.is_ok() {
            let pause = async { while timeout(SETTLE, self.event.notified()).await.is_ok() {} };
            let _ = timeout(LONGEST_BURST, pause).await;
        }
    }

    /// A watch that fails leaves its folder to the poll.
    fn follow(&mut self, folders: &BTreeSet<PathBuf>) {
        let Some(watcher) = &mut self.watcher else { return };
        for gone in self.watched.difference(folders) {
            let _ = watcher.unwatch(gone);
        }
        for new in folders.difference(&self.watched) {
            let _ = watcher.watch(new, RecursiveMode::NonRecursive);
            // It may have changed between the scan and now.
            self.event.notify_one();
        }
        self.watched.clone_from(folders);
    }
}
