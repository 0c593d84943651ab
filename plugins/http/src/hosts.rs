//! Tells the model which hosts it has, and for which of them it need not find credentials.

use toolbay_sdk::bindings::toolbay::plugin::grants;
use toolbay_sdk::{Value, json};
use web_api::credentials::is_attached;

/// Clients cut a long description, so it names only this many hosts in each list.
const MAX_HOSTS: usize = 25;

/// The `description` of a tool that does what `purpose` says.
pub fn describe(purpose: &str) -> Value {
    let mut description = purpose.to_owned();
    let hosts = grants::hosts();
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

fn list(hosts: &[String]) -> String {
    if hosts.len() <= MAX_HOSTS {
        return hosts.join(", ");
    }
    format!("{} and {} more", hosts[..MAX_HOSTS].join(", "), hosts.len() - MAX_HOSTS)
}
