//! Decides whether a granted path is safe to open, and opens it.

use super::Folder;
use super::template::{Part, Template};
use anyhow::bail;
use sha2::{Digest, Sha256};
use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

const MAX_SYMLINKS: usize = 40;

/// Something of the host's that no grant may reach.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Protected {
    pub path: PathBuf,
    /// Such as "Toolbay's config".
    pub what: &'static str,
    /// Whether reading it is harmless.
    pub readable: bool,
}

#[derive(Debug, Default)]
pub struct Guard {
    /// In the order of their paths, so that a check need not look at every tenant's.
    protected: BTreeSet<Protected>,
    /// Every folder that any plugin may write to.
    writable: BTreeSet<PathBuf>,
    digest: [u8; 32],
    real_writable: OnceLock<HashSet<PathBuf>>,
}

impl PartialEq for Guard {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Guard {
    pub fn new(given: BTreeSet<Protected>, writable: BTreeSet<PathBuf>) -> Self {
        let mut protected = BTreeSet::new();
        for each in given {
            // Replacing a symlink on the way to a file is as good as replacing the file.
            let real = resolve(&each.path, |link| {
                protected.insert(Protected { path: link.to_owned(), readable: true, ..each });
                Ok(())
            });
            protected.insert(Protected { path: real.unwrap_or(each.path), ..each });
        }
        // These hold the host's environment, its open files, and raw disks.
        let system = ["/proc", "/sys", "/dev"].into_iter().filter(|_| cfg!(unix));
        protected.extend(system.map(|path| Protected {
            path: path.into(),
            what: "the system's processes and devices",
            readable: false,
        }));
        let digest = Sha256::digest(format!("{protected:?} {writable:?}")).into();
        Self { protected, writable, digest, real_writable: OnceLock::new() }
    }

    fn writable_above<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let roots = self
            .real_writable
            .get_or_init(|| self.writable.iter().filter_map(|root| resolve(root, |_| Ok(())).ok()).collect());
        path.ancestors().skip(1).find(|folder| roots.contains(*folder))
    }

    /// Whether some plugin could change what `path` leads to.
    pub fn is_writable(&self, path: &Path) -> bool {
        let mut on_the_way = false;
        let real = resolve(path, |link| {
            on_the_way |= self.writable_above(link).is_some();
            Ok(())
        });
        on_the_way || real.is_ok_and(|real| self.writable_above(&real).is_some())
    }

    /// Where `path` really is, if it may be granted.
    pub fn check(&self, path: &Path, write: bool) -> anyhow::Result<PathBuf> {
        let real = resolve(path, |link| match self.writable_above(link) {
            Some(root) => {
                bail!("the symlink {link:?} is in {root:?}, where a plugin could swap it for another; grant its target")
            }
            None => Ok(()),
        })?;
        let first_from = |path: &Path| {
            let mut onwards = self.protected.range(Protected { path: path.into(), what: "", readable: false }..);
            onwards.find(|each| write || !each.readable)
        };
        if let Some(Protected { path, what, .. }) = first_from(&real).filter(|each| each.path.starts_with(&real)) {
            bail!("it contains {what} ({path:?}); grant a folder beside it or further down");
        }
        let around = real.ancestors().find_map(|folder| first_from(folder).filter(|each| each.path == folder));
        if let Some(Protected { path, what, .. }) = around {
            bail!("it is inside {what} ({path:?})");
        }
        Ok(real)
    }

    /// Opens the folder, and says where it is as granted and where it really is.
    pub(crate) fn open(
        &self,
        folder: &Folder,
        tenant: &str,
        subject: Option<&str>,
    ) -> anyhow::Result<(File, [PathBuf; 2])> {
        let path = folder.path.expand(tenant, subject);
        let real = self.check(&path, folder.write)?;
        // Nobody can make a folder ahead for a name that a token will bring.
        let may_create = if folder.write { path.iter().count() - folder.path.fixed_part().iter().count() } else { 0 };
        Ok((open_without_symlinks(&real, may_create)?, [path, real]))
    }
}

/// Where a path leads once `..` and symlinks are followed. It need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    resolve(path, |_| Ok(())).unwrap_or_else(|_| path.to_owned())
}

/// The parts of a template, with `..` and symlinks followed as far as its first placeholder.
pub fn real_parts(template: &Template) -> Vec<Part> {
    let fixed_part = template.fixed_part();
    let mut parts: Vec<_> = real_path(&fixed_part).iter().map(|name| Part::Name(name.into())).collect();
    parts.extend(template.parts().skip(fixed_part.iter().count()));
    parts
}

/// Like `canonicalize`, but shows each symlink to `on_link`, and accepts parts that do not exist.
fn resolve(path: &Path, mut on_link: impl FnMut(&Path) -> anyhow::Result<()>) -> anyhow::Result<PathBuf> {
    let mut path = path.to_owned();
    'restart: for _ in 0..MAX_SYMLINKS {
        let mut real = PathBuf::new();
        let mut parts = path.components();
        while let Some(part) = parts.next() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            if let Ok(target) = real.read_link() {
                on_link(&real)?;
                real.pop();
                path = real.join(target).join(parts.as_path());
                continue 'restart;
            }
        }
        // Where the file system ignores case, this is the spelling to compare by.
        return Ok(if cfg!(target_os = "macos") { real.canonicalize().unwrap_or(real) } else { real });
    }
    bail!("it has more than {MAX_SYMLINKS} symlinks")
}

/// A symlink that was moved into the path since it was checked makes this fail.
#[cfg(unix)]
fn open_without_symlinks(real: &Path, may_create: usize) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags, mkdirat, open, openat};
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    // A folder on the way need only be searchable.
    #[cfg(target_os = "linux")]
    let passing = flags | OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    let passing = flags;
    let mut folder = open("/", passing, Mode::empty())?;
    let depth = real.iter().count();
    for (index, name) in real.iter().enumerate().skip(1) {
        if index + may_create >= depth {
            match mkdirat(&folder, name, Mode::RWXU) {
                Ok(()) | Err(rustix::io::Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
        }
        folder = openat(&folder, name, passing, Mode::empty())?;
    }
    Ok(openat(&folder, ".", flags, Mode::empty())?.into())
}

#[cfg(not(unix))]
fn open_without_symlinks(real: &Path, may_create: usize) -> io::Result<File> {
    if may_create > 0 {
        std::fs::create_dir_all(real)?;
    }
    cap_primitives::fs::open_ambient_dir(real, cap_primitives::ambient_authority())
}
