//! Compiled code on disk, by content and engine.
//!
//! An entry is Wasmtime's serialized component or module, or a note, followed by its CRC-32. Entries appear and vanish
//! only by rename and unlink, so processes can share the folder without a lock.

use anyhow::ensure;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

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

    pub fn get_component(&self, digest: &str) -> Option<Component> {
        // SAFETY: Wasmtime runs this file as native code, so it must be Wasmtime's own output and
        // must not change while mapped. Only this user can reach the folder, no grant may contain
        // it, the checksum has ruled out damage, and `put` never writes to an entry in place.
        #[expect(unsafe_code)]
        self.get(digest, |path| unsafe { Component::deserialize_file(&self.engine, path) })
    }

    pub fn get_module(&self, digest: &str) -> Option<Module> {
        // SAFETY: The reasons are those of `get_component`.
        #[expect(unsafe_code)]
        self.get(digest, |path| unsafe { Module::deserialize_file(&self.engine, path) })
    }

    /// `map` gets the path of an entry whose checksum is right.
    fn get<T>(&self, digest: &str, map: impl FnOnce(&Path) -> wasmtime::Result<T>) -> Option<T> {
        let path = self.path(digest);
        let file = File::open(&path).ok()?;
        let damaged = |error: &_| tracing::warn!(?path, cause = ?format!("{error:#}"), "compiling again in place of a damaged cache entry");
        check(&file).and_then(|()| Ok(map(&path)?)).inspect_err(damaged).ok()
    }

    pub fn put(&self, digest: &str, serialized: Vec<u8>) -> anyhow::Result<()> {
        self.write(&self.path(digest), serialized)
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

fn check(file: &File) -> anyhow::Result<()> {
    let mut checksum = crc32fast::Hasher::new();
    let mut reader = BufReader::with_capacity(64 << 10, file);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        checksum.update(chunk);
        let read = chunk.len();
        reader.consume(read);
    }
    ensure!(checksum.finalize() == CRC_RESIDUE, "its checksum is wrong");
    mark_used(file);
    Ok(())
}

/// Compiles a module that must not be cached, and maps it from a file with no name.
///
/// Instances can map their memory copy-on-write from a file, and the host then holds the module's data only once.
pub(crate) fn compile_unnamed(engine: &Engine, module: Vec<u8>) -> anyhow::Result<Module> {
    let compiled = engine.precompile_module(&module)?;
    drop(module);
    #[cfg(target_os = "linux")]
    let mut file = File::from(rustix::fs::memfd_create("toolbay-started", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut file = tempfile::tempfile()?;
    file.write_all(&compiled)?;
    // SAFETY: The file holds what Wasmtime has just made, and nothing else can open it.
    #[expect(unsafe_code)]
    Ok(unsafe { Module::deserialize_open_file(engine, file) }?)
}

/// Eviction goes by this time. An entry that cannot be touched merely goes sooner.
fn mark_used(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}
