//! Follows the config and the plugin files, and publishes a new snapshot when they change.
//!
//! File events only say when to look. What changed always comes from a scan, which is why renames,
//! swapped symlinks and missed events need no cases of their own.

use super::scan::{self, ConfigStamp};
use super::slot::Slot;
use super::snapshot::Snapshot;
use super::tenants::Catalog;
use super::trial::Trial;
use super::withheld::WITHHELD;
use crate::config::{Config, DEFAULT_TENANT};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

/// Lets a burst of writes finish.
const SETTLE: Duration = Duration::from_millis(100);
/// For changes that raise no event: a symlink's target, a network mount, a folder made later.
const POLL: Duration = Duration::from_secs(1);

struct Watch {
    catalog: Arc<Catalog>,
    wake: SyncSender<()>,
    events: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    config_stamp: ConfigStamp,
    /// The newest version of each file. It is served once it has compiled.
    newest: BTreeMap<String, Arc<Slot>>,
    /// A file that has just been replaced, and the load that its build has done.
    tried: Option<(PathBuf, Trial)>,
}

/// Lets a build have its file served at once, with no wait for an event.
#[derive(Clone)]
pub struct FileWatch(Arc<Mutex<Watch>>);

impl FileWatch {
    /// Serves what `trial` has loaded, once `replace` has made `file` hold the same.
    pub fn replace_file(&self, file: &Path, trial: Trial, replace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut watch = self.0.lock();
        replace()?;
        watch.tried = Some((file.into(), trial));
        watch.look();
        watch.tried = None;
        Ok(())
    }

    /// Ends once what `file` now holds is served, or has failed to compile.
    pub async fn catch_up_with(&self, file: &Path) {
        let slot = {
            let mut watch = self.0.lock();
            watch.look();
            watch.newest.values().find(|slot| slot.file.path == file && !slot.is_ready()).cloned()
        };
        if let Some(slot) = slot {
            // Whoever needs the code reports a failure.
            let _ = slot.current.code().await;
            self.0.lock().look();
        }
    }
}

/// Compiles every plugin now, and follows changes from here on. `config_stamp` is from before the config was read.
/// `after_each_look` runs about once a second, on a thread that serves no request.
pub fn watch(catalog: &Arc<Catalog>, config_stamp: ConfigStamp, after_each_look: fn()) -> FileWatch {
    let snapshot = catalog.snapshot();
    for folder in &snapshot.config.folders {
        tracing::info!(?folder, "watching");
    }
    if snapshot.config.tenants.is_none()
        && let Ok(view) = catalog.local_view(DEFAULT_TENANT)
    {
        for plugin in view.plugins() {
            let plugin = plugin.clone();
            tokio::spawn(async move { plugin.prepare().await });
        }
        for slot in snapshot.slots.values() {
            tokio::spawn(slot.clone().warm_up(catalog.resources.sandbox.clone()));
        }
    }
    let compiling = catalog.clone();
    tokio::spawn(async move { compiling.compiled().await });

    let (wake, woken) = sync_channel(1);
    let watch = Watch {
        catalog: catalog.clone(),
        events: wake_at_file_events(wake.clone()),
        wake,
        watched: BTreeSet::new(),
        config_stamp,
        newest: snapshot.slots.clone(),
        tried: None,
    };
    let watch = Arc::new(Mutex::new(watch));
    let file_watch = FileWatch(watch.clone());
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let _runtime = runtime.enter();
        loop {
            watch.lock().look();
            after_each_look();
            if woken.recv_timeout(POLL).is_ok() {
                std::thread::sleep(SETTLE);
            }
        }
    });
    file_watch
}

fn wake_at_file_events(wake: SyncSender<()>) -> Option<RecommendedWatcher> {
    let on_event = move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            let _ = wake.try_send(());
        }
    };
    match notify::recommended_watcher(on_event) {
        Ok(watcher) => Some(watcher),
        Err(error) => {
            tracing::info!(%error, "polling for changes");
            None
        }
    }
}

impl Watch {
    fn look(&mut self) {
        let old = self.catalog.snapshot();
        let config = self.reload(&old.config).unwrap_or_else(|| old.config.clone());
        self.follow(&config);
        let found = scan::scan(&config);

        let still_there = |slot: &Slot| found.unreadable.iter().any(|folder| slot.file.path.starts_with(folder));
        self.newest.retain(|name, slot| found.files.contains_key(name) || still_there(slot));
        for (name, file) in found.files {
            if let Some((_, trial)) = self.tried.take_if(|(path, _)| *path == file.path) {
                self.newest.insert(name.clone(), Slot::after_trial(name, file, trial));
                continue;
            }
            // A pin changes only with the config, and its definitions are too long to compare each second.
            let may_differ = file.version.pin().is_none() || !Arc::ptr_eq(&config, &old.config);
            if self.newest.get(&name).is_none_or(|slot| (may_differ && slot.file != file) || slot.needs_refetch()) {
                let slot = Slot::new(&self.catalog.resources, name.clone(), file, old.slots.get(&name));
                self.newest.insert(name, slot.clone());
                let wake = self.wake.clone();
                let resources = self.catalog.resources.clone();
                tokio::spawn(async move {
                    slot.prepare(&resources.config_source).await;
                    let _ = wake.try_send(());
                });
            }
        }
        let serving = |(name, slot): (&String, &Arc<Slot>)| {
            let earlier = || old.slots.get(name).filter(|earlier| slot.file.follows(&earlier.file));
            Some((name.clone(), if slot.is_ready() { slot } else { earlier()? }.clone()))
        };
        let slots: BTreeMap<_, _> = self.newest.iter().filter_map(serving).collect();

        let same_slots = slots.values().map(Arc::as_ptr).eq(old.slots.values().map(Arc::as_ptr));
        if !same_slots || !Arc::ptr_eq(&config, &old.config) || found.problems != old.problems {
            for problem in found.problems.iter().filter(|problem| !old.problems.contains(problem)) {
                tracing::warn!(target: WITHHELD, problem, "skipped");
            }
            for plugin in old.slots.keys().filter(|name| !slots.contains_key(*name)) {
                tracing::info!(plugin, "removed");
            }
            self.catalog.publish(Snapshot { config, slots, problems: found.problems });
        }
    }

    /// The new config, if the file has changed and is good.
    fn reload(&mut self, old: &Config) -> Option<Arc<Config>> {
        let source = &self.catalog.resources.config_source;
        let stamp = scan::config_stamp(source);
        if stamp == self.config_stamp {
            return None;
        }
        // A file caught between being emptied and being written would be a valid config.
        let loaded = source.load();
        std::thread::sleep(SETTLE / 2);
        if stamp != scan::config_stamp(source) {
            let _ = self.wake.try_send(());
            return None;
        }
        self.config_stamp = stamp;
        let mut config = match loaded {
            Ok(config) => config,
            Err(error) => {
                tracing::error!(cause = format!("{error:#}"), "keeping the last good config");
                return None;
            }
        };
        if (config.host.calls, config.host.cache, config.http.listen, &config.integrations)
            != (old.host.calls, old.host.cache, old.http.listen, &old.integrations)
        {
            tracing::warn!(
                "host.calls, host.cache, http.listen, http.tls, data, database, secrets-key, metrics, traces and an open audit log change only on a restart"
            );
        }
        // A config that was emptied by mistake must not open the host to everyone, and its keys must stop working.
        if old.tenants.is_some() && config.tenants.is_none() {
            tracing::warn!("the config has no tenants now, so HTTP serves nobody until it has some");
            config.tenants = Some(Default::default());
        }
        tracing::info!("reloaded the config");
        Some(Arc::new(config))
    }

    fn follow(&mut self, config: &Config) {
        let Some(events) = &mut self.events else { return };
        let files = config.files.iter().map(|(_, file)| file).chain(&self.catalog.resources.config_source.file);
        let folders = files.filter_map(|file| file.parent()).chain(config.folders.iter().map(PathBuf::as_path));
        let wanted: BTreeSet<_> = folders.filter_map(|folder| Path::canonicalize(folder).ok()).collect();
        // A watch that fails, or that has gone with its folder, leaves that folder to the poll.
        self.watched.difference(&wanted).for_each(|folder| drop(events.unwatch(folder)));
        wanted.difference(&self.watched).for_each(|folder| drop(events.watch(folder, RecursiveMode::NonRecursive)));
        self.watched = wanted;
    }
}
