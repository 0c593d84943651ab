//! Tells the model which hosts it has, and for which of them it need not find credentials.

use toolbay_sdk::bindings::toolbay::plugin::grants;
use toolbay_sdk::http::Response;
use toolbay_sdk::{Value, json};
use web_api::credentials::{is_attached, secrets_for};

/// Clients cut a long description, so it names only this many hosts in each list.
const MAX_HOSTS: usize = 25;
const UNAUTHORIZED: u16 = 401;

/// The `description` of a tool that does what `purpose` says.
pub fn describe(purpose: &str) -> Value {
    let mut description = purpose.to_owned();
    let mut hosts = grants::hosts();
    hosts.retain(|host| !host.starts_with("tcp://"));
    if !hosts.is_empty() {
        description += &format!(" Granted hosts: {}.", list(&hosts));
    }
    let mut signed_in = Vec::new();
    let mut for_bodies = Vec::new();
    for secret in grants::secrets() {
        if is_attached(&secret) {
            signed_in.extend(secret.hosts);
        } else if let Some(field) = secret.places.iter().find_map(|place| place.strip_prefix("body:")) {
            let hosts = list(&secret.hosts);
            for_bodies
                .push(format!(" To sign in at {hosts}, send {} as the body's field {field}.", secret.placeholder));
        }
    }
    signed_in.sort();
    signed_in.dedup();
    if !signed_in.is_empty() {
        description += &format!(" Credentials are added for you at {}.", list(&signed_in));
    }
    description.extend(for_bodies);
    json!({"description": description})
}

/// The note for a host that wants a credential and has been granted none.
pub fn how_to_sign_in(response: &Response) -> Option<String> {
    if response.status != UNAUTHORIZED || !secrets_for(&response.url).is_empty() {
        return None;
    }
    let origin = response.url.origin().ascii_serialization();
    let host = origin.strip_prefix("https://").unwrap_or(&origin);
    let advice = web_api::how_to_grant(&["--secret", &format!("NAME@{host}")]);
    Some(format!("No secret is granted for {host}.\n{advice}\nThen `toolbay secret set NAME` stores its value."))
}

fn list(hosts: &[String]) -> String {
    if hosts.len() <= MAX_HOSTS {
        return hosts.join(", ");
    }
    format!("{} and {} more", hosts[..MAX_HOSTS].join(", "), hosts.len() - MAX_HOSTS)
}
