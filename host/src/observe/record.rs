//! The record of one call, from its request to its end.

use super::facts::{CallId, Facts, Verdict};
use super::mask::{ArgumentMask, shorten};
use super::observer::Observer;
use super::traces::TracedRequest;
use crate::config::{Integrations, Principal};
use parking_lot::Mutex;
use serde_json::Value;
use std::sync::Arc;
use std::time::{Instant, SystemTime};
use toolbay_protocol::headers::Headers;
use toolbay_protocol::request::{Reference, Target};
use toolbay_protocol::{Error, Id, Object, excerpt};
use toolbay_sandbox::Denial;

/// What is known of a call before anything has been done about it.
pub struct NewCall<'a> {
    pub id: CallId,
    pub request_id: Option<&'a Id>,
    pub principal: &'a Principal,
    pub target: &'a Target,
    pub arguments: &'a Value,
    pub meta: &'a Object,
    pub headers: Option<&'a dyn Headers>,
}

/// It gathers what happens to a call. Nothing is reported but by `note_started` and `finish`.
pub struct Record {
    observer: Arc<Observer>,
    start_time: SystemTime,
    started: Instant,
    traced: Option<Box<TracedRequest>>,
    /// It is `None` where the audit log may have the arguments.
    mask: Option<Mutex<ArgumentMask>>,
    facts: Mutex<Facts>,
}

impl Record {
    /// It gives `None` if nothing is reported, and fails if the call must not run for want of an audit log.
    pub fn begin(observer: &Arc<Observer>, config: &Integrations, call: NewCall) -> Result<Option<Arc<Self>>, Error> {
        if !observer.can_audit(config) {
            return Err(Error::new(Error::BUSY, "the host cannot write its audit log, so it runs no calls"));
        }
        if !observer.reports_anything() {
            return Ok(None);
        }
        let (method, name) = match call.target {
            Target::Tool(name) => ("tools/call", name),
            Target::Prompt(name) => ("prompts/get", name),
            Target::Resource(uri) => ("resources/read", uri),
            Target::Completion { of: Reference::Prompt(name) | Reference::Template(name), .. } => {
                ("completion/complete", name)
            }
        };
        let mut arguments = None;
        let mut mask = None;
        if let Some(audit) = observer.audit.get() {
            arguments = audit.arguments(call.arguments);
            if arguments.is_none() {
                mask = Some(Mutex::new(ArgumentMask::of(call.arguments)));
            }
        }
        let facts = Facts {
            id: call.id,
            principal: call.principal.clone(),
            method,
            name: excerpt(name).into(),
            operation: None,
            plugin: None,
            digest: None,
            verdict: None,
            cause: None,
            error_code: None,
            denials: Vec::new(),
            arguments,
        };
        let mut traced = None;
        if observer.traces.is_some() {
            traced = Some(Box::new(TracedRequest::new(call.request_id, call.target, call.meta, call.headers)));
        }
        Ok(Some(Arc::new(Self {
            observer: observer.clone(),
            start_time: SystemTime::now(),
            started: Instant::now(),
            traced,
            mask,
            facts: Mutex::new(facts),
        })))
    }

    pub fn found(&self, plugin: &str, digest: &str) {
        let mut facts = self.facts.lock();
        facts.plugin = Some(plugin.into());
        facts.digest = Some(["sha256:", digest].concat());
    }

    /// The caller chooses the text, which need not be any operation's name.
    pub fn names_operation(&self, name: &str) {
        self.facts.lock().operation = Some(excerpt(name).into());
    }

    pub fn denied(&self, denial: &Denial) {
        self.facts.lock().denials.push(denial.summary.clone());
    }

    /// Takes on the id of the paused call that this request has turned out to continue.
    pub fn continues(&self, id: CallId) {
        self.facts.lock().id = id;
    }

    /// Notes that the plugin has a person's answers, which a cause must not repeat either.
    pub fn note_answers(&self) {
        if let Some(mask) = &self.mask {
            mask.lock().mark_incomplete();
        }
    }

    /// Gives the call a `started` line, unless it has one. It says whether the call is still going on.
    pub fn note_started(&self) -> bool {
        let mut facts = self.facts.lock();
        if facts.verdict.is_none() {
            facts.verdict = Some(Verdict::Started);
            if let Some(audit) = self.observer.audit.get() {
                audit.write(&facts, self.start_time, self.started.elapsed());
            }
        }
        facts.verdict == Some(Verdict::Started)
    }

    /// Waits until the `started` line is in the file, where no end of this process can lose it.
    pub async fn write_started(&self) -> Result<(), String> {
        let Some(audit) = self.observer.audit.get().cloned() else { return Ok(()) };
        if !self.note_started() {
            return Err("the call has ended".into());
        }
        match tokio::task::spawn_blocking(move || audit.flush()).await {
            Ok(Ok(())) => Ok(()),
            _ => Err("the host cannot write its audit log".into()),
        }
    }

    /// Notes a cause in the host's own words, which need no masking. Its later lines may be the plugin's.
    pub fn stopped_by_host(&self, cause: &str) {
        if self.mask.is_some() {
            self.facts.lock().cause = shorten(cause).lines().next().map(String::from);
        }
    }

    /// Gives the audit log this cause, in place of a message that only the caller may read.
    pub fn replace_cause(&self, cause: &str) {
        self.facts.lock().cause = Some(cause.into());
    }

    /// Notes that the client gets a JSON-RPC error, and not a result.
    pub fn note_error_code(&self, code: i64) {
        self.facts.lock().error_code = Some(code);
    }

    pub fn finish(&self, verdict: Verdict, cause: Option<&str>) {
        let elapsed = self.started.elapsed();
        let mut facts = self.facts.lock();
        facts.verdict = Some(verdict);
        if let Some(audit) = self.observer.audit.get() {
            if facts.cause.is_none() {
                facts.cause = cause.map(|cause| match &self.mask {
                    Some(mask) => mask.lock().apply(cause),
                    None => shorten(cause).into(),
                });
            }
            audit.write(&facts, self.start_time, elapsed);
        }
        if let Some(metrics) = &self.observer.metrics {
            metrics.count(&facts, elapsed);
        }
        if let Some(traces) = &self.observer.traces
            && let Some(request) = &self.traced
        {
            traces.span(&facts, request, self.start_time, elapsed);
        }
    }
}
