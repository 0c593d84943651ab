//! What the operator learns of each call: the audit log, metrics and traces.

mod audit;
mod metrics;
mod traces;

pub use metrics::Gauges;

use crate::config::{Integrations, Principal};
use anyhow::Context;
use parking_lot::Mutex;
use serde::Serialize;
use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime};
use toolbay_protocol::request::{Call, Reference, Target};
use toolbay_protocol::{Error, Reply};

pub struct Observer {
    audit: OnceLock<audit::Audit>,
    pub metrics: Option<metrics::Metrics>,
    traces: Option<traces::Traces>,
}

/// One call. It is reported when the last of the call is dropped, however the call ended.
pub struct Record {
    observer: Arc<Observer>,
    started: (SystemTime, Instant),
    parent: Option<opentelemetry::Context>,
    facts: Mutex<Facts>,
}

/// The fields of a line of the audit log.
#[derive(Serialize)]
struct Facts {
    #[serde(flatten)]
    principal: Principal,
    method: &'static str,
    name: String,
    plugin: Option<String>,
    digest: Option<String>,
    outcome: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    denials: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<serde_json::Value>,
}

impl Observer {
    pub fn new(config: &Integrations) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            audit: config.audit.as_ref().map(audit::Audit::open).transpose()?.map(OnceLock::from).unwrap_or_default(),
            metrics: config.metrics.as_ref().map(|_| metrics::Metrics::new()),
            traces: config.traces.as_ref().map(traces::Traces::new).transpose().context("cannot use [traces]")?,
        }))
    }

    /// A reload that brings the first tenant brings the audit log too.
    pub fn follow(&self, config: &Integrations) -> Result<(), Error> {
        let Some(wanted) = config.audit.as_ref().filter(|_| self.audit.get().is_none()) else { return Ok(()) };
        let opened = audit::Audit::open(wanted).inspect_err(|error| tracing::error!("{error:#}"));
        let _ = self.audit.set(opened.map_err(|_| unaudited())?);
        Ok(())
    }

    /// `None` if nothing is reported. `header` gives the request's HTTP headers.
    pub fn begin(
        self: &Arc<Self>,
        principal: &Principal,
        call: &Call,
        header: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Arc<Record>>, Error> {
        if self.audit.get().is_none() && self.metrics.is_none() && self.traces.is_none() {
            return Ok(None);
        }
        if self.audit.get().is_some_and(audit::Audit::is_stuck) {
            return Err(unaudited());
        }
        let (method, name) = match &call.target {
            Target::Tool(name) => ("tools/call", name),
            Target::Prompt(name) => ("prompts/get", name),
            Target::Resource(uri) => ("resources/read", uri),
            Target::Completion { of: Reference::Prompt(name) | Reference::Template(name), .. } => {
                ("completion/complete", name)
            }
        };
        let facts = Facts {
            principal: principal.clone(),
            method,
            name: toolbay_protocol::excerpt(name).into(),
            plugin: None,
            digest: None,
            outcome: "cancelled",
            denials: Vec::new(),
            arguments: self.audit.get().and_then(|audit| audit.arguments(&call.arguments)),
        };
        Ok(Some(Arc::new(Record {
            observer: self.clone(),
            started: (SystemTime::now(), Instant::now()),
            parent: self.traces.as_ref().map(|_| traces::parent(&call.meta, header)),
            facts: Mutex::new(facts),
        })))
    }

    /// Counts a request that HTTP turned away.
    pub fn refused(&self, status: u16) {
        self.metrics.as_ref().inspect(|metrics| metrics.refused(status));
    }

    /// Writes out what is still waiting.
    pub fn close(&self) {
        self.audit.get().inspect(|audit| audit.flush());
        self.traces.as_ref().inspect(|traces| traces.close());
    }
}

fn unaudited() -> Error {
    Error::new(Error::BUSY, "the host cannot write its audit log, so it runs no calls")
}

impl Record {
    pub fn found(&self, plugin: &str, digest: &str) {
        let mut facts = self.facts.lock();
        (facts.plugin, facts.digest) = (Some(plugin.into()), Some(format!("sha256:{digest}")));
    }

    pub fn denied(&self, denials: &[String]) {
        // The rest of a denial is advice.
        self.facts.lock().denials.extend(denials.iter().filter_map(|denial| denial.lines().next().map(String::from)));
    }

    /// A task gets a line as it starts too, since it may outlast the process.
    pub fn became_task(&self) {
        let mut facts = self.facts.lock();
        let until_it_ends = std::mem::replace(&mut facts.outcome, "started");
        self.observer.audit.get().inspect(|audit| audit.write(&facts, self.started.0, self.started.1.elapsed()));
        facts.outcome = until_it_ends;
    }

    pub fn ended(&self, reply: &Result<Reply, Error>) {
        self.facts.lock().outcome = match reply {
            // The task reports its own end.
            Ok(Reply::TaskCreated(_)) => return,
            Ok(Reply::Tool(result)) if result["isError"] == true => "error",
            Ok(Reply::ToolFailed(_) | Reply::Error(_)) => "failed",
            Ok(Reply::BadToolArguments(_) | Reply::NoSuchResource(_)) => "invalid",
            Ok(Reply::InputRequired { .. }) => "asked",
            Ok(_) => "ok",
            Err(error) if Error::STATUSES.contains(&error.code) => "refused",
            Err(error) if error.code == Error::INTERNAL => "failed",
            Err(_) => "invalid",
        };
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let (facts, (start, elapsed)) = (&*self.facts.get_mut(), (self.started.0, self.started.1.elapsed()));
        let Observer { audit, metrics, traces } = &*self.observer;
        audit.get().inspect(|audit| audit.write(facts, start, elapsed));
        metrics.as_ref().inspect(|metrics| metrics.count(facts, elapsed));
        traces
            .as_ref()
            .zip(self.parent.as_ref())
            .inspect(|(traces, parent)| traces.span(facts, parent, start, elapsed));
    }
}
