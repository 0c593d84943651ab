//! Lists the folders and secrets that a config gives to each owner, in a form in which they can be compared.

use super::config_source::ConfigSource;
use super::file::{self, Plugin, Tenant};
use super::tenants::TEMPLATE;
use super::values::{Keyed, Name, PluginName, Short};
use std::fmt;
use toolbay_sandbox::DEFAULT_TENANT;
use toolbay_sandbox::folders::{Part, Template, real_parts};
use toolbay_sandbox::oauth::Flow;

/// Whom a folder or a secret is granted to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner<'a> {
    /// The local user, who has what `[plugins.NAME]` says.
    Operator,
    Tenant(&'a str),
    /// Each tenant that has no table.
    Template,
}

/// One folder or secret of one owner's plugin.
pub(super) struct Claim<'a> {
    pub owner: Owner<'a>,
    pub plugin: &'a str,
    pub is_folder: bool,
    pub is_shared: bool,
    /// The grant as a person would recognize it, such as `write "/srv/{tenant}"`.
    pub grant: String,
    /// Where it really is. A variable is one name, which no absolute path can begin with.
    pub place: Vec<Part>,
}

impl<'a> Owner<'a> {
    /// What stands for `{tenant}` in its paths. The template has no one name.
    pub fn tenant(self) -> Option<&'a str> {
        match self {
            Self::Operator => Some(DEFAULT_TENANT),
            Self::Tenant(name) => Some(name),
            Self::Template => None,
        }
    }
}

impl fmt::Display for Claim<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { plugin, grant, .. } = self;
        match self.owner {
            Owner::Operator => write!(f, "the operator ({grant} in [plugins.{plugin}])"),
            Owner::Tenant(name) => write!(f, "the tenant {name:?} ({grant} for {plugin})"),
            Owner::Template => write!(f, "the tenants of [tenants.\"*\"] ({grant} for {plugin})"),
        }
    }
}

/// What the operator and each tenant have, whether it is written in their own table or is inherited.
pub(super) fn all_claims<'a>(
    plugins: &'a Keyed<PluginName, Plugin>,
    tenants: &'a Keyed<Name, Tenant>,
    config_source: &ConfigSource,
) -> Vec<Claim<'a>> {
    let mut claims = Vec::new();
    for (PluginName(plugin), settings) in &plugins.0 {
        claims.extend(claims_of(Owner::Operator, plugin, settings, config_source));
    }
    for (Name(name), tenant) in &tenants.0 {
        let owner = if name == TEMPLATE { Owner::Template } else { Owner::Tenant(name) };
        for (plugin, own) in &tenant.plugins.0 {
            let settings = match plugins.get(plugin) {
                Some(base) => own.clone().over(base),
                None => own.clone(),
            };
            claims.extend(claims_of(owner, &plugin.0, &settings, config_source));
        }
    }
    claims
}

/// It leaves out a path that is not valid, since resolving the settings reports that.
fn claims_of<'a>(owner: Owner<'a>, plugin: &'a str, settings: &Plugin, config_source: &ConfigSource) -> Vec<Claim<'a>> {
    let mut claims = Vec::new();
    for (key, folders) in [("read", &settings.read), ("write", &settings.write)] {
        for Short(folder) in folders.iter().flatten() {
            let Some(place) = place_of_path(&folder.path, owner, config_source) else { continue };
            let grant = format!("{key} {:?}", folder.path);
            claims.push(Claim { owner, plugin, is_folder: true, is_shared: folder.shared, grant, place });
        }
    }
    for (name, Short(secret)) in &settings.secrets.0 {
        if !can_be_used(secret) {
            continue;
        }
        // Client credentials are an identity, as a token is. The client that a person signs in through is not.
        let client_credentials = secret.oauth.as_ref().filter(|oauth| oauth.flow == Some(Flow::ClientCredentials));
        let (env, file, is_shared) = match client_credentials.and_then(|oauth| oauth.client_secret.as_ref()) {
            Some(Short(client)) => (&client.env, &client.file, client.shared),
            None => (&secret.env, &secret.file, secret.shared),
        };
        let (source, place) = match (env, file) {
            (Some(variable), _) => {
                let variable = &variable.0.0;
                (format!("the variable {variable}"), vec![Part::Name(format!("${variable}").into())])
            }
            (None, Some(file)) => match place_of_path(file, owner, config_source) {
                Some(place) => (format!("{file:?}"), place),
                None => continue,
            },
            // A stored secret is its tenant's own, unless it is marked as shared.
            (None, None) => continue,
        };
        let grant = format!("{} from {source}", name.0);
        claims.push(Claim { owner, plugin, is_folder: false, is_shared, grant, place });
    }
    claims
}

/// A tenant does without an inherited secret by giving it no hosts.
fn can_be_used(secret: &file::Secret) -> bool {
    secret.reveal == Some(true) || secret.hosts.as_ref().is_some_and(|hosts| !hosts.is_empty())
}

/// Fills in the names that are known, and follows `..` and symlinks as far as the first that is not.
fn place_of_path(written: &str, owner: Owner, config_source: &ConfigSource) -> Option<Vec<Part>> {
    let template = Template::new(config_source.absolute(written)).ok()?;
    let template = match owner {
        Owner::Operator => Template::new(template.expand(DEFAULT_TENANT, None)).ok()?,
        Owner::Tenant(name) => template.for_tenant(name),
        Owner::Template => template,
    };
    Some(real_parts(&template))
}
