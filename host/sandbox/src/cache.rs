//! Compiled code on disk, by content and engine.
//!
//! An entry is Wasmtime's serialized component, or a note, followed by its CRC-32. Entries appear and vanish
//! only by rename and unlink, so processes can share the folder without a lock.

use anyhow::ensure;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use wasmtime::Engine;
use wasmtime::component::Component;

/// The CRC-32 of any data followed by its own CRC-32.
const CRC_RESIDUE: u32 = 0x2144_df1c;

pub(crate) struct Cache {
    folder: PathBuf,
    size: u64,
    engine: Engine,
    engine_hash: u64,
}

impl Cache {
    pub fn open(folder: &Path, size: u64, engine: &Engine) -> anyhow::Result<Self> {
        crate::private::folder(folder)?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { folder: folder.to_owned(), size, engine: engine.clone(), engine_hash: hasher.finish() })
    }

    fn path(&self, digest: &str) -> PathBuf {
        self.folder.join(format!("{digest}-{:016x}.cwasm", self.engine_hash))
    }

    fn note_path(&self, stem: &str) -> PathBuf {
        self.folder.join(format!("{stem}.note"))
    }

    pub fn has(&self, digest: &str) -> bool {
        self.path(digest).exists()
    }

    pub fn get(&self, digest: &str) -> Option<Component> {
        let path = self.path(digest);
        let file = File::open(&path).ok()?;
        let damaged = |error: &_| tracing::warn!(?path, cause = ?format!("{error:#}"), "compiling again in place of a damaged cache entry");
        self.load(&path, file).inspect_err(damaged).ok()
    }

    fn load(&self, path: &Path, file: File) -> anyhow::Result<Component> {
        let mut checksum = crc32fast::Hasher::new();
        let mut reader = BufReader::with_capacity(64 << 10, &file);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            checksum.update(chunk);
            let read = chunk.len();
            reader.consume(read);
        }
        ensure!(checksum.finalize() == CRC_RESIDUE, "its checksum is wrong");
        mark_used(&file);
        // SAFETY: Wasmtime runs this file as native code, so it must be Wasmtime's own output and
        // must not change while mapped. Only this user can reach the folder, no grant may contain
        // it, the checksum has ruled out damage, and `put` never writes to an entry in place.
        #[expect(unsafe_code)]
        Ok(unsafe { Component::deserialize_file(&self.engine, path) }?)
    }

    pub fn put(&self, digest: &str, component: &Component) -> anyhow::Result<()> {
        self.write(&self.path(digest), component.serialize()?)
    }

    pub fn get_note(&self, stem: &str) -> Option<Vec<u8>> {
        let mut file = File::open(self.note_path(stem)).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        if crc32fast::hash(&entry) != CRC_RESIDUE {
            return None;
        }
        mark_used(&file);
        entry.truncate(entry.len() - size_of::<u32>());
        Some(entry)
    }

    pub fn put_note(&self, stem: &str, note: Vec<u8>) -> anyhow::Result<()> {
        self.write(&self.note_path(stem), note)
    }

    fn write(&self, path: &Path, mut entry: Vec<u8>) -> anyhow::Result<()> {
        entry.extend(crc32fast::hash(&entry).to_le_bytes());
        ensure!(entry.len() as u64 <= self.size, "it is larger than the whole cache");
        crate::private::folder(&self.folder)?;
        crate::private::replace(path, &entry)?;
        self.evict()
    }

    pub fn remove(&self, digest: &str) {
        // Another process may have deleted it first.
        let _ = fs::remove_file(self.path(digest));
    }

    /// Deletes the entries used longest ago until the rest fit. A process that has one mapped keeps it.
    fn evict(&self) -> anyhow::Result<()> {
        let stat = |entry: std::io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.filter_map(stat).collect();
        entries.sort();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > self.size {
                // Another process may have deleted it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Eviction goes by this time. An entry that cannot be touched merely goes sooner.
fn mark_used(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}
