//! What a recipe offers for given settings, and whether the recipes that Toolbay carries are well formed.

use super::fixtures::Home;
use crate::admin::recipe_launch;
use crate::admin::recipe_offer::RecipeOffer;
use crate::admin::recipes::{self, Recipe};
use crate::config::values::PluginName;
use crate::config::{DEFAULT_TENANT, Draft, parse_grant};
use std::collections::HashSet;
use std::sync::Arc;
use toolbay_sandbox::{Grant, Grants, variables_in_argument};

const FORGE: &str = r#"
package = "forge"
name = "forge"
description = ""
network = ["forge.example", "*.forge.example", "docs.example", "${MIRROR}"]
args = ["start", "--auth", "variable", "--stdio"]
usage = "TEAM"
env.URL = { value = "https://forge.example/api", replaces = ["forge.example", "*.forge.example"] }
env.MIRROR = {}
env.HEADERS = { value = "Bearer ${TOKEN}" }
secrets.TOKEN = { hosts = ["forge.example", "*.forge.example"], in = ["header:X-Token"] }
secrets.EXTRA = { hosts = ["docs.example"], required = false }
"#;

const TRACKER: &str = r#"
package = "tracker"
name = "tracker"
description = ""
network = ["${SITE}.tracker.example"]
env.SITE = { description = "The site", required = true }
secrets.TOKEN = { hosts = ["${SITE}.tracker.example"] }
"#;

fn recipe(text: &str) -> &'static Recipe {
    Box::leak(Box::new(toml::from_str(text).unwrap()))
}

fn variable(name: &str, value: &str) -> Grant {
    Grant::Env { name: name.into(), value: value.into() }
}

/// What a plugin has once the config has these grants.
fn held(grants: &[Grant]) -> Arc<Grants> {
    let home = Home::with_config("");
    let mut draft = Draft::open(&home.config_source).unwrap();
    draft.grant("p", None, grants).unwrap();
    let config = home.config_source.interpret(&draft.text()).unwrap();
    config.settings(DEFAULT_TENANT, "p").unwrap().grants.clone()
}

fn offered(recipe: &'static Recipe, given: &[Grant]) -> anyhow::Result<String> {
    let grants = RecipeOffer::new(recipe, &held(given), given)?.grants()?;
    Ok(grants.iter().map(Grant::to_string).collect::<Vec<_>>().join("; "))
}

#[test]
fn a_self_hosted_instance_takes_the_place_of_the_usual_hosts() {
    let usual = "network forge.example; network *.forge.example; network docs.example; \
                 secret TOKEN for forge.example, *.forge.example in header:X-Token";
    assert_eq!(offered(recipe(FORGE), &[]).unwrap(), usual);
    assert_eq!(offered(recipe(FORGE), &[variable("URL", "eu.forge.example")]).unwrap(), usual);
    assert_eq!(
        offered(recipe(FORGE), &[variable("URL", "http://me@Git.test:8080/api"), variable("MIRROR", "m.test")])
            .unwrap(),
        "network http://git.test:8080; network docs.example; network m.test; \
         secret TOKEN for http://git.test:8080 in header:X-Token"
    );
    for value in ["", "*", "*.test", "ftp://git.test", "a b"] {
        let error = offered(recipe(FORGE), &[variable("URL", value)]).unwrap_err();
        assert_eq!(error.to_string(), "the value of URL gives no host to connect to");
    }
}

#[test]
fn a_host_that_a_variable_decides_needs_that_variable() {
    assert_eq!(
        offered(recipe(TRACKER), &[variable("SITE", "acme")]).unwrap(),
        "network acme.tracker.example; secret TOKEN for acme.tracker.example"
    );
    assert!(offered(recipe(TRACKER), &[]).unwrap_err().to_string().ends_with("add --env SITE=VALUE"));
}

#[test]
fn a_secret_that_the_operator_gave_a_host_goes_to_no_other() {
    let own = Grant::Secret(parse_grant::secret("TOKEN", Some("git.test")).unwrap());
    assert_eq!(offered(recipe(TRACKER), &[variable("SITE", "acme"), own]).unwrap(), "network acme.tracker.example");
}

#[test]
fn the_operator_s_arguments_come_between_the_recipe_s_and_win() {
    let arguments =
        |given: &str| recipe_launch::arguments(recipe(FORGE), &shlex::split(given).unwrap()).map(|all| all.join(" "));
    assert_eq!(arguments("acme").unwrap(), "start acme --auth variable --stdio");
    assert_eq!(arguments("start acme --auth=file").unwrap(), "start acme --auth=file --stdio");
    assert_eq!(arguments("--stdio").unwrap_err().to_string(), "forge needs arguments; end the command with: -- TEAM");
}

#[test]
fn the_first_run_has_placeholders_and_stand_ins() {
    let forge = recipe_launch::stand_ins(recipe(FORGE));
    assert_eq!(forge.keys().collect::<Vec<_>>(), ["HEADERS", "TOKEN", "URL"]);
    assert_eq!(forge["HEADERS"], "Bearer toolbay-secret-TOKEN-placeholder");
    assert_eq!(recipe_launch::stand_ins(recipe(TRACKER))["SITE"], "example");
}

#[test]
fn only_the_registry_s_package_has_the_recipe() {
    let has_recipe = |source: &str| recipes::for_source(&source.parse().unwrap()).is_some();
    for source in ["npm:figma-developer-mcp", "npm:figma-developer-mcp@0.1", "npm:mine@npm:figma-developer-mcp"] {
        assert!(has_recipe(source), "{source}");
    }
    for source in [
        "npm:figma-developer-mcp@npm:other",
        "npm:figma-developer-mcp@https://example.com/a.tgz",
        "npm:figma-developer-mcp@github:a/b",
        "npm:./figma-developer-mcp",
        "npm:@other/figma-developer-mcp",
        "figma-developer-mcp",
    ] {
        assert!(!has_recipe(source), "{source}");
    }
}

#[test]
fn each_recipe_gives_a_valid_config_in_which_its_secrets_can_be_sent() {
    let mut names = HashSet::new();
    let mut packages = HashSet::new();
    for recipe in recipes::all() {
        let package = &recipe.package;
        assert!(names.insert(&recipe.name) && packages.insert(package), "{package} repeats a name");
        assert!(recipe.name.parse::<PluginName>().is_ok(), "{package}");
        for name in recipe.args.iter().chain(&recipe.network).flat_map(|text| variables_in_argument(text)) {
            assert!(recipe.env.contains_key(name) || recipe.secrets.contains_key(name), "{package} has no {name}");
        }

        let mut grants = Vec::new();
        for (name, value) in recipe_launch::stand_ins(recipe) {
            if recipe.env.contains_key(&name) {
                grants.push(variable(&name, &value));
            }
        }
        let mut offer = RecipeOffer::new(recipe, &held(&grants), &[]).unwrap();
        offer.stored_secrets = recipe.secrets.keys().cloned().collect();
        grants.extend(offer.grants().unwrap());
        let all = held(&grants);
        assert!(RecipeOffer::new(recipe, &all, &[]).unwrap().is_empty(), "{package}");
        for host in all.secrets.iter().flat_map(|secret| &secret.hosts) {
            assert!(all.network.iter().any(|granted| granted.overlaps(host)), "{package} may not connect to {host}");
        }
    }
}
