//! Chooses the secrets that go with a request, and writes their placeholders as the document's schemes say.

use super::escape::Escape;
use super::server::Server;
use crate::api::{Api, Scheme, SchemeKind};
use crate::operation::{Location, Operation, Parameter};
use toolbay_sdk::Result;
use url::Url;
use web_api::credentials::{Secret, attach, basic, is_attached, is_placed_by_argument, is_unset, secrets_for};
use web_api::how_to_grant;

const UNAUTHORIZED: u16 = 401;
/// A plugin is not told under which name a secret is stored.
const HOW_TO_SEE_SECRETS: &str =
    "`toolbay secret list` shows the user what is stored, and `toolbay secret set NAME` stores a value.";

/// What the plugin's secrets and `--header` arguments add to one request.
pub struct Credentials<'a> {
    pub headers: Vec<(String, String)>,
    /// The server's address, and a query with the secrets that go there.
    url: Url,
    /// The secrets that are granted for the server's host.
    granted: Vec<Secret>,
    /// The schemes whose secrets the user should grant if the API refuses the request.
    lacking: Vec<&'a Scheme>,
    /// The names of the secrets that are sent.
    sent: Vec<String>,
    has_secret: bool,
    /// The names of the secrets that are left out because they have no value.
    unset: Vec<String>,
}

impl<'a> Credentials<'a> {
    /// Takes every granted secret to have a value, so that what is listed is the same for all users.
    pub fn for_listing(api: &'a Api, operation: &Operation, server: &Server) -> Result<Self> {
        Self::choose(api, operation, server, Vec::new())
    }

    /// An operation that can do without a secret is called without those that have no value.
    pub fn for_call(api: &'a Api, operation: &Operation, server: &Server) -> Result<Self> {
        let mut unset = Vec::new();
        if operation.security.iter().any(Vec::is_empty) {
            for secret in secrets_for(&Url::parse(&server.address)?) {
                let is_of_scheme = api.schemes.iter().any(|scheme| scheme.secret == secret.name);
                if is_of_scheme && is_unset(&secret.name) {
                    unset.push(secret.name);
                }
            }
        }
        Self::choose(api, operation, server, unset)
    }

    fn choose(api: &'a Api, operation: &Operation, server: &Server, unset: Vec<String>) -> Result<Self> {
        let mut url = Url::parse(&server.address)?;
        let granted = secrets_for(&url);
        let secret_of = |scheme: &Scheme| {
            granted.iter().find(|secret| secret.name == scheme.secret && !unset.contains(&secret.name))
        };
        let Choice { used, mut lacking } = Choice::of(api, operation, |scheme| secret_of(scheme).is_some());

        let mut headers = Vec::new();
        for scheme in &used {
            if let Some(secret) = secret_of(scheme)
                && !is_placed_by_argument(secret)
            {
                place(&scheme.kind, &secret.placeholder, &mut url, &mut headers);
            }
        }
        // A secret that no scheme names follows the rule that every plugin for an API has.
        let of_schemes: Vec<String> = api.schemes.iter().map(|scheme| scheme.secret.clone()).collect();
        // A `--header` is meant for the API, and may be a credential although it is no secret.
        if !server.is_elsewhere || !granted.is_empty() {
            attach(&mut url, &mut headers, &of_schemes)?;
        }
        let is_authorized = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if is_authorized && used.is_empty() {
            // The user has chosen a credential that the document does not know, in place of its schemes.
            lacking.clear();
        }
        let mut sent = Vec::new();
        for secret in &granted {
            let is_used = used.iter().any(|scheme| scheme.secret == secret.name);
            if is_used || (!of_schemes.contains(&secret.name) && is_attached(secret)) {
                sent.push(secret.name.clone());
            }
        }
        let has_secret = is_authorized || !sent.is_empty();
        Ok(Self { headers, url, granted, lacking, sent, has_secret, unset })
    }

    /// Escaped.
    pub fn query(&self) -> Option<&str> {
        self.url.query()
    }

    /// Whether these credentials have a value for the parameter.
    pub fn supplies(&self, parameter: &Parameter) -> bool {
        let name = &parameter.name;
        match parameter.location {
            Location::Path => false,
            Location::Query => self.url.query_pairs().any(|(key, _)| key == **name),
            Location::Header => self.header(name).is_some(),
            Location::Cookie => {
                let mut cookies = self.header("cookie").unwrap_or_default().split(';');
                cookies.any(|cookie| cookie.split('=').next().map(str::trim) == Some(name))
            }
        }
    }

    pub fn has_placeholder(&self, text: &str) -> bool {
        self.granted.iter().any(|secret| text.contains(&secret.placeholder))
    }

    /// What to tell a caller whom the API has refused with this status.
    pub fn advice(&self, status: u16) -> Option<String> {
        if !self.has_secret && !self.unset.is_empty() {
            let names = self.unset.join(" or ");
            return Some(format!("No secret {names} was sent, since it has no value. {HOW_TO_SEE_SECRETS}"));
        }
        if self.lacking.is_empty() && self.has_secret {
            if status != UNAUTHORIZED || self.sent.is_empty() {
                return None;
            }
            let names = self.sent.join(" and ");
            return Some(format!(
                "The secret {names} was sent, and may be wrong or out of date. `toolbay secret list` shows the user \
                 what is stored, and who is signed in."
            ));
        }
        if self.lacking.is_empty() && !self.granted.is_empty() {
            return Some(
                "No secret was sent, since the document asks for none here. The user can have one sent with every \
                 request, by --header 'Name: ${SECRET}' in the plugin's args."
                    .into(),
            );
        }
        let origin = self.url.origin().ascii_serialization();
        let host = origin.strip_prefix("https://").unwrap_or(&origin);
        let mut names = Vec::new();
        let mut flags = Vec::new();
        for scheme in &self.lacking {
            names.push(scheme.secret.as_str());
            flags.extend(["--secret".into(), format!("{}@{host}", scheme.secret)]);
            if let Some(place) = special_place(&scheme.kind) {
                flags.extend(["--in".into(), place]);
            }
        }
        if names.is_empty() {
            names.push("TOKEN");
            flags.extend(["--secret".into(), format!("TOKEN@{host}")]);
        }
        let advice = how_to_grant(&flags.iter().map(String::as_str).collect::<Vec<_>>());
        // The line break keeps the bracket that closes a note out of the command.
        Some(format!("No secret {} was sent, since none is granted for {host}. {advice}\n", names.join(" or ")))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

/// Which of an API's schemes one request uses, and which it would need as well.
struct Choice<'a> {
    used: Vec<&'a Scheme>,
    lacking: Vec<&'a Scheme>,
}

impl<'a> Choice<'a> {
    fn of(api: &'a Api, operation: &Operation, is_granted: impl Fn(&Scheme) -> bool) -> Self {
        let mut choices: Vec<Vec<&Scheme>> = Vec::new();
        for names in &operation.security {
            let schemes: Vec<&Scheme> = api.schemes.iter().filter(|scheme| names.contains(&scheme.name)).collect();
            if !schemes.is_empty() {
                choices.push(schemes);
            }
        }
        if let Some(choice) = choices.iter().find(|choice| choice.iter().all(|scheme| is_granted(scheme))) {
            return Self { used: choice.clone(), lacking: Vec::new() };
        }
        // Many documents define their schemes, and then apply too few of them or none.
        let mut used = Vec::new();
        let needs_none = operation.security.iter().any(Vec::is_empty);
        if !needs_none {
            used.extend(api.schemes.iter().filter(|scheme| is_granted(scheme)));
        }
        // The best choice to complete is one that is begun, and then one with no password and no key in the URL.
        let rank = |choice: &Vec<&Scheme>| {
            let is_begun = choice.iter().any(|scheme| is_granted(scheme));
            let is_risky = choice.iter().any(|it| matches!(it.kind, SchemeKind::Basic | SchemeKind::Query { .. }));
            (!is_begun, is_risky)
        };
        let mut lacking = choices.into_iter().min_by_key(rank).unwrap_or_default();
        if lacking.is_empty() && !api.schemes.iter().any(&is_granted) {
            lacking.extend(api.schemes.first());
        }
        lacking.retain(|scheme| !is_granted(scheme));
        Self { used, lacking }
    }
}

/// Of two schemes that take one header, the first is used.
fn place(kind: &SchemeKind, placeholder: &str, url: &mut Url, headers: &mut Vec<(String, String)>) {
    let (name, value) = match kind {
        SchemeKind::Bearer | SchemeKind::Oauth(_) => ("authorization", format!("Bearer {placeholder}")),
        SchemeKind::Basic => ("authorization", basic(placeholder)),
        SchemeKind::Header { name, prefix } => (name.as_str(), format!("{prefix}{placeholder}")),
        SchemeKind::Cookie { name } => ("cookie", format!("{}={placeholder}", Escape::Reserved.apply(name))),
        SchemeKind::Query { name } => {
            if !url.query_pairs().any(|(key, _)| key == **name) {
                url.query_pairs_mut().append_pair(name, placeholder);
            }
            return;
        }
    };
    match headers.iter_mut().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
        None => headers.push((name.into(), value)),
        Some((_, cookies)) if name == "cookie" => *cookies += &format!("; {value}"),
        Some(_) => {}
    }
}

/// The place that a grant must name, unless it is the default one.
fn special_place(kind: &SchemeKind) -> Option<String> {
    match kind {
        SchemeKind::Bearer | SchemeKind::Basic | SchemeKind::Oauth(_) => None,
        SchemeKind::Header { name, .. } => Some(format!("header:{name}")),
        SchemeKind::Query { name } => Some(format!("query:{name}")),
        SchemeKind::Cookie { .. } => Some("header:Cookie".into()),
    }
}
