//! From an `npm:` source, or from its pinned packages, to a component in the store.

use super::kept_tarballs::keep_tarball;
use super::local::LocalPackages;
use super::packages::{Package, PackageSet};
use super::program::ServerFiles;
use super::spec::{Location, NpmSource};
use super::tarballs::{Suppliers, Tarball};
use super::{integrity, npm_lock, pack, resolve};
use crate::source::machine::Machine;
use crate::source::progress::DownloadProgress;
use crate::source::runtime::{Builds, CompilingPacker, Runtime, RuntimeKind};
use crate::source::store::StoredComponent;
use anyhow::{Context, bail, ensure};
use std::path::Path;
use tokio::task::spawn_blocking;
use toolbay_sandbox::private;

/// Asks npm which packages the source stands for now, and builds them.
pub async fn fetch(
    source: &NpmSource,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<(PackageSet, StoredComponent)> {
    let runtime = Runtime::read(RuntimeKind::Node, machine).await?;
    let compiling = CompilingPacker::start(&runtime, machine)?;
    let temporary = private::temporary_folder()?;
    let project = dunce::canonicalize(temporary.path())?;
    progress.set_step("Asking npm for its dependencies");
    let mut packages = resolve_packages(source, machine, &project).await?;

    let tarballs = Suppliers::new(machine, &source.location, &project).get_all(&packages, progress).await?;
    for (package, tarball) in packages.iter_mut().zip(&tarballs) {
        package.integrity.clone_from(&tarball.integrity);
    }
    let server_files = read_server(&tarballs).await?;
    let program = format!("{}/{}", packages[0].path, server_files.program(source.bin.as_deref())?);
    let packages = PackageSet { program, packages };

    let builds = Builds::of(&machine.store, &packages.digest());
    let component = match builds.find_intact(Some(&runtime.digest)).await? {
        Some(component) => component,
        None => build(runtime, compiling, &packages, tarballs, &server_files, builds, progress).await?,
    };
    Ok((packages, component))
}

/// Builds pinned packages with this release's runtime, unless that has been done. It needs no npm.
pub async fn rebuild(
    source: &NpmSource,
    packages: &PackageSet,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<StoredComponent> {
    let builds = Builds::of(&machine.store, &packages.digest());
    let runtime = Runtime::read(RuntimeKind::Node, machine).await?;
    if let Some(component) = builds.find_intact(Some(&runtime.digest)).await? {
        return Ok(component);
    }
    let compiling = CompilingPacker::start(&runtime, machine)?;
    tracing::info!(%source, "building what is pinned");
    for package in &packages.packages {
        ensure!(integrity::is_strong(&package.integrity), "the lock file has no SHA-512 of {package}");
    }
    let temporary = private::temporary_folder()?;
    let suppliers = Suppliers::new(machine, &source.location, temporary.path());
    let tarballs = suppliers.get_all(&packages.packages, progress).await?;
    let server_files = read_server(&tarballs).await?;
    build(runtime, compiling, packages, tarballs, &server_files, builds, progress).await
}

async fn resolve_packages(source: &NpmSource, machine: &Machine, project: &Path) -> anyhow::Result<Vec<Package>> {
    let mut local = None;
    let mut argument = source.npm_argument();
    let mut is_on_this_machine = false;
    match &source.location {
        Location::Path(path) => {
            let staged = local.insert(LocalPackages::stage(&machine.absolute(path), project)?);
            argument = staged.npm_argument();
            is_on_this_machine = true;
        }
        Location::Git { revision: Some(revision), .. } if revision.contains("path:") => {
            bail!("a folder inside a repository cannot be fetched; clone the repository, and add that folder")
        }
        Location::Git { repository, .. } => is_on_this_machine = is_local_repository(repository),
        Location::Registry { .. } | Location::Url(_) => {}
    }

    let mut packages = npm_lock::packages_in(&resolve::lock_for(&argument, project).await?)?;
    for package in &mut packages {
        // Otherwise a package could have any of the user's files packed into the plugin, by depending on them.
        let refusal = format!("it depends on {package} by a path on this machine, which only a folder may do");
        match &mut package.from {
            Some(Location::Path(path)) => {
                *path = local.as_ref().and_then(|local| local.path_from_server(path)).context(refusal)?;
                // npm has hashed the stub.
                package.integrity.clear();
            }
            Some(Location::Git { repository, .. }) => {
                ensure!(is_on_this_machine || !is_local_repository(repository), refusal);
            }
            _ => {}
        }
    }
    Ok(packages)
}

fn is_local_repository(repository: &str) -> bool {
    repository.starts_with("git+file:")
}

async fn read_server(tarballs: &[Tarball]) -> anyhow::Result<ServerFiles> {
    let file = tarballs.first().context("it has no package")?.file.clone();
    spawn_blocking(move || ServerFiles::read(&std::fs::read(file)?)).await?
}

async fn build(
    runtime: Runtime,
    compiling: CompilingPacker,
    packages: &PackageSet,
    tarballs: Vec<Tarball>,
    server_files: &ServerFiles,
    builds: Builds,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<StoredComponent> {
    let packer = compiling.ready(progress).await?;
    progress.set_step("Packing the server");
    let packed = pack::pack(packer, packages, tarballs.clone()).await.context("cannot pack it")?;
    let component = runtime.build(packed, server_files.manifest(), &builds).await?;
    let keep = move || tarballs.iter().try_for_each(|tarball| keep_tarball(&builds, &tarball.file, &tarball.integrity));
    spawn_blocking(keep).await??;
    Ok(component)
}
