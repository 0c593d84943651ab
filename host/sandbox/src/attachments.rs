//! Data that travels in a component's file, and stays there until a guest asks for a part of it.

use anyhow::{Context, ensure};
use std::collections::BTreeMap;
use std::fs::File;
use wasm_encoder::ComponentSection;

/// The name of an attachment's section is this, and then the attachment's own name.
pub(crate) const SECTION_PREFIX: &str = "toolbay.attachment.";
/// The attachment that holds a plugin's skills. The host serves it without running the guest.
pub const SKILLS_ATTACHMENT: &str = "skills";
/// The host remembers a checksum of each block of this size, so a read costs little more than its own length.
pub(crate) const BLOCK: usize = 4 << 10;

/// Adds an attachment to the end of a component. It takes the place of an earlier one of the same name.
pub fn append_attachment(component: &mut Vec<u8>, name: &str, data: &[u8]) {
    let section = wasm_encoder::CustomSection { name: format!("{SECTION_PREFIX}{name}").into(), data: data.into() };
    section.append_to_component(component);
}

/// The attachments of one component.
pub(crate) struct Attachments {
    /// It stays open, so that it can still be read once another file has taken its name, or it has been deleted.
    file: File,
    pub by_name: BTreeMap<String, Attachment>,
}

/// Where one attachment is, and what it held when the file was hashed.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Attachment {
    /// Its offset in the file.
    pub start: u64,
    pub size: u64,
    /// The CRC-32 of each [`BLOCK`].
    pub checksums: Vec<u32>,
}

impl Attachments {
    pub fn new(file: File, by_name: BTreeMap<String, Attachment>) -> Self {
        Self { file, by_name }
    }

    pub fn size(&self, name: &str) -> Option<u64> {
        Some(self.by_name.get(name)?.size)
    }

    /// Adds `length` bytes to `output`. It fails if they are not what they were when the file was hashed.
    pub fn read(&self, name: &str, offset: u64, length: usize, output: &mut Vec<u8>) -> anyhow::Result<()> {
        let attachment = self.by_name.get(name).context("there is no such attachment")?;
        let first_block = offset as usize / BLOCK;
        let blocks_start = (first_block * BLOCK) as u64;
        let blocks_end = (offset + length as u64).next_multiple_of(BLOCK as u64).min(attachment.size);

        let changed = "its file was changed after it was loaded, so its attachment cannot be read";
        let mut blocks = vec![0; (blocks_end - blocks_start) as usize];
        match read_exact_at(&self.file, &mut blocks, attachment.start + blocks_start) {
            Ok(()) => {}
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => anyhow::bail!(changed),
            Err(error) => anyhow::bail!("its attachment cannot be read from its file: {error}"),
        }
        for (block, checksum) in blocks.chunks(BLOCK).zip(&attachment.checksums[first_block..]) {
            ensure!(crc32fast::hash(block) == *checksum, changed);
        }
        let skipped = (offset - blocks_start) as usize;
        output.extend_from_slice(&blocks[skipped..skipped + length]);
        Ok(())
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> std::io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

/// What a short read leaves unfilled fails its checksum.
#[cfg(windows)]
fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> std::io::Result<()> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset).map(drop)
}
