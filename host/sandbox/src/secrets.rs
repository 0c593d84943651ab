//! Secrets: the plugin holds a placeholder, and the host puts the value into its requests.

use crate::folders::Template;
use crate::network::{Destination, Rule};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, HeaderName, HeaderValue};
use http::request::Parts;
use secrecy::{ExposeSecret, SecretString};
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

const MAX_SIZE: u64 = 64 << 10;
const QUERY: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub name: String,
    pub source: Source,
    pub hosts: Vec<Rule>,
    pub places: Vec<Place>,
    /// Whether the plugin gets the value itself.
    pub reveal: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Variable(String),
    File(Template),
    /// A file that `toolbay secret set` writes.
    Stored(Template),
}

/// Where in a request a placeholder stands for its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Header(HeaderName),
    Query(String),
}

impl Default for Place {
    fn default() -> Self {
        Self::Header(AUTHORIZATION)
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("header", name)) => name.parse().map(Self::Header).map_err(|_| format!("{name:?} is no header name")),
            Some(("query", key)) if !key.is_empty() => Ok(Self::Query(key.into())),
            _ => Err(format!("expected `header:NAME` or `query:KEY`, not {text:?}")),
        }
    }
}

impl Secret {
    /// The end mark keeps one name's placeholder from being the start of another's.
    pub fn placeholder(&self) -> String {
        format!("toolbay-secret-{}-placeholder", self.name)
    }

    /// Whether each subject has a value of its own.
    pub fn is_per_subject(&self) -> bool {
        match &self.source {
            Source::Variable(_) => false,
            Source::File(file) | Source::Stored(file) => file.is_per_subject(),
        }
    }

    /// The value as it is now. The error never holds any of it.
    pub fn read(&self, tenant: &str, subject: Option<&str>) -> Result<SecretString, String> {
        let from_file = |path: &PathBuf| {
            // Opening a FIFO would block the thread that serves every call.
            if !path.metadata()?.is_file() {
                return Err(std::io::Error::other("it is not a regular file"));
            }
            let mut text = String::new();
            std::fs::File::open(path)?.take(MAX_SIZE + 1).read_to_string(&mut text).map(|_| text)
        };
        let text = match &self.source {
            Source::Variable(name) => {
                std::env::var(name).map_err(|_| format!("the variable {name} is not set for toolbay"))
            }
            Source::Stored(file) if !file.expand(tenant, subject).exists() => {
                let own = file.is_per_tenant() && tenant != crate::DEFAULT_TENANT;
                let flag = if own { format!(" --tenant {}", crate::quote(tenant)) } else { String::new() };
                Err(format!("it is not set\nTo set it, run: toolbay secret set {}{flag}", self.name))
            }
            Source::File(file) | Source::Stored(file) => {
                let file = file.expand(tenant, subject);
                from_file(&file).map_err(|error| format!("{file:?}: {error}"))
            }
        };
        let value = text.and_then(|text| match text.trim_start_matches('\u{feff}').trim() {
            "" => Err("it is empty".to_owned()),
            _ if text.len() as u64 > MAX_SIZE => Err("it is larger than 64 KiB".to_owned()),
            value => Ok(value.into()),
        });
        value.map_err(|cause| format!("the secret {} cannot be read: {cause}", self.name))
    }
}

/// A secret as one call sees it. Each call reads anew, so a rotated secret needs no reload.
pub(crate) struct Loaded {
    pub grant: Arc<Secret>,
    value: Result<SecretString, String>,
}

impl Loaded {
    pub fn read(grant: &Arc<Secret>, tenant: &str, subject: Option<&str>) -> Self {
        Self { grant: grant.clone(), value: grant.read(tenant, subject) }
    }

    pub fn value(&self) -> Result<&str, String> {
        self.value.as_ref().map(ExposeSecret::expose_secret).map_err(Clone::clone)
    }

    pub fn variable(&self) -> Option<(String, String)> {
        let seen = if self.grant.reveal { self.value().ok()?.to_owned() } else { self.grant.placeholder() };
        Some((self.grant.name.clone(), seen))
    }

    pub fn check_revealed(&self) -> Result<(), String> {
        if self.grant.reveal { self.value().map(drop) } else { Ok(()) }
    }

    pub fn is_for(&self, destination: &Destination) -> bool {
        self.grant.hosts.iter().any(|rule| rule.matches(destination))
    }

    /// Puts the value where the placeholder stands, in the secret's places only.
    pub fn insert(&self, request: &mut Parts) -> Result<(), String> {
        let placeholder = self.grant.placeholder();
        let unfit = || format!("the secret {} has characters that cannot go into a request", self.grant.name);
        for place in &self.grant.places {
            match place {
                Place::Header(name) => {
                    for (_, header) in request.headers.iter_mut().filter(|(each, _)| each == name) {
                        if let Some(text) = self.in_header(header, &placeholder)? {
                            *header = HeaderValue::try_from(text).map_err(|_| unfit())?;
                            header.set_sensitive(true);
                        }
                    }
                }
                Place::Query(key) => {
                    let Some(query) = request.uri.query().filter(|query| query.contains(&placeholder)) else {
                        continue;
                    };
                    let value = percent_encoding::utf8_percent_encode(self.value()?, QUERY).to_string();
                    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
                        Some((name, text)) if name == key => format!("{name}={}", text.replace(&placeholder, &value)),
                        _ => pair.to_owned(),
                    });
                    let path = format!("{}?{}", request.uri.path(), pairs.collect::<Vec<_>>().join("&"));
                    request.uri = http::uri::Builder::from(request.uri.clone())
                        .path_and_query(path)
                        .build()
                        .map_err(|_| unfit())?;
                }
            }
        }
        Ok(())
    }

    fn in_header(&self, header: &HeaderValue, placeholder: &str) -> Result<Option<String>, String> {
        let text = header.to_str().unwrap_or_default();
        if text.contains(placeholder) {
            return Ok(Some(text.replace(placeholder, self.value()?)));
        }
        let basic = text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
        let login = basic.and_then(|(_, encoded)| String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok());
        let Some(login) = login.filter(|login| login.contains(placeholder)) else { return Ok(None) };
        Ok(Some(format!("Basic {}", BASE64_STANDARD.encode(login.replace(placeholder, self.value()?)))))
    }
}
