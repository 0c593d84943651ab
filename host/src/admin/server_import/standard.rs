//! The reference servers, which standard plugins replace.

use super::container::Container;
use super::launch::{Launch, Program};
use super::memory_file::{self, PATH_VARIABLE};
use super::options::{CommandOption, Words};
use super::reference::Given;
use super::replacement::Replacement;
use super::server::{ClientServer, Variables};
use super::tokens::carries_credential;
use crate::admin::grants::existing_folder_spelling;
use crate::config::parse_grant;
use crate::source::Source;
use anyhow::{Context, bail, ensure};
use std::path::{Path, PathBuf};
use toolbay_sandbox::Grant;

/// The plugin does not read this setting. It lets a later import tell that the plugin has that file's graph.
const GRAPH_ORIGIN_SETTING: &str = "IMPORTED_FROM";
const PROXY_STAYS: &str =
    "it has a proxy of its own\nTo move it by hand, set HTTPS_PROXY for Toolbay, and run: toolbay add fetch";

#[derive(Clone, Copy)]
pub enum ReferenceServer {
    Filesystem,
    Memory,
    Fetch,
    Time,
}

impl ReferenceServer {
    pub fn started_by(program: &Program) -> Option<Self> {
        // npm has packages named like the Python servers, and they are other people's.
        let name = match program {
            Program::Npm(package) => package.name.strip_prefix("@modelcontextprotocol/server-")?,
            Program::Python(name) | Program::Installed(name) => name.strip_prefix("mcp-server-")?,
            Program::Container(container) => container.image.strip_prefix("mcp/")?,
        };
        match (name, program) {
            ("filesystem" | "memory", Program::Python(_)) | ("fetch" | "time", Program::Npm(_)) => None,
            ("filesystem", _) => Some(Self::Filesystem),
            ("memory", _) => Some(Self::Memory),
            ("fetch", _) => Some(Self::Fetch),
            ("time", _) => Some(Self::Time),
            _ => None,
        }
    }

    pub fn replacement(
        self,
        server: &ClientServer,
        launch: &Launch,
        variables: Variables,
    ) -> anyhow::Result<Replacement> {
        let mut variables = match &launch.program {
            Program::Container(container) => variables_in(container, server, &variables),
            _ => variables,
        };
        let mut replacement = match self {
            Self::Filesystem => files(server, launch)?,
            Self::Memory => memory(server, launch, &mut variables)?,
            Self::Fetch => fetch(server, launch, &variables)?,
            Self::Time => time(server, launch, &mut variables)?,
        };
        replacement.note_variables_left_out(&variables.keys().map(String::as_str).collect::<Vec<_>>());
        Ok(replacement)
    }
}

fn standard_plugin(name: &'static str) -> Replacement {
    Replacement::new(Source::Standard(name), name)
}

/// A server in a container gets only the variables that Docker is told of.
fn variables_in(container: &Container, server: &ClientServer, outside: &Variables) -> Variables {
    let mut variables = Variables::new();
    for written in &container.variables {
        let (name, value) = match written.split_once('=') {
            Some((name, value)) => (name, server.references.read(value)),
            None => (written.as_str(), outside.get(written).cloned().unwrap_or_else(|| Given::variable(written))),
        };
        variables.insert(name.into(), value);
    }
    variables
}

struct Folder {
    path: PathBuf,
    is_read_only: bool,
}

fn files(server: &ClientServer, launch: &Launch) -> anyhow::Result<Replacement> {
    let by_hand = "To move it by hand, run: toolbay add files --write DIR";
    ensure!(
        !launch.arguments.is_empty(),
        "it takes its folders from the client, and a plugin has only those that you grant\n{by_hand}"
    );
    let mut plugin = standard_plugin("files");
    plugin.added_tools = &["delete_file", "grep"];
    let mut folders = Vec::new();
    for argument in &launch.arguments {
        if let Some(option) = CommandOption::parse(argument) {
            return Err(option.not_carried_over());
        }
        let given = server.references.read(argument);
        let found = match &launch.program {
            Program::Container(container) => mounted_folders(server, container, &given),
            _ => server.path(&given).map(|path| vec![Folder { path, is_read_only: false }]),
        };
        folders.extend(found.map_err(|why| anyhow::anyhow!("one of its folders cannot be granted: {why}\n{by_hand}"))?);
    }
    for Folder { path, is_read_only } in &folders {
        let is_in_writable = folders.iter().any(|other| !other.is_read_only && path.starts_with(&other.path));
        ensure!(!(*is_read_only && is_in_writable), "it may only read {path:?}, inside a folder that it may change");
        let spelling = existing_folder_spelling(&path.to_string_lossy(), &server.references.user_folders)?;
        plugin.grants.push(if *is_read_only { Grant::Read(spelling) } else { Grant::Write(spelling) });
    }
    if matches!(launch.program, Program::Container(_)) {
        plugin.notes.push("The model sees these folders at their paths on this machine.".into());
    } else {
        plugin.notes.push("It does not get the folders that the client has open, as the server may have.".into());
    }
    Ok(plugin)
}

/// The folders of this machine that a server reaches through one folder of its container.
fn mounted_folders(server: &ClientServer, container: &Container, allowed: &Given) -> anyhow::Result<Vec<Folder>> {
    let allowed = Path::new(allowed.value()?);
    ensure!(!allowed.iter().any(|part| part == ".."), "it has `..` in its path");
    let around = container.mount_around(allowed);
    let mut folders = Vec::new();
    for mount in &container.mounts {
        let below_source = match allowed.strip_prefix(&mount.target) {
            Ok(rest) if Some(mount) == around => rest,
            _ if Path::new(&mount.target).starts_with(allowed) => Path::new(""),
            _ => continue,
        };
        ensure!(!mount.is_volume(), "it is in a volume of Docker's");
        let source = server.path(&server.references.read(&mount.source))?;
        folders.push(Folder { path: source.join(below_source), is_read_only: mount.is_read_only });
    }
    ensure!(!folders.is_empty(), "it is only in its container");
    Ok(folders)
}

fn memory(server: &ClientServer, launch: &Launch, variables: &mut Variables) -> anyhow::Result<Replacement> {
    ensure!(launch.arguments.is_empty(), "it has arguments, which the reference server does not take");
    let file = memory_file::find(server, &launch.program, variables).map_err(|why| {
        anyhow::anyhow!("its graph could not come with it: {why:#}\nTo move it, set {PATH_VARIABLE} in its entry to the full path of its file")
    })?;
    variables.remove(PATH_VARIABLE);
    let mut plugin = standard_plugin("memory");
    plugin.added_tools = &["import_graph"];
    plugin.grants.push(Grant::Storage(None));
    if let Some(file) = &file {
        let value = server.references.user_folders.portable(&file.to_string_lossy())?;
        plugin.grants.push(Grant::Env { name: GRAPH_ORIGIN_SETTING.into(), value });
    }
    match file {
        Some(file) if file.try_exists()? => plugin.graph_file = Some(file),
        _ => plugin.notes.push("The server has stored no graph, so the plugin starts with none.".into()),
    }
    Ok(plugin)
}

fn fetch(server: &ClientServer, launch: &Launch, variables: &Variables) -> anyhow::Result<Replacement> {
    let is_proxy = |name: &String| ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].contains(&name.to_uppercase().as_str());
    ensure!(!variables.keys().any(is_proxy), PROXY_STAYS);
    let mut plugin = standard_plugin("fetch");
    plugin.grants.extend([parse_grant::network("*")?, parse_grant::network("http://*")?]);
    plugin.notes.push("It reaches the public web, and no longer this machine or a private network.".into());
    let mut words = Words::from(launch.arguments.clone());
    while let Some(option) = CommandOption::take(&mut words) {
        let (name, given) = match option.name.as_str() {
            "--ignore-robots-txt" => ("IGNORE_ROBOTS_TXT", Given::written("true")),
            "--user-agent" => ("USER_AGENT", server.references.read(&option.value(&mut words)?)),
            "--proxy-url" => bail!(PROXY_STAYS),
            _ => return Err(option.not_carried_over()),
        };
        plugin.grants.push(setting(name, &given)?);
    }
    ensure!(words.is_empty(), "it has an argument that the reference server does not take");
    Ok(plugin)
}

fn time(server: &ClientServer, launch: &Launch, variables: &mut Variables) -> anyhow::Result<Replacement> {
    let in_environment = variables.remove("TZ");
    let mut zone = variables.remove("LOCAL_TIMEZONE").or(in_environment);
    let mut words = Words::from(launch.arguments.clone());
    while let Some(option) = CommandOption::take(&mut words) {
        if option.name != "--local-timezone" {
            return Err(option.not_carried_over());
        }
        zone = Some(server.references.read(&option.value(&mut words)?));
    }
    ensure!(words.is_empty(), "it has an argument that the reference server does not take");
    let mut plugin = standard_plugin("time");
    // With no zone, both the server and the plugin take the machine's.
    if let Some(zone) = zone
        && !zone.is_unset_variable()
    {
        plugin.grants.push(setting("TZ", &zone)?);
    }
    Ok(plugin)
}

fn setting(name: &str, given: &Given) -> anyhow::Result<Grant> {
    let value = given.value().with_context(|| format!("its value for {name} is not known"))?;
    ensure!(!carries_credential(value), "its value for {name} seems to hold a token, which would go in the config");
    Ok(Grant::Env { name: name.into(), value: value.into() })
}
