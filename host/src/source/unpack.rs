//! Takes the component out of an image's layers. Nothing is written to disk, so no path in an archive leads anywhere.

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

const WASM_MAGIC: &[u8] = b"\0asm";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// Among several `.wasm` files, the one of this name is the plugin.
const USUAL_NAME: &str = "plugin.wasm";
/// An entry with this before its name deletes that name from the layers below.
const WHITEOUT: &str = ".wh.";
/// An entry of this name deletes all that the layers below have in its folder.
const OPAQUE_WHITEOUT: &str = ".wh..wh..opq";
const MAX_WASM_FILES: usize = 64;
const MAX_PATH: usize = 4096;

pub(super) struct Layer {
    pub bytes: Vec<u8>,
    /// `oras` pushes a file as it is, though under an archive's type, and gives its name as the title.
    pub title: Option<String>,
}

/// The `.wasm` files of the image as far as it has been unpacked.
struct WasmFiles {
    contents: BTreeMap<PathBuf, Vec<u8>>,
    limit: u64,
    bytes_left: u64,
}

/// `layers` has the lowest first, and all of them together may unpack to `limit` bytes.
pub(super) fn find_component(layers: Vec<Layer>, limit: u64) -> anyhow::Result<Vec<u8>> {
    let mut files = WasmFiles { contents: BTreeMap::new(), limit, bytes_left: limit };
    for layer in layers {
        files.add_layer(layer)?;
    }
    files.into_component()
}

impl WasmFiles {
    fn add_layer(&mut self, Layer { bytes, title }: Layer) -> anyhow::Result<()> {
        if bytes.starts_with(WASM_MAGIC) {
            self.contents.insert(title.as_deref().unwrap_or(USUAL_NAME).into(), bytes);
            return Ok(());
        }
        let archive: Box<dyn Read> = if bytes.starts_with(GZIP_MAGIC) {
            Box::new(flate2::read::MultiGzDecoder::new(&bytes[..]))
        } else if bytes.starts_with(ZSTD_MAGIC) {
            Box::new(ruzstd::decoding::StreamingDecoder::new(&bytes[..]).context("a layer is not valid zstd")?)
        } else if title.is_some_and(|title| !title.ends_with(".tar")) {
            // It is some other file that was pushed beside the component.
            return Ok(());
        } else {
            Box::new(&bytes[..])
        };

        let mut bounded = archive.take(self.bytes_left + 1);
        let outcome = self.add_archive(&mut bounded);
        ensure!(bounded.limit() > 0, self.too_large());
        self.bytes_left = bounded.limit() - 1;
        outcome.context("cannot unpack a layer")
    }

    fn add_archive(&mut self, archive: impl Read) -> anyhow::Result<()> {
        let mut added = BTreeMap::new();
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            ensure!(entry.size() <= self.bytes_left, self.too_large());
            ensure!(entry.path_bytes().len() <= MAX_PATH, "a path in it is longer than {MAX_PATH} bytes");
            let path = from_root(&entry.path()?);
            let kind = entry.header().entry_type();
            if !kind.is_dir() {
                let hidden = hidden_by(&path);
                self.contents.retain(|lower, _| !lower.starts_with(&hidden));
            }
            if kind.is_file() && is_wasm_file(&path) {
                let mut contents = Vec::new();
                entry.read_to_end(&mut contents)?;
                ensure!(contents.len() as u64 == entry.size(), "it is cut short");
                added.insert(path, contents);
                let count = added.len() + self.contents.len();
                ensure!(count <= MAX_WASM_FILES, "the image has more than {MAX_WASM_FILES} .wasm files");
            }
        }
        self.contents.extend(added);
        Ok(())
    }

    fn too_large(&self) -> String {
        format!("the image unpacks to more than the limit of {}; build it `FROM scratch`", ByteSize(self.limit))
    }

    fn into_component(mut self) -> anyhow::Result<Vec<u8>> {
        if let Some(component) = self.contents.remove(Path::new(USUAL_NAME)) {
            return Ok(component);
        }
        if self.contents.len() > 1 {
            let some_names: Vec<_> = self.contents.keys().take(4).collect();
            bail!("the image has several .wasm files, such as {some_names:?}; put the plugin at /{USUAL_NAME}");
        }
        let only = self.contents.into_values().next();
        only.with_context(|| format!("the image has no .wasm file; put the plugin at /{USUAL_NAME}"))
    }
}

/// Archives write the same path as `a`, `./a` and `/a`.
fn from_root(path: &Path) -> PathBuf {
    path.components().filter(|part| !matches!(part, Component::RootDir | Component::CurDir)).collect()
}

/// The file or folder of the layers below that an entry takes away.
fn hidden_by(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name == OPAQUE_WHITEOUT {
        return path.with_file_name("");
    }
    match name.strip_prefix(WHITEOUT) {
        Some(deleted) => path.with_file_name(deleted),
        None => path.to_owned(),
    }
}

/// Hidden files are whiteouts, or the attributes that macOS puts beside each file.
fn is_wasm_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".wasm") && !name.starts_with('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file holds its own path and then `mark`.
    fn layer(mark: &str, paths: &[&str]) -> Layer {
        let mut archive = tar::Builder::new(Vec::new());
        for path in paths {
            let contents = format!("{path}{mark}");
            let mut header = tar::Header::new_gnu();
            header.set_size(contents.len() as u64);
            archive.append_data(&mut header, path, contents.as_bytes()).unwrap();
        }
        Layer { bytes: archive.into_inner().unwrap(), title: None }
    }

    fn component_of(lower: &[&str], upper: &[&str]) -> String {
        match find_component(vec![layer(" below", lower), layer(" above", upper)], 1 << 20) {
            Ok(component) => String::from_utf8(component).unwrap(),
            Err(error) => format!("{error:#}"),
        }
    }

    #[test]
    fn the_component_is_the_one_that_a_container_would_see() {
        assert_eq!(component_of(&["app/a.wasm"], &["README", "app/._a.wasm"]), "app/a.wasm below");
        assert_eq!(component_of(&["a.wasm"], &["a.wasm"]), "a.wasm above");
        assert_eq!(component_of(&["plugin.wasm"], &["a.wasm"]), "plugin.wasm below");
        assert_eq!(component_of(&["plugin.wasm"], &[".wh.plugin.wasm", "a.wasm"]), "a.wasm above");
        assert_eq!(component_of(&["old/a.wasm", "b.wasm"], &[".wh.old"]), "b.wasm below");
        assert_eq!(component_of(&["app/a.wasm"], &["app/b.wasm", "app/.wh..wh..opq"]), "app/b.wasm above");
        assert!(component_of(&["a.wasm"], &["b.wasm"]).contains("several .wasm files"));
        assert!(component_of(&["a.wasm"], &[".wh.a.wasm"]).contains("no .wasm file"));
    }

    #[test]
    fn the_limit_counts_all_layers_together() {
        let filler = "x".repeat(6000);
        let layers = || vec![layer(&filler, &["filler"]), layer(&filler, &["a.wasm"])];
        assert!(find_component(layers(), 20_000).is_ok());
        let refusal = find_component(layers(), 10_000).unwrap_err();
        assert!(format!("{refusal:#}").contains("unpacks to more than the limit"), "{refusal:#}");
    }
}
