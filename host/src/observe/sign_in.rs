//! The audit log's lines for what users do on the sign-in pages.

use super::facts::{CallId, Facts, Verdict};
use super::observer::Observer;
use crate::config::Principal;
use std::time::{Duration, SystemTime};

/// It has no room for a token, a code or a link.
pub struct SignInEvent<'a> {
    pub principal: &'a Principal,
    /// `sign-in` or `sign-out`.
    pub method: &'static str,
    /// The names of the plugin and of its secret, unless they are another tenant's.
    pub account: Option<(&'a str, &'a str)>,
    pub verdict: Verdict,
    /// It is in the host's own words.
    pub cause: Option<&'a str>,
}

impl Observer {
    pub fn note_sign_in(&self, event: &SignInEvent) {
        let Some(audit) = self.audit.get() else { return };
        let facts = Facts {
            id: CallId::random(),
            principal: event.principal.clone(),
            method: event.method,
            name: event.account.map(|(_, secret)| secret.into()).unwrap_or_default(),
            plugin: event.account.map(|(plugin, _)| plugin.into()),
            operation: None,
            digest: None,
            verdict: Some(event.verdict),
            cause: event.cause.map(String::from),
            error_code: None,
            denials: Vec::new(),
            arguments: None,
        };
        audit.write(&facts, SystemTime::now(), Duration::ZERO);
    }
}
