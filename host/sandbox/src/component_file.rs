//! Reads a component's file in one pass, which hashes it and leaves its attachments on the disk.

use crate::attachments::{self, Attachment, Attachments, BLOCK};
use crate::{manifest, sections};
use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Take};
use std::path::Path;
use wasmtime::wasmparser::{BinaryReader, Parser};

pub const MAX_COMPONENT: u64 = 256 << 20;
pub(crate) const HOW_TO_BUILD: &str =
    "`toolbay new` starts a plugin, and a Rust one is a `cdylib` built for wasm32-wasip2";
const MAX_ATTACHMENTS: usize = 100;
/// The magic number, the version and the layer.
const PREAMBLE: u64 = 8;
const CUSTOM_SECTION_ID: u8 = 0;
/// The most bytes that LEB128 takes for 32 bits.
const MAX_NUMBER_LENGTH: usize = 5;
const DAMAGED: &str = "it is damaged or incomplete";

pub(crate) struct ComponentFile {
    /// The component without its attachments.
    pub bytes: Vec<u8>,
    /// The SHA-256 of the whole file, in hex.
    pub digest: String,
    /// The SHA-256 of the file without Toolbay's own top-level sections, which make no difference to the compiler.
    pub code_digest: String,
    pub attachments: Option<Attachments>,
    pub ends_with_attachment: bool,
}

/// Reads the whole of a file that begins like a component.
pub fn read_component(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (mut file, mut bytes) = open(path)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a component but for its attachments, and hashes nothing. It also says whether one of those holds skills.
pub fn read_without_attachments(path: &Path) -> anyhow::Result<(Vec<u8>, bool)> {
    let mut has_skills = false;
    let (file, mut bytes) = open(path)?;
    let mut reader = BufReader::new(file.into_inner());
    while let Some(header) = Header::read(&mut reader)? {
        ensure!(bytes.len() as u64 + header.rest <= MAX_COMPONENT, DAMAGED);
        if let Some(name) = header.name.strip_prefix(attachments::SECTION_PREFIX) {
            has_skills |= name == attachments::SKILLS_ATTACHMENT;
            reader.seek(SeekFrom::Current(i64::try_from(header.rest)?))?;
        } else {
            bytes.extend_from_slice(&header.bytes);
            read_exactly(&mut reader, header.rest, &mut bytes)?;
        }
    }
    Ok((bytes, has_skills))
}

/// Gives the rest of the file, and the preamble that it has read and checked.
fn open(path: &Path) -> anyhow::Result<(Take<File>, Vec<u8>)> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_COMPONENT, "it is larger than the limit of {} MiB", MAX_COMPONENT >> 20);
    let mut file = File::open(path)?.take(MAX_COMPONENT);
    let mut preamble = Vec::new();
    file.by_ref().take(PREAMBLE).read_to_end(&mut preamble)?;
    ensure!(!preamble.is_empty(), "it is empty");
    ensure!(!Parser::is_core_wasm(&preamble), "it is a core WebAssembly module, not a component; {HOW_TO_BUILD}");
    ensure!(Parser::is_component(&preamble), "it is not WebAssembly");
    Ok((file, preamble))
}

impl ComponentFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (file, mut bytes) = open(path)?;
        let mut reader = BufReader::with_capacity(16 * BLOCK, file);
        let mut digests = Digests::default();
        digests.add_code(&bytes);
        let mut position = PREAMBLE;
        let mut by_name = BTreeMap::new();
        let mut ends_with_attachment = false;

        while let Some(header) = Header::read(&mut reader)? {
            position += header.bytes.len() as u64;
            let attachment_name = header.name.strip_prefix(attachments::SECTION_PREFIX);
            ends_with_attachment = attachment_name.is_some();
            if let Some(name) = attachment_name {
                digests.add_own_section(&header.bytes);
                let checksums = pass_over_attachment(&mut reader, header.rest, &mut digests)?;
                by_name.insert(name.to_owned(), Attachment { start: position, size: header.rest, checksums });
                ensure!(by_name.len() <= MAX_ATTACHMENTS, "it has more than {MAX_ATTACHMENTS} attachments");
            } else {
                let start = bytes.len();
                bytes.extend_from_slice(&header.bytes);
                read_exactly(&mut reader, header.rest, &mut bytes)?;
                if [manifest::SECTION, sections::TOOLS_SECTION].contains(&header.name.as_str()) {
                    digests.add_own_section(&bytes[start..]);
                } else {
                    digests.add_code(&bytes[start..]);
                }
            }
            position += header.rest;
        }

        let mut attachments = None;
        if !by_name.is_empty() {
            attachments = Some(Attachments::new(reader.into_inner().into_inner(), by_name));
        }
        let (digest, code_digest) = digests.finish();
        Ok(Self { bytes, digest, code_digest, attachments, ends_with_attachment })
    }
}

/// The start of a top-level section.
struct Header {
    bytes: Vec<u8>,
    /// It is empty unless the section is a custom one.
    name: String,
    /// How many bytes of the section follow.
    rest: u64,
}

impl Header {
    /// It gives `None` at the end of the file.
    fn read(reader: &mut impl Read) -> anyhow::Result<Option<Self>> {
        let mut bytes = Vec::new();
        if reader.by_ref().take(1).read_to_end(&mut bytes)? == 0 {
            return Ok(None);
        }
        let size = read_number(reader, &mut bytes)?;
        if bytes[0] != CUSTOM_SECTION_ID {
            return Ok(Some(Self { bytes, name: String::new(), rest: size }));
        }
        let contents_start = bytes.len();
        let name_length = read_number(reader, &mut bytes)?;
        let name_start = bytes.len();
        let rest = size.checked_sub((name_start - contents_start) as u64 + name_length).context(DAMAGED)?;
        read_exactly(reader, name_length, &mut bytes)?;
        let name = BinaryReader::new(&bytes[contents_start..], 0).read_string().context(DAMAGED)?.to_owned();
        Ok(Some(Self { bytes, name, rest }))
    }
}

/// Reads a number in LEB128, and adds its bytes to `output`.
fn read_number(reader: &mut impl Read, output: &mut Vec<u8>) -> anyhow::Result<u64> {
    let start = output.len();
    for _ in 0..MAX_NUMBER_LENGTH {
        read_exactly(reader, 1, output)?;
        if let Ok(number) = BinaryReader::new(&output[start..], 0).read_var_u32() {
            return Ok(number.into());
        }
    }
    anyhow::bail!(DAMAGED)
}

fn read_exactly(reader: &mut impl Read, length: u64, output: &mut Vec<u8>) -> anyhow::Result<()> {
    let read = reader.take(length).read_to_end(output)?;
    ensure!(read as u64 == length, "{DAMAGED}: it ends in the middle of a section");
    Ok(())
}

/// Hashes the next `size` bytes without keeping them, and gives the checksum of each block.
fn pass_over_attachment(reader: &mut impl Read, size: u64, digests: &mut Digests) -> anyhow::Result<Vec<u32>> {
    let mut checksums = Vec::new();
    let mut block = Vec::with_capacity(BLOCK);
    for offset in (0..size).step_by(BLOCK) {
        block.clear();
        read_exactly(reader, (size - offset).min(BLOCK as u64), &mut block)?;
        digests.add_own_section(&block);
        checksums.push(crc32fast::hash(&block));
    }
    Ok(checksums)
}

/// The digests of the whole file and of its code. They are one up to the first of Toolbay's own sections, and those
/// come last as a rule, so no byte is hashed twice.
#[derive(Default)]
struct Digests {
    whole: Sha256,
    code: Option<Sha256>,
}

impl Digests {
    fn add_code(&mut self, bytes: &[u8]) {
        self.whole.update(bytes);
        if let Some(code) = &mut self.code {
            code.update(bytes);
        }
    }

    fn add_own_section(&mut self, bytes: &[u8]) {
        if self.code.is_none() {
            self.code = Some(self.whole.clone());
        }
        self.whole.update(bytes);
    }

    /// Gives that of the whole file first.
    fn finish(self) -> (String, String) {
        let code = self.code.unwrap_or_else(|| self.whole.clone());
        (hex::encode(self.whole.finalize()), hex::encode(code.finalize()))
    }
}
