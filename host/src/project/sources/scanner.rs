//! Finds a project's sources, and reads those that have changed since it last looked.

use super::mentions::Mentions;
use super::rules::{BUNDLED_FOLDERS, HIDDEN_SETTINGS, Role, inherited_settings, is_skipped_folder, role_of};
use crate::catalog::Stamp;
use crate::project::folder::Project;
use crate::project::language::Language;
use crate::source::Digest;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// A file system's clock may be this coarse, so a file that is younger can change and keep its stamp.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// A larger file, such as a database, is known by its stamp, so that no scan takes long or needs much memory.
const MAX_READ: u64 = 32 << 20;

/// What a project's sources held at one moment.
#[derive(Clone, Default)]
pub struct Sources {
    files: BTreeMap<PathBuf, Arc<SourceFile>>,
    lock_files: BTreeMap<PathBuf, Arc<SourceFile>>,
    /// The folders in which a save may change them.
    pub folders: BTreeSet<PathBuf>,
}

struct SourceFile {
    stamp: Stamp,
    is_stamp_reliable: bool,
    digest: Digest,
    mentions: Mentions,
}

impl Sources {
    /// It is the same whenever the same files hold the same bytes.
    pub fn digest(&self) -> Digest {
        let files = self.files.iter().chain(&self.lock_files);
        let lines: Vec<_> = files.map(|(path, file)| format!("{path:?} {}", file.digest)).collect();
        Digest::of(lines.join("\n").as_bytes())
    }

    /// These sources with the lock files of `later`, since what a build does to those is no edit.
    pub fn with_lock_files_of(&self, later: &Self) -> Self {
        Self { lock_files: later.lock_files.clone(), ..self.clone() }
    }

    /// Whether any file has been saved since `earlier`, even with the same bytes.
    pub fn was_saved_since(&self, earlier: &Self) -> bool {
        self.files.iter().any(|(path, file)| earlier.files.get(path).is_none_or(|old| old.stamp != file.stamp))
    }
}

pub struct Scanner {
    language: Language,
    folder: PathBuf,
    kit: PathBuf,
    output: PathBuf,
    /// The plugin may write in these, so only code counts there.
    writable: Vec<PathBuf>,
    last: HashMap<PathBuf, Arc<SourceFile>>,
}

/// A file below a root, which is the folder of the project or of a dependency.
struct Found {
    path: PathBuf,
    role: Role,
    /// The name of the root's own file or folder that it is, or is in.
    top_name: String,
}

impl Scanner {
    pub fn new(project: &Project, writable: Vec<PathBuf>) -> Self {
        Self {
            language: project.language,
            folder: project.folder.clone(),
            kit: project.kit(),
            output: project.output(),
            writable,
            last: HashMap::new(),
        }
    }

    /// It blocks. A file that cannot be read is left out, and the build then says what is wrong with it.
    pub fn scan(&mut self) -> Sources {
        let mut sources = Sources::default();
        let mut walked = BTreeSet::new();
        let mut followed = BTreeSet::new();
        let mut pending = vec![self.folder.clone()];
        while let Some(path) = pending.pop() {
            if self.is_written_by_builds(&path) || !followed.insert(path.clone()) {
                continue;
            }
            if path.is_dir() {
                self.add_root(&path, &mut walked, &mut sources, &mut pending);
            } else if !self.is_writable(&path) {
                self.add_file(&path, role_of(self.language, &path), &mut sources, &mut pending);
                sources.folders.extend(path.parent().map(PathBuf::from));
            }
        }
        for above in self.folder.ancestors().skip(1) {
            for name in inherited_settings(self.language) {
                self.add_file(&above.join(name), Role::Other, &mut sources, &mut pending);
            }
        }
        sources.folders.append(&mut walked);
        self.last = sources.files.clone().into_iter().chain(sources.lock_files.clone()).collect();
        sources
    }

    fn add_root(&self, root: &Path, walked: &mut BTreeSet<PathBuf>, sources: &mut Sources, pending: &mut Vec<PathBuf>) {
        let mut code = Vec::new();
        let mut folders_of_code = BTreeSet::from(BUNDLED_FOLDERS.map(String::from));
        let mut others = Vec::new();
        for found in self.walk(root, walked) {
            match found.role {
                Role::Code => {
                    code.extend(self.add_file(&found.path, found.role, sources, pending));
                    folders_of_code.insert(found.top_name);
                }
                Role::Manifest | Role::LockFile => drop(self.add_file(&found.path, found.role, sources, pending)),
                Role::Other => others.push(found),
                Role::Ignored => {}
            }
        }
        for Found { path, role, top_name } in others {
            // An import may leave out this ending.
            let mut short_name = None;
            if self.language == Language::Typescript {
                short_name = top_name.strip_suffix(".json");
            }
            let is_named = |file: &Arc<SourceFile>| {
                file.mentions.names(&top_name) || short_name.is_some_and(|name| file.mentions.names(name))
            };
            let is_written = self.is_written_by_builds(&path) || self.is_writable(&path);
            if !is_written && (folders_of_code.contains(&top_name) || code.iter().any(is_named)) {
                self.add_file(&path, role, sources, pending);
            }
        }
        for name in HIDDEN_SETTINGS {
            self.add_file(&root.join(name), Role::Other, sources, pending);
        }
    }

    fn is_written_by_builds(&self, path: &Path) -> bool {
        path == self.output || path.starts_with(&self.kit)
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    /// It follows links, and enters no folder twice.
    fn walk(&self, root: &Path, walked: &mut BTreeSet<PathBuf>) -> Vec<Found> {
        let mut found = Vec::new();
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            if !folder.canonicalize().is_ok_and(|real| walked.insert(real)) {
                continue;
            }
            for path in sorted_entries(&folder) {
                if !path.is_dir() {
                    let relative = path.strip_prefix(root).unwrap_or(&path);
                    let top_name = relative.iter().next().unwrap_or_default().to_string_lossy().into_owned();
                    found.push(Found { role: role_of(self.language, relative), top_name, path });
                } else if !is_skipped_folder(root, &path) {
                    folders.push(path);
                }
            }
        }
        found
    }

    /// Adds the file to `sources`, and to `pending` what it names by a path.
    fn add_file(
        &self,
        path: &Path,
        role: Role,
        sources: &mut Sources,
        pending: &mut Vec<PathBuf>,
    ) -> Option<Arc<SourceFile>> {
        let file = self.read(path, role)?;
        let files = if role == Role::LockFile { &mut sources.lock_files } else { &mut sources.files };
        files.insert(path.into(), file.clone());
        for mentioned in &file.mentions.paths {
            let folder = path.parent()?;
            let target = folder.join(mentioned);
            if role == Role::Manifest {
                // A folder above the project is a workspace, with much that the project does not use.
                let is_apart = |target: &PathBuf| !self.folder.starts_with(target) && !target.starts_with(folder);
                pending.extend(target.canonicalize().ok().filter(is_apart));
            } else if mentioned.is_relative() {
                pending.extend(files_meant_by(&target));
            }
        }
        Some(file)
    }

    fn read(&self, path: &Path, role: Role) -> Option<Arc<SourceFile>> {
        let stamp = Stamp::of(path)?;
        if let Some(last) = self.last.get(path)
            && last.is_stamp_reliable
            && last.stamp == stamp
        {
            return Some(last.clone());
        }
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let age = metadata.modified().ok().and_then(|modified| modified.elapsed().ok());
        let bytes =
            if metadata.len() > MAX_READ { format!("{stamp:?}").into_bytes() } else { std::fs::read(path).ok()? };
        let mut mentions = Mentions::default();
        if matches!(role, Role::Code | Role::Manifest) {
            mentions = Mentions::read(&String::from_utf8_lossy(&bytes));
        }
        let is_stamp_reliable = age.is_none_or(|age| age > CLOCK_STEP);
        Some(Arc::new(SourceFile { stamp, is_stamp_reliable, digest: Digest::of(&bytes), mentions }))
    }
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// An import of `a` or `a.js` may mean `a.ts`, and one of a folder means its `index.ts`.
fn files_meant_by(import: &Path) -> Vec<PathBuf> {
    let import = if import.is_dir() { &import.join("index") } else { import };
    let names: [Option<&OsStr>; 2] = [import.file_name(), import.file_stem()];
    let Some(Ok(folder)) = import.parent().map(Path::canonicalize) else { return Vec::new() };
    let mut files = sorted_entries(&folder);
    files.retain(|file| names.contains(&file.file_stem()) && file.is_file());
    files
}

#[cfg(test)]
#[path = "scanner_tests.rs"]
mod tests;
