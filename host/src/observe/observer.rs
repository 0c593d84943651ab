//! The places that calls are reported to.

use super::audit::Audit;
use super::metrics::Metrics;
use super::traces::Traces;
use crate::config::Integrations;
use anyhow::Context;
use std::sync::{Arc, OnceLock};
use toolbay_protocol::Error;

pub struct Observer {
    pub(super) audit: OnceLock<Audit>,
    pub metrics: Option<Metrics>,
    pub(super) traces: Option<Traces>,
}

impl Observer {
    pub fn new(config: &Integrations) -> anyhow::Result<Arc<Self>> {
        let audit = config.audit.as_ref().map(Audit::open).transpose()?;
        Ok(Arc::new(Self {
            audit: audit.map(OnceLock::from).unwrap_or_default(),
            metrics: config.metrics.as_ref().map(|_| Metrics::new()),
            traces: config.traces.as_ref().map(Traces::new).transpose().context("cannot use [traces]")?,
        }))
    }

    /// Fails if a call could not be recorded as the config wants. A reload that brings the first tenant brings the
    /// audit log too, so it is opened here if need be.
    pub(super) fn check_audit(&self, config: &Integrations) -> Result<(), Error> {
        let unaudited = || Error::new(Error::BUSY, "the host cannot write its audit log, so it runs no calls");
        match (self.audit.get(), &config.audit) {
            (Some(audit), _) if audit.is_stuck() => Err(unaudited()),
            (None, Some(wanted)) => match Audit::open(wanted) {
                Ok(opened) => {
                    // Another call may have opened it first.
                    let _ = self.audit.set(opened);
                    Ok(())
                }
                Err(error) => {
                    tracing::error!("{error:#}");
                    Err(unaudited())
                }
            },
            _ => Ok(()),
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
            // A failure is in the log already.
            let _ = audit.flush();
        }
        if let Some(traces) = &self.traces {
            traces.close();
        }
    }
}
