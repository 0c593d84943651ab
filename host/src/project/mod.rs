//! A plugin's source folder: making one, and building it.
//!
//! `plugin.toml` names the plugin and its language. `.toolbay/` holds this binary's copy of the SDK
//! and whatever a build installs, and is made again by any build.

mod bindings;
mod kit;
mod toolchain;

use crate::config::values::{PluginName, Text};
use anyhow::{Context, ensure};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use toolbay_sandbox::{Manifest, Needs};

const FILE: &str = "plugin.toml";

#[derive(Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    #[serde(alias = "javascript")]
    Typescript,
    Go,
    C,
}

impl Language {
    fn name(self) -> &'static str {
        ["rust", "python", "typescript", "go", "c"][self as usize]
    }

    pub fn main_file(self) -> &'static str {
        ["src/lib.rs", "plugin.py", "plugin.ts", "plugin.go", "plugin.c"][self as usize]
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    name: Text<PluginName>,
    language: Language,
    version: Option<String>,
    description: Option<String>,
    instructions: Option<String>,
    needs: Option<toml::Table>,
}

pub struct Project {
    pub folder: PathBuf,
    pub name: String,
    language: Language,
    /// `None` in Rust, where the macro writes it.
    manifest: Option<Manifest>,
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

    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let path = std::path::absolute(folder.join(FILE))?;
        let text = std::fs::read_to_string(&path);
        let text = text.with_context(|| format!("cannot read {}; `toolbay new` makes a project", path.display()))?;
        let Description { name, language, version, description, instructions, needs } =
            crate::config::parse(&text, &path)?;
        let describes = version.is_some() || description.is_some() || instructions.is_some() || needs.is_some();
        ensure!(
            language != Language::Rust || !describes,
            "{}: in Rust, the manifest comes from Cargo.toml and #[plugin]",
            path.display()
        );
        let manifest = Manifest {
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
        })
    }

    fn kit(&self) -> PathBuf {
        self.folder.join(".toolbay")
    }

    pub fn output(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    /// Writes `NAME.wasm` in one step, so a failed build leaves the last good one.
    pub fn build(&self) -> anyhow::Result<()> {
        std::fs::create_dir_all(self.kit())?;
        let lock = std::fs::File::create(self.kit().join("lock"))?;
        lock.lock()?;
        kit::write_sdk(self.language, &self.kit())?;
        let mut component = toolchain::build(self)?;
        self.manifest.iter().try_for_each(|manifest| manifest.append_to(&mut component))?;
        let draft = self.kit().join("draft");
        std::fs::write(&draft, component)?;
        Ok(std::fs::rename(draft, self.output())?)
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
