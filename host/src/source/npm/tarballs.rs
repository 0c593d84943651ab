//! Gets the tarball of each package, several at once, and checks it.

use super::kept_tarballs::find_tarball;
use super::packages::Package;
use super::registry::Downloader;
use super::spec::Location;
use super::{folder, git, integrity};
use crate::source::machine::Machine;
use crate::source::progress::DownloadProgress;
use anyhow::{Context, ensure};
use futures_util::{StreamExt, stream};
use std::path::{Path, PathBuf};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

const AT_ONCE: usize = 8;
const MAX_TOTAL: u64 = 1 << 30;

/// A tarball that is on this machine, and has been checked.
#[derive(Clone)]
pub(super) struct Tarball {
    pub file: PathBuf,
    /// Its SHA-512.
    pub integrity: String,
}

/// Where the tarballs of one plugin come from.
pub(super) struct Suppliers<'a> {
    machine: &'a Machine,
    /// The plugin's source, if it is a path.
    local_source: Option<PathBuf>,
    /// A temporary folder for the tarballs that the store does not have.
    download_folder: &'a Path,
    /// It is made when it is first needed, since a plugin is often built from what the store has.
    downloader: OnceCell<Downloader>,
}

pub(super) fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b")
}

impl<'a> Suppliers<'a> {
    pub fn new(machine: &'a Machine, source: &Location, download_folder: &'a Path) -> Self {
        let local_source = match source {
            Location::Path(path) => Some(machine.absolute(path)),
            _ => None,
        };
        Self { machine, local_source, download_folder, downloader: OnceCell::new() }
    }

    /// Gives one tarball for each package, in the same order.
    pub async fn get_all(&self, packages: &[Package], progress: &dyn DownloadProgress) -> anyhow::Result<Vec<Tarball>> {
        // A package that is installed in several places is fetched for the first of them.
        let first_alike = |package: &Package| packages.iter().take_while(|other| !is_alike(other, package)).count();
        let mut jobs = Vec::new();
        for (index, package) in packages.iter().enumerate() {
            package.check()?;
            if first_alike(package) == index {
                jobs.push(async move { (index, self.get(package, index).await) });
            }
        }

        let count = jobs.len();
        let mut running = stream::iter(jobs).buffer_unordered(AT_ONCE);
        let mut tarballs = std::collections::BTreeMap::new();
        let mut total_size = 0;
        progress.set_step(&format!("Fetching {count} packages"));
        while let Some((index, outcome)) = running.next().await {
            let tarball = outcome.with_context(|| format!("cannot get {}", packages[index]))?;
            total_size += tarball.file.metadata()?.len();
            ensure!(total_size <= MAX_TOTAL, "its packages are larger than the limit of 1 GiB");
            tarballs.insert(index, tarball);
            progress.set_step(&format!("Fetched {} of {count} packages", tarballs.len()));
        }
        Ok(packages.iter().map(|package| tarballs[&first_alike(package)].clone()).collect())
    }

    async fn get(&self, package: &Package, index: usize) -> anyhow::Result<Tarball> {
        let store = self.machine.store.clone();
        let integrity = package.integrity.clone();
        if let Some(file) = spawn_blocking(move || find_tarball(&store, &integrity)).await? {
            return Ok(Tarball { file, integrity: package.integrity.clone() });
        }

        let bytes = self.fetch(package).await?;
        let advice = match package.from {
            Some(Location::Path(_) | Location::Url(_)) => {
                "it has changed since it was pinned; put it back, or review the change with `toolbay update`"
            }
            _ => "it is not what was published, and may have been tampered with; try another registry",
        };
        let expected = package.integrity.clone();
        let file = self.download_folder.join(format!("download-{index}"));
        spawn_blocking(move || {
            let integrity = integrity::check(&bytes, &expected).context(advice)?;
            std::fs::write(&file, bytes).with_context(|| format!("cannot write {file:?}"))?;
            Ok(Tarball { file, integrity })
        })
        .await?
    }

    async fn fetch(&self, package: &Package) -> anyhow::Result<Vec<u8>> {
        match &package.from {
            None | Some(Location::Registry { .. }) => {
                let downloader = self.downloader().await?;
                match downloader.of_npm_cache(&package.integrity).await {
                    Some(tarball) => Ok(tarball),
                    None => downloader.of_registry(package).await,
                }
            }
            Some(Location::Url(url)) => self.downloader().await?.of_url(url).await,
            Some(Location::Git { repository, revision }) => {
                git::tarball_of(repository, revision.as_deref().unwrap_or_default()).await
            }
            Some(Location::Path(path)) => {
                let source = self.local_source.as_ref().context("only a source on this machine may use a path")?;
                let path = if path == "." { source.clone() } else { source.join(path) };
                spawn_blocking(move || folder::tarball_at(&path)).await?
            }
        }
    }

    async fn downloader(&self) -> anyhow::Result<&Downloader> {
        let home = self.machine.home.clone();
        self.downloader.get_or_try_init(|| async move { spawn_blocking(move || Downloader::new(&home)).await? }).await
    }
}

fn is_alike(a: &Package, b: &Package) -> bool {
    a.name == b.name && a.version == b.version && a.integrity == b.integrity && a.from == b.from
}
