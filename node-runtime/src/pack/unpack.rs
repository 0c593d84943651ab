//! Reads npm's tarballs into one archive, without the files that no running server reads.

use crate::archive::ArchiveWriter;
use crate::package::ROOT;
use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use std::fs::File;
use std::io::Read;

const MAX_FILE: u64 = 128 << 20;
const MAX_ARCHIVE: usize = 180 << 20;

/// Types and source maps are most of what many packages weigh.
const NEVER_READ: [&str; 9] =
    [".d.ts", ".d.mts", ".d.cts", ".js.map", ".mjs.map", ".cjs.map", ".ts.map", ".mts.map", ".cts.map"];
/// A server may read such a file of its own, as a template or a help text, and never a dependency's.
const NEVER_READ_OF_A_DEPENDENCY: [&str; 8] =
    [".ts", ".tsx", ".mts", ".cts", ".flow", "/readme.md", "/changelog.md", "/history.md"];
/// These are kept as empty files, so that the error on using one is that it cannot run, and not that it is missing.
const CANNOT_RUN: [&str; 5] = [".node", ".exe", ".dll", ".dylib", ".so"];

#[derive(Deserialize)]
pub struct Tarball {
    /// The package's folder, such as `node_modules/zod`.
    path: String,
    tarball: String,
}

/// Joins two paths, unless the second leaves the first.
pub fn below(folder: &str, relative: &str) -> Option<String> {
    let mut path = folder.to_owned();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => return None,
            name => path = format!("{path}/{name}"),
        }
    }
    Some(path)
}

pub fn archive(tarballs: &[Tarball], program: &str) -> anyhow::Result<Vec<u8>> {
    let mut writer = ArchiveWriter::new();
    for tarball in tarballs {
        add(&mut writer, tarball, program).with_context(|| format!("cannot unpack {}", tarball.path))?;
    }
    Ok(writer.finish())
}

fn add(writer: &mut ArchiveWriter, tarball: &Tarball, program: &str) -> anyhow::Result<()> {
    let folder = below(ROOT, &tarball.path).context("its folder is outside node_modules")?;
    let is_dependency = !program.starts_with(&format!("{folder}/"));
    let mut tar = tar::Archive::new(MultiGzDecoder::new(File::open(&tarball.tarball)?));
    for entry in tar.entries()? {
        let mut entry = entry?;
        // npm, too, takes only plain files, and drops the folder that they are all in.
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let Some(path) = name.split_once('/').and_then(|(_, rest)| below(&folder, rest)) else { continue };
        let lower_case = path.to_lowercase();
        let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| lower_case.ends_with(ending));
        if ends_with_any(&NEVER_READ) || (is_dependency && ends_with_any(&NEVER_READ_OF_A_DEPENDENCY)) {
            continue;
        }
        let mut bytes = Vec::new();
        if !ends_with_any(&CANNOT_RUN) {
            ensure!(entry.size() <= MAX_FILE, "its file {name} is larger than the limit of {} MiB", MAX_FILE >> 20);
            bytes.reserve_exact(entry.size() as usize);
            entry.read_to_end(&mut bytes)?;
        }
        writer.add_deflated(path, bytes)?;
        let is_within_limit = writer.stored_size() <= MAX_ARCHIVE;
        ensure!(is_within_limit, "the packages take more than the limit of {} MiB, compressed", MAX_ARCHIVE >> 20);
    }
    Ok(())
}
