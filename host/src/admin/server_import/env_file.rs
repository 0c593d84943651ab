//! Reads the file that an entry's `envFile` names.
//!
//! The libraries for such files take a `$` or a backslash in a value as a shell would. The editors do not, and a token
//! must arrive unchanged.

use anyhow::Context;
use regex::Regex;
use std::sync::LazyLock;

/// An error names the line and never quotes it.
pub fn parse(text: &str) -> anyhow::Result<Vec<(String, String)>> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"^(?:export\s+)?([\w.-]+)\s*=\s*(?:"([^"\\]*)"|'([^']*)'|([^"'`#][^#]*?|))\s*(?:#.*)?$"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mut variables = Vec::new();
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let found =
            ASSIGNMENT.captures(line).with_context(|| format!("line {} is not a plain NAME=VALUE", index + 1))?;
        let (_, [name, value]) = found.extract();
        variables.push((name.into(), value.trim().into()));
    }
    Ok(variables)
}
