//! Where an OpenAPI document is.

use crate::source::web::{is_secure, key_in_query, without_credentials};
use anyhow::{Context, bail, ensure};
use std::fmt;
use std::str::FromStr;
use toolbay_sandbox::quote;
use url::Url;

/// What follows `openapi:`.
#[derive(Clone, Debug, PartialEq)]
pub enum DocumentLocation {
    Url(Url),
    /// As the config spells it.
    Path(String),
}

/// How to add a document that Toolbay will not or cannot download. It has nothing of the URL's query or login.
pub(super) fn advice_to_download(url: &Url) -> String {
    format!(
        "download it yourself, and run: toolbay add openapi:FILE --base-url {}",
        quote(&url.origin().ascii_serialization())
    )
}

pub(super) fn has_credential(url: &Url) -> bool {
    key_in_query(url).is_some() || !url.username().is_empty() || url.password().is_some()
}

impl FromStr for DocumentLocation {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let form = "after openapi: comes a document's path or URL, as in openapi:https://example.com/openapi.json";
        ensure!(!text.is_empty(), form);
        if !text.contains("://") {
            return Ok(Self::Path(text.into()));
        }
        let mut url = Url::parse(text).ok().context(form)?;
        url.set_fragment(None);
        if url.scheme() == "file" {
            let path = url.to_file_path().ok().and_then(|path| path.into_os_string().into_string().ok());
            return path.map(Self::Path).context(form);
        }
        ensure!(matches!(url.scheme(), "http" | "https"), form);
        if has_credential(&url) {
            bail!(
                "a document's URL cannot hold a login or a key, which would go in the config and the lock file. If {} \
                 needs one, {}",
                without_credentials(&url),
                advice_to_download(&url)
            );
        }
        ensure!(
            is_secure(&url),
            "plain http:// is only for this machine, since anyone on the way could change the document. Use \
             https://, or {}",
            advice_to_download(&url)
        );
        Ok(Self::Url(url))
    }
}

impl fmt::Display for DocumentLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Url(url) => url.fmt(f),
            Self::Path(path) => f.write_str(path),
        }
    }
}
