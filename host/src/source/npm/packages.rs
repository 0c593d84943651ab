//! The packages that a plugin is made of, as the lock file records them.

use super::spec::{Location, is_package_name};
use crate::source::digest::Digest;
use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt;

pub(super) const MAX_PACKAGES: usize = 5000;

/// A package with all that it depends on. It says nothing of the runtime, so it is the same in every release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageSet {
    /// The file that starts the server, such as `node_modules/notes/dist/index.js`.
    pub program: String,
    /// The server's own package comes first.
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// Where it is installed, such as `node_modules/a/node_modules/b`.
    pub path: String,
    pub name: String,
    pub version: String,
    /// The hash of its tarball, as npm writes one. Until the tarball has been fetched, it may be weak or empty.
    pub integrity: String,
    /// A package without one comes from whichever registry the machine uses. A path starts at the plugin's source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Location>,
}

impl PackageSet {
    /// It stands for the code, wherever that came from and whichever runtime runs it.
    pub fn digest(&self) -> Digest {
        let describe = |package: &Package| json!([package.path, package.name, package.version, package.integrity]);
        let packages: Vec<_> = self.packages.iter().map(describe).collect();
        Digest::of(json!([self.program, packages]).to_string().as_bytes())
    }

    pub fn server(&self) -> Option<&Package> {
        self.packages.first()
    }

    pub fn dependencies(&self) -> &[Package] {
        self.packages.get(1..).unwrap_or_default()
    }
}

impl Package {
    /// Its name and version go into URLs, and its path into the runtime's file system.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let names = self.path.strip_prefix("node_modules/").unwrap_or_default();
        ensure!(names.split("/node_modules/").all(is_package_name), "{:?} is no place for a package", self.path);
        if self.from.is_none() {
            ensure!(is_package_name(&self.name), "{:?} is not the name of a package", self.name);
            let is_version = self.version.chars().all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c));
            ensure!(is_version && !self.version.is_empty(), "{} has no valid version", self.name);
        }
        Ok(())
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(path: &str, name: &str, version: &str) -> Package {
        Package { path: path.into(), name: name.into(), version: version.into(), integrity: "i".into(), from: None }
    }

    #[test]
    fn the_digest_is_the_one_that_released_lock_files_have() {
        let from = Some(Location::Path(".".into()));
        let packages = vec![Package { from, ..package("node_modules/a", "a", "1.0.0") }];
        let digest = PackageSet { program: "p".into(), packages }.digest();
        assert_eq!(digest, Digest::of(br#"["p",[["node_modules/a","a","1.0.0","i"]]]"#));
    }

    #[test]
    fn no_path_name_or_version_leads_elsewhere() {
        assert!(package("node_modules/@s/a/node_modules/b", "@s/c", "1.0.0-rc.1+x").check().is_ok());
        assert!(package("node_modules/../a", "a", "1").check().is_err());
        assert!(package("/etc", "a", "1").check().is_err());
        assert!(package("node_modules/a", "//example.com", "1").check().is_err());
        assert!(package("node_modules/a", "a", "1/../../b").check().is_err());
    }
}
