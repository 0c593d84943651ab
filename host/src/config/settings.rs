//! One plugin's grants and limits, with every default filled in and every path absolute.

use super::file;
use super::filter::Filter;
use super::secret_oauth::{ClientSecret, SecretOAuth};
use super::user_folders::UserFolders;
use super::values::{Short, Text};
use anyhow::{Context, anyhow, bail, ensure};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::question::Topic;
use toolbay_sandbox::folders::{Folder, Template};
use toolbay_sandbox::secrets::{Place, Secret, Source};
use toolbay_sandbox::{ClientFeature, Grant, Grants, Limits, StorageGrant};

/// How one tenant runs one plugin. A reload compares these to tell which plugins it can leave as they are.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub prefix: bool,
    /// Whether a pinned plugin may list tools other than those recorded.
    pub dynamic: bool,
    pub filter: Filter,
    pub timeout: Duration,
    pub task_timeout: Duration,
    pub answer_timeout: Duration,
    /// How long a stateful plugin's instance is kept without a call, if the config says.
    pub idle: Option<Duration>,
    pub calls: usize,
    pub queue: Option<usize>,
    pub limits: Limits,
    pub grants: Arc<Grants>,
}

/// Fills each of these fields of `own` that is not given from `base`.
macro_rules! inherit {
    ($own:ident, $base:ident: $($field:ident)+) => {
        $($own.$field = $own.$field.or_else(|| $base.$field.clone());)+
    };
}

impl file::Limits {
    fn over(mut self, base: &Self) -> Self {
        inherit!(self, base: timeout task_timeout answer_timeout idle memory output handles temporary calls queue);
        self
    }
}

impl file::Plugin {
    /// A tenant's settings over the plugin's own: tables merge by key, and lists replace.
    pub(super) fn over(mut self, base: &Self) -> Self {
        inherit!(self, base: source args dynamic prefix tools prompts resources read write network private_network storage client);
        self.limits = self.limits.over(&base.limits);
        self.env = self.env.over(&base.env, |own, _| own);
        self.secrets = self.secrets.over(&base.secrets, |Short(mut own), Short(base)| {
            if !own.has_source()
                && let Some(base_oauth) = &base.oauth
            {
                let is_inherited = |host| base.hosts.iter().flatten().any(|inherited| inherited == host);
                let has_own_hosts = !own.hosts.iter().flatten().all(is_inherited);
                own.oauth = Some(Box::new(own.oauth.unwrap_or_default().over(base_oauth, has_own_hosts)));
            } else if !own.has_source() && own.oauth.is_none() {
                inherit!(own, base: env file stored);
                own.shared |= base.shared;
            }
            inherit!(own, base: hosts places reveal);
            Short(own)
        });
        self
    }

    pub(super) fn says_which_code(&self) -> bool {
        self.source.is_some() || self.signed_by.is_some()
    }
}

impl Settings {
    /// The secrets for which each user signs in. A tenant does without an inherited one by giving it no hosts.
    pub fn secrets_to_sign_in_for(&self) -> impl Iterator<Item = &Arc<Secret>> {
        let is_personal = |secret: &Secret| secret.oauth().is_some_and(|oauth| oauth.is_personal());
        self.grants.secrets.iter().filter(move |secret| is_personal(secret) && !secret.hosts.is_empty())
    }

    /// `shared` is the file's `[limits]`, and relative paths start at `base`.
    pub(super) fn resolve(
        plugin: file::Plugin,
        shared: &file::Limits,
        base: &Path,
        user_folders: &UserFolders,
    ) -> anyhow::Result<Self> {
        let limits = plugin.limits.over(shared);
        let span = |given: Option<Text<super::values::Span>>, seconds| {
            given.map_or(Duration::from_secs(seconds), |span| span.0.0)
        };
        let grants = plugin
            .read
            .into_iter()
            .flatten()
            .map(|folder| (folder, false))
            .chain(plugin.write.into_iter().flatten().map(|folder| (folder, true)));
        let folders = grants
            .map(|(Short(given), write)| folder(given, write, base, user_folders))
            .collect::<anyhow::Result<Vec<_>>>()?;
        for (index, folder) in folders.iter().enumerate() {
            let clash = folders[..index]
                .iter()
                .any(|other| folder.at.is_some() && other.at == folder.at && other.path != folder.path);
            ensure!(!clash, "two folders are granted at {:?}", folder.at.as_deref().unwrap_or_default());
        }
        let mut env = Vec::new();
        let mut env_templates = Vec::new();
        for (name, Short(setting)) in plugin.env.0 {
            if !setting.is_literal {
                env_templates.push(name.0.clone());
            }
            env.push((name.0, setting.text));
        }
        let secret = |(name, Short(given)): (super::values::Variable, _)| {
            ensure!(env.iter().all(|(other, _)| *other != name.0), "{} is both in `env` and in `secrets`", name.0);
            secret(&name.0, given, plugin.source.as_deref(), base, user_folders)
                .with_context(|| format!("the secret {}", name.0))
        };
        Ok(Self {
            prefix: plugin.prefix.unwrap_or(true),
            dynamic: plugin.dynamic.unwrap_or_default(),
            filter: Filter::new(plugin.tools, plugin.prompts, plugin.resources)?,
            timeout: span(limits.timeout, 30),
            task_timeout: span(limits.task_timeout, 600),
            answer_timeout: span(limits.answer_timeout, 600),
            idle: limits.idle.map(|span| span.0.0),
            calls: limits.calls.map_or(32, |calls| calls.get().into()),
            queue: limits.queue.map(|queue| queue as usize),
            limits: Limits {
                memory: limits.memory.map_or(256 << 20, |size| size.0.0),
                output: limits.output.map_or(8 << 20, |size| size.0.0),
                handles: limits.handles.map_or(4096, |handles| handles.get() as usize),
                temporary: limits.temporary.map_or(1 << 30, |size| size.0.0),
            },
            grants: Arc::new(Grants {
                folders,
                network: plugin.network.into_iter().flatten().map(|rule| rule.0).collect(),
                private_network: plugin.private_network.into_iter().flatten().map(|range| range.0.0).collect(),
                secrets: plugin.secrets.0.into_iter().map(secret).collect::<anyhow::Result<_>>()?,
                env,
                env_templates,
                args: plugin.args.unwrap_or_default(),
                storage: plugin.storage.map(|Short(given)| StorageGrant { quota: given.size.0.0, scope: given.per }),
                client: plugin.client.into_iter().flatten().map(|feature| feature.0).collect(),
            }),
        })
    }

    pub fn may_ask(&self, topic: Topic) -> bool {
        self.missing_grant_to_ask(topic).is_none()
    }

    /// The grant that the plugin would need to ask the client about `topic`, and does not have.
    pub fn missing_grant_to_ask(&self, topic: Topic) -> Option<Grant> {
        let feature = match topic {
            Topic::Elicitation => return None,
            Topic::Sampling => ClientFeature::Sampling,
            Topic::Roots => ClientFeature::Roots,
        };
        if self.grants.client.contains(&feature) { None } else { Some(Grant::Client(feature)) }
    }
}

fn folder(given: file::Folder, write: bool, base: &Path, user_folders: &UserFolders) -> anyhow::Result<Folder> {
    ensure!(!given.path.is_empty(), "a folder's path is empty");
    ensure!(given.at.as_ref().is_none_or(|at| at.starts_with('/')), "`at` must begin with /");
    Ok(Folder { path: template(user_folders.absolute(&given.path, base))?, at: given.at, write, shared: given.shared })
}

fn template(path: std::path::PathBuf) -> anyhow::Result<Template> {
    Template::new(path.clone()).map_err(|problem| anyhow!("{path:?}: {problem}"))
}

fn secret(
    name: &str,
    mut given: file::Secret,
    plugin_source: Option<&str>,
    base: &Path,
    user_folders: &UserFolders,
) -> anyhow::Result<Arc<Secret>> {
    let reveal = given.reveal.unwrap_or_default();
    ensure!(reveal || given.hosts.is_some(), "it needs `hosts`, to say where it may be sent");
    let hosts: Vec<_> = given.hosts.take().into_iter().flatten().map(|rule| rule.0).collect();
    if let Some(socket) = hosts.iter().find(|host| host.is_tcp()) {
        bail!(
            "Toolbay fills in secrets only in HTTP, and not in what is sent to {socket}; give it with `reveal` (--reveal)"
        );
    }
    let source = match given.oauth.take() {
        Some(oauth) => {
            ensure!(!given.has_source(), "it has `oauth` beside `stored`, `env` or `file`; keep one of them");
            ensure!(!reveal, "it has `oauth`, and no plugin may read a token; take away `reveal`");
            ensure!(!given.shared, "it has `oauth`, and no token is shared between tenants; take away `shared`");
            // A tenant does without an inherited secret by giving it no hosts.
            if !hosts.is_empty() {
                oauth.check_transport(&hosts).context("its `oauth`")?;
            }
            oauth_source(*oauth, plugin_source, base, user_folders).context("its `oauth`")?
        }
        None => value_source(name, &given, base, user_folders)?,
    };
    Ok(Arc::new(Secret {
        name: name.into(),
        source,
        hosts,
        places: given.places.map_or(vec![Place::default()], |places| places.into_iter().map(|place| place.0).collect()),
        reveal,
    }))
}

fn value_source(name: &str, given: &file::Secret, base: &Path, user_folders: &UserFolders) -> anyhow::Result<Source> {
    let is_stored = given.env.is_none() && given.file.is_none();
    ensure!(is_stored || given.stored.is_none(), "it has `stored` beside `env` or `file`");
    let stored_name = given.stored.as_ref().map_or(name, |stored| &stored.0.0).to_owned();
    Ok(match (&given.env, &given.file) {
        (Some(_), Some(_)) => bail!("it has both `env` and `file`"),
        (Some(variable), None) => Source::Variable(variable.0.0.clone()),
        (None, Some(file)) => Source::File(template(user_folders.absolute(file, base))?),
        (None, None) if given.shared => Source::StoredForAll(stored_name),
        (None, None) => Source::Stored(stored_name),
    })
}

fn oauth_source(
    given: SecretOAuth,
    plugin_source: Option<&str>,
    base: &Path,
    user_folders: &UserFolders,
) -> anyhow::Result<Source> {
    let mut client_secret = None;
    if let Some(Short(written)) = given.client_secret.clone() {
        client_secret = Some(resolve_client_secret(written, base, user_folders)?);
    }
    Ok(Source::OAuth { settings: Arc::new(given.resolve(plugin_source)?), client_secret })
}

pub(super) fn resolve_client_secret(
    given: ClientSecret,
    base: &Path,
    user_folders: &UserFolders,
) -> anyhow::Result<Arc<Secret>> {
    let ClientSecret { env, file, stored, shared } = given;
    let name = stored.as_ref().or(env.as_ref()).map_or("client-secret", |name| &name.0.0).to_owned();
    let written = file::Secret { env, file, stored, shared, ..file::Secret::default() };
    let source = value_source(&name, &written, base, user_folders).context("`client-secret`")?;
    let secret = Secret { name, source, hosts: Vec::new(), places: Vec::new(), reveal: false };
    ensure!(!secret.is_per_subject(), "a client is the whole tenant's, so its secret's path has no {{subject}}");
    Ok(Arc::new(secret))
}
