//! A stretch of time for which it can be told afterwards which pages of a database changed.

use super::journal::Journal;
use super::log::Log;
use super::wal::Wal;
use super::watched_file::{Stamp, WatchedFile};
use crate::scratch::TemporaryFile;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Longer than a tick of a file system's clock, and than the gap between two writes of one commit.
const QUIET_TIME: Duration = Duration::from_millis(50);
/// For file systems that keep only whole seconds, or even ones.
const COARSE_QUIET_TIME: Duration = Duration::from_millis(2050);
/// The byte of a database's header that tells whether it is in WAL mode.
pub const READ_VERSION_OFFSET: usize = 19;
pub const WAL_READ_VERSION: u8 = 2;

/// Either the database has a log, which names the pages that change, or any write will change its stamp.
pub struct Epoch {
    pub database: WatchedFile,
    pub log: Option<Log>,
    pub stamp: Stamp,
    /// Whether the last write is so long ago that the next cannot get the same time.
    is_settled: bool,
}

impl Epoch {
    pub fn is_database_unchanged(&self) -> io::Result<bool> {
        Ok(self.is_settled && self.database.stamp()? == self.stamp)
    }

    /// Whether the epoch has lasted until now. Ask after reading, and after advancing the log.
    pub fn has_lasted(&self) -> io::Result<bool> {
        let has_lasted = match &self.log {
            Some(log) => log.is_current()?,
            None => self.is_database_unchanged()?,
        };
        Ok(has_lasted && self.database.is_still_at_its_path())
    }
}

/// Begins the epochs of one database.
pub struct Watcher {
    path: PathBuf,
    /// A writer with `journal_mode` OFF or MEMORY leaves no sign that it is in the midst of a commit, and so gets longer.
    has_seen_journal: bool,
    clock: Option<TemporaryFile>,
}

impl Watcher {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), has_seen_journal: false, clock: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives none just after a write, until a log appears or the clock has moved on.
    pub fn begin_epoch(&mut self) -> io::Result<Option<Epoch>> {
        let database = WatchedFile::open(&self.path)?;
        let header = database.start::<{ READ_VERSION_OFFSET + 1 }>()?;
        let is_in_wal_mode = header.is_some_and(|header| header[READ_VERSION_OFFSET] == WAL_READ_VERSION);
        let stamp = database.stamp()?;
        let is_settled = self.is_settled(stamp.modified, is_in_wal_mode)?;
        // The log is looked for last. If there is none now, then no write was under way, and a later one shows.
        let log = if stamp.length == 0 { None } else { self.open_log(is_in_wal_mode)? };
        if log.is_none() && !is_settled {
            return Ok(None);
        }
        Ok(Some(Epoch { database, log, stamp, is_settled }))
    }

    fn open_log(&mut self, is_in_wal_mode: bool) -> io::Result<Option<Log>> {
        if let Some(wal) = Wal::open(&self.path)? {
            return Ok(Some(Log::Wal(wal)));
        }
        let Some(file) = WatchedFile::open_beside(&self.path, "-journal")? else { return Ok(None) };
        self.has_seen_journal = true;
        let Some(journal) = Journal::read(file)? else { return Ok(None) };
        if is_in_wal_mode && !journal.is_hot() {
            return Ok(None);
        }
        Ok(Some(Log::Journal(journal)))
    }

    fn is_settled(&mut self, modified: SystemTime, is_in_wal_mode: bool) -> io::Result<bool> {
        let nanoseconds = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().subsec_nanos();
        let quiet_time = if nanoseconds == 0 { COARSE_QUIET_TIME } else { QUIET_TIME };
        // A time in the future differs from that of the next write just as one in the past does.
        let distance = modified.elapsed().unwrap_or_else(|ahead| ahead.duration());
        if distance > quiet_time {
            return Ok(true);
        }
        let is_rounded = nanoseconds.is_multiple_of(1_000_000);
        if is_rounded || !(is_in_wal_mode || self.has_seen_journal) {
            return Ok(false);
        }
        // The gaps of a busy writer are short, so this finds the very moment at which the system's clock moves on.
        let clock = match &self.clock {
            Some(clock) => clock,
            None => self.clock.insert(TemporaryFile::new()?),
        };
        Ok(clock.time_of_a_write()? > modified)
    }
}
