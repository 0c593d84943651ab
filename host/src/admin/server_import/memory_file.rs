//! Finds the file in which the reference memory server keeps its graph.

use super::container::Container;
use super::launch::Program;
use super::server::{ClientServer, Variables};
use anyhow::{Context, bail, ensure};
use std::path::{Path, PathBuf};

pub const PATH_VARIABLE: &str = "MEMORY_FILE_PATH";
/// Unless it is told otherwise, the server keeps the graph beside its own code. Older versions use the second name.
const USUAL_NAMES: [&str; 2] = ["memory.jsonl", "memory.json"];
const CODE_IN_NPX_FOLDER: &str = "node_modules/@modelcontextprotocol/server-memory/dist";
const CODE_IN_CONTAINER: &str = "/app/dist";

/// The file need not exist yet. It is `None` if the server is known to have none, and an error if it may have one that
/// cannot be found.
pub fn find(server: &ClientServer, program: &Program, variables: &Variables) -> anyhow::Result<Option<PathBuf>> {
    let mut chosen = variables.get(PATH_VARIABLE).map(|given| given.value()).transpose()?.map(String::from);
    let is_inherited = server.client().passes_on_variables() && !matches!(program, Program::Container(_));
    if chosen.is_none() && is_inherited {
        chosen = std::env::var(PATH_VARIABLE).ok();
    }
    let chosen = chosen.as_deref().filter(|path| !path.is_empty());
    if let Program::Container(container) = program {
        return in_container(server, container, chosen);
    }

    let is_run_by_npm = matches!(program, Program::Npm(package) if package.is_run_by_npm);
    let code_folders = if is_run_by_npm { copies_in_npx_cache(server, variables) } else { Vec::new() };
    let files_named = |names: &[&str]| -> Vec<PathBuf> {
        code_folders.iter().filter_map(|folder| first_file(folder, names)).collect()
    };
    if let Some(path) = chosen.map(Path::new)
        && path.is_absolute()
    {
        // Early versions ignore the variable.
        ensure!(
            path.try_exists()? || files_named(&USUAL_NAMES).is_empty(),
            "{path:?} does not exist, and npx's cache has a graph that may be its own"
        );
        return Ok(Some(path.into()));
    }
    ensure!(!code_folders.is_empty(), "it keeps that beside its code, which was not found");
    let files = match chosen {
        Some(name) => files_named(&[name]),
        None => files_named(&USUAL_NAMES),
    };
    match files.as_slice() {
        [] if chosen.is_some() => bail!("its {PATH_VARIABLE} is relative, and no such file is beside its code"),
        [] => Ok(None),
        [file] => Ok(Some(file.clone())),
        _ => bail!("npx's cache has several, and any may be its own: {files:?}"),
    }
}

fn in_container(server: &ClientServer, container: &Container, chosen: Option<&str>) -> anyhow::Result<Option<PathBuf>> {
    let names = chosen.map_or(USUAL_NAMES.to_vec(), |name| vec![name]);
    let mut files = Vec::new();
    for name in names {
        let inside = Path::new(CODE_IN_CONTAINER).join(name);
        // What is not mounted ends with the container.
        let Some(mount) = container.mount_around(&inside) else { continue };
        ensure!(!mount.is_volume(), "it is in a volume of Docker's, which must be copied to a mounted folder first");
        let source = server.path(&server.references.read(&mount.source)).context("its mount is not known")?;
        files.push(source.iter().chain(inside.strip_prefix(&mount.target)?).collect::<PathBuf>());
    }
    Ok(files.iter().find(|file| file.exists()).or(files.first()).cloned())
}

fn first_file(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// npx keeps a copy of the package for each way in which it was asked for.
fn copies_in_npx_cache(server: &ClientServer, variables: &Variables) -> Vec<PathBuf> {
    let from_entry = |name: &str| variables.get(name)?.value().ok().map(PathBuf::from);
    let from_environment = |name: &str| std::env::var_os(name).map(PathBuf::from);
    let names = ["npm_config_cache", "NPM_CONFIG_CACHE"];
    let moved = names.into_iter().find_map(from_entry).or_else(|| names.into_iter().find_map(from_environment));
    let usual = match from_environment("LOCALAPPDATA") {
        Some(applications) if cfg!(windows) => applications.join("npm-cache"),
        _ => server.references.user_folders.home.join(".npm"),
    };
    let copies = std::fs::read_dir(moved.unwrap_or(usual).join("_npx")).into_iter().flatten().flatten();
    let mut folders: Vec<_> =
        copies.map(|copy| copy.path().join(CODE_IN_NPX_FOLDER)).filter(|code| code.is_dir()).collect();
    folders.sort();
    folders
}
