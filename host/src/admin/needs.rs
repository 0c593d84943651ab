//! Compares what a plugin asks for with what it is granted.

use super::recipes;
use super::start_advice::{flag_for_variable, suggests_secret};
use crate::config::parse_grant::{self, InvalidGrant};
use crate::config::{Settings, TEMPLATE};
use crate::source::Source;
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::secrets::Place;
use toolbay_sandbox::storage::Backend;
use toolbay_sandbox::{Grant, Grants, Needs, Remedy, SecretGrant, SecretNeed, Spelled, variables_in_argument};

/// What a plugin's manifest asks for, and the terms that its recipe has for each secret that it was granted.
///
/// The rest of a recipe is only an offer, so an operator who has chosen other hosts or secrets lacks nothing.
pub fn declared(mut needs: Needs, source: Option<&Source>, settings: &Settings) -> Needs {
    let Some(recipe) = source.and_then(recipes::for_source) else { return needs };
    for granted in &settings.grants.secrets {
        if let Some(secret) = recipe.secrets.get(&granted.name) {
            needs.secrets.insert(granted.name.clone(), secret.need());
        }
    }
    needs
}

/// The needs that have no grant.
pub fn missing(needs: &Needs, settings: &Settings) -> Needs {
    let grants = &settings.grants;
    let mut missing = needs.clone();
    // A plugin that can use either kind of folder works with one of them.
    if grants.folders.iter().any(|folder| folder.write || needs.read.is_some()) {
        missing.read = None;
        missing.write = None;
    }
    let is_met = |needed: Rule| grants.network.iter().any(|granted| granted.meets_need(&needed));
    missing.network.retain(|host| !host.parse().is_ok_and(is_met));
    if grants.storage.is_some() {
        missing.storage = None;
    }
    missing.client.retain(|needed| grants.client.iter().all(|feature| feature.name() != needed));
    missing.env.retain(|needed, _| grants.env.iter().all(|(name, _)| name != needed));
    missing.secrets.retain(|needed, _| grants.secrets.iter().all(|secret| secret.name != *needed));
    missing
}

/// What a plugin declares for a secret that it has, beyond what that secret's grant allows.
pub struct MissingTerms {
    /// It has the places and the `reveal` that are missing, and no host.
    pub grant: SecretGrant,
    /// Whether the secret has none of its declared places, so that no request can carry it.
    pub has_no_declared_place: bool,
}

impl MissingTerms {
    pub fn describe(&self, plugin: &str, remedy: &Remedy) -> String {
        let grant = Grant::Secret(self.grant.clone());
        format!("{plugin} asks for {grant}, and has no such grant\n{}", remedy.with(plugin, &grant))
    }
}

/// A revealed secret lacks no place, since the plugin puts the value there itself.
pub fn missing_terms(needs: &Needs, settings: &Settings) -> Vec<MissingTerms> {
    let mut missing = Vec::new();
    for secret in settings.grants.secrets.iter().filter(|secret| !secret.reveal) {
        let Some(need) = needs.secrets.get(&secret.name) else { continue };
        let declared = declared_places(need);
        let places: Vec<_> = declared.iter().filter(|place| !secret.allows(&place.value)).cloned().collect();
        if places.is_empty() && !need.reveal {
            continue;
        }
        let has_no_declared_place = !places.is_empty() && places.len() == declared.len();
        let grant = SecretGrant { name: secret.name.clone(), places, reveal: need.reveal, ..SecretGrant::default() };
        missing.push(MissingTerms { grant, has_no_declared_place });
    }
    missing
}

/// Gives the declared places to each secret among `grants` for which the operator has named none.
pub fn add_declared_places(needs: &Needs, grants: &mut [Grant]) {
    for grant in grants {
        if let Grant::Secret(secret) = grant
            && !secret.has_terms()
            && let Some(need) = needs.secrets.get(&secret.name)
        {
            secret.places = declared_places(need);
        }
    }
}

fn declared_places(need: &SecretNeed) -> Vec<Spelled<Place>> {
    need.places.iter().filter_map(|place| place.parse().ok()).collect()
}

/// The needs that have no grant, by whether the plugin has any other of the kind.
struct Shortfall {
    lacking: Needs,
    /// The operator has granted some of the hosts, or folders only to read, which is a choice and no fault.
    narrowed: Needs,
}

fn shortfall(needs: &Needs, settings: &Settings) -> Shortfall {
    let mut lacking = missing(needs, settings);
    let mut narrowed = Needs::default();
    if lacking.network.len() < needs.network.len() {
        narrowed.network = std::mem::take(&mut lacking.network);
    }
    if !settings.grants.folders.is_empty() {
        narrowed.write = lacking.write.take();
    }
    Shortfall { lacking, narrowed }
}

/// Describes what a plugin asks for beyond its narrower grant of the same kind.
pub fn narrowed(plugin: &str, needs: &Needs, settings: &Settings) -> Vec<String> {
    let wanted = wanted_grants(shortfall(needs, settings).narrowed);
    let describe = |grant: Grant| {
        format!("{plugin} also asks for {} {}, so a call that needs it is refused", grant.flag(), grant.flag_value())
    };
    wanted.into_iter().flatten().map(describe).collect()
}

/// Describes what a plugin declares for each secret that has some of its declared places, or that declares none.
pub fn narrowed_secrets(plugin: &str, needs: &Needs, settings: &Settings, remedy: &Remedy) -> Vec<String> {
    let narrowed = missing_terms(needs, settings).into_iter().filter(|terms| !terms.has_no_declared_place);
    narrowed.map(|terms| terms.describe(plugin, remedy)).collect()
}

/// Describes each need that has no grant of its kind, and each grant that cannot be used.
pub fn unmet(plugin: &str, needs: &Needs, settings: &Settings, remedy: &Remedy) -> Vec<String> {
    let grants = &settings.grants;
    let mut problems = Vec::new();
    for wanted in wanted_grants(shortfall(needs, settings).lacking) {
        problems.push(match wanted {
            Ok(grant) => {
                let advice = remedy.with(plugin, &grant);
                format!("{plugin} asks for {} {}, and has no such grant\n{advice}", grant.flag(), grant.flag_value())
            }
            Err(why) => format!("{plugin} asks for something that cannot be granted: {why}"),
        });
    }
    for terms in missing_terms(needs, settings).iter().filter(|terms| terms.has_no_declared_place) {
        problems.push(terms.describe(plugin, remedy));
    }
    for secret in &grants.secrets {
        for host in &secret.hosts {
            if !may_connect(grants, host) {
                let name = &secret.name;
                let one_host = Spelled { text: without_wildcards(&host.to_string()), value: host.clone() };
                let advice = remedy.with(plugin, &Grant::Network(one_host));
                problems
                    .push(format!("{plugin} has the secret {name} for {host}, and may not connect there\n{advice}"));
            }
        }
    }
    for name in grants.args.iter().flat_map(|argument| variables_in_argument(argument)) {
        if !grants.sets_variable(name) {
            let flag = flag_for_variable(name);
            let advice = remedy.around(plugin, &flag);
            problems
                .push(format!("{plugin} has ${{{name}}} in its arguments, and no such secret or variable\n{advice}"));
        }
    }
    for (variable, template) in grants.env.iter().filter(|(name, _)| grants.env_templates.contains(name)) {
        // Any other `${NAME}` may be text that is meant for the plugin.
        for name in variables_in_argument(template).into_iter().filter(|name| suggests_secret(name)) {
            if !grants.sets_variable(name) {
                let advice = remedy.around(plugin, &flag_for_variable(name));
                problems.push(format!("{plugin} has ${{{name}}} in {variable}, and no such secret\n{advice}"));
            }
        }
    }
    for folder in &grants.folders {
        let path = folder.path.fixed_part();
        if !path.is_dir() {
            problems.push(format!("{plugin}: the granted folder {path:?} does not exist"));
        }
    }
    problems
}

/// Describes each granted secret that has no value for the tenant.
pub async fn unreadable_secrets(plugin: &str, tenant: &str, settings: &Settings, backend: &dyn Backend) -> Vec<String> {
    let mut problems = Vec::new();
    // The template stands for many tenants, each with values of its own.
    if tenant != TEMPLATE {
        for secret in &settings.grants.secrets {
            if let Err(why) = secret.check(backend, tenant).await {
                problems.push(format!("{plugin}: {why}"));
            }
        }
    }
    problems
}

fn may_connect(grants: &Grants, hosts: &Rule) -> bool {
    grants.network.iter().any(|granted| granted.overlaps(hosts))
}

/// The grant that would meet each need, with a placeholder for what only the operator knows.
fn wanted_grants(needs: Needs) -> Vec<Result<Grant, InvalidGrant>> {
    let mut wanted = Vec::new();
    if needs.read.is_some() {
        wanted.push(Ok(Grant::Read("DIR".into())));
    } else if needs.write.is_some() {
        wanted.push(Ok(Grant::Write("DIR".into())));
    }
    for host in &needs.network {
        wanted.push(parse_grant::network(host).map(with_placeholders));
    }
    if let Some(size) = &needs.storage {
        wanted.push(parse_grant::storage(size));
    }
    for feature in &needs.client {
        wanted.push(parse_grant::client(feature));
    }
    for name in needs.env.into_keys() {
        wanted.push(Ok(Grant::Env { name, value: "VALUE".into() }));
    }
    for (name, need) in &needs.secrets {
        wanted.push(parse_grant::declared_secret(name, need).map(with_placeholders));
    }
    wanted
}

/// A wildcard in a need leaves the choice to the operator, so advice names a placeholder and never the widest grant.
fn with_placeholders(mut grant: Grant) -> Grant {
    let hosts = match &mut grant {
        Grant::Network(host) => std::slice::from_mut(host),
        Grant::Secret(secret) => secret.hosts.as_mut_slice(),
        _ => &mut [],
    };
    for host in hosts {
        host.text = without_wildcards(&host.text);
    }
    grant
}

fn without_wildcards(host: &str) -> String {
    match host.strip_suffix(":*") {
        Some(name) => name.replace('*', "HOST") + ":PORT",
        None => host.replace('*', "HOST"),
    }
}
