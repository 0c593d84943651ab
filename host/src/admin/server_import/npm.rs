//! Makes an npm server's plugin from its recipe and its entry.

use super::launch::NpmPackage;
use super::npm_reach::{check_certificates_are_verified, check_own_host, check_value};
use super::npm_settings::NpmSettings;
use super::options::CommandOption;
use super::replacement::Replacement;
use super::server::{ClientServer, Variables};
use super::tokens::is_name_of_token;
use crate::admin::recipe_offer::RecipeOffer;
use crate::admin::recipes::{self, Recipe};
use crate::admin::{known_packages, recipe_launch};
use crate::source::npm::{Location, NpmSource};
use crate::source::{Remote, Source};
use anyhow::{anyhow, bail, ensure};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::{Grant, Grants, quote};

pub async fn replacement(
    server: &ClientServer,
    package: &NpmPackage,
    arguments: &[String],
    variables: Variables,
) -> anyhow::Result<Replacement> {
    let name = package.name.as_str();
    let location = Location::Registry { name: name.into(), wanted: package.version.clone() };
    let source = Source::Remote(Remote::Npm(NpmSource { alias: None, location, bin: package.program.clone() }));
    let add = format!("toolbay add {}", quote(&source.to_string()));
    let then = "and delete its entry once the plugin works";
    let Some(recipe) = recipes::for_package(name) else {
        if let Some(why) = known_packages::why_it_cannot_work(name) {
            bail!(known_packages::with_alternative(why, name));
        }
        let flags = flags_to_fill_in(&variables, arguments);
        let mut reason = format!(
            "no recipe says which hosts {name} needs\nTo move it by hand, fill in and run this, {then}: {add}{flags}"
        );
        for token in variables.keys().filter(|name| is_name_of_token(name)) {
            reason += &format!("\nStore its token first: toolbay secret set {}", quote(token));
        }
        bail!(reason);
    };
    let replacement = with_recipe(recipe, source, server, arguments, variables).await;
    replacement
        .map_err(|why| anyhow!("{why:#}\nTo move it by hand, run this with the grants that it needs, {then}: {add}"))
}

/// Only names are shown, since any value could be a token.
fn flags_to_fill_in(variables: &Variables, arguments: &[String]) -> String {
    let mut flags = " --network HOST".to_owned();
    for name in variables.keys() {
        if is_name_of_token(name) {
            flags += &format!(" --secret {}", quote(&format!("{name}@HOST")));
        } else {
            flags += &format!(" --env {}", quote(&format!("{name}=VALUE")));
        }
    }
    if !arguments.is_empty() {
        flags += " -- ARGUMENT...";
    }
    flags
}

async fn with_recipe(
    recipe: &'static Recipe,
    source: Source,
    server: &ClientServer,
    arguments: &[String],
    variables: Variables,
) -> anyhow::Result<Replacement> {
    let mut shared = server.variables_in_file()?;
    shared.retain(|name, _| !variables.contains_key(name));
    let mut settings = NpmSettings::new(recipe);
    settings.take_variables(&variables)?;
    settings.take_shared_variables(&shared)?;
    settings.take_arguments(arguments, &server.references)?;
    settings.take_inherited_variables(server.client())?;

    let mut plugin = Replacement::new(source, &recipe.name);
    plugin.dynamic = recipe.dynamic;
    plugin.args = arguments_with_recipe(recipe, &settings.args)?;
    plugin.grants = grants(recipe, &settings)?;
    check_reach(recipe, &settings, &plugin.grants).await?;
    plugin.note_variables_left_out(&settings.variables_left_out.iter().map(String::as_str).collect::<Vec<_>>());
    if !settings.copied.is_empty() {
        plugin.notes.push(format!("These keep the values that they have now: {}.", settings.copied.join(", ")));
    }
    if server.entry["cwd"].is_string() {
        plugin.notes.push("It does not get its working folder, or any .env file there.".into());
    }
    plugin.secrets = settings.secrets;
    Ok(plugin)
}

/// The recipe's hosts and secrets are right only for the way in which the recipe starts the server.
fn arguments_with_recipe(recipe: &Recipe, given: &[String]) -> anyhow::Result<Vec<String>> {
    let arguments = recipe_launch::arguments(recipe, given)?;
    let words: Vec<_> = arguments.iter().flat_map(|argument| argument.splitn(2, '=')).collect();
    let has_all = recipe.args.iter().flat_map(|argument| argument.splitn(2, '=')).all(|word| words.contains(&word));
    ensure!(has_all, "its recipe is for the arguments {}, and it has others", recipe.args.join(" "));
    Ok(arguments)
}

fn grants(recipe: &Recipe, settings: &NpmSettings) -> anyhow::Result<Vec<Grant>> {
    let held = Grants { env: settings.env.clone().into_iter().collect(), ..Grants::default() };
    let mut offer = RecipeOffer::new(recipe, &held, &[])?;
    let lacks_secret = |name: &&String| !offer.is_optional(name) && !settings.secrets.contains_key(*name);
    if let Some(name) = offer.needs.env.keys().chain(offer.needs.secrets.keys().filter(lacks_secret)).next() {
        bail!("its recipe needs {name}, which its entry does not give");
    }
    offer.stored_secrets = settings.secrets.keys().cloned().collect();
    let mut grants = offer.grants()?;
    for name in settings.secrets.keys() {
        ensure!(offer.needs.secrets.contains_key(name), "its recipe has no host for {name}, as it is set up");
    }
    grants.extend(held.env.iter().map(|(name, value)| Grant::Env { name: name.clone(), value: value.clone() }));
    grants.extend(recipe_launch::fixed_variables(recipe, &held));
    Ok(grants)
}

async fn check_reach(recipe: &Recipe, settings: &NpmSettings, grants: &[Grant]) -> anyhow::Result<()> {
    let mut network: Vec<Rule> = Vec::new();
    for grant in grants {
        if let Grant::Network(host) = grant {
            network.push(host.value.clone());
        }
    }
    for (name, value) in &settings.env {
        check_value(name, value, &network)?;
        check_certificates_are_verified(name, value)?;
    }
    for argument in &settings.args {
        match CommandOption::parse(argument) {
            Some(option) => {
                check_value(&option.name, option.attached.as_deref().unwrap_or_default(), &network)?;
                check_certificates_are_verified(&option.name, option.attached.as_deref().unwrap_or("true"))?;
            }
            None => check_value("one of its arguments", argument, &network)?,
        }
    }
    let usual: Vec<Rule> = recipe.network.iter().filter_map(|host| host.parse().ok()).collect();
    for rule in network.iter().filter(|rule| !usual.contains(rule)) {
        check_own_host(rule).await?;
    }
    Ok(())
}
