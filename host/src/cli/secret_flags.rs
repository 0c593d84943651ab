//! `--secret`, and the flags that belong to one. They are read by hand, since their order says which.

use crate::config::parse_grant;
use anyhow::{bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};
use toolbay_sandbox::SecretGrant;

const SECRET: &str = "secret";
const PLACE: &str = "in";
const REVEAL: &str = "reveal";

/// Each flag's value, with its position on the command line.
pub struct SecretFlags {
    secrets: Vec<(usize, String)>,
    places: Vec<(usize, String)>,
    reveals: Vec<(usize, String)>,
}

impl clap::Args for SecretFlags {
    fn augment_args(command: Command) -> Command {
        let flag =
            |name: &'static str, help: &'static str| Arg::new(name).long(name).action(ArgAction::Append).help(help);
        let place_help = "Where in a request the --secret before it may go: header:NAME, query:KEY or body:FIELD \
                          [default: header:Authorization]";
        let reveal_help = "Show the plugin the value of the --secret before it, which it can then pass to anyone";
        command
            .arg(flag(SECRET, "A secret, and a host that it may be sent to").value_name("NAME@HOST"))
            .arg(flag(PLACE, place_help).value_name("PLACE"))
            .arg(flag(REVEAL, reveal_help).num_args(0).default_missing_value("true"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SecretFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let with_positions = |name| {
            let positions = matches.indices_of(name).into_iter().flatten();
            positions.zip(matches.get_many::<String>(name).into_iter().flatten().cloned()).collect()
        };
        Ok(Self { secrets: with_positions(SECRET), places: with_positions(PLACE), reveals: with_positions(REVEAL) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl SecretFlags {
    pub fn parse(&self) -> anyhow::Result<Vec<SecretGrant>> {
        let mut secrets = Vec::new();
        for (_, text) in &self.secrets {
            secrets.push(parse_secret(text)?);
        }
        for (position, text) in &self.places {
            let owner = self.owner(&secrets, *position, PLACE)?;
            let place = parse_grant::place(&secrets[owner].name, text)?;
            secrets[owner].places.push(place);
        }
        for (position, _) in &self.reveals {
            let owner = self.owner(&secrets, *position, REVEAL)?;
            secrets[owner].reveal = true;
        }
        Ok(merged(secrets))
    }

    /// The index of the `--secret` that the flag at `position` belongs to.
    fn owner(&self, secrets: &[SecretGrant], position: usize, flag: &str) -> anyhow::Result<usize> {
        if let Some(index) = self.secrets.iter().rposition(|(own_position, _)| *own_position < position) {
            return Ok(index);
        }
        match secrets {
            [first, others @ ..] if others.iter().all(|other| other.name == first.name) => Ok(0),
            _ => bail!("--{flag} belongs to the --secret before it, and there is none; put --secret NAME@HOST first"),
        }
    }
}

fn parse_secret(text: &str) -> anyhow::Result<SecretGrant> {
    ensure!(
        !text.contains('='),
        "a secret's value never goes on the command line; use --secret NAME@HOST and `toolbay secret set NAME`"
    );
    Ok(match text.split_once('@') {
        Some((name, host)) => parse_grant::secret(name, Some(host))?,
        None => parse_grant::secret(text, None)?,
    })
}

/// A secret's places hold for all of its hosts, so the flags that give one secret several hosts are one grant.
fn merged(secrets: Vec<SecretGrant>) -> Vec<SecretGrant> {
    let mut merged: Vec<SecretGrant> = Vec::new();
    for secret in secrets {
        let is_same = |earlier: &&mut SecretGrant| {
            earlier.name == secret.name && !earlier.hosts.is_empty() && !secret.hosts.is_empty()
        };
        let Some(earlier) = merged.iter_mut().find(is_same) else {
            merged.push(secret);
            continue;
        };
        earlier.hosts.extend(secret.hosts);
        earlier.places.extend(secret.places);
        earlier.reveal |= secret.reveal;
    }
    merged
}
