//! Shows recipes: all of them for `toolbay add` with no source, and one as an offer.

use super::terminal::show;
use crate::admin::recipe_offer::RecipeOffer;
use crate::admin::recipes;
use crate::config::UserFolders;
use crate::source::{STANDARD, Source};
use std::io;
use toolbay_sandbox::secrets::Place;
use toolbay_sandbox::{Summary, quote, variables_in_argument};

/// Lists what can be added without looking anything up.
pub fn show_choices(user_folders: &UserFolders) -> io::Result<()> {
    let mut standard = Vec::new();
    for name in STANDARD {
        let description = match Summary::read(&user_folders.standard(name)) {
            Ok(summary) => summary.manifest.unwrap_or_default().description,
            Err(_) => "(not installed)".into(),
        };
        standard.push((name.to_string(), description));
    }
    show_table("Standard plugins", &standard)?;

    let mut recipes: Vec<_> = recipes::all().iter().collect();
    recipes.sort_by_key(|recipe| &recipe.name);
    let mut servers = Vec::new();
    for recipe in recipes {
        let arguments = recipe.usage.as_ref().map(|usage| format!(" -- {usage}")).unwrap_or_default();
        let description = format!("{}: {}", recipe.name, recipe.description);
        servers.push((format!("npm:{}{arguments}", recipe.package), description));
    }
    show_table("npm servers with a recipe for their grants", &servers)?;
    show("Add one with `toolbay add SOURCE`. A source can also be any other npm:PACKAGE, a .wasm file or a URL.")?;
    show("For an API, write openapi:PATH_OR_URL, and for a remote MCP server, mcp:URL.")
}

fn show_table(title: &str, rows: &[(String, String)]) -> io::Result<()> {
    let width = rows.iter().map(|(source, _)| source.len()).max().unwrap_or_default();
    show(title)?;
    for (source, description) in rows {
        let first_sentence = description.split(". ").next().unwrap_or_default().trim_end_matches('.');
        show(&format!("  {source:width$}  {first_sentence}"))?;
    }
    show("")
}

pub fn show_offer(plugin: &str, offer: &RecipeOffer) -> io::Result<()> {
    let needs = &offer.needs;
    show(&format!("Toolbay's recipe for {} would let {plugin}", offer.recipe.package))?;
    if !needs.network.is_empty() {
        show(&format!("  connect to {}", describe_hosts(&needs.network)))?;
    }
    if !offer.recipe.private_network.is_empty() {
        show(&format!("  reach its host at the private address {}", offer.recipe.private_network.join(", ")))?;
    }
    for (name, need) in &needs.secrets {
        let is_stored = offer.stored_secrets.contains(name);
        let stored_name = offer.stored_name(name);
        let which = if is_stored { "your stored secret" } else { "the secret" };
        let mut line = if need.reveal {
            format!("READ {which} {stored_name}, and so pass it to anyone")
        } else {
            let places = if need.places.is_empty() { Place::default().to_string() } else { need.places.join(", ") };
            format!("have {which} {stored_name} sent to {}, in {places}", describe_hosts(&need.hosts))
        };
        if offer.is_optional(name) && !is_stored {
            line += ", if you give it a value";
        }
        show(&format!("  {line}"))?;
    }
    for (name, description) in &needs.env {
        show(&format!("  read the variable {name} ({description})"))?;
    }
    Ok(())
}

/// `flags` name the tenant and the config.
pub fn how_to_accept(plugin: &str, source: &Source, flags: &str) -> String {
    format!("To grant the recipe, run: {}", accept_command(plugin, source, flags))
}

pub fn accept_command(plugin: &str, source: &Source, flags: &str) -> String {
    format!("toolbay add {} --name {plugin} --yes --accept-recipe{flags}", quote(&source.to_string()))
}

fn describe_hosts(hosts: &[String]) -> String {
    let describe = |host: &String| match variables_in_argument(host)[..] {
        [variable] if *host == format!("${{{variable}}}") => format!("the host in {variable}"),
        _ => host.clone(),
    };
    hosts.iter().map(describe).collect::<Vec<_>>().join(", ")
}
