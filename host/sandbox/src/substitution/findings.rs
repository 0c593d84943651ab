//! Decides about each placeholder of one request, and words the denials.

use super::placeholders;
use crate::call_context::CallContext;
use crate::denial::Denial;
use crate::grant::{Grant, SecretGrant};
use crate::network::Destination;
use crate::place::Place;
use crate::remedy::Remedy;
use crate::secrets::{Loaded, Secret};
use crate::spelled::Spelled;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use wasmtime_wasi_http::Error;

/// A value may be a thousand times as long as its placeholder, so this bounds how much a request can grow.
const MAX_INSERTIONS: usize = 32;
/// The most places that a denial names for one secret.
const MAX_PLACES: usize = 8;
/// A key or a field with a longer name is never offered as a place.
pub(super) const MAX_NAME: usize = 256;
const URL_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The part of a request that a placeholder is in.
pub(super) enum Spot {
    Place(Place),
    /// No grant of a place could allow it. The text continues "in".
    Elsewhere(&'static str),
}

/// Whether a value must be percent-encoded where it goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escaping {
    Url,
    /// Only if the placeholder was percent-encoded.
    LikePlaceholder,
    /// The text will be encoded as Base64, inside which an echo of an escaped value would not be recognized.
    Never,
}

/// What has been found in one request so far.
pub(super) struct Findings {
    destination: Destination,
    /// The placeholders that were left as they are, by the index of their secret.
    misplaced: BTreeMap<usize, Misplaced>,
    /// Why a value could not go where it was granted.
    failure: Option<String>,
    insertions: usize,
}

#[derive(Default)]
struct Misplaced {
    places: Vec<Place>,
    elsewhere: Option<&'static str>,
}

impl Findings {
    pub fn new(destination: Destination) -> Self {
        Self { destination, misplaced: BTreeMap::new(), failure: None, insertions: 0 }
    }

    /// Whether the request goes to one of this secret's hosts.
    pub fn is_host_of(&self, secret: &Loaded) -> bool {
        secret.is_for(&self.destination)
    }

    /// Gives `text` with each placeholder replaced that is granted for `spot`, or `None` if there is no such one.
    pub fn fill(&mut self, call: &CallContext, text: &[u8], spot: &Spot, escaping: Escaping) -> Option<Vec<u8>> {
        let mut filled = Vec::new();
        let mut position = 0;
        for found in placeholders::find(text, &call.secrets) {
            call.has_sent_placeholder.store(true, Relaxed);
            call.resources.has_sent_placeholder.store(true, Relaxed);
            let secret = &call.secrets[found.secret];
            if !self.is_host_of(secret) || !is_granted(&secret.grant, spot) {
                self.note(call, found.secret, spot);
                continue;
            }
            if ends_in_open_escape(&text[..found.range.start]) {
                self.fail("a % just before its placeholder would change the secret; write that as %25".into());
            }
            let Some(value) = self.value_to_insert(secret) else { continue };
            filled.extend_from_slice(&text[position..found.range.start]);
            let needs_escapes = match escaping {
                Escaping::Url => true,
                Escaping::LikePlaceholder => text[found.range.clone()].contains(&b'%'),
                Escaping::Never => false,
            };
            if needs_escapes {
                filled.extend(utf8_percent_encode(value, URL_ESCAPES).flat_map(str::bytes));
            } else {
                filled.extend_from_slice(value.as_bytes());
            }
            position = found.range.end;
        }
        if position == 0 {
            return None;
        }
        filled.extend_from_slice(&text[position..]);
        Some(filled)
    }

    /// Notes each placeholder in `text`, which no place covers. `part` continues "in".
    pub fn note_all(&mut self, call: &CallContext, text: &[u8], part: &'static str) {
        for found in placeholders::find(text, &call.secrets) {
            self.note(call, found.secret, &Spot::Elsewhere(part));
        }
    }

    /// Notes a placeholder that stays as it is.
    pub fn note(&mut self, call: &CallContext, secret: usize, spot: &Spot) {
        let loaded = &call.secrets[secret];
        // A plugin that has the value needs no grant to send it to another host.
        if loaded.grant.reveal && !self.is_host_of(loaded) {
            return;
        }
        let misplaced = self.misplaced.entry(secret).or_default();
        match spot {
            Spot::Place(place) if !can_be_typed(place) => misplaced.elsewhere = Some("a field that no flag can name"),
            Spot::Place(place) if misplaced.places.contains(place) => {}
            Spot::Place(place) if misplaced.places.len() < MAX_PLACES => misplaced.places.push(place.clone()),
            Spot::Place(_) => {}
            Spot::Elsewhere(part) => misplaced.elsewhere = Some(part),
        }
    }

    /// Refuses the request, because a value cannot go where it was granted.
    pub fn fail(&mut self, cause: String) {
        self.failure.get_or_insert(cause);
    }

    fn value_to_insert<'a>(&mut self, secret: &'a Loaded) -> Option<&'a str> {
        secret.was_asked_for.store(true, Relaxed);
        if self.failure.is_some() {
            return None;
        }
        self.insertions += 1;
        if self.insertions > MAX_INSERTIONS {
            self.fail(format!("the request has more than {MAX_INSERTIONS} placeholders"));
            return None;
        }
        secret.value().map_err(|cause| self.fail(cause)).ok()
    }

    /// A request to a host that is none of the secret's goes out with the placeholder, which tells that host nothing.
    pub fn refuses_request(&self, call: &CallContext) -> bool {
        self.failure.is_some() || self.misplaced.keys().any(|secret| self.is_host_of(&call.secrets[*secret]))
    }

    /// Records a denial for all that has been found since the last report. It fails if the request must not go on.
    pub fn report(&mut self, call: &CallContext) -> Result<(), Error> {
        let is_refused = self.refuses_request(call);
        for (secret, misplaced) in std::mem::take(&mut self.misplaced) {
            let secret = &call.secrets[secret];
            let denial = self.denial(call, secret, misplaced);
            if self.is_host_of(secret) {
                call.record(denial);
            } else {
                call.record_if_turned_away(self.destination.clone(), denial);
            }
        }
        if let Some(cause) = &self.failure {
            call.refuse(format!("{} cannot call {}: {cause}", call.terms.plugin, self.destination));
            return Err(Error::ConfigurationError);
        }
        if is_refused { Err(Error::HttpRequestDenied) } else { Ok(()) }
    }

    fn denial(&self, call: &CallContext, loaded: &Loaded, misplaced: Misplaced) -> Denial {
        let plugin = &call.terms.plugin;
        let remedy = &call.terms.remedy;
        let secret = &loaded.grant;
        let mut action = format!("send the secret {} to {} in ", secret.name, self.destination);
        match misplaced.elsewhere {
            Some(part) => action += part,
            None => action += &misplaced.places.iter().map(Place::to_string).collect::<Vec<_>>().join(", "),
        }
        if !self.is_host_of(loaded) {
            action += ", so that host got the placeholder";
        }

        if misplaced.elsewhere.is_none() {
            let grant = self.grant_of_places(secret, misplaced.places, remedy);
            let caution = "Allow it only if the secret is this service's own, and this is where it takes its key.";
            return Denial::new(plugin, &action, grant, remedy).with_caution(caution);
        }
        if secret.reveal || secret.oauth().is_some() {
            return Denial::without_grant(format!(
                "{plugin} may not {action}\nIt sent the placeholder, which works only in the secret's places."
            ));
        }
        let caution = "Toolbay cannot put a value there. The plugin would need the value itself, and could pass it on.";
        Denial::new(plugin, &action, Grant::reveal(&secret.name), remedy).with_caution(caution)
    }

    fn grant_of_places(&self, secret: &Secret, used: Vec<Place>, remedy: &Remedy) -> Grant {
        let mut places: Vec<_> = used.into_iter().filter(|place| !secret.allows(place)).collect();
        // A grant adds to the places in a config. On a command line, the first `--in` replaces the default.
        if *remedy == Remedy::Flags && !places.is_empty() && secret.places == [Place::default()] {
            places.insert(0, Place::default());
        }
        let granted_host = secret.hosts.iter().find(|rule| rule.matches(&self.destination));
        let host = granted_host.cloned().unwrap_or_else(|| self.destination.rule());
        Grant::Secret(SecretGrant {
            name: secret.name.clone(),
            hosts: vec![Spelled::usual(host)],
            places: places.into_iter().map(Spelled::usual).collect(),
            ..SecretGrant::default()
        })
    }
}

fn is_granted(secret: &Secret, spot: &Spot) -> bool {
    matches!(spot, Spot::Place(place) if secret.allows(place))
}

/// Whether the start of a value would complete a percent escape. The service would then decode another text than the
/// value, and its echo of that would show the plugin all the rest.
fn ends_in_open_escape(text: &[u8]) -> bool {
    match text {
        [.., b'%'] => true,
        [.., b'%', digit] => digit.is_ascii_hexdigit(),
        _ => false,
    }
}

/// Whether a command that is shown with this place would grant the same one. The plugin chose the name.
fn can_be_typed(place: &Place) -> bool {
    let name = match place {
        Place::Header(name) => name.as_str(),
        Place::Query(name) | Place::Body(name) => name,
    };
    (1..=MAX_NAME).contains(&name.len()) && !name.contains(char::is_control)
}
