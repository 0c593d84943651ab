//! Asks which of a plugin's needs to grant. Enter always means no.

use super::prompt::{ask, confirm};
use super::review_text::visible;
use super::terminal::note;
use crate::admin::add::PendingAdd;
use crate::admin::grants::existing_folder_spelling;
use crate::admin::recipe_offer::RecipeOffer;
use crate::admin::secrets;
use crate::config::parse_grant::{self, InvalidGrant};
use crate::config::{ConfigSource, UserFolders};
use std::collections::BTreeSet;
use std::io;
use toolbay_sandbox::{Grant, SecretGrant, SecretNeed};

/// The questions about one plugin, and the grants that the answers have chosen so far.
struct Interview<'a> {
    plugin: &'a str,
    pending: &'a PendingAdd,
    user_folders: &'a UserFolders,
    chosen: Vec<Grant>,
}

pub async fn ask_for_grants(
    plugin: &str,
    pending: &PendingAdd,
    config_source: &ConfigSource,
    tenant: &str,
) -> anyhow::Result<Vec<Grant>> {
    let user_folders = &config_source.user_folders;
    let needs = pending.missing_needs()?;
    let mut interview = Interview { plugin, pending, user_folders, chosen: Vec::new() };
    if needs.read.is_some() {
        interview.ask_for_folders("read", Grant::Read)?;
    }
    if needs.write.is_some() {
        interview.ask_for_folders("read and change", Grant::Write)?;
    }
    for name in needs.env.keys() {
        interview.ask_for_variable(name)?;
    }
    for host in &needs.network {
        if host == "*" {
            interview.ask_for_hosts("A host")?;
        } else if host == "tcp://*:*" {
            interview.ask_for_hosts("A tcp://HOST:PORT")?;
        } else {
            interview.ask_whether(&format!("connect to {host}"), parse_grant::network(host))?;
        }
    }
    if let Some(size) = &needs.storage {
        interview.ask_whether(&format!("store up to {size}"), parse_grant::storage(size))?;
    }
    for feature in &needs.client {
        interview.ask_whether(&format!("ask your client for {feature}"), parse_grant::client(feature))?;
    }
    for (name, need) in &needs.secrets {
        let which =
            if secrets::is_stored(config_source, tenant, name).await { "your stored secret" } else { "the secret" };
        let action = describe_use(&format!("{which} {name}"), need);
        interview.ask_whether(&action, parse_grant::declared_secret(name, need))?;
    }
    for terms in pending.missing_terms()? {
        let SecretGrant { name, places, reveal, .. } = &terms.grant;
        let action = if *reveal {
            format!("READ the secret {name}, and so pass it to anyone")
        } else {
            let places: Vec<_> = places.iter().map(|place| place.text.as_str()).collect();
            format!("have the secret {name} sent in {}", places.join(", "))
        };
        interview.ask_whether(&action, Ok(Grant::Secret(terms.grant)))?;
    }
    Ok(interview.chosen)
}

/// Asks for each variable that an accepted recipe requires.
pub fn ask_for_recipe_variables(
    plugin: &str,
    pending: &PendingAdd,
    offer: &RecipeOffer,
    user_folders: &UserFolders,
) -> io::Result<Vec<Grant>> {
    let mut interview = Interview { plugin, pending, user_folders, chosen: Vec::new() };
    for (name, description) in &offer.needs.env {
        note(&format!("{name}: {description}"));
        interview.ask_for_variable(name)?;
    }
    Ok(interview.chosen)
}

/// Asks for the value of each secret that has none yet, among its grants and those of an accepted recipe.
pub async fn ask_for_secrets(pending: &PendingAdd, recipe: Option<&RecipeOffer>) -> anyhow::Result<()> {
    let mut names = BTreeSet::new();
    for grant in pending.grants() {
        if let Grant::Secret(secret) = grant {
            names.insert(&secret.name);
        }
    }
    names.extend(recipe.iter().flat_map(|offer| offer.needs.secrets.keys()));
    for name in names {
        let Some(stored_name) = pending.stored_name_of(name)? else { continue };
        if pending.has_stored_value(&stored_name).await {
            continue;
        }
        if let Some(secret) = recipe.and_then(|offer| offer.recipe.secrets.get(name)) {
            note(&format!("{stored_name}: {}", visible(&secret.description)));
        }
        let is_optional = recipe.is_some_and(|offer| offer.needs.secrets.contains_key(name) && offer.is_optional(name));
        ask_for_value(pending, &stored_name, if is_optional { "do without" } else { "set it later" }).await?;
    }
    Ok(())
}

/// Stores the value, and returns whether one was given. `otherwise` says what Enter means.
pub async fn ask_for_value(pending: &PendingAdd, stored_name: &str, otherwise: &str) -> anyhow::Result<bool> {
    let value = rpassword::prompt_password(format!("Value of {stored_name}, or Enter to {otherwise}: "))?;
    if value.trim().is_empty() {
        return Ok(false);
    }
    pending.store_value(stored_name, &value).await?;
    Ok(true)
}

impl Interview<'_> {
    fn ask_for_folders(&mut self, verb: &str, make_grant: fn(String) -> Grant) -> io::Result<()> {
        loop {
            let answer = ask(&format!("A folder that {} may {verb}, or Enter for no more:", self.plugin))?;
            if answer.is_empty() {
                return Ok(());
            }
            let folder = existing_folder_spelling(&unquoted(answer), self.user_folders);
            if let Some(grant) = self.allowed(folder.map(make_grant)) {
                self.chosen.push(grant);
            }
        }
    }

    fn ask_for_hosts(&mut self, kind: &str) -> io::Result<()> {
        loop {
            let answer = ask(&format!("{kind} that {} may connect to, or Enter for no more:", self.plugin))?;
            if answer.is_empty() {
                return Ok(());
            }
            let host = parse_grant::network(&unquoted(answer)).map_err(InvalidGrant::cannot_grant);
            if let Some(grant) = self.allowed(host) {
                self.chosen.push(grant);
            }
        }
    }

    fn ask_for_variable(&mut self, name: &str) -> io::Result<()> {
        loop {
            let value = ask(&format!("A value for {}, which is no secret, or Enter for none:", visible(name)))?;
            if value.is_empty() {
                return Ok(());
            }
            if let Some(grant) = self.allowed(Ok(Grant::Env { name: name.into(), value })) {
                self.chosen.push(grant);
                return Ok(());
            }
        }
    }

    /// `action` continues "Let PLUGIN".
    fn ask_whether(&mut self, action: &str, grant: Result<Grant, InvalidGrant>) -> io::Result<()> {
        if let Some(grant) = self.allowed(grant.map_err(InvalidGrant::cannot_grant))
            && confirm(&format!("Let {} {}?", self.plugin, visible(action)))?
        {
            self.chosen.push(grant);
        }
        Ok(())
    }

    /// Returns the grant if the config would take it, and otherwise says why not.
    fn allowed(&self, grant: anyhow::Result<Grant>) -> Option<Grant> {
        let error = match grant {
            Ok(grant) => match self.pending.check_grant(&grant) {
                Ok(()) => return Some(grant),
                Err(error) => error,
            },
            Err(error) => error,
        };
        note(&format!("error: {error:#}"));
        None
    }
}

/// A folder that is dragged into a terminal arrives quoted for a shell.
fn unquoted(answer: String) -> String {
    match shlex::split(&answer) {
        Some(words) if cfg!(unix) && words.len() == 1 => words.concat(),
        _ => answer,
    }
}

fn describe_use(secret: &str, need: &SecretNeed) -> String {
    let mut action = if need.reveal {
        format!("READ {secret}, and so pass it to anyone")
    } else {
        format!("have {secret} sent to {}", need.hosts.join(", "))
    };
    if !need.places.is_empty() {
        action += &format!(", in {}", need.places.join(", "));
    }
    action
}
