//! Something that a plugin tried, and was refused.

use crate::grant::Grant;
use crate::redact::Redactor;
use crate::remedy::{FOR_THE_USER, Remedy};
use std::fmt;

/// The most that one call reports.
pub(crate) const MAX_DENIALS: usize = 8;

/// It displays as its summary, followed on the next line by what the operator can do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    /// One line that says what was refused.
    pub summary: String,
    /// The grant that would lift it. There is none where no grant would, or where naming it would show a secret.
    pub grant: Option<Grant>,
    advice: Option<String>,
}

impl Denial {
    /// A refusal that `grant` would lift. `action` continues "PLUGIN may not".
    pub fn new(plugin: &str, action: &str, grant: Grant, remedy: &Remedy) -> Self {
        let advice = remedy.with(plugin, &grant);
        Self { summary: format!("{plugin} may not {action}"), grant: Some(grant), advice: Some(advice) }
    }

    /// Adds a sentence to weigh before the advice is followed.
    pub(crate) fn with_caution(mut self, caution: &str) -> Self {
        self.advice = self.advice.map(|advice| format!("{caution}\n{advice}"));
        self
    }

    /// A refusal that no grant would lift. Any lines after the first are advice.
    pub fn without_grant(text: String) -> Self {
        match text.split_once('\n') {
            Some((summary, advice)) => Self { summary: summary.into(), grant: None, advice: Some(advice.into()) },
            None => Self { summary: text, grant: None, advice: None },
        }
    }

    /// As it displays, except that a model is told to pass a command on to its user.
    pub fn for_model(&self) -> String {
        match &self.advice {
            Some(advice) if advice.contains("toolbay ") => format!("{}\n{FOR_THE_USER}\n{advice}", self.summary),
            _ => self.to_string(),
        }
    }

    /// The same refusal, with both its summary and its advice put through `reword`.
    pub fn reworded(self, reword: impl Fn(&str) -> String) -> Self {
        Self { summary: reword(&self.summary), advice: self.advice.as_deref().map(&reword), grant: self.grant }
    }

    /// A plugin that can read a secret can put it into the name of a host, and so into a denial.
    pub(crate) fn redacted(self, redactor: &Redactor) -> Self {
        let text = self.to_string();
        let redacted = redactor.text(text.clone());
        if redacted == text { self } else { Self::without_grant(redacted) }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.advice {
            Some(advice) => write!(f, "{}\n{advice}", self.summary),
            None => f.write_str(&self.summary),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_ends_with_the_command_that_lifts_it() {
        let grant = Grant::Network("*.example.com".parse().unwrap());
        let remedy = Remedy::Grant { table: None, config_flag: " --config a.toml".into() };
        let denial = Denial::new("web", "connect", grant.clone(), &remedy);
        assert_eq!(denial.summary, "web may not connect");
        assert_eq!(denial.grant, Some(grant));
        assert_eq!(
            denial.to_string(),
            "web may not connect\nTo allow it, run: toolbay grant web --network '*.example.com' --config a.toml"
        );
    }

    #[test]
    fn the_summary_is_only_the_first_line() {
        let denial = Denial::without_grant("it is not set\nTo set it, run this".into());
        assert_eq!(denial.summary, "it is not set");
        assert_eq!(denial.to_string(), "it is not set\nTo set it, run this");
    }
}
