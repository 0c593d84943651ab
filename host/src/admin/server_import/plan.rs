//! Decides whether a server moves, and what it becomes.

use super::client_rules::ClientRules;
use super::existing::{Successor, find_successor};
use super::launch::{Launch, Program};
use super::remote_entry::RemoteEntry;
use super::replacement::{Replacement, SecretValue};
use super::restrictions::Restrictions;
use super::server::ClientServer;
use super::standard::ReferenceServer;
use super::{npm, remote};
use crate::admin::clients::entry::Entry;
use crate::config::ConfigSource;
use anyhow::{bail, ensure};
use std::collections::BTreeSet;

pub struct Verdict {
    pub server: ClientServer,
    pub fate: Fate,
}

pub enum Fate {
    Moves(Box<Move>),
    /// The reason. Any further lines say how to move it by hand.
    Stays(String),
}

pub struct Move {
    pub successor: Successor,
    pub replacement: Replacement,
}

/// Judges a client's servers, one after the other.
pub struct Planner<'a> {
    pub config_source: &'a ConfigSource,
    pub rules: &'a ClientRules<'a>,
    /// Whether there is a person to type a token that only the client has.
    pub can_ask: bool,
    /// The names of the new plugins so far.
    pub reserved: BTreeSet<String>,
}

impl Planner<'_> {
    pub async fn judge(&mut self, server: ClientServer) -> Verdict {
        let fate = match self.plan_move(&server).await {
            Ok(planned) => Fate::Moves(Box::new(planned)),
            Err(reason) => Fate::Stays(format!("{reason:#}")),
        };
        Verdict { server, fate }
    }

    async fn plan_move(&mut self, server: &ClientServer) -> anyhow::Result<Move> {
        self.check_place(server)?;
        let mut replacement = replacement_of(server).await?;
        let mut restrictions = Restrictions::of_entry(&server.entry)?;
        self.rules.apply(&server.name, &mut restrictions)?;
        ensure!(!restrictions.excludes_every_tool(), "all of its tools are switched off");
        ensure!(
            !(replacement.dynamic && restrictions.limits_tools()),
            "the client limits its tools, and those change as it runs, so no list of them could be right"
        );
        replacement.restrictions = restrictions;
        for (name, value) in &replacement.secrets {
            ensure!(
                self.can_ask || *value != SecretValue::ToBeTyped,
                "the client keeps the value of {name} to itself\nTo type it, run this at a terminal, without --yes"
            );
        }
        let successor = find_successor(self.config_source, &server.name, &replacement, &self.reserved).await?;
        self.reserved.insert(successor.plugin.clone());
        Ok(Move { successor, replacement })
    }

    /// Checks all that does not depend on what the server is.
    fn check_place(&self, server: &ClientServer) -> anyhow::Result<()> {
        let entry = Entry(&server.entry);
        ensure!(server.entry.is_object(), "its entry is not an object");
        ensure!(!entry.starts_toolbay(), "it is Toolbay itself");
        ensure!(server.project.is_none(), "it is for one project, and a plugin would be there in all of them");
        ensure!(!entry.is_switched_off(), "it is switched off");
        self.rules.check_is_on(&server.name)?;
        let section = server.client().section();
        let files = self.rules.settings.iter().filter(|file| file.values[section].get(&server.name).is_some());
        ensure!(files.count() == 1, "the client joins its entries from several files\nTo move it, keep it in one");
        Ok(())
    }
}

async fn replacement_of(server: &ClientServer) -> anyhow::Result<Replacement> {
    if Entry(&server.entry).is_remote() {
        let replacement = RemoteEntry::of_url(server).and_then(|entry| remote::replacement(server, entry));
        return replacement.map_err(remote::with_advice);
    }
    let launch = Launch::parse(server.words()?)?;
    let mut variables = server.variables()?;
    for (name, value) in &launch.assignments {
        variables.insert(name.clone(), server.references.read(value));
    }
    if let Some(reference_server) = ReferenceServer::started_by(&launch.program) {
        let mut with_file = server.variables_in_file()?;
        with_file.extend(variables);
        return reference_server.replacement(server, &launch, with_file);
    }
    if let Some(entry) = RemoteEntry::of_bridge(server, &launch, &variables).map_err(remote::with_advice)? {
        return remote::replacement(server, entry).map_err(remote::with_advice);
    }
    match &launch.program {
        Program::Npm(package) => npm::replacement(server, package, &launch.arguments, variables).await,
        other => bail!(other.why_it_stays()),
    }
}
