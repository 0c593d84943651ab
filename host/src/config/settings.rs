//! One plugin's grants and limits, with every default filled in and every path absolute.

use super::file::{self, Per};
use super::values::{Short, Text};
use super::{DEFAULT_TENANT, Places};
use anyhow::{Context, anyhow, bail, ensure};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::question::Topic;
use toolbay_sandbox::Limits;
use toolbay_sandbox::folders::{Folder, Template};
use toolbay_sandbox::network::Rule;
use toolbay_sandbox::secrets::{Place, Secret, Source};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub prefix: bool,
    /// Patterns of the plugin's own tool names. `None` allows all.
    pub tools: Option<Vec<String>>,
    pub timeout: Duration,
    pub task_timeout: Duration,
    pub answer_timeout: Duration,
    pub calls: usize,
    pub queue: Option<usize>,
    pub limits: Limits,
    pub folders: Vec<Folder>,
    pub network: Vec<Rule>,
    pub private_network: Vec<ipnet::IpNet>,
    pub env: Vec<(String, String)>,
    pub secrets: Vec<Arc<Secret>>,
    /// The quota, and whether the tenant's subjects share it.
    pub storage: Option<(u64, bool)>,
    pub client: Vec<Topic>,
}

impl Settings {
    /// `shared` is the file's `[limits]`, and relative paths start at `base`.
    pub(super) fn resolve(
        plugin: file::Plugin,
        shared: &file::Limits,
        base: &Path,
        places: &Places,
    ) -> anyhow::Result<Self> {
        macro_rules! limit {
            ($key:ident) => {
                plugin.limits.$key.clone().or(shared.$key.clone())
            };
        }
        let span = |given: Option<Text<super::values::Span>>, seconds| {
            given.map_or(Duration::from_secs(seconds), |span| span.0.0)
        };
        let grants = plugin
            .read
            .into_iter()
            .map(|folder| (folder, false))
            .chain(plugin.write.into_iter().map(|folder| (folder, true)));
        let folders = grants
            .map(|(Short(given), write)| folder(given, write, base, places))
            .collect::<anyhow::Result<Vec<_>>>()?;
        for (index, folder) in folders.iter().enumerate() {
            let clash = folders[..index]
                .iter()
                .any(|other| folder.at.is_some() && other.at == folder.at && other.path != folder.path);
            ensure!(!clash, "two folders are granted at {:?}", folder.at.as_deref().unwrap_or_default());
        }
        let env: Vec<_> = plugin.env.0.into_iter().map(|(name, value)| (name.0, value)).collect();
        let secret = |(name, Short(given)): (super::values::Variable, _)| {
            ensure!(env.iter().all(|(other, _)| *other != name.0), "{} is both in `env` and in `secrets`", name.0);
            secret(&name.0, given, base, places).with_context(|| format!("the secret {}", name.0))
        };
        Ok(Self {
            prefix: plugin.prefix.unwrap_or(true),
            tools: plugin.tools,
            timeout: span(limit!(timeout), 30),
            task_timeout: span(limit!(task_timeout), 600),
            answer_timeout: span(limit!(answer_timeout), 600),
            calls: limit!(calls).map_or(32, |calls| calls.get().into()),
            queue: limit!(queue).map(|queue| queue as usize),
            limits: Limits {
                memory: limit!(memory).map_or(256 << 20, |size| size.0.0),
                output: limit!(output).map_or(8 << 20, |size| size.0.0),
                handles: limit!(handles).map_or(4096, |handles| handles.get() as usize),
            },
            folders,
            network: plugin.network.into_iter().map(|rule| rule.0).collect(),
            private_network: plugin.private_network.into_iter().map(|range| range.0.0).collect(),
            secrets: plugin.secrets.0.into_iter().map(secret).collect::<anyhow::Result<_>>()?,
            env,
            storage: plugin.storage.map(|Short(storage)| (storage.size.0.0, storage.per == Per::Tenant)),
            client: plugin.client.into_iter().map(|topic| topic.0.0).collect(),
        })
    }

    pub fn may_ask(&self, topic: Topic) -> bool {
        topic == Topic::Elicitation || self.client.contains(&topic)
    }
}

fn folder(given: file::Folder, write: bool, base: &Path, places: &Places) -> anyhow::Result<Folder> {
    ensure!(!given.path.is_empty(), "a folder's path is empty");
    ensure!(given.at.as_ref().is_none_or(|at| at.starts_with('/')), "`at` must begin with /");
    let path =
        Template::new(places.absolute(&given.path, base)).map_err(|problem| anyhow!("{:?}: {problem}", given.path))?;
    Ok(Folder { path, at: given.at, write })
}

fn secret(name: &str, given: file::Secret, base: &Path, places: &Places) -> anyhow::Result<Arc<Secret>> {
    ensure!(given.reveal || !given.hosts.is_empty(), "it needs `hosts`, to say where it may be sent");
    let source = match (given.env, given.file) {
        (Some(_), Some(_)) => bail!("it has both `env` and `file`"),
        (Some(variable), None) => Source::Variable(variable.0.0),
        (None, Some(file)) => Source::File(places.absolute(&file, base)),
        (None, None) => {
            Source::Stored { file: places.secret(DEFAULT_TENANT, name), command: format!("toolbay secret set {name}") }
        }
    };
    Ok(Arc::new(Secret {
        name: name.into(),
        source,
        hosts: given.hosts.into_iter().map(|rule| rule.0).collect(),
        places: given.places.map_or(vec![Place::default()], |places| places.into_iter().map(|place| place.0).collect()),
        reveal: given.reveal,
    }))
}
