//! The kinds of place that a plugin can come from.

use super::npm::NpmSource;
use super::remote::Remote;
use anyhow::Context;
use std::fmt;
use std::str::FromStr;
use url::Url;

pub const STANDARD: [&str; 10] = ["echo", "fetch", "files", "git", "http", "jq", "memory", "python", "sql", "time"];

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

impl Source {
    pub fn npm(&self) -> Option<&NpmSource> {
        match self {
            Self::Remote(Remote::Npm(package)) => Some(package),
            _ => None,
        }
    }

    pub fn is_server(&self) -> bool {
        matches!(self, Self::Remote(remote) if remote.is_server())
    }

    /// Whether its plugin stands for an API or a server on the network, and has no code of its own.
    pub fn is_service(&self) -> bool {
        matches!(self, Self::Remote(Remote::Openapi(_) | Remote::Mcp(_)))
    }
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Some(name) = text.strip_prefix("standard:") {
            let known = STANDARD.into_iter().find(|known| *known == name);
            let unknown = || format!("no standard plugin is named {name:?}; they are {}", STANDARD.join(", "));
            return known.map(Self::Standard).with_context(unknown);
        }
        if text.get(.."file:/".len()).is_some_and(|start| start.eq_ignore_ascii_case("file:/")) {
            let form = "a file's URL is file:///FOLDER/NAME.wasm, with no host, `?` or `#`; a plain path works too";
            return path_of_file_url(text).map(Self::Path).context(form);
        }
        let is_remote =
            text.contains("://") || ["npm:", "openapi:", "mcp:"].iter().any(|prefix| text.starts_with(prefix));
        Ok(if is_remote { Self::Remote(text.parse()?) } else { Self::Path(text.into()) })
    }
}

fn path_of_file_url(text: &str) -> Option<String> {
    let url = Url::parse(text).ok()?;
    if url.query().is_some() || url.fragment().is_some() {
        return None;
    }
    url.to_file_path().ok()?.into_os_string().into_string().ok()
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
