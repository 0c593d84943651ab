//! Node's rules for which file a specifier means.

use super::links::{Format, Mode};
use super::source::read_bytes;
use crate::copying;
use crate::package::{self, Kind};
use oxc_resolver::{FileMetadata, FileSystem, ModuleType, ResolveError, ResolveOptions, ResolverGeneric};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The layer has its own of these packages, which need sockets or threads.
const REPLACED_PACKAGES: [&str; 2] = ["thread-stream", "undici"];

static FOR_IMPORT: LazyLock<ResolverGeneric<Files>> = LazyLock::new(|| ResolverGeneric::new(options("import")));
static FOR_REQUIRE: LazyLock<ResolverGeneric<Files>> =
    LazyLock::new(|| FOR_IMPORT.clone_with_options(options("require")));

fn options(condition: &str) -> ResolveOptions {
    ResolveOptions {
        condition_names: vec!["node".into(), condition.into()],
        builtin_modules: true,
        module_type: true,
        symlinks: false,
        ..ResolveOptions::default()
    }
}

pub fn folder_of(file: &str) -> &str {
    match file.rsplit_once('/') {
        Some((folder, _)) if !folder.is_empty() => folder,
        _ => "/",
    }
}

/// Gives a file's path, or `node:` and the name of a built-in module.
pub fn resolve(folder: &str, specifier: &str, mode: Mode) -> Result<String, ResolveError> {
    if REPLACED_PACKAGES.contains(&specifier) {
        return Ok(format!("node:{specifier}"));
    }
    let resolver = match mode {
        Mode::Import => &*FOR_IMPORT,
        Mode::Require => &*FOR_REQUIRE,
    };
    let mut specifier = specifier.to_owned();
    if specifier.starts_with("file:")
        && let Some(path) = url::Url::parse(&specifier).ok().and_then(|url| url.to_file_path().ok())
    {
        specifier = path.to_string_lossy().into_owned();
    }
    match resolver.resolve(folder, &specifier) {
        Ok(found) => Ok(found.path().to_string_lossy().into_owned()),
        Err(ResolveError::Builtin { resolved, .. }) => Ok(resolved),
        Err(error) => Err(error),
    }
}

/// The format that a file's ending or its package gives it, if either does.
pub fn declared_format(path: &str) -> Option<Format> {
    let found = FOR_IMPORT.resolve(folder_of(path), path).ok()?;
    match found.module_type()? {
        ModuleType::Module => Some(Format::EsModule),
        ModuleType::CommonJs => Some(Format::CommonJs),
        _ => None,
    }
}

/// Whether to look in the granted folders for a path that is outside the package.
fn may_be_granted(path: &str) -> bool {
    // Each search for a missing package ends here, and it should not open the granted folders.
    if matches!(path, "/" | "/node_modules" | "/package.json") {
        return false;
    }
    // The standard library would keep the handles of the granted folders, which only a call has.
    !copying::must_wait_for_call()
}

/// The package's files, and beside them the granted folders.
#[derive(Clone)]
struct Files;

impl FileSystem for Files {
    fn new() -> Self {
        Self
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let name = path.to_string_lossy();
        if !package::contains(&name) && !may_be_granted(&name) {
            return Err(io::ErrorKind::NotFound.into());
        }
        read_bytes(&name)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.read(path)?).into_owned())
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let name = path.to_string_lossy();
        if package::contains(&name) {
            let is_folder = matches!(package::kind(&name).ok_or(io::ErrorKind::NotFound)?, Kind::Folder);
            return Ok(FileMetadata::new(!is_folder, is_folder, false));
        }
        if !may_be_granted(&name) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(path.metadata()?.into())
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        Ok(path.read_link()?)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}
