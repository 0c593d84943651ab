//! Shows npm the packages that are on this machine, without letting it into their folders.
//!
//! For each folder npm gets a stub: a tarball with only the folder's name, version and dependencies. A dependency on
//! another folder, by a path or as a member of the same workspace, is pointed at that folder's stub.

use super::folder;
use super::package_json::{self, PackageJson, strings_in};
use super::spec::{as_path, is_package_name};
use anyhow::{Context, bail, ensure};
use ignore::overrides::OverrideBuilder;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const DEPENDENCY_FIELDS: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

/// A folder or tarball, and all others on this machine that it depends on.
pub(super) struct LocalPackages {
    /// Where the stubs are. Each is named by its package's place in `paths`.
    stub_folder: PathBuf,
    /// The real paths. The server's own is the first.
    paths: Vec<PathBuf>,
    /// The members of the server's workspace, by their names.
    workspace: BTreeMap<String, PathBuf>,
}

impl LocalPackages {
    pub fn stage(server: &Path, stub_folder: &Path) -> anyhow::Result<Self> {
        let server = real_path(server)?;
        let workspace = workspace_of(&server)?;
        let mut local = Self { stub_folder: stub_folder.into(), paths: vec![server], workspace };
        let mut index = 0;
        while let Some(path) = local.paths.get(index).cloned() {
            let stub = if path.is_dir() { local.stub_of(&path)? } else { folder::tarball_at(&path)? };
            std::fs::write(local.stub_file(index), stub)?;
            index += 1;
        }
        Ok(local)
    }

    /// What npm is asked to install.
    pub fn npm_argument(&self) -> String {
        self.specifier(0)
    }

    /// The way from the server to the package whose stub npm names as `resolved`, if it is one of these.
    pub fn path_from_server(&self, resolved: &str) -> Option<String> {
        let stub = real_path(&self.stub_folder.join(resolved)).ok()?;
        let index = (0..self.paths.len()).find(|index| self.stub_file(*index) == stub)?;
        Some(relative_path(&self.paths[0], &self.paths[index]))
    }

    fn stub_file(&self, index: usize) -> PathBuf {
        self.stub_folder.join(format!("local-{index}.tgz"))
    }

    fn specifier(&self, index: usize) -> String {
        format!("file:{}", self.stub_file(index).display())
    }

    fn stub_of(&mut self, folder: &Path) -> anyhow::Result<Vec<u8>> {
        let package_json = PackageJson::in_folder(folder)?;
        let name = Some(package_json.text("name")).filter(|name| is_package_name(name));
        let version = Some(package_json.text("version")).filter(|version| !version.is_empty());
        let mut stub = json!({"name": name.unwrap_or("server"), "version": version.unwrap_or("0.0.0")});
        if let Some(about_peers) = package_json.0.get("peerDependenciesMeta") {
            stub["peerDependenciesMeta"] = about_peers.clone();
        }
        for field in DEPENDENCY_FIELDS {
            for (name, wanted) in package_json.0[field].as_object().into_iter().flatten() {
                let found = self.find_dependency(folder, name, wanted.as_str().unwrap_or_default());
                let found = found.with_context(|| format!("{} depends on {name}", folder.display()))?;
                stub[field][name] = match found {
                    Some(path) => self.add(path).into(),
                    None => wanted.clone(),
                };
            }
        }
        folder::archive(&[(package_json::FILE_NAME.into(), stub.to_string().into_bytes())])
    }

    /// Gives what a dependency on it is written as.
    fn add(&mut self, path: PathBuf) -> String {
        if !self.paths.contains(&path) {
            self.paths.push(path.clone());
        }
        self.specifier(self.paths.iter().take_while(|known| **known != path).count())
    }

    /// Where a dependency is on this machine, or `None` if it is for npm to find.
    fn find_dependency(&self, folder: &Path, name: &str, wanted: &str) -> anyhow::Result<Option<PathBuf>> {
        if let Some(path) = wanted.strip_prefix("link:").map(String::from).or_else(|| as_path(wanted)) {
            return real_path(&folder.join(path)).map(Some);
        }
        if let Some(member) = self.workspace.get(name) {
            return Ok(Some(member.clone()));
        }
        if wanted.starts_with("workspace:") {
            // pnpm lists its members elsewhere, and links to each when it installs.
            let mut links = folder.ancestors().map(|above| above.join("node_modules").join(name));
            match links.find(|link| link.is_symlink()) {
                Some(link) => return real_path(&link).map(Some),
                None => bail!("its workspace has no such member; install the workspace's packages first"),
            }
        }
        Ok(None)
    }
}

fn real_path(path: &Path) -> anyhow::Result<PathBuf> {
    ensure!(path.exists(), "there is no folder or file {}", path.display());
    Ok(dunce::canonicalize(path)?)
}

/// The members of the nearest workspace whose root or member `folder` is.
fn workspace_of(folder: &Path) -> anyhow::Result<BTreeMap<String, PathBuf>> {
    for root in folder.ancestors() {
        let Ok(package_json) = PackageJson::in_folder(root) else { continue };
        let listed = &package_json.0["workspaces"];
        let mut patterns = OverrideBuilder::new(root);
        for pattern in strings_in(listed.get("packages").unwrap_or(listed)) {
            let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
            let member_file = format!("{}/{}", package_json::inside_package(pattern), package_json::FILE_NAME);
            patterns.add(&format!("{negation}/{member_file}")).context("`workspaces` in package.json is not valid")?;
        }
        let patterns = patterns.build()?;
        let is_member = patterns.matched(folder.join(package_json::FILE_NAME), false).is_whitelist();
        if patterns.is_empty() || (root != folder && !is_member) {
            continue;
        }
        let mut members = BTreeMap::new();
        for file in folder::files_below(root, None)? {
            let file = root.join(file);
            if patterns.matched(&file, false).is_whitelist()
                && let Some(member) = file.parent()
            {
                members.insert(PackageJson::in_folder(member)?.text("name").to_owned(), member.to_owned());
            }
        }
        return Ok(members);
    }
    Ok(BTreeMap::new())
}

fn relative_path(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let mut parts = vec!["..".into(); from.iter().count() - shared];
    if parts.is_empty() {
        parts.push(".".into());
    }
    parts.extend(to.iter().skip(shared).map(|part| part.to_string_lossy()));
    parts.join("/")
}
