//! What popular npm servers need, so that nobody has to guess their hosts, secrets and arguments.
//!
//! The data is in `recipes.toml`, whose first lines describe each key. A recipe grants nothing by itself.

use crate::source::Source;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use toolbay_sandbox::{SecretNeed, variables_in_argument};

/// How to run one package of the npm registry, or what [`service`](super::service) derives for an API or a server.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The package's name, or the source that the recipe was derived from.
    pub package: String,
    /// The plugin's name, unless the operator chooses another.
    pub name: String,
    pub description: String,
    /// Hosts as the config spells them. One that has a `${NAME}` is the address that results from that variable.
    #[serde(default)]
    pub network: Vec<String>,
    /// The private addresses that those hosts resolve to. Only a derived recipe has any.
    #[serde(skip)]
    pub private_network: Vec<String>,
    /// The arguments that the server always gets.
    #[serde(default)]
    pub args: Vec<String>,
    /// The arguments that the operator must give, such as `ORGANIZATION`.
    pub usage: Option<String>,
    /// Whether its tools change as it runs.
    #[serde(default)]
    pub dynamic: bool,
    #[serde(default)]
    pub env: BTreeMap<String, RecipeVariable>,
    #[serde(default)]
    pub secrets: BTreeMap<String, RecipeSecret>,
}

/// An environment variable that is no secret.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecipeVariable {
    pub description: String,
    /// Whether the operator must give a value.
    pub required: bool,
    /// What it is set to, unless the operator gives another value.
    pub value: Option<String>,
    /// What it holds while the tools are first listed.
    pub stand_in: Option<String>,
    /// The hosts that give way to the one in this variable, when the operator sets it.
    pub replaces: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecipeSecret {
    pub description: String,
    pub hosts: Vec<String>,
    /// Where in a request the value goes. With none, the default place applies.
    #[serde(rename = "in")]
    pub places: Vec<String>,
    /// Whether the server is of no use without it.
    pub required: bool,
    /// Whether the server must see the value itself.
    pub reveal: bool,
    /// What a revealed secret holds while the tools are first listed.
    pub stand_in: Option<String>,
    /// The name that its value is stored under, if that is not its own. Only a derived recipe has one.
    #[serde(skip)]
    pub stored: Option<String>,
}

impl Recipe {
    /// Whether the variable decides where the server connects.
    pub fn takes_host_from(&self, variable: &str) -> bool {
        let secret_hosts = self.secrets.values().flat_map(|secret| &secret.hosts);
        let mut hosts = self.network.iter().chain(secret_hosts);
        let replaces_hosts = self.env.get(variable).is_some_and(|own| !own.replaces.is_empty());
        replaces_hosts || hosts.any(|host| variables_in_argument(host).contains(&variable))
    }
}

impl RecipeSecret {
    /// The secret as a manifest would declare it.
    pub fn need(&self) -> SecretNeed {
        SecretNeed {
            description: self.description.clone(),
            hosts: self.hosts.clone(),
            places: self.places.clone(),
            reveal: self.reveal,
        }
    }
}

impl Default for RecipeSecret {
    fn default() -> Self {
        Self {
            description: String::new(),
            hosts: Vec::new(),
            places: Vec::new(),
            required: true,
            reveal: false,
            stand_in: None,
            stored: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecipeFile {
    recipe: Vec<Recipe>,
}

/// Every recipe, in the order of the data file.
pub fn all() -> &'static [Recipe] {
    static FILE: LazyLock<RecipeFile> =
        LazyLock::new(|| toml::from_str(include_str!("recipes.toml")).expect("a test checks the recipes"));
    &FILE.recipe
}

/// `package` must be the name of a package in the registry, and not one that a folder, tarball or alias claims.
pub fn for_package(package: &str) -> Option<&'static Recipe> {
    all().iter().find(|recipe| recipe.package == package)
}

/// Only a package of the registry has a recipe, whatever name it is installed under.
pub fn for_source(source: &Source) -> Option<&'static Recipe> {
    for_package(source.npm()?.registry_name()?)
}
