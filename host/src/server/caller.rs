//! What a running plugin sees of its caller, and where its reports go.

use super::replica::{Event, Relay};
use super::round::History;
use super::task::Task;
use super::{Access, Outlet};
use crate::catalog::{Pass, Plugin};
use crate::observe::Record;
use crate::random_id;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::Value;
use std::sync::Arc;
use std::time::Instant;
use toolbay_protocol::notice::{self, Change};
use toolbay_protocol::question::Topic;
use toolbay_protocol::{Client, Id, Level, List, Object};
use toolbay_sandbox::{Caller, contract};

/// A round may send this many reports of each kind at once, and then `PER_SECOND`.
const BURST: u32 = 100;
const PER_SECOND: f64 = 20.0;

/// What stays the same in every round of a call.
pub struct Origin {
    pub access: Arc<Access>,
    pub client: Arc<Client>,
    pub meta: Object,
    pub plugin: Arc<Plugin>,
    pub record: Option<Arc<Record>>,
    pub(super) relay: Arc<Relay>,
    /// What the request's token last reported. It must rise, though each round starts over.
    pub(super) progress: Mutex<Option<f64>>,
}

impl Origin {
    fn changed(&self, change: Change) {
        let change = match (change, &self.access.principal.subject) {
            (Change::Document(uri), Some(subject)) if self.plugin.settings.grants.is_per_subject() => {
                Change::Private { uri, subject: subject.to_string() }
            }
            (change, _) => change,
        };
        let (tenant, plugin) = (self.access.principal.tenant.clone(), self.plugin.name.clone());
        self.plugin.changed(change.clone());
        self.relay.offer(Event::Changed { tenant, plugin, change });
    }
}

#[derive(Clone)]
pub enum Audience {
    Client { outlet: Outlet, progress_token: Option<Id> },
    Task(Arc<Task>),
}

pub struct Round {
    origin: Arc<Origin>,
    history: Arc<History>,
    audience: Audience,
    started: Instant,
    reports: Mutex<Reports>,
    _pass: Arc<Pass>,
}

#[derive(Default)]
struct Reports {
    progress: u32,
    logs: u32,
    changes: u32,
    last_progress: Option<f64>,
    /// Changes past the allowance. Unlike other reports they must arrive, so they go at the end.
    deferred: std::collections::HashSet<Change>,
}

/// Far more than a client can subscribe to.
const MAX_DEFERRED: usize = 4096;

impl Round {
    pub fn new(origin: Arc<Origin>, history: Arc<History>, audience: Audience, pass: Arc<Pass>) -> Self {
        let last_progress = origin.progress.lock().filter(|_| matches!(audience, Audience::Client { .. }));
        let reports = Mutex::new(Reports { last_progress, ..Reports::default() });
        Self { origin, history, audience, started: Instant::now(), reports, _pass: pass }
    }

    fn allow(&self, sent: &mut u32) -> bool {
        let allowed = *sent < BURST + (self.started.elapsed().as_secs_f64() * PER_SECOND) as u32;
        *sent += u32::from(allowed);
        allowed
    }
}

impl Drop for Round {
    fn drop(&mut self) {
        self.reports.get_mut().deferred.drain().for_each(|change| self.origin.changed(change));
    }
}

impl Caller for Round {
    fn subject(&self) -> Option<&str> {
        self.origin.access.principal.subject.as_deref()
    }

    /// Without what the plugin may not use, so that it can choose another way.
    fn client_capabilities(&self) -> String {
        let mut capabilities = self.origin.client.capabilities().clone();
        for topic in Topic::ALL.into_iter().filter(|topic| !self.origin.plugin.settings.may_ask(*topic)) {
            capabilities.remove(topic.name());
        }
        Value::from(capabilities).to_string()
    }

    fn request_meta(&self) -> String {
        Value::from(self.origin.meta.clone()).to_string()
    }

    fn call_id(&self) -> String {
        self.history.call_id.get_or_init(random_id).clone()
    }

    fn in_task(&self) -> bool {
        self.history.in_task
    }

    fn answer(&self, key: &str) -> Option<String> {
        self.history.answers.get(key).cloned()
    }

    fn saved_state(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.history.state.as_ref()?).ok()
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let mut reports = self.reports.lock();
        if !done.is_finite() || reports.last_progress.is_some_and(|last| done <= last) {
            return;
        }
        // The report that reaches the total goes out even past the allowance, once.
        let completes = total == Some(done) && reports.progress != u32::MAX;
        if !self.allow(&mut reports.progress) {
            if !completes {
                return;
            }
            reports.progress = u32::MAX;
        }
        reports.last_progress = Some(done);
        match &self.audience {
            Audience::Client { outlet, progress_token: Some(token) } => {
                *self.origin.progress.lock() = Some(done);
                outlet.offer(notice::progress(&self.origin.client, token, done, total, message.as_deref()));
            }
            Audience::Client { progress_token: None, .. } => {}
            Audience::Task(task) => task.report(
                message.unwrap_or_else(|| total.map_or(done.to_string(), |total| format!("{done} of {total}"))),
            ),
        }
    }

    fn log(&self, level: contract::Level, message: String) {
        const LEVELS: [Level; 8] = [
            Level::Debug,
            Level::Info,
            Level::Notice,
            Level::Warning,
            Level::Error,
            Level::Critical,
            Level::Alert,
            Level::Emergency,
        ];
        let level = LEVELS[level as usize];
        if let Audience::Client { outlet, .. } = &self.audience
            && self.origin.client.log_level.is_some_and(|least| level >= least)
            && self.allow(&mut self.reports.lock().logs)
        {
            outlet.offer(notice::log(level, &self.origin.plugin.name, &message));
        }
    }

    fn changed(&self, what: contract::Change) {
        let change = match what {
            contract::Change::Tools => Change::List(List::Tools),
            contract::Change::Prompts => Change::List(List::Prompts),
            contract::Change::Resources => Change::List(List::Resources),
            contract::Change::Document(uri) => Change::Document(uri),
        };
        let mut reports = self.reports.lock();
        if self.allow(&mut reports.changes) {
            self.origin.changed(change);
        } else if reports.deferred.len() < MAX_DEFERRED || matches!(change, Change::List(_)) {
            reports.deferred.insert(change);
        }
    }
}
