//! One committed state of a SQLite database that another program may be writing.
//!
//! SQLite's own readers take locks and write to the `-shm` file. A plugin can take no lock and must write nothing, so
//! it reads first and checks afterwards. Most queries read the file in place. If the check keeps failing, the database
//! is copied, and the query runs on the copy. Nothing is kept between calls, so no answer can be stale.

mod copy;
mod epoch;
mod in_place;
mod journal;
mod log;
mod wal;
mod watched_file;

use crate::interruption;
use crate::scratch::Scratch;
use crate::sqlite::vfs::{SharedStorage, Storage};
use epoch::{Epoch, Watcher};
pub use epoch::{READ_VERSION_OFFSET, WAL_READ_VERSION};
pub use in_place::InPlace;
use std::cell::RefCell;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};
use toolbay_sdk::{Error, Result};

/// How long to try for a state that holds still, besides the time that the file's size calls for.
const PATIENCE: Duration = Duration::from_secs(10);
const TIME_FOR_COPYING: Duration = Duration::from_secs(1);
/// A low estimate. Reading in place is tried again until it has wasted as much time as a copy would take.
const COPIED_BYTES_PER_SECOND: f64 = 500e6;
const PAUSE: Duration = Duration::from_micros(500);

/// Hands out snapshots of one database during one call.
pub struct Snapshots {
    watcher: Watcher,
    current: Option<SharedStorage>,
    started: Instant,
    /// When the present run of attempts in place began.
    in_place_since: Instant,
    has_been_torn: bool,
    /// Why a copy cannot be made, once that is known.
    obstacle_to_copy: Option<io::Error>,
    length: u64,
}

impl Snapshots {
    pub fn new(path: &Path) -> Self {
        Self {
            watcher: Watcher::new(path),
            current: None,
            started: Instant::now(),
            in_place_since: Instant::now(),
            has_been_torn: false,
            obstacle_to_copy: None,
            length: 0,
        }
    }

    /// A snapshot to read. What comes of that counts only if `was_intact` says so afterwards.
    pub fn take(&mut self) -> Result<SharedStorage> {
        if let Some(current) = &self.current {
            return Ok(current.clone());
        }
        let snapshot = self.take_new()?;
        Ok(self.current.insert(snapshot).clone())
    }

    pub fn was_intact(&mut self) -> Result<bool> {
        let Some(current) = &self.current else { return Ok(true) };
        let is_intact = match &mut *current.borrow_mut() {
            Storage::InPlace(snapshot) => snapshot.is_intact().map_err(|error| self.cannot_read(error))?,
            Storage::Scratch(_) => true,
        };
        if !is_intact {
            self.current = None;
            self.has_been_torn = true;
        }
        Ok(is_intact)
    }

    fn take_new(&mut self) -> Result<SharedStorage> {
        let time_of_copy = Duration::from_secs_f64(self.length as f64 / COPIED_BYTES_PER_SECOND);
        if self.has_been_torn && self.obstacle_to_copy.is_none() && self.in_place_since.elapsed() > time_of_copy {
            if let Some(copy) = self.try_to_copy(Instant::now() + TIME_FOR_COPYING + time_of_copy * 8)? {
                return Ok(Rc::new(RefCell::new(Storage::Scratch(copy))));
            }
            self.in_place_since = Instant::now();
        }
        if self.has_been_torn && self.started.elapsed() > PATIENCE + time_of_copy * 8 {
            return Err(self.never_holds_still());
        }
        let snapshot = InPlace::new(self.wait_for_epoch()?).map_err(|error| self.cannot_read(error))?;
        self.length = snapshot.length();
        Ok(Rc::new(RefCell::new(Storage::InPlace(Box::new(snapshot)))))
    }

    fn try_to_copy(&mut self, give_up_at: Instant) -> Result<Option<Scratch>> {
        let mut target = Scratch::default();
        while Instant::now() < give_up_at {
            let epoch = self.wait_for_epoch()?;
            match copy::copy(self.watcher.path(), epoch, &mut target, give_up_at) {
                Ok(true) => return Ok(Some(target)),
                Ok(false) => {}
                Err(error) if error.kind() == io::ErrorKind::StorageFull => {
                    self.obstacle_to_copy = Some(error);
                    break;
                }
                Err(error) => return Err(self.cannot_read(error)),
            }
        }
        Ok(None)
    }

    fn wait_for_epoch(&mut self) -> Result<Epoch> {
        let give_up_at = Instant::now() + PATIENCE;
        while Instant::now() < give_up_at {
            interruption::check()?;
            match self.watcher.begin_epoch() {
                Ok(Some(epoch)) => return Ok(epoch),
                Ok(None) => std::thread::sleep(PAUSE),
                Err(error) => return Err(self.cannot_read(error)),
            }
        }
        Err(self.never_holds_still())
    }

    fn cannot_read(&self, error: io::Error) -> Error {
        Error::new(format!("Cannot read {}: {error}", self.watcher.path().display()))
    }

    fn never_holds_still(&self) -> Error {
        let mut message = format!(
            "Another program changes {} faster than it can be read, so there is no answer that is sure to be right. \
             Try again, or ask for less. If the database is not in WAL mode, its program can set PRAGMA journal_mode=WAL.",
            self.watcher.path().display()
        );
        if let Some(obstacle) = &self.obstacle_to_copy {
            message.push_str(&format!(" It could not be copied, because {obstacle}."));
        }
        Error::new(message)
    }
}
