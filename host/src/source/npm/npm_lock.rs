//! Reads npm's `package-lock.json`, and picks the packages that the server can load on any machine.

use super::packages::{MAX_PACKAGES, Package};
use super::spec::Location;
use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Deserialize)]
struct NpmLock {
    /// By where each is installed. The project itself has the empty path.
    packages: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    /// It is given only if it differs from the folder's.
    name: Option<String>,
    version: String,
    resolved: Option<String>,
    integrity: String,
    link: bool,
    /// Whether its files are in the tarball of a package above it.
    in_bundle: bool,
    optional: bool,
    dependencies: Map<String, Value>,
    optional_dependencies: Map<String, Value>,
    peer_dependencies: Map<String, Value>,
    os: Option<Value>,
    cpu: Option<Value>,
    libc: Option<Value>,
}

/// The project's one dependency comes first. A `from` that is a path is as npm wrote it.
pub(super) fn packages_in(lock: &[u8]) -> anyhow::Result<Vec<Package>> {
    let lock: NpmLock = serde_json::from_slice(lock).context("cannot read what npm has resolved")?;
    let project = lock.packages.get("").context("npm has resolved nothing")?;
    let server_name = project.dependency_names().next().context("npm has resolved no package")?;
    let server_path = lock.find("", server_name).context("npm has resolved no package")?;

    // A shrinkwrap may also list what only the package's authors need, which nothing here leads to.
    let mut needed = BTreeSet::from([server_path]);
    let mut unvisited = vec![server_path];
    while let Some(path) = unvisited.pop() {
        for name in lock.packages[path].dependency_names() {
            let Some(found) = lock.find(path, name) else { continue };
            let entry = &lock.packages[found];
            if entry.optional && (entry.is_for_some_platforms() || entry.link) {
                continue;
            }
            if entry.link && !entry.in_bundle {
                bail!(
                    "{} depends on {name} by a path, which leads nowhere once it is packed; add a folder that has both",
                    folder_name(path)
                );
            }
            if needed.insert(found) {
                unvisited.push(found);
            }
        }
    }
    ensure!(needed.len() <= MAX_PACKAGES, "it needs {} packages, and the limit is {MAX_PACKAGES}", needed.len());

    needed.remove(server_path);
    let mut packages = Vec::new();
    for path in std::iter::once(server_path).chain(needed) {
        let entry = &lock.packages[path];
        if !entry.in_bundle {
            packages.push(entry.to_package(path)?);
        }
    }
    Ok(packages)
}

impl NpmLock {
    /// The path at which Node would find `name` for the package at `dependent`.
    fn find(&self, dependent: &str, name: &str) -> Option<&str> {
        let mut folder = dependent;
        loop {
            let path = format!("{folder}/node_modules/{name}");
            if let Some((found, _)) = self.packages.get_key_value(path.trim_start_matches('/')) {
                return Some(found);
            }
            if folder.is_empty() {
                return None;
            }
            folder = folder.rsplit_once("/node_modules/").map_or("", |(parent, _)| parent);
        }
    }
}

impl Entry {
    fn dependency_names(&self) -> impl Iterator<Item = &String> {
        self.dependencies.keys().chain(self.optional_dependencies.keys()).chain(self.peer_dependencies.keys())
    }

    /// Such a package is native code, which the sandbox cannot run.
    fn is_for_some_platforms(&self) -> bool {
        self.os.is_some() || self.cpu.is_some() || self.libc.is_some()
    }

    fn to_package(&self, path: &str) -> anyhow::Result<Package> {
        let name = self.name.clone().unwrap_or_else(|| folder_name(path).into());
        let from = self.resolved.clone().map(Location::try_from).transpose();
        let from = from.with_context(|| format!("cannot take the dependency {name}"))?;
        // Toolbay packs a repository itself, so npm's hash is of other bytes. The commit says which files they are.
        let integrity = if matches!(from, Some(Location::Git { .. })) { "" } else { &self.integrity };
        Ok(Package { path: path.into(), name, version: self.version.clone(), integrity: integrity.into(), from })
    }
}

fn folder_name(path: &str) -> &str {
    path.rsplit_once("node_modules/").map_or(path, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_what_the_server_can_load_anywhere_is_picked() {
        let lock = json!({"packages": {
            "": {"dependencies": {"server": "*"}},
            "node_modules/server": {
                "dependencies": {"bundled": "*", "b": "*"},
                "optionalDependencies": {"native": "*", "plain": "*"},
                "peerDependencies": {"absent": "*"},
            },
            "node_modules/server/node_modules/bundled": {"inBundle": true, "dependencies": {"a": "*"}},
            "node_modules/server/node_modules/b": {"name": "aliased", "dependencies": {"server": "*"}},
            "node_modules/server/node_modules/linter": {"dev": true},
            "node_modules/a": {},
            "node_modules/b": {},
            "node_modules/native": {"optional": true, "os": "linux", "dependencies": {"for-native": "*"}},
            "node_modules/for-native": {"optional": true},
            "node_modules/plain": {"optional": true},
        }});
        let packages = packages_in(lock.to_string().as_bytes()).unwrap();
        let names: Vec<_> = packages.iter().map(|package| package.name.as_str()).collect();
        assert_eq!(names, ["server", "a", "plain", "aliased"]);
    }
}
