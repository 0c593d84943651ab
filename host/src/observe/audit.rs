//! The audit log: one JSON object to a line, written in batches by a thread of its own.

use super::facts::Facts;
use crate::config::hosting;
use anyhow::Context;
use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde_json::Value;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

/// The longest that a line waits, unless something flushes it.
const BATCH: Duration = Duration::from_millis(20);
const MAX_WAITING: usize = 16 << 20;
const KEPT_CAPACITY: usize = 1 << 20;
const MAX_ARGUMENTS: usize = 64 << 10;

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    id: String,
    ms: f64,
    tenant: &'a str,
    subject: Option<&'a str>,
    method: &'a str,
    name: &'a str,
    plugin: Option<&'a str>,
    digest: Option<&'a str>,
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    denials: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Value>,
}

#[derive(Clone)]
pub struct Audit {
    log: Arc<Log>,
    with_arguments: bool,
}

struct Log {
    path: PathBuf,
    size: u64,
    waiting: Mutex<Vec<u8>>,
    wake: Condvar,
    /// What is being written. It stays here for as long as that fails.
    writing: Mutex<Vec<u8>>,
    has_failed: AtomicBool,
}

impl Audit {
    pub fn open(config: &hosting::Audit) -> anyhow::Result<Self> {
        let log = Arc::new(Log {
            path: config.file.clone().context("the audit log has no file")?,
            size: config.size.as_ref().map_or(1 << 30, |size| size.0.0),
            waiting: Mutex::default(),
            wake: Condvar::new(),
            writing: Mutex::default(),
            has_failed: false.into(),
        });
        let opened = log.path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| log.open());
        opened.with_context(|| format!("cannot write the audit log {:?}", log.path))?;
        let writer = log.clone();
        std::thread::Builder::new().name("toolbay-audit".into()).spawn(move || {
            loop {
                writer.wake.wait_while(&mut writer.waiting.lock(), |waiting| waiting.is_empty());
                std::thread::sleep(BATCH);
                while writer.flush().is_err() {
                    std::thread::sleep(Duration::from_secs(1));
                }
            }
        })?;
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
    pub(super) fn write(&self, facts: &Facts, start: SystemTime, elapsed: Duration) {
        let line = Line {
            time: format!("{:.3}", jiff::Timestamp::try_from(start).unwrap_or_default()),
            id: facts.id.to_string(),
            ms: elapsed.as_micros() as f64 / 1000.0,
            tenant: &facts.principal.tenant,
            subject: facts.principal.subject.as_deref(),
            method: facts.method,
            name: &facts.name,
            plugin: facts.plugin.as_deref(),
            digest: facts.digest.as_deref(),
            outcome: facts.outcome(),
            cause: facts.cause.as_deref(),
            denials: &facts.denials,
            arguments: facts.arguments.as_ref(),
        };
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, &line).expect("it is JSON");
        text.push(b'\n');
        self.log.waiting.lock().extend_from_slice(&text);
        self.log.wake.notify_one();
    }

    /// Blocks until every line so far is in the file.
    pub fn flush(&self) -> io::Result<()> {
        self.log.flush()
    }
}

impl Log {
    fn open(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.append(true).create(true).open(&self.path)
    }

    /// The file is opened for each batch, so anything may move it away in between.
    fn flush(&self) -> io::Result<()> {
        let mut lines = self.writing.lock();
        let mut write = || -> io::Result<()> {
            for _ in 0..2 {
                if lines.is_empty() {
                    // The two buffers trade places, so that neither has to grow again.
                    lines.shrink_to(KEPT_CAPACITY);
                    std::mem::swap(&mut *lines, &mut *self.waiting.lock());
                }
                let is_full = |file: std::fs::Metadata| file.is_file() && file.len() >= self.size;
                if !lines.is_empty() && self.path.symlink_metadata().is_ok_and(is_full) {
                    std::fs::rename(&self.path, self.path.with_added_extension("1"))?;
                }
                while !lines.is_empty() {
                    let written = self.open()?.write(&lines)?;
                    lines.drain(..written);
                }
            }
            Ok(())
        };
        let written = write();
        self.has_failed.store(written.is_err(), Relaxed);
        if let Err(error) = &written {
            tracing::error!(file = ?self.path, %error, "cannot write the audit log");
        }
        written
    }
}
