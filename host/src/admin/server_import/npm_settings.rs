//! Sorts an npm server's variables and arguments into secrets, and what may be written in the config.
//!
//! The recipe says which is which. Whatever it does not know, and may be a token, makes the server stay.

use super::options::{CommandOption, Words};
use super::reference::{Given, Origin, References};
use super::replacement::SecretValue;
use super::server::Variables;
use super::tokens::{carries_credential, has_token_shape, is_name_of_token, may_be_token};
use crate::admin::arguments::variable_name;
use crate::admin::clients::client::Client;
use crate::admin::clients::variables::is_about_connections;
use crate::admin::recipes::Recipe;
use crate::config::values::Variable;
use anyhow::{Context, anyhow, bail, ensure};
use regex::{Captures, Regex};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use toolbay_sandbox::secrets::placeholder_of;

/// People set these so that the client can start Node at all.
const NODE_VARIABLES: [&str; 12] = [
    "PATH",
    "HOME",
    "APPDATA",
    "LOCALAPPDATA",
    "USERPROFILE",
    "SYSTEMROOT",
    "PROGRAMFILES",
    "COMSPEC",
    "NODE_PATH",
    "NODE_OPTIONS",
    "NODE_NO_WARNINGS",
    "NVM_DIR",
];
/// An option of one of these names is for the token of a server that has only one.
const OPTIONS_FOR_ANY_TOKEN: [&str; 8] =
    ["API_KEY", "APIKEY", "KEY", "TOKEN", "ACCESS_TOKEN", "API_TOKEN", "AUTH_TOKEN", "PAT"];

pub struct NpmSettings {
    recipe: &'static Recipe,
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretValue>,
    /// `${NAME}` stands where a token was.
    pub args: Vec<String>,
    pub variables_left_out: Vec<String>,
    /// The variables and secrets that referred to something, and now have a copy of its value.
    pub copied: Vec<String>,
}

impl NpmSettings {
    pub fn new(recipe: &'static Recipe) -> Self {
        Self {
            recipe,
            env: BTreeMap::new(),
            secrets: BTreeMap::new(),
            args: Vec::new(),
            variables_left_out: Vec::new(),
            copied: Vec::new(),
        }
    }

    pub fn take_variables(&mut self, variables: &Variables) -> anyhow::Result<()> {
        variables.iter().try_for_each(|(name, given)| self.take_variable(name, given))
    }

    /// An `envFile` is often shared, so a token in it that the recipe does not know is another program's.
    pub fn take_shared_variables(&mut self, variables: &Variables) -> anyhow::Result<()> {
        for (name, given) in variables {
            let is_known = self.recipe.env.contains_key(name) || self.recipe.secrets.contains_key(name);
            if !is_known && may_be_token(name, given.value()?) {
                self.variables_left_out.push(name.clone());
            } else {
                self.take_variable(name, given)?;
            }
        }
        Ok(())
    }

    /// Takes what the recipe knows, the entry lacks, and the server gets from the client's own environment.
    pub fn take_inherited_variables(&mut self, client: Client) -> anyhow::Result<()> {
        let recipe = self.recipe;
        for name in recipe.env.keys().chain(recipe.secrets.keys()) {
            let secret = self.secret_in_variable(name);
            // Gemini CLI withholds only what looks like a secret.
            let is_passed_on = client.passes_on_variables() || (client == Client::Gemini && secret.is_none());
            let is_given =
                self.env.contains_key(name) || secret.is_some_and(|secret| self.secrets.contains_key(secret));
            let inherited = Given::variable(name);
            if is_passed_on && !is_given && inherited.value().is_ok_and(|value| !value.is_empty()) {
                self.take_variable(name, &inherited)?;
            }
        }
        Ok(())
    }

    fn take_variable(&mut self, name: &str, given: &Given) -> anyhow::Result<()> {
        if let Some(secret) = self.secret_in_variable(name) {
            return self.take_secret(secret, given);
        }
        let capitals = name.to_uppercase();
        ensure!(capitals != "NPM_CONFIG_REGISTRY", "its package comes from a registry of its own");
        let is_for_toolbay = is_about_connections(name) && given.origin == Origin::Variable(name.into());
        if NODE_VARIABLES.contains(&capitals.as_str()) || capitals.starts_with("NPM_CONFIG_") || is_for_toolbay {
            self.variables_left_out.push(name.into());
            return Ok(());
        }
        name.parse::<Variable>().ok().context("one of its variables has a name that Toolbay's config does not take")?;

        let value = given.value().with_context(|| format!("the value of {name} is not known"))?;
        if let Some(headers) = self.take_token_in_headers(value)? {
            self.env.insert(name.into(), headers);
            return Ok(());
        }
        let is_doubtful = if self.recipe.env.contains_key(name) {
            carries_credential(value)
        } else {
            given.origin != Origin::Written || may_be_token(name, value)
        };
        if is_doubtful {
            return Err(unknown_token(name));
        }
        if given.origin != Origin::Written {
            self.copied.push(name.into());
        }
        self.env.insert(name.into(), value.into());
        Ok(())
    }

    /// The secret that a variable holds. A recipe may have the variable only stand for a secret of another name.
    fn secret_in_variable(&self, variable: &str) -> Option<&'static str> {
        let fixed_value = self.recipe.env.get(variable).and_then(|variable| variable.value.clone());
        let mut secrets = self.recipe.secrets.keys().map(String::as_str);
        secrets.find(|secret| *secret == variable || fixed_value == Some(reference_to(secret)))
    }

    fn only_secret(&self) -> Option<&'static str> {
        let secrets = &self.recipe.secrets;
        if secrets.len() == 1 { secrets.keys().next().map(String::as_str) } else { None }
    }

    fn take_secret(&mut self, name: &str, given: &Given) -> anyhow::Result<()> {
        let value = SecretValue::of(given).with_context(|| format!("the value of {name} is not known"))?;
        let Some(value) = value else { return Ok(()) };
        if given.origin == Origin::Composed {
            self.copied.push(name.into());
        }
        let earlier = self.secrets.insert(name.into(), value.clone());
        ensure!(earlier.is_none_or(|earlier| earlier == value), "its entry gives two values for {name}");
        Ok(())
    }

    /// Notion's server takes its headers as JSON. This gives them with a placeholder, if `value` is such a thing.
    fn take_token_in_headers(&mut self, value: &str) -> anyhow::Result<Option<String>> {
        let Some(secret) = self.only_secret() else { return Ok(None) };
        let Ok(mut headers) = serde_json::from_str::<Map<String, Value>>(value) else { return Ok(None) };
        let authorization = headers.shift_remove("Authorization").unwrap_or_default();
        let Some(token) = authorization.as_str().and_then(|text| text.strip_prefix("Bearer ")) else { return Ok(None) };
        if headers.iter().any(|(name, value)| may_be_token(name, &value.to_string())) {
            return Ok(None);
        }
        self.take_secret(secret, &Given::written(token))?;
        headers.insert("Authorization".into(), format!("Bearer {}", placeholder_of(secret)).into());
        Ok(Some(Value::Object(headers).to_string()))
    }

    pub fn take_arguments(&mut self, arguments: &[String], references: &References) -> anyhow::Result<()> {
        let mut words = Words::from(arguments.to_vec());
        while let Some(word) = words.pop_front() {
            let Some(option) = CommandOption::parse(&word) else {
                self.args.push(plain_argument("", &references.read(&word))?);
                continue;
            };
            ensure!(option.has_plain_name(), "one of its options may hold a token");
            let has_next_value =
                is_name_of_token(&option.name) && words.front().is_some_and(|next| !next.starts_with('-'));
            if option.attached.is_none() && !has_next_value {
                self.args.push(word);
                continue;
            }
            let given = references.read(&option.value(&mut words)?);
            let value = match self.secret_in_option(&option.name) {
                Some(secret) => {
                    self.take_secret(secret, &given)?;
                    ensure!(self.secrets.contains_key(secret), "its option {} is empty", option.name);
                    reference_to(secret)
                }
                None => plain_argument(&option.name, &given)?,
            };
            match option.attached {
                Some(_) => self.args.push(format!("{}={value}", option.name)),
                None => self.args.extend([option.name, value]),
            }
        }
        Ok(())
    }

    fn secret_in_option(&self, option: &str) -> Option<&'static str> {
        if !is_name_of_token(option) {
            return None;
        }
        let name = variable_name(option);
        let ending = format!("_{name}");
        let alike: Vec<_> =
            self.recipe.secrets.keys().filter(|secret| **secret == name || secret.ends_with(&ending)).collect();
        match alike.as_slice() {
            [secret] => Some(secret.as_str()),
            _ if OPTIONS_FOR_ANY_TOKEN.contains(&name.as_str()) => self.only_secret(),
            _ => None,
        }
    }
}

fn reference_to(secret: &str) -> String {
    format!("${{{secret}}}")
}

/// `option` is the one that it is the value of, or is empty.
fn plain_argument(option: &str, given: &Given) -> anyhow::Result<String> {
    if given.origin != Origin::Written {
        bail!("one of its arguments refers to a value elsewhere, which may be a token");
    }
    let value = given.value()?;
    if option.is_empty() && has_token_shape(value) {
        return Err(unknown_token("one of its arguments"));
    }
    if may_be_token(option, value) {
        return Err(unknown_token(option));
    }
    // In a plugin's arguments, each of these would otherwise stand for a variable.
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{[A-Za-z0-9_]+\}").expect("the pattern is valid"));
    Ok(REFERENCE.replace_all(value, |found: &Captures| format!("${}", &found[0])).into())
}

fn unknown_token(holder: &str) -> anyhow::Error {
    anyhow!("{holder} may hold a token, and its recipe does not say where that may be sent")
}
