//! Has the runtime's `pack` tool join a set of packages into one file, in the sandbox.

use super::packages::PackageSet;
use super::tarballs::{Tarball, is_gzip};
use crate::source::runtime::Packer;
use anyhow::Context;
use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;
use tokio::task::spawn_blocking;

/// `tarballs` has one for each package. It gives the file that the runtime wrote.
pub(super) async fn pack(packer: Packer, packages: &PackageSet, tarballs: Vec<Tarball>) -> anyhow::Result<Vec<u8>> {
    let work = packer.folder.clone();
    spawn_blocking(move || copy_tarballs(&tarballs, &work)).await??;

    let mut listed = Vec::<Value>::new();
    for (index, package) in packages.packages.iter().enumerate() {
        listed.push(json!({"path": package.path, "tarball": Packer::path_in_sandbox(&format!("{index}.tgz"))}));
    }
    packer.pack(json!({"program": packages.program, "packages": listed})).await?;
    packer.into_attachment().await
}

/// They are copied and not linked, since the runtime may write to its folder. It takes only gzip.
fn copy_tarballs(tarballs: &[Tarball], work: &Path) -> anyhow::Result<()> {
    for (index, tarball) in tarballs.iter().enumerate() {
        let mut bytes = std::fs::read(&tarball.file)?;
        if !is_gzip(&bytes) {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
            encoder.write_all(&bytes)?;
            bytes = encoder.finish()?;
        }
        std::fs::write(work.join(format!("{index}.tgz")), bytes).context("cannot write to the temporary folder")?;
    }
    Ok(())
}
