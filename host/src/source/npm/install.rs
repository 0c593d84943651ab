//! From an `npm:` source, or from its pinned packages, to a component in the store.

use super::builds::Builds;
use super::local::LocalPackages;
use super::packages::{Package, PackageSet};
use super::program::ServerFiles;
use super::spec::{Location, NpmSource};
use super::tarballs::{Suppliers, Tarball};
use super::{integrity, npm_lock, pack, resolve};
use crate::source::digest::Digest;
use crate::source::machine::Machine;
use crate::source::progress::DownloadProgress;
use crate::source::store::{Store, StoredComponent};
use anyhow::{Context, bail, ensure};
use std::path::Path;
use std::sync::Arc;
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;
use toolbay_sandbox::{Code, Sandbox, private, read_component};

/// This release's runtime. It compiles while the packages are being fetched.
struct Runtime {
    bytes: Vec<u8>,
    digest: Digest,
    sandbox: Arc<Sandbox>,
    code: AbortOnDropHandle<anyhow::Result<Arc<Code>>>,
}

/// Asks npm which packages the source stands for now, and builds them.
pub async fn fetch(
    source: &NpmSource,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<(PackageSet, StoredComponent)> {
    let runtime = Runtime::start_compiling(machine).await?;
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
    let component = match find_intact(&builds, Some(&runtime.digest)).await? {
        Some(component) => component,
        None => runtime.build(&packages, tarballs, &server_files, builds, progress).await?,
    };
    Ok((packages, component))
}

/// The component that this runtime has built of these packages, if there is one. It may be damaged.
pub fn stored(store: &Store, packages: &Digest, runtime: &Digest) -> Option<StoredComponent> {
    Builds::of(store, packages).components(Some(runtime)).into_iter().next()
}

/// What another runtime has built of these packages, if there is such a component. It may be damaged.
pub fn earlier_build(store: &Store, packages: &Digest, runtime: &Digest) -> Option<StoredComponent> {
    let builds = Builds::of(store, packages);
    let own = builds.components(Some(runtime));
    builds.components(None).into_iter().find(|build| own.iter().all(|own| own.file != build.file))
}

/// Builds pinned packages with this release's runtime, unless that has been done. It needs no npm.
///
/// If they cannot be built, it gives what another release has built of them.
pub async fn restore(
    source: &NpmSource,
    packages: &PackageSet,
    machine: &Machine,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<StoredComponent> {
    let builds = Builds::of(&machine.store, &packages.digest());
    let error = match rebuild(source, packages, machine, builds.clone(), progress).await {
        Ok(component) => return Ok(component),
        Err(error) => error,
    };
    let Some(earlier) = find_intact(&builds, None).await? else { return Err(error) };
    tracing::warn!(%source, cause = format!("{error:#}"), "a plugin goes on with the runtime of another release");
    Ok(earlier)
}

async fn rebuild(
    source: &NpmSource,
    packages: &PackageSet,
    machine: &Machine,
    builds: Builds,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<StoredComponent> {
    let runtime = Runtime::start_compiling(machine).await?;
    if let Some(component) = find_intact(&builds, Some(&runtime.digest)).await? {
        return Ok(component);
    }
    tracing::info!(%source, "building what is pinned");
    for package in &packages.packages {
        ensure!(integrity::is_strong(&package.integrity), "the lock file has no SHA-512 of {package}");
    }
    let temporary = private::temporary_folder()?;
    let suppliers = Suppliers::new(machine, &source.location, temporary.path());
    let tarballs = suppliers.get_all(&packages.packages, progress).await?;
    let server_files = read_server(&tarballs).await?;
    runtime.build(packages, tarballs, &server_files, builds, progress).await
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

async fn find_intact(builds: &Builds, runtime: Option<&Digest>) -> anyhow::Result<Option<StoredComponent>> {
    let components = builds.components(runtime);
    Ok(spawn_blocking(move || components.into_iter().find(StoredComponent::is_intact)).await?)
}

impl Runtime {
    async fn start_compiling(machine: &Machine) -> anyhow::Result<Self> {
        let file = machine.runtime.clone();
        ensure!(
            file.exists(),
            "the runtime for npm servers is not installed, as is so after `cargo install`; run `make install-plugins` \
             in Toolbay's source, or copy share/toolbay/standard from a release archive, so that {} exists",
            file.display()
        );
        let unusable = format!("the runtime {} is damaged; install Toolbay again", file.display());
        let bytes = spawn_blocking(move || read_component(&file)).await?.context(unusable.clone())?;
        let sandbox = (machine.sandbox)()?;
        let compiler = sandbox.clone();
        let file = machine.runtime.clone();
        let code = tokio::spawn(async move { compiler.load(file, |_| {}).await.context(unusable) });
        Ok(Self { digest: Digest::of(&bytes), bytes, sandbox, code: AbortOnDropHandle::new(code) })
    }

    async fn build(
        self,
        packages: &PackageSet,
        tarballs: Vec<Tarball>,
        server_files: &ServerFiles,
        builds: Builds,
        progress: &dyn DownloadProgress,
    ) -> anyhow::Result<StoredComponent> {
        progress.set_step("Compiling the runtime");
        let code = self.code.await??;
        ensure!(code.digest == self.digest.hex(), "the runtime was replaced meanwhile; try again");
        progress.set_step("Packing the server");
        let packed = pack::pack(self.sandbox, code, packages, tarballs.clone()).await.context("cannot pack it")?;

        let manifest = server_files.manifest();
        spawn_blocking(move || {
            let component = builds.put_component(&self.digest, &pack::assemble(self.bytes, &packed, &manifest)?)?;
            for tarball in &tarballs {
                builds.keep_tarball(&tarball.file, &tarball.integrity)?;
            }
            Ok(component)
        })
        .await?
    }
}
