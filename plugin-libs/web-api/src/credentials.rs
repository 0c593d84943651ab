//! Puts the placeholders of a plugin's secrets into its requests. The host replaces them with the values.
//!
//! A secret that is granted for a request's host goes in the first header or query key that it is granted for. In
//! `Authorization` it follows `Bearer`. An argument `--header 'Name: value with ${SECRET}'` says otherwise.

use crate::header_arguments::{self, HeaderArgument};
use base64::prelude::{BASE64_STANDARD, Engine};
use toolbay_sdk::bindings::toolbay::plugin::grants;
use toolbay_sdk::{Error, Result};
use url::{Position, Url};

pub use grants::{Secret, is_unset};

/// Adds what the secrets and the `--header` arguments call for. After a redirect to another origin, do not call this.
///
/// `placed` names the secrets that the caller has placed itself, or wants left out. A header or a query key that the
/// request has already is kept, except that a `--header` replaces one of its name.
pub fn attach(url: &mut Url, headers: &mut Vec<(String, String)>, placed: &[String]) -> Result {
    let arguments = header_arguments::parse(std::env::args().skip(1))?;
    let for_host = secrets_for(url);
    let all = if arguments.is_empty() { Vec::new() } else { grants::secrets() };
    Rule { arguments: &arguments, all: &all, for_host: &for_host, placed }.apply(url, headers)
}

/// The secrets that are granted for this URL's host.
pub fn secrets_for(url: &Url) -> Vec<Secret> {
    grants::secrets_for(&format!("{}://{}/", url.scheme(), host_and_port(url)))
}

/// The value of an `Authorization` header for `USER:PASSWORD`, which may be or hold a placeholder.
pub fn basic(login: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}

/// Whether a `--header` says where this secret goes.
pub fn is_placed_by_argument(secret: &Secret) -> bool {
    let arguments = header_arguments::parse(std::env::args().skip(1)).unwrap_or_default();
    arguments.iter().any(|argument| holds(&argument.value, secret))
}

/// Whether [`attach`] sends this secret to its hosts. One that is granted only for a body is its caller's to place.
pub fn is_attached(secret: &Secret) -> bool {
    first_place(secret).is_some() || is_placed_by_argument(secret)
}

/// Takes out each parameter that holds a secret. A server may repeat those in the target of a redirect.
pub fn remove_from_query(url: &mut Url) {
    let Some(query) = url.query() else { return };
    let secrets = grants::secrets();
    let has_secret = |pair: &str| {
        url::form_urlencoded::parse(pair.as_bytes())
            .any(|(_, value)| secrets.iter().any(|secret| holds(&value, secret)))
    };
    // The other parameters stay as they are spelled, since a signature may cover them.
    let kept = query.split('&').filter(|pair| !has_secret(pair)).collect::<Vec<_>>().join("&");
    url.set_query(if kept.is_empty() { None } else { Some(&kept) });
}

fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// The variable of a revealed secret has its value, and so has an argument that names it.
fn holds(text: &str, secret: &Secret) -> bool {
    text.contains(&secret.placeholder)
        || std::env::var(&secret.name).is_ok_and(|value| !value.is_empty() && text.contains(&value))
}

#[derive(Debug, PartialEq)]
enum Place {
    /// The name is in lower case.
    Header(String),
    Query(String),
}

fn first_place(secret: &Secret) -> Option<Place> {
    secret.places.iter().find_map(|place| match place.split_once(':')? {
        ("header", name) => Some(Place::Header(name.to_ascii_lowercase())),
        // A key may be granted as a URL spells it.
        ("query", key) => Some(Place::Query(url::form_urlencoded::parse(key.as_bytes()).next()?.0.into())),
        _ => None,
    })
}

/// One thing to add to a request.
struct Addition<'a> {
    place: Place,
    value: String,
    /// The names of the secrets in the value.
    secrets: Vec<&'a str>,
}

struct Rule<'a> {
    arguments: &'a [HeaderArgument],
    all: &'a [Secret],
    for_host: &'a [Secret],
    placed: &'a [String],
}

impl Rule<'_> {
    fn apply(&self, url: &mut Url, headers: &mut Vec<(String, String)>) -> Result {
        let mut additions = self.additions_of_arguments();
        additions.extend(self.additions_of_grants(url, headers));
        refuse_shared_places(&additions, url)?;
        // Of two plain `--header`s of one name the later counts, and one with a secret counts above both.
        additions.sort_by_key(|addition| !addition.secrets.is_empty());
        for addition in additions {
            match addition.place {
                Place::Header(name) => {
                    headers.retain(|(other, _)| !other.eq_ignore_ascii_case(&name));
                    headers.push((name, addition.value));
                }
                Place::Query(key) => {
                    url.query_pairs_mut().append_pair(&key, &addition.value);
                }
            }
        }
        Ok(())
    }

    fn additions_of_arguments(&self) -> Vec<Addition<'_>> {
        let mut additions = Vec::new();
        for argument in self.arguments {
            let held = self.all.iter().filter(|secret| holds(&argument.value, secret));
            let secrets: Vec<_> = held.map(|secret| secret.name.as_str()).collect();
            let is_for_host = |name: &&str| self.for_host.iter().any(|secret| secret.name == *name);
            if !secrets.iter().all(is_for_host) {
                continue;
            }
            let value = match argument.value.split_once(' ') {
                // Base64 has no colon, so a login with one has yet to be encoded.
                Some((scheme, login))
                    if scheme.eq_ignore_ascii_case("basic") && (!secrets.is_empty() || login.contains(':')) =>
                {
                    basic(login.trim_start())
                }
                _ => argument.value.clone(),
            };
            additions.push(Addition { place: Place::Header(argument.name.clone()), value, secrets });
        }
        additions
    }

    fn additions_of_grants(&self, url: &Url, headers: &[(String, String)]) -> Vec<Addition<'_>> {
        let mut additions = Vec::new();
        for secret in self.for_host {
            let is_in_argument = self.arguments.iter().any(|argument| holds(&argument.value, secret));
            if is_in_argument || self.placed.contains(&secret.name) {
                continue;
            }
            let Some(place) = first_place(secret) else { continue };
            let is_taken = match &place {
                Place::Header(name) => headers.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)),
                Place::Query(key) => url.query_pairs().any(|(other, _)| other == **key),
            };
            if is_taken {
                continue;
            }
            let value = match &place {
                Place::Header(name) if name == "authorization" => format!("Bearer {}", secret.placeholder),
                _ => secret.placeholder.clone(),
            };
            additions.push(Addition { place, value, secrets: vec![&secret.name] });
        }
        additions
    }
}

fn refuse_shared_places(additions: &[Addition], url: &Url) -> Result {
    let with_secrets: Vec<_> = additions.iter().filter(|addition| !addition.secrets.is_empty()).collect();
    for addition in &with_secrets {
        let rivals: Vec<_> = with_secrets.iter().filter(|other| other.place == addition.place).collect();
        if rivals.len() == 1 {
            continue;
        }
        let names: Vec<_> = rivals.iter().flat_map(|rival| rival.secrets.iter().copied()).collect();
        let place = match &addition.place {
            Place::Header(name) => format!("the header {name}"),
            Place::Query(key) => format!("the query parameter {key}"),
        };
        return Err(Error::new(format!(
            "The secrets {} would each go in {place} at {}, so nothing was sent. Ask the user to grant only one of \
             them for that host, or to give the others another place with `toolbay grant --in`.",
            names.join(" and "),
            host_and_port(url)
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(name: &str, places: &[&str]) -> Secret {
        let places = places.iter().map(ToString::to_string).collect();
        Secret { name: name.into(), placeholder: format!("<{name}>"), hosts: Vec::new(), places }
    }

    /// The query and the headers that a request ends up with. The secret `ELSEWHERE` is for another host.
    fn sent(for_host: &[Secret], lines: &[&str], placed: &[String], own: &[(&str, &str)]) -> Result<Vec<String>> {
        let arguments = header_arguments::parse(lines.iter().map(|line| format!("--header={line}")))?;
        let all = [for_host, &[secret("ELSEWHERE", &["header:authorization"])]].concat();
        let mut url = Url::parse("https://api.example/?own=1").unwrap();
        let mut headers = own.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Rule { arguments: &arguments, all: &all, for_host, placed }.apply(&mut url, &mut headers)?;
        let lines = headers.iter().map(|(name, value)| format!("{name}: {value}"));
        Ok(url.query().map(String::from).into_iter().chain(lines).collect())
    }

    #[test]
    fn each_secret_goes_in_its_first_place_outside_the_body() {
        let secrets = [
            secret("A", &["header:Authorization", "query:token"]),
            secret("B", &["body:key", "header:x-key"]),
            secret("C", &["query:key"]),
            secret("D", &["body:key"]),
        ];
        assert_eq!(
            sent(&secrets, &[], &[], &[]).unwrap(),
            ["own=1&key=%3CC%3E", "authorization: Bearer <A>", "x-key: <B>"]
        );
    }

    #[test]
    fn what_the_caller_placed_is_kept() {
        let secrets =
            [secret("A", &["header:authorization"]), secret("B", &["header:x-key"]), secret("C", &["query:own"])];
        let own = [("Authorization", "mine")];
        assert_eq!(sent(&secrets, &[], &["B".into()], &own).unwrap(), ["own=1", "Authorization: mine"]);
    }

    #[test]
    fn an_argument_has_the_last_word_and_keeps_to_its_secrets_hosts() {
        let lines =
            ["Authorization: token <A>", "Authorization: token <ELSEWHERE>", "X-Both: <A> <ELSEWHERE>", "X-V: 2"];
        let headers = sent(&[secret("A", &["header:x-key"])], &lines, &[], &[("Authorization", "mine")]).unwrap();
        assert_eq!(headers, ["own=1", "x-v: 2", "authorization: token <A>"]);
    }

    #[test]
    fn a_basic_login_is_encoded_unless_it_is_already() {
        let login = |line| sent(&[secret("A", &[])], &[line], &[], &[]).unwrap().remove(1);
        assert_eq!(login("Authorization: Basic <A>"), "authorization: Basic PEE+");
        assert_eq!(login("Authorization: basic a:b"), "authorization: Basic YTpi");
        assert_eq!(login("Authorization: Basic YTpi"), "authorization: Basic YTpi");
    }

    #[test]
    fn two_secrets_for_one_place_are_named() {
        let secrets = [secret("A", &["header:authorization"]), secret("B", &["header:Authorization"])];
        for lines in [&[][..], &["Authorization: token <A>"]] {
            assert!(sent(&secrets, lines, &[], &[]).unwrap_err().to_string().starts_with("The secrets A and B would"));
        }
        assert!(sent(&secrets, &["Authorization: Basic <A>:<B>"], &[], &[]).is_ok());
    }
}
