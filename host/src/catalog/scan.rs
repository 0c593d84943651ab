//! Finds the plugin files that a config names.

use super::names::plugin_name;
use crate::config::{Config, ConfigSource};
use crate::source::{self, Pin, Source};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// Changes whenever a file's contents may have. It follows symlinks, so a swapped one counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// The device, inode and change time, which a copy that keeps times cannot keep.
    #[cfg(unix)]
    identity: (u64, u64, i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = path.metadata().ok()?;
        Some(Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            identity: (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

/// Of the config file and its lock file.
pub type ConfigStamp = [Option<Stamp>; 2];

pub fn config_stamp(source: &ConfigSource) -> ConfigStamp {
    source.file.as_ref().map(|file| [Stamp::of(file), Stamp::of(&source.lock_file())]).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub path: PathBuf,
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    Local(Stamp),
    /// The file is fetched when it is missing.
    Pinned(Arc<Pin>),
}

impl Version {
    pub fn pin(&self) -> Option<&Arc<Pin>> {
        match self {
            Self::Pinned(pin) => Some(pin),
            Self::Local(_) => None,
        }
    }
}

impl File {
    /// Whether `old` may be served, with this one's grants, until this one works. Another plugin's code must not be.
    pub fn follows(&self, old: &Self) -> bool {
        match (&self.version, &old.version) {
            (Version::Local(_), Version::Local(_)) => self.path == old.path,
            (Version::Pinned(new), Version::Pinned(old)) => {
                new.source.is_version_of(&old.source) && (new.signature.is_none() || old.signature.is_some())
            }
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct Found {
    pub files: BTreeMap<String, File>,
    pub problems: Vec<String>,
    /// A folder exists but could not be read, so its plugins may still be there.
    pub unreadable: Vec<PathBuf>,
}

/// Each plugin that a config finds and its file, without loading any.
pub fn plugin_files(config: &Config) -> BTreeMap<String, PathBuf> {
    scan(config).files.into_iter().map(|(name, file)| (name, file.path)).collect()
}

pub fn scan(config: &Config) -> Found {
    let mut found = Found::default();
    let mut candidates = config.files.clone();
    for folder in &config.folders {
        match std::fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        {
            Ok(paths) => {
                candidates.extend(paths.into_iter().filter(|path| is_plugin(path, config)).map(|path| (None, path)))
            }
            Err(error) => {
                found.problems.push(format!("cannot read the plugin folder {folder:?}: {error}"));
                found.unreadable.extend((error.kind() != std::io::ErrorKind::NotFound).then(|| folder.clone()));
            }
        }
    }
    candidates.sort();
    candidates.dedup();

    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (name, pinned) in &config.pinned {
        match &pinned.pin {
            Ok(pin) => {
                let file = File { path: pin.path(&pinned.store), version: Version::Pinned(pin.clone()) };
                found.files.insert(name.clone(), file);
            }
            Err(problem) => found.problems.push(problem.clone()),
        }
    }
    for (name, path) in candidates {
        match (name.map_or_else(|| plugin_name(&path), Ok), Stamp::of(&path)) {
            // The config's own check covers the folder, and not where a link in it leads.
            (Ok(_), Some(_)) if path.is_symlink() && config.guard.is_writable(&path) => {
                found.problems.push(format!(
                    "{path:?} is not served: it links into a folder that a plugin may write to; copy the file instead"
                ));
            }
            // Not even while the pinned one is withheld may a file take its grants.
            (Ok(name), Some(_)) if config.pinned.contains_key(&name) => {
                found.problems.push(format!("{path:?} is not served: {name} has a remote source; rename the file"));
            }
            (Ok(name), Some(stamp)) => {
                by_name.entry(name).or_default().push(File { path, version: Version::Local(stamp) })
            }
            (Ok(name), None) if matches!(config.sources.get(&name), Some(Source::Standard(_))) => {
                found.problems.push(format!("{name} is not served: {}", source::standard_is_missing(&path)));
            }
            (Ok(_), None) => found.problems.push(format!("{path:?} is not served: there is no such file")),
            (Err(why), _) => found.problems.push(format!("{path:?} is not served: {why}")),
        }
    }
    for (name, mut files) in by_name {
        files.dedup_by(|a, b| cfg!(unix) && a.version == b.version);
        // Grants follow the name, so it must be plain which file gets them.
        if let [first, second, ..] = &files[..] {
            found.problems.push(format!(
                "{name} is not served: both {:?} and {:?} have that name; rename one",
                first.path, second.path
            ));
        } else {
            found.files.extend(files.pop().map(|file| (name, file)));
        }
    }
    found
}

/// Hidden files are editors' and copiers' own. A file that is some plugin's `source` has its name already.
fn is_plugin(path: &Path, config: &Config) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !hidden
        && path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("wasm"))
        && config.files.iter().all(|(_, file)| file != path)
}
