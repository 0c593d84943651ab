//! The places that calls are reported to.

use super::audit::{Audit, StdoutUse};
use super::metrics::Metrics;
use super::traces::Traces;
use crate::config::{Integrations, hosting};
use anyhow::Context;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

pub struct Observer {
    pub(super) audit: OnceLock<Audit>,
    pub metrics: Option<Metrics>,
    pub(super) traces: Option<Traces>,
    stdout_use: StdoutUse,
    /// Why the audit log that a reload asked for could not be opened. Whoever holds this is opening it.
    failure_to_open: Mutex<Option<String>>,
}

impl Observer {
    pub fn new(config: &Integrations, stdout_use: StdoutUse) -> anyhow::Result<Arc<Self>> {
        let audit = config.audit.as_ref().map(|audit| Audit::open(audit, stdout_use)).transpose()?;
        Ok(Arc::new(Self {
            audit: audit.map(OnceLock::from).unwrap_or_default(),
            metrics: config.metrics.as_ref().map(|_| Metrics::new()),
            traces: config.traces.as_ref().map(Traces::new).transpose().context("cannot use [traces]")?,
            stdout_use,
            failure_to_open: Mutex::default(),
        }))
    }

    /// Whether a call could be recorded as the config wants. A reload that brings the first tenant brings the audit
    /// log too, so it is opened here if need be.
    pub fn can_audit(&self, config: &Integrations) -> bool {
        match (self.audit.get(), &config.audit) {
            (Some(audit), _) => !audit.is_stuck(),
            (None, Some(wanted)) => self.open_audit(wanted),
            (None, None) => true,
        }
    }

    fn open_audit(&self, config: &hosting::Audit) -> bool {
        let mut last_failure = self.failure_to_open.lock();
        if self.audit.get().is_some() {
            return true;
        }
        match Audit::open(config, self.stdout_use) {
            Ok(opened) => self.audit.set(opened).is_ok(),
            Err(error) => {
                let failure = format!("{error:#}");
                if last_failure.as_ref() != Some(&failure) {
                    tracing::error!("{failure}");
                }
                *last_failure = Some(failure);
                false
            }
        }
    }

    pub(super) fn reports_anything(&self) -> bool {
        self.audit.get().is_some() || self.metrics.is_some() || self.traces.is_some()
    }

    /// Counts a request that HTTP turned away.
    pub fn refused(&self, status: u16) {
        if let Some(metrics) = &self.metrics {
            metrics.refused(status);
        }
    }

    /// Writes out what is still waiting.
    pub fn close(&self) {
        if let Some(audit) = self.audit.get() {
            audit.close();
        }
        if let Some(traces) = &self.traces {
            traces.close();
        }
    }
}
