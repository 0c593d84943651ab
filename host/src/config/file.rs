//! `toolbay.toml` as it is written. `docs/config.md` describes each key.

use super::hosting::{Audit, Database, Metrics, SecretsKey, Tls, Traces};
use super::keys::Keys;
use super::oauth::OAuth;
use super::secret_oauth::SecretOAuth;
use super::values::{Address, Keyed, Name, PluginName, Range, Rate, Short, Size, Span, Text, Variable, WebAddress};
use anyhow::anyhow;
use serde::Deserialize;
use std::convert::Infallible;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::str::FromStr;
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::secrets::Place;
use toolbay_sandbox::{ClientFeature, StorageScope, variables_in_argument};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct File {
    pub folders: Option<Vec<String>>,
    pub limits: Limits,
    pub host: Host,
    pub http: Http,
    pub plugins: Keyed<PluginName, Plugin>,
    pub tenants: Option<Keyed<Name, Tenant>>,
    pub data: Option<String>,
    pub secrets_key: Option<Short<SecretsKey>>,
    pub database: Option<Short<Database>>,
    pub audit: Option<Audit>,
    pub metrics: Option<Metrics>,
    pub traces: Option<Traces>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tenant {
    pub keys: Keyed<Name, Keys>,
    pub suspended: bool,
    /// Release 0.1.0 listed the names of revoked keys here. They tell whose the data from that release is.
    pub retired: Vec<String>,
    pub quota: Quota,
    pub plugins: Keyed<PluginName, Plugin>,
    /// Whether it also has what `[tenants."*"]` has.
    pub template: bool,
    /// The template's plugins that it does not get.
    pub without: Vec<Text<PluginName>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    pub rate: Option<Text<Rate>>,
    pub calls: Option<NonZeroU16>,
    pub memory: Option<Text<Size>>,
    pub storage: Option<Text<Size>>,
    pub disk: Option<Text<Size>>,
    pub sessions: Option<NonZeroU32>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    pub timeout: Option<Text<Span>>,
    pub task_timeout: Option<Text<Span>>,
    pub answer_timeout: Option<Text<Span>>,
    pub idle: Option<Text<Span>>,
    pub memory: Option<Text<Size>>,
    pub output: Option<Text<Size>>,
    pub handles: Option<NonZeroU32>,
    pub temporary: Option<Text<Size>>,
    pub calls: Option<NonZeroU16>,
    pub queue: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Host {
    pub calls: Option<NonZeroU16>,
    pub memory: Option<Text<Size>>,
    pub cache: Option<Text<Size>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Http {
    pub listen: Option<Text<Address>>,
    pub url: Option<Text<WebAddress>>,
    pub allow_anonymous: bool,
    pub origins: Option<Vec<Text<WebAddress>>>,
    pub sessions: Option<NonZeroU32>,
    pub session_timeout: Option<Text<Span>>,
    pub heartbeat: Option<Text<Span>>,
    pub oauth: Option<OAuth>,
    pub tls: Option<Tls>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Plugin {
    pub source: Option<String>,
    pub signed_by: Option<String>,
    pub args: Option<Vec<String>>,
    pub dynamic: Option<bool>,
    pub prefix: Option<bool>,
    pub tools: Option<Vec<String>>,
    pub prompts: Option<Vec<String>>,
    pub resources: Option<Vec<String>>,
    pub limits: Limits,
    pub read: Option<Vec<Short<Folder>>>,
    pub write: Option<Vec<Short<Folder>>>,
    pub network: Option<Vec<Text<Rule>>>,
    pub private_network: Option<Vec<Text<Range>>>,
    pub env: Keyed<Variable, Short<Setting>>,
    pub secrets: Keyed<Variable, Short<Secret>>,
    pub storage: Option<Short<Storage>>,
    pub client: Option<Vec<Text<ClientFeature>>>,
}

/// The value of a variable. A string is taken as it is, and only a table is a template.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    #[serde(rename = "template")]
    pub text: String,
    #[serde(skip)]
    pub is_literal: bool,
}

impl Setting {
    /// A value from a flag or a recipe, which is a template if it has a `${NAME}`.
    pub fn from_grant(text: &str) -> Self {
        Self { text: text.into(), is_literal: variables_in_argument(text).is_empty() }
    }
}

impl FromStr for Setting {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self { text: text.into(), is_literal: true })
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Folder {
    pub path: String,
    pub at: Option<String>,
    #[serde(default)]
    pub shared: bool,
}

impl FromStr for Folder {
    type Err = Infallible;

    fn from_str(path: &str) -> Result<Self, Infallible> {
        Ok(Self { path: path.into(), at: None, shared: false })
    }
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Secret {
    pub env: Option<Text<Variable>>,
    pub file: Option<String>,
    pub stored: Option<Text<Variable>>,
    pub hosts: Option<Vec<Text<Rule>>>,
    #[serde(rename = "in")]
    pub places: Option<Vec<Text<Place>>>,
    pub reveal: Option<bool>,
    pub oauth: Option<Box<SecretOAuth>>,
    pub shared: bool,
}

impl Secret {
    pub fn has_source(&self) -> bool {
        self.env.is_some() || self.file.is_some() || self.stored.is_some()
    }
}

impl FromStr for Secret {
    type Err = &'static str;

    fn from_str(_: &str) -> Result<Self, Self::Err> {
        Err(
            r#"a secret's value never goes in the config; write { hosts = ["api.example.com"] } and run `toolbay secret set`"#,
        )
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    pub size: Text<Size>,
    #[serde(default)]
    pub per: StorageScope,
}

impl FromStr for Storage {
    type Err = String;

    fn from_str(size: &str) -> Result<Self, String> {
        Ok(Self { size: Text(size.parse()?), per: StorageScope::default() })
    }
}

/// An error names the line and never quotes it, since a line may hold a value that is private.
pub fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let line =
            error.span().map_or(0, |span| text.as_bytes()[..span.start].iter().filter(|byte| **byte == b'\n').count())
                + 1;
        anyhow!("{}, line {line}: {}", path.display(), with_suggestion(error.message()))
    })
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn with_suggestion(message: &str) -> String {
    if message.starts_with("invalid type")
        && let Some((_, expected)) = message.rsplit_once(", expected ")
    {
        return format!("expected {expected}");
    }
    let mut quoted = message.split('`').skip(1).step_by(2);
    let key = match quoted.next() {
        Some(key) if message.starts_with("unknown field") => key,
        _ => return message.trim().into(),
    };
    let known: Vec<_> = quoted.collect();
    match toolbay_protocol::nearest(key, known.iter().copied()) {
        Some(nearest) => format!("unknown key `{key}`; did you mean `{nearest}`?"),
        None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
    }
}
