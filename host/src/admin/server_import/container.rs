//! Reads `docker run`, as far as the images of the reference servers need.

use super::options::{CommandOption, Words, take_word};
use anyhow::{Context, bail, ensure};
use std::path::Path;

/// These change nothing that a server can reach.
const PLAIN_OPTIONS: [&str; 5] = ["-i", "--interactive", "--rm", "--init", "--no-healthcheck"];
const PLAIN_OPTIONS_WITH_VALUES: [&str; 3] = ["--name", "--platform", "--pull"];
const REFERENCE_IMAGES: [&str; 4] = ["mcp/filesystem", "mcp/memory", "mcp/fetch", "mcp/time"];

#[derive(Debug, Default, PartialEq)]
pub struct Container {
    /// The image's name, without its registry, tag or digest.
    pub image: String,
    pub mounts: Vec<Mount>,
    /// Each is `NAME=VALUE`, or the name of a variable that Docker passes on.
    pub variables: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Mount {
    /// A path on this machine, or the name of a volume.
    pub source: String,
    /// The path in the container.
    pub target: String,
    pub is_read_only: bool,
}

impl Container {
    /// `words` follow `docker`, and the server's own arguments are left in them.
    pub fn parse(words: &mut Words) -> anyhow::Result<Self> {
        take_word(words, "container");
        let is_reference_server = words.iter().any(|word| REFERENCE_IMAGES.contains(&image_name(word)));
        if !take_word(words, "run") || !is_reference_server {
            bail!("it runs in a container, and Toolbay starts no other program");
        }
        let mut container = Self::default();
        while let Some(option) = CommandOption::take(words) {
            match option.name.as_str() {
                "-e" | "--env" => container.variables.push(option.value(words)?),
                "-v" | "--volume" => container.mounts.push(parse_volume(&option.value(words)?)?),
                "--mount" => container.mounts.push(parse_mount(&option.value(words)?)?),
                name if PLAIN_OPTIONS.contains(&name) => {}
                name if PLAIN_OPTIONS_WITH_VALUES.contains(&name) => drop(option.value(words)?),
                _ => return Err(option.not_carried_over()),
            }
        }
        container.image = image_name(&words.pop_front().unwrap_or_default()).into();
        Ok(container)
    }

    /// The innermost mount that has this path of the container.
    pub fn mount_around(&self, path: &Path) -> Option<&Mount> {
        self.mounts.iter().filter(|mount| path.starts_with(&mount.target)).max_by_key(|mount| mount.target.len())
    }
}

impl Mount {
    /// Whether Docker keeps its files, in a place of its own.
    pub fn is_volume(&self) -> bool {
        !self.source.contains(['/', '\\', '$', '{']) && self.source != "."
    }
}

fn image_name(reference: &str) -> &str {
    let name = reference.strip_prefix("docker.io/").unwrap_or(reference);
    name.split([':', '@']).next().unwrap_or(name)
}

/// `SOURCE:TARGET[:OPTIONS]`. A source may have colons of its own, as on Windows, and a target begins with a slash.
fn parse_volume(text: &str) -> anyhow::Result<Mount> {
    let (source, rest) = text.rsplit_once(":/").context("it has a volume with no folder of this machine")?;
    let (target, options) = rest.split_once(':').unwrap_or((rest, ""));
    let is_read_only = options.split(',').any(|option| option == "ro" || option == "readonly");
    Ok(Mount { source: source.into(), target: format!("/{target}"), is_read_only })
}

/// `type=bind,src=SOURCE,dst=TARGET[,ro]`
fn parse_mount(text: &str) -> anyhow::Result<Mount> {
    let mut mount = Mount { source: String::new(), target: String::new(), is_read_only: false };
    for field in text.split(',') {
        let (key, value) = field.split_once('=').unwrap_or((field, "true"));
        match key {
            "src" | "source" => mount.source = value.into(),
            "dst" | "destination" | "target" => mount.target = value.into(),
            "ro" | "readonly" => mount.is_read_only = value != "false" && value != "0",
            _ => {}
        }
    }
    ensure!(!mount.source.is_empty() && !mount.target.is_empty(), "it has a --mount with no source or no target");
    Ok(mount)
}
