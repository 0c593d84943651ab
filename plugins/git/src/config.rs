//! A repository's settings.

use std::env;
use toolbay_sdk::{Error, Result};

pub struct Config {
    /// Sections and keys are in lower case. A later setting overrides an earlier one.
    pub settings: Vec<(String, String)>,
}

impl Config {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.settings.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// A value that does not say no says yes, as `diff.renames = copies` does.
    pub fn flag(&self, name: &str) -> Option<bool> {
        let value = self.text(name)?;
        Some(!["false", "no", "off", "0", ""].iter().any(|no| value.eq_ignore_ascii_case(no)))
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.text(name)?.parse().ok()
    }
}

/// The settings that the operator gave in Git's own variables, each as `name=value`.
pub fn overrides() -> Result<Vec<String>> {
    let Ok(count) = env::var("GIT_CONFIG_COUNT") else { return Ok(Vec::new()) };
    let count: usize =
        count.parse().map_err(|_| Error::new("This plugin's GIT_CONFIG_COUNT must be a whole number"))?;
    let read = |name: String| env::var(&name).map_err(|_| format!("This plugin has GIT_CONFIG_COUNT, and no {name}"));
    let mut settings = Vec::new();
    for number in 0..count {
        let name = read(format!("GIT_CONFIG_KEY_{number}"))?;
        let value = read(format!("GIT_CONFIG_VALUE_{number}"))?;
        settings.push(format!("{name}={value}"));
    }
    Ok(settings)
}
