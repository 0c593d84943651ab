//! Gathers lines into batches, which a thread of its own writes.

use super::destination::{Destination, StdoutUse, claim_path};
use super::line;
use crate::config::hosting;
use crate::observe::facts::Facts;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

/// The longest that a line waits, unless something flushes it.
const BATCH: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(1);
/// A pipe that nobody reads must not keep the process from ending.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_WAITING: usize = 16 << 20;
const KEPT_CAPACITY: usize = 1 << 20;
const MAX_ARGUMENTS: usize = 64 << 10;

#[derive(Clone)]
pub struct Audit {
    log: Arc<Log>,
    with_arguments: bool,
}

struct Log {
    path: PathBuf,
    waiting: Mutex<Vec<u8>>,
    wake: Condvar,
    writer: Mutex<Writer>,
    has_failed: AtomicBool,
}

struct Writer {
    destination: Destination,
    /// What is being written. It stays here for as long as that fails.
    lines: Vec<u8>,
}

impl Audit {
    pub fn open(config: &hosting::Audit, stdout_use: StdoutUse) -> anyhow::Result<Self> {
        let path = claim_path(config)?;
        let destination = Destination::open(&path, config, stdout_use)?;
        let log = Arc::new(Log {
            path,
            waiting: Mutex::default(),
            wake: Condvar::new(),
            writer: Mutex::new(Writer { destination, lines: Vec::new() }),
            has_failed: false.into(),
        });
        let shared = log.clone();
        std::thread::Builder::new().name("toolbay-audit".into()).spawn(move || shared.write_batches())?;
        Ok(Self { log, with_arguments: config.arguments })
    }

    pub fn is_stuck(&self) -> bool {
        self.log.has_failed.load(Relaxed) || self.log.waiting.lock().len() > MAX_WAITING
    }

    pub fn arguments(&self, arguments: &Value) -> Option<Value> {
        if !self.with_arguments {
            return None;
        }
        let text = arguments.to_string();
        Some(if text.len() > MAX_ARGUMENTS {
            text[..text.floor_char_boundary(MAX_ARGUMENTS)].into()
        } else {
            arguments.clone()
        })
    }

    /// Adds a line to the next batch.
    pub(in crate::observe) fn write(&self, facts: &Facts, start: SystemTime, elapsed: Duration) {
        let text = line::encode(facts, start, elapsed);
        self.log.waiting.lock().extend_from_slice(&text);
        self.log.wake.notify_one();
    }

    /// Blocks until every line so far is in the file.
    pub fn flush(&self) -> io::Result<()> {
        self.log.flush()
    }

    /// Writes the last lines, and lets a rotation finish. The next process takes up one that needs longer.
    pub fn close(&self) {
        let log = self.log.clone();
        let (report_done, done) = mpsc::channel();
        let is_written = Arc::new(AtomicBool::new(false));
        let note_written = is_written.clone();
        std::thread::spawn(move || {
            note_written.store(log.flush().is_ok(), Relaxed);
            log.wait_for_sifting();
            let _ = report_done.send(());
        });
        let _ = done.recv_timeout(CLOSE_TIMEOUT);
        if !is_written.load(Relaxed) {
            tracing::error!(file = ?self.log.path, "the last lines of the audit log could not be written, and are lost");
        }
    }
}

impl Log {
    fn write_batches(&self) {
        loop {
            let is_idle = |waiting: &mut Vec<u8>| waiting.is_empty() && !self.has_failed.load(Relaxed);
            self.wake.wait_while(&mut self.waiting.lock(), is_idle);
            std::thread::sleep(BATCH);
            while self.flush().is_err() {
                std::thread::sleep(RETRY);
            }
        }
    }

    fn flush(&self) -> io::Result<()> {
        let mut writer = self.writer.lock();
        // What an earlier failure has left comes first.
        let written = writer.write().and_then(|()| {
            // The two buffers trade places, so that neither has to grow again.
            writer.lines.shrink_to(KEPT_CAPACITY);
            std::mem::swap(&mut writer.lines, &mut *self.waiting.lock());
            writer.write()
        });
        let had_failed = self.has_failed.swap(written.is_err(), Relaxed);
        match &written {
            Err(error) if !had_failed => {
                tracing::error!(file = ?self.path, %error, "cannot write the audit log; calls are refused until it can");
                // No new line will come to wake the thread that tries again.
                let _waiting = self.waiting.lock();
                self.wake.notify_one();
            }
            Ok(()) if had_failed => tracing::info!("the audit log is being written again"),
            _ => {}
        }
        written
    }

    fn wait_for_sifting(&self) {
        let sifting = match &mut self.writer.lock().destination {
            Destination::File(file) => file.take_sifting(),
            _ => None,
        };
        if let Some(sifting) = sifting {
            let _ = sifting.join();
        }
    }
}

impl Writer {
    fn write(&mut self) -> io::Result<()> {
        if self.lines.is_empty() { Ok(()) } else { self.destination.append(&mut self.lines) }
    }
}
