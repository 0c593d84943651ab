//! The kinds of place that a plugin can come from.

use super::remote::Remote;
use anyhow::Context;
use std::fmt;
use std::str::FromStr;

const STANDARD: [&str; 6] = ["echo", "fetch", "files", "jq", "memory", "time"];

/// `file` is where a standard plugin was looked for last.
pub fn standard_is_missing(file: &std::path::Path) -> String {
    format!(
        "the standard plugins are not installed, as is so after `cargo install`; run `make install-plugins` in \
         Toolbay's source, or copy share/toolbay/standard from a release archive, so that {} exists",
        file.display()
    )
}

/// The value of a plugin's `source`.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Path(String),
    Standard(&'static str),
    Remote(Remote),
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Some(name) = text.strip_prefix("standard:") {
            let known = STANDARD.into_iter().find(|known| *known == name);
            let unknown = || format!("no standard plugin is named {name:?}; they are {}", STANDARD.join(", "));
            return known.map(Self::Standard).with_context(unknown);
        }
        Ok(if text.contains("://") { Self::Remote(text.parse()?) } else { Self::Path(text.into()) })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(path),
            Self::Standard(name) => write!(f, "standard:{name}"),
            Self::Remote(remote) => remote.fmt(f),
        }
    }
}
