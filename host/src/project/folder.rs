//! A project's folder, and the `plugin.toml` that describes it.

use super::kit;
use super::language::Language;
use crate::config::values::{PluginName, Text};
use anyhow::{Context, ensure};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use toolbay_sandbox::{Manifest, Needs};

const FILE: &str = "plugin.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    name: Text<PluginName>,
    language: Language,
    version: Option<String>,
    description: Option<String>,
    instructions: Option<String>,
    stateful: Option<bool>,
    needs: Option<toml::Table>,
    skills: Option<bool>,
}

/// The source code of one plugin, with what its `plugin.toml` says about how to build it.
pub struct Project {
    pub folder: PathBuf,
    pub name: String,
    pub(super) language: Language,
    /// `None` in Rust, where the macro writes it.
    pub(super) manifest: Option<Manifest>,
    /// It is false if the folder `skills` has another purpose.
    pub(super) ships_skills: bool,
}

impl Project {
    /// The folder must be missing or empty, so that nothing is overwritten.
    pub fn create(folder: &Path, name: &str, language: Language) -> anyhow::Result<Self> {
        ensure!(
            folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none()),
            "{} already exists",
            folder.display()
        );
        kit::write_template(language, name, folder)?;
        let project = Self::open(folder)?;
        kit::write_sdk(language, &project.kit())?;
        Ok(project)
    }

    /// The project that `folder` is, or is in.
    pub fn around(folder: &Path) -> anyhow::Result<Self> {
        let start = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        Self::open(start.ancestors().find(|folder| folder.join(FILE).exists()).unwrap_or(&start))
    }

    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let path = std::path::absolute(folder.join(FILE))?;
        let text = std::fs::read_to_string(&path);
        let text = text.with_context(|| format!("cannot read {}; `toolbay new` makes a project", path.display()))?;
        let Description { name, language, version, description, instructions, stateful, needs, skills } =
            crate::config::parse(&text, &path)?;
        let describes = version.is_some()
            || description.is_some()
            || instructions.is_some()
            || stateful.is_some()
            || needs.is_some();
        ensure!(
            language != Language::Rust || !describes,
            "{}: in Rust, the manifest comes from Cargo.toml and #[plugin]",
            path.display()
        );
        let manifest = Manifest {
            lenient: false,
            operations: false,
            stateful: stateful.unwrap_or_default(),
            temporary: true,
            name: name.0.0.clone(),
            version: version.unwrap_or_default(),
            description: description.unwrap_or_default(),
            instructions: instructions.unwrap_or_default(),
            needs: read_needs(needs.unwrap_or_default()).with_context(|| format!("{}, [needs]", path.display()))?,
        };
        Ok(Self {
            folder: folder.canonicalize()?,
            name: name.0.0,
            language,
            manifest: (language != Language::Rust).then_some(manifest),
            ships_skills: skills.unwrap_or(true),
        })
    }

    pub(super) fn kit(&self) -> PathBuf {
        self.folder.join(".toolbay")
    }

    pub fn output(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }
}

/// A plugin's manifest may have keys from a later Toolbay, but here an unknown one is a mistake.
fn read_needs(given: toml::Table) -> anyhow::Result<Needs> {
    fn unknown<'a>(given: &'a toml::Table, known: &serde_json::Value) -> Option<&'a String> {
        given
            .iter()
            .find_map(|(key, value)| known.get(key).map_or(Some(key), |known| unknown(value.as_table()?, known)))
    }
    let needs: Needs = given.clone().try_into()?;
    unknown(&given, &serde_json::to_value(&needs)?).map_or(Ok(needs), |key| Err(anyhow::anyhow!("unknown key `{key}`")))
}
