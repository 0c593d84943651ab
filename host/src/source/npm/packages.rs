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
