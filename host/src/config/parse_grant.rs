//! Makes a [`Grant`] from text, as a flag or a plugin's manifest gives it.

use super::values::{Range, Size, Variable};
use anyhow::ensure;
use std::fmt;
use std::str::FromStr;
use toolbay_sandbox::secrets::Place;
use toolbay_sandbox::{Grant, SecretGrant, SecretNeed, Spelled};

/// Text that names no grant. It displays as the reason alone, since each command words the rest in its own way.
#[derive(Debug, PartialEq)]
pub struct InvalidGrant {
    /// What was asked for, in the words that a [`Grant`] displays with.
    pub wanted: String,
    pub reason: String,
}

impl fmt::Display for InvalidGrant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for InvalidGrant {}

impl InvalidGrant {
    /// The error for an attempt to put it in the config.
    pub fn cannot_grant(self) -> anyhow::Error {
        anyhow::anyhow!("cannot grant {}: {}", self.wanted, self.reason)
    }
}

/// `kind` is what comes before `text` where the grant is described.
fn parse<T: FromStr<Err = String>>(kind: &str, text: &str) -> Result<T, InvalidGrant> {
    text.parse().map_err(|reason| InvalidGrant { wanted: format!("{kind} {text}"), reason })
}

pub fn network(host: &str) -> Result<Grant, InvalidGrant> {
    Ok(Grant::Network(parse("network", host)?))
}

pub fn private_network(range: &str) -> Result<Grant, InvalidGrant> {
    let range: Spelled<Range> = parse("private-network", range)?;
    Ok(Grant::PrivateNetwork(range.map(|range| range.0)))
}

/// An empty size stands for the quota that the plugin has, or else for the default.
pub fn storage(size: &str) -> Result<Grant, InvalidGrant> {
    if size.is_empty() {
        return Ok(Grant::Storage(None));
    }
    let size: Spelled<Size> = parse("storage", size)?;
    Ok(Grant::Storage(Some(size.map(|size| size.0))))
}

pub fn client(feature: &str) -> Result<Grant, InvalidGrant> {
    Ok(Grant::Client(parse("client", feature)?))
}

/// A secret as a flag names it, with one host or none.
pub fn secret(name: &str, host: Option<&str>) -> Result<SecretGrant, InvalidGrant> {
    let mut secret = SecretGrant { name: name.into(), ..SecretGrant::default() };
    if let Some(host) = host {
        secret.hosts.push(parse(&format!("secret {name} for"), host)?);
    }
    Ok(secret)
}

pub fn place(secret: &str, place: &str) -> Result<Spelled<Place>, InvalidGrant> {
    parse(&format!("secret {secret} in"), place)
}

/// A secret on all the terms that a plugin's manifest asks for.
pub fn declared_secret(name: &str, need: &SecretNeed) -> Result<Grant, InvalidGrant> {
    let invalid = |reason| {
        let terms = if need.reveal { ", revealed".into() } else { format!(" for {}", need.hosts.join(", ")) };
        InvalidGrant { wanted: format!("secret {name}{terms}"), reason }
    };
    let mut secret = SecretGrant { name: name.into(), reveal: need.reveal, ..SecretGrant::default() };
    for host in &need.hosts {
        secret.hosts.push(host.parse().map_err(invalid)?);
    }
    for place in &need.places {
        secret.places.push(place.parse().map_err(invalid)?);
    }
    Ok(Grant::Secret(secret))
}

/// A name is checked only when it is granted, so that a bad one can still be revoked from a config.
pub(super) fn variable_name(name: &str) -> anyhow::Result<Variable> {
    name.parse().map_err(anyhow::Error::msg)
}

/// The name of a secret that is complete enough to grant. Places alone can only be added to one that `is_held`.
pub(super) fn grantable_secret_name(secret: &SecretGrant, is_held: bool) -> anyhow::Result<Variable> {
    let name = variable_name(&secret.name)?;
    ensure!(
        secret.reveal || !secret.hosts.is_empty() || (is_held && !secret.places.is_empty()),
        "say where it may be sent, as in --secret {}@api.example.com",
        secret.name
    );
    Ok(name)
}
