//! Reads npm's tarballs into one archive, without the files that no running server reads.

use super::paths::{Kept, below, how_kept, place_of_entry};
use crate::archive::ArchiveWriter;
use crate::package::ROOT;
use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde_json::Value;
use std::fs::File;
use std::io::Read;

const MAX_FILE: u64 = 128 << 20;
const MAX_ARCHIVE: usize = 180 << 20;

#[derive(Deserialize)]
pub struct Tarball {
    /// The package's folder, such as `node_modules/zod`.
    path: String,
    tarball: String,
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
        // npm, too, takes only plain files.
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let Some(path) = place_of_entry(&folder, &name) else { continue };
        let kept = how_kept(&path, is_dependency);
        if kept == Kept::Not {
            continue;
        }
        let mut bytes = Vec::new();
        if kept == Kept::Whole {
            ensure!(entry.size() <= MAX_FILE, "its file {name} is larger than the limit of {} MiB", MAX_FILE >> 20);
            bytes.reserve_exact(entry.size() as usize);
            entry.read_to_end(&mut bytes)?;
        }
        if path.strip_prefix(&folder) == Some("/package.json") {
            add_commands(writer, &folder, &bytes);
        }
        writer.add_deflated(path, bytes)?;
        let is_within_limit = writer.stored_size() <= MAX_ARCHIVE;
        ensure!(is_within_limit, "the packages take more than the limit of {} MiB, compressed", MAX_ARCHIVE >> 20);
    }
    Ok(())
}

/// npm links each package's commands into `node_modules/.bin`. None can be started here, but a server may check as it
/// loads that one is there, so each gets an empty file.
fn add_commands(writer: &mut ArchiveWriter, folder: &str, package_json: &[u8]) {
    let Some((parent, name)) = folder.rsplit_once("/node_modules/") else { return };
    let package: Value = serde_json::from_slice(package_json).unwrap_or_default();
    let commands: Vec<&str> = match &package["bin"] {
        Value::String(_) => vec![name],
        Value::Object(commands) => commands.keys().map(String::as_str).collect(),
        _ => Vec::new(),
    };
    for command in commands {
        let without_scope = command.rsplit('/').next().unwrap_or(command);
        if let Some(path) = below(&format!("{parent}/node_modules/.bin"), without_scope) {
            writer.add(path, Vec::new());
        }
    }
}
