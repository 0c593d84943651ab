//! Deletes the fetched files that no config holds any more.
//!
//! Each config that uses the store leaves a note in it with the path of its lock file. A sweep reads all of those
//! lock files, so it sees changes that were made by hand or by version control too.

use super::digest::Digest;
use super::holds::{self, Hold, Holder};
use super::store::{BUILDS_ENDING, COMPONENT_ENDING, IMAGE_ENDING, LEASE_FILE, Store};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use toolbay_sandbox::private;

const NOTE_ENDING: &str = "user";
const HOLDS_FILE: &str = "holds.json";
const SWEEP_FILE: &str = "sweep.lock";

/// Gives each plugin and digest that a lock file names, newest first. A lock file that is missing names none.
pub type ReadLockFile = fn(&Path) -> anyhow::Result<Vec<(String, Digest)>>;

/// What has just happened to the config that sweeps.
#[derive(Clone, Copy)]
pub enum SweepCause<'a> {
    /// It is about to serve this version of this plugin. If that is on record already, there is nothing to do.
    Serving(&'a str, &'a Digest),
    /// Its lock file has changed.
    PinsChanged,
    /// It is done with a file that it fetched, which goes at once if no config holds it.
    DoneWith(&'a Digest),
    /// It has removed this plugin, and gives up every version of it at once.
    Removed(&'a str),
}

impl Store {
    /// Records what every config holds, `own_lock`'s included, and deletes the files whose last hold has ended.
    pub fn sweep(&self, own_lock: &Path, cause: SweepCause, read_lock: ReadLockFile) -> anyhow::Result<()> {
        let turn = self.open_for_locking(SWEEP_FILE)?;
        turn.lock()?;
        let own_config = self.enrol(own_lock)?;
        let own_plugin = |plugin: &str| Some(Holder { config: own_config.clone(), plugin: plugin.into() });
        let before = self.read_holds();
        if let SweepCause::Serving(plugin, digest) = cause
            && before.contains(&Hold { holder: own_plugin(plugin), component: digest.clone(), released: None })
        {
            return Ok(());
        }

        // This comes before the lock files are read, since whoever has a lease may be about to pin a file.
        let leases = self.open_for_locking(LEASE_FILE)?;
        let is_leased = leases.try_lock().is_err();
        let (pinned, has_read_all) = self.read_pins(&before, read_lock)?;
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_secs();
        let mut holds = holds::renew(&before, pinned, now);

        let mut given_up: Vec<_> = before.iter().map(|hold| &hold.component).collect();
        match cause {
            SweepCause::Removed(plugin) => {
                holds.retain(|hold| hold.released.is_none() || hold.holder != own_plugin(plugin));
            }
            SweepCause::DoneWith(digest) => {
                holds.retain(|hold| hold.holder.is_some() || hold.component != *digest);
                given_up.push(digest);
            }
            SweepCause::Serving(..) | SweepCause::PinsChanged => {}
        }

        for component in [self.list(COMPONENT_ENDING)?, self.list(BUILDS_ENDING)?].concat() {
            if holds.iter().any(|hold| hold.component == component) {
                continue;
            }
            if given_up.contains(&&component) && has_read_all && !is_leased {
                self.delete(&component)?;
            } else {
                holds.push(Hold { holder: None, component, released: Some(now) });
            }
        }
        if holds != before {
            private::replace(&self.0.join(HOLDS_FILE), &serde_json::to_vec_pretty(&holds)?)?;
        }
        self.delete_idle_notes(&holds)
    }

    /// Leaves the note for this lock file, and gives the digest that stands for its config.
    fn enrol(&self, lock: &Path) -> anyhow::Result<Digest> {
        let path_bytes = lock.as_os_str().as_encoded_bytes();
        let config = Digest::of(path_bytes);
        let note = self.file(&config, NOTE_ENDING);
        if !note.exists() {
            private::replace(&note, path_bytes)?;
        }
        Ok(config)
    }

    fn lock_file_of(&self, config: &Digest) -> std::io::Result<PathBuf> {
        let path_bytes = std::fs::read(self.file(config, NOTE_ENDING))?;
        #[cfg(unix)]
        let path: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(path_bytes);
        #[cfg(not(unix))]
        let path = String::from_utf8_lossy(&path_bytes).into_owned();
        Ok(path.into())
    }

    /// Losing this record does no harm: each file that is not pinned then starts its time of grace again.
    fn read_holds(&self) -> Vec<Hold> {
        let text = std::fs::read(self.0.join(HOLDS_FILE)).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    /// A hold for each pin of each config, and whether every lock file could be read.
    fn read_pins(&self, before: &[Hold], read_lock: ReadLockFile) -> anyhow::Result<(Vec<Hold>, bool)> {
        let mut pinned = Vec::new();
        let mut has_read_all = true;
        for config in self.list(NOTE_ENDING)? {
            match read_lock(&self.lock_file_of(&config)?) {
                Ok(versions) => {
                    for (plugin, component) in versions {
                        let holder = Some(Holder { config: config.clone(), plugin });
                        pinned.push(Hold { holder, component, released: None });
                    }
                }
                Err(error) => {
                    let cause = format!("{error:#}");
                    tracing::warn!(cause, "old plugin files are all kept while a config's pins are unknown");
                    has_read_all = false;
                    let was_pinned = |hold: &&Hold| hold.released.is_none() && is_held_by(hold, &config);
                    pinned.extend(before.iter().filter(was_pinned).cloned());
                }
            }
        }
        Ok((pinned, has_read_all))
    }

    /// Deletes the notes of configs that have gone and hold nothing, and of images whose component has gone.
    fn delete_idle_notes(&self, holds: &[Hold]) -> anyhow::Result<()> {
        for config in self.list(NOTE_ENDING)? {
            let has_gone = matches!(self.lock_file_of(&config)?.try_exists(), Ok(false));
            if has_gone && !holds.iter().any(|hold| is_held_by(hold, &config)) {
                std::fs::remove_file(self.file(&config, NOTE_ENDING))?;
            }
        }
        for image in self.list(IMAGE_ENDING)? {
            if !self.component_of_image(&image).is_some_and(|component| self.path(&component).exists()) {
                std::fs::remove_file(self.file(&image, IMAGE_ENDING))?;
            }
        }
        Ok(())
    }
}

fn is_held_by(hold: &Hold, config: &Digest) -> bool {
    hold.holder.as_ref().is_some_and(|holder| holder.config == *config)
}
