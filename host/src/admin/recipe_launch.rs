//! The part of a recipe that grants nothing, and so always applies: how its server is started.

use super::recipes::Recipe;
use anyhow::bail;
use std::collections::BTreeMap;
use toolbay_sandbox::secrets::placeholder_of;
use toolbay_sandbox::{Grant, Grants, expand_variables};

/// The operator's arguments, with those of the recipe that they lack.
///
/// The recipe's first words, such as a subcommand, go before the operator's. Its flags go after them.
pub fn arguments(recipe: &Recipe, given: &[String]) -> anyhow::Result<Vec<String>> {
    let first_flag = recipe.args.iter().position(|argument| is_flag(argument)).unwrap_or(recipe.args.len());
    let (words, flags) = recipe.args.split_at(first_flag);
    if let Some(usage) = &recipe.usage
        && given.iter().all(|argument| recipe.args.contains(argument))
    {
        bail!("{} needs arguments; end the command with: -- {usage}", recipe.package);
    }
    let mut arguments: Vec<_> = words.iter().filter(|word| !given.contains(word)).cloned().collect();
    arguments.extend_from_slice(given);
    for flag_with_values in flags.chunk_by(|_, next| !is_flag(next)) {
        let name = flag_name(&flag_with_values[0]);
        if !given.iter().any(|argument| flag_name(argument) == name) {
            arguments.extend_from_slice(flag_with_values);
        }
    }
    Ok(arguments)
}

fn is_flag(argument: &str) -> bool {
    argument.starts_with('-')
}

fn flag_name(argument: &str) -> &str {
    argument.split_once('=').map_or(argument, |(name, _)| name)
}

/// The variables that the recipe has values for, apart from those that the plugin has already.
pub fn fixed_variables(recipe: &Recipe, held: &Grants) -> Vec<Grant> {
    let mut grants = Vec::new();
    for (name, variable) in &recipe.env {
        if let Some(value) = &variable.value
            && !held.sets_variable(name)
        {
            grants.push(Grant::Env { name: name.clone(), value: value.clone() });
        }
    }
    grants
}

/// An environment in which the server starts and lists its tools, and which holds nothing of the operator's.
pub fn stand_ins(recipe: &Recipe) -> BTreeMap<String, String> {
    let mut secrets = Vec::new();
    for (name, secret) in recipe.secrets.iter().filter(|(_, secret)| secret.required) {
        secrets.push((name.clone(), secret.stand_in.clone().unwrap_or_else(|| placeholder_of(name))));
    }
    let mut environment = BTreeMap::new();
    for (name, variable) in &recipe.env {
        let value = match (&variable.value, &variable.stand_in) {
            (Some(value), _) => expand_variables(value, &secrets),
            (None, Some(stand_in)) => stand_in.clone(),
            (None, None) if !variable.required => continue,
            (None, None) if recipe.network.contains(&format!("${{{name}}}")) => "https://example.invalid".into(),
            (None, None) => "example".into(),
        };
        environment.insert(name.clone(), value);
    }
    environment.extend(secrets);
    environment
}
