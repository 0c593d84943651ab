//! One round of a call, as the running plugin sees it: what it learns of its caller, and where its reports go.

use super::context::Audience;
use super::history::History;
use super::info::CallInfo;
use crate::catalog::{Plugin, served_operation_name};
use crate::store::TenantNews;
use crate::tenant::{CallPermit, Changes, InstancePermit, LargeJsonPermit};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;
use toolbay_protocol::notice::Change;
use toolbay_protocol::question::Topic;
use toolbay_protocol::request::Target;
use toolbay_protocol::{Level, List};
use toolbay_sandbox::{Caller, Denial, MemoryCharge, Subject, UsedInstance, contract};

/// A round may send this many reports of each kind at once, and then `PER_SECOND`.
const BURST: u32 = 100;
const PER_SECOND: f64 = 20.0;

/// It lives for as long as the guest can run for this round, and so holds the round's permits.
pub(super) struct Round {
    pub info: Arc<CallInfo>,
    pub plugin: Arc<Plugin>,
    history: Arc<History>,
    audience: Arc<dyn Audience>,
    pub started: Instant,
    reports: Mutex<Reports>,
    has_personal_secret: AtomicBool,
    /// Whether its tool only tells of operations. No rule has let that tool itself act, so it may change nothing.
    only_tells: bool,
    /// It is set once a kept instance has gone on from the call to listing.
    is_listing: AtomicBool,
    /// Whether the audit log has the call's `started` line.
    pub is_on_record: AtomicBool,
    _permit: Arc<CallPermit>,
    /// It is there if the plugin is stateful.
    pub instance_permit: Option<InstancePermit>,
}

/// What a call's last round still holds. Keep it until the reply is queued, so that a slow reader slows new calls.
#[derive(Default)]
pub struct Holdings {
    /// It is there if the reply is large, and should then be encoded on the tenant's workers.
    pub large_json: Option<LargeJsonPermit>,
    pub instance: Option<UsedInstance>,
    pub(super) _output_memory: Option<MemoryCharge>,
    pub(super) _permit: Option<Arc<CallPermit>>,
}

/// How many reports of each kind the round has sent.
#[derive(Default)]
pub(super) struct Reports {
    /// The allowance grows from this time, if that is not the start of the round.
    since: Option<Instant>,
    progress: u32,
    has_sent_completion: bool,
    logs: u32,
    changes: u32,
    /// The changes past the allowance. Unlike other reports they must arrive, so they go at the end.
    deferred: Changes,
    /// The lists that a kept instance has changed. Its user is told once it has listed them.
    instance_lists: Changes,
}

impl Round {
    pub fn new(
        info: Arc<CallInfo>,
        plugin: Arc<Plugin>,
        history: Arc<History>,
        audience: Arc<dyn Audience>,
        only_tells: bool,
        permit: Arc<CallPermit>,
        instance_permit: Option<InstancePermit>,
    ) -> Arc<Self> {
        let reports = Mutex::default();
        Arc::new(Self {
            info,
            plugin,
            history,
            audience,
            started: Instant::now(),
            reports,
            has_personal_secret: false.into(),
            only_tells,
            is_listing: false.into(),
            is_on_record: false.into(),
            _permit: permit,
            instance_permit,
        })
    }

    /// Counts one more report, if the allowance has room for it.
    fn allow(&self, since: Option<Instant>, sent: &mut u32) -> bool {
        let is_allowed = *sent < BURST + (since.unwrap_or(self.started).elapsed().as_secs_f64() * PER_SECOND) as u32;
        if is_allowed {
            *sent += 1;
        }
        is_allowed
    }

    /// Who may hear of what is decided here, since another replica may not have listed the plugin.
    fn announce(&self, changes: Changes) {
        let principal = &self.info.access.principal;
        let subject = principal.subject.as_ref();
        let parts = if self.instance_permit.is_some() {
            vec![(changes, subject)]
        } else {
            self.plugin.split_by_owner(changes, subject, self.has_personal_secret.load(SeqCst))
        };
        for (changes, owner) in parts {
            let add = |news: &mut TenantNews| news.add_changes(self.plugin.name(), owner, changes.clone());
            self.info.app.store.tell_replicas(&principal.tenant, add);
            self.plugin.announce(changes, owner);
        }
    }

    /// A call that steps aside gains no allowance by it, so its next round goes on with these.
    pub fn take_reports(&self) -> Reports {
        let mut reports = std::mem::take(&mut *self.reports.lock());
        reports.since.get_or_insert(self.started);
        reports
    }

    pub fn go_on_with(&self, reports: Reports) {
        *self.reports.lock() = reports;
    }

    pub fn take_changed_instance_lists(&self) -> Changes {
        std::mem::take(&mut self.reports.lock().instance_lists)
    }

    pub fn begin_listing(&self) {
        self.is_listing.store(true, SeqCst);
    }

    pub fn announce_deferred_changes(&self) {
        let deferred = std::mem::take(&mut self.reports.lock().deferred);
        if !deferred.is_empty() {
            self.announce(deferred);
        }
    }
}

/// A round that is cancelled has still made its changes.
impl Drop for Round {
    fn drop(&mut self) {
        self.announce_deferred_changes();
    }
}

impl Caller for Round {
    fn subject(&self) -> Option<&Subject> {
        self.info.access.principal.subject.as_ref()
    }

    fn has_personal_secret(&self) {
        self.has_personal_secret.store(true, SeqCst);
    }

    /// A person chooses a prompt or a resource, and reads its error.
    fn is_model(&self) -> bool {
        matches!(self.info.target, Target::Tool(_)) && self.audience.is_model()
    }

    fn is_hosted_user(&self) -> bool {
        self.info.access.is_hosted_user()
    }

    fn is_served(&self, name: &str) -> bool {
        // An instance's lists outlast this token and this filter, which narrow them afterwards.
        if self.is_listing.load(SeqCst) {
            return true;
        }
        let settings = self.plugin.settings();
        let prefix = if settings.prefix { Some(self.plugin.name()) } else { None };
        settings.filter.opens_tool(name) && self.info.access.reaches(&served_operation_name(prefix, name))
    }

    /// It leaves out what the plugin may not use, so that the plugin can choose another way.
    fn client_capabilities(&self) -> String {
        let mut capabilities = self.info.client.capabilities().clone();
        for topic in Topic::ALL {
            if !self.plugin.settings().may_ask(topic) {
                capabilities.remove(topic.name());
            }
        }
        Value::from(capabilities).to_string()
    }

    fn request_meta(&self) -> String {
        serde_json::to_string(&self.info.meta).expect("it is JSON")
    }

    fn call_id(&self) -> String {
        self.info.id.to_string()
    }

    fn in_task(&self) -> bool {
        self.history.is_long
    }

    fn answer(&self, key: &str) -> Option<String> {
        self.history.answers.get(key).cloned()
    }

    fn saved_state(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.history.state.as_ref()?).ok()
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let mut last_progress = self.info.last_progress.lock();
        if !done.is_finite() || last_progress.is_some_and(|last| done <= last) {
            return;
        }
        let mut reports = self.reports.lock();
        if !self.allow(reports.since, &mut reports.progress) {
            // The report that reaches the total goes out even past the allowance, once.
            if total != Some(done) || reports.has_sent_completion {
                return;
            }
            reports.has_sent_completion = true;
        }
        *last_progress = Some(done);
        self.audience.progress(done, total, message);
    }

    fn log(&self, level: contract::Level, message: String) {
        let level = match level {
            contract::Level::Debug => Level::Debug,
            contract::Level::Info => Level::Info,
            contract::Level::Notice => Level::Notice,
            contract::Level::Warning => Level::Warning,
            contract::Level::Error => Level::Error,
            contract::Level::Critical => Level::Critical,
            contract::Level::Alert => Level::Alert,
            contract::Level::Emergency => Level::Emergency,
        };
        let is_wanted = self.info.client.log_level.is_some_and(|least| level >= least);
        let since = self.reports.lock().since;
        if is_wanted && self.allow(since, &mut self.reports.lock().logs) {
            self.audience.log(level, self.plugin.name(), &message);
        }
    }

    fn changed(&self, what: contract::Change) {
        let change = match what {
            contract::Change::Tools => Change::List(List::Tools),
            contract::Change::Prompts => Change::List(List::Prompts),
            contract::Change::Resources => Change::List(List::Resources),
            contract::Change::Document(uri) => Change::Document(uri),
        };
        if !self.plugin.settings().filter.opens_change(&change) {
            return;
        }
        let mut reports = self.reports.lock();
        if self.instance_permit.is_some() && matches!(change, Change::List(_)) {
            reports.instance_lists.add(change);
        } else if self.allow(reports.since, &mut reports.changes) {
            self.announce(Changes::of(change));
        } else {
            reports.deferred.add(change);
        }
    }

    fn denied(&self, denial: &Denial) {
        self.info.record_denial(denial);
    }

    fn before_side_effects(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async {
            if self.only_tells {
                return Err("this tool only tells of operations, and runs none".into());
            }
            if let Some(record) = &self.info.record
                && !self.is_on_record.load(SeqCst)
            {
                record.write_started().await?;
            }
            self.is_on_record.store(true, SeqCst);
            Ok(())
        })
    }
}
