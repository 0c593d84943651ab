//! Open files and folders, on WASI's own calls.
//!
//! `std::fs` makes several calls to the host where these make one. It asks for a hash of each entry that it lists,
//! and starts every path again at the granted folder. Over a large tree, those calls are most of the time taken.

use std::io::{self, BufRead, ErrorKind, Read};
use std::path::Path;
use std::sync::OnceLock;
use toolbay_sdk::folders::{self, Folder};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

/// The host gives no more than this for one read.
const READ_BYTES: u64 = 64 << 10;
const WRITE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Symlink,
    /// A device, a socket or a pipe.
    Special,
}

impl From<DescriptorType> for Kind {
    fn from(kind: DescriptorType) -> Self {
        match kind {
            DescriptorType::RegularFile => Self::File,
            DescriptorType::Directory => Self::Folder,
            DescriptorType::SymbolicLink => Self::Symlink,
            _ => Self::Special,
        }
    }
}

pub struct Entry {
    pub name: String,
    pub kind: Kind,
}

/// What a folder holds, in no order.
pub struct Contents {
    pub entries: Vec<Entry>,
    /// Whether the system failed to give some of them.
    pub is_incomplete: bool,
}

pub struct Facts {
    pub kind: Kind,
    pub size: u64,
}

impl From<DescriptorStat> for Facts {
    fn from(stat: DescriptorStat) -> Self {
        Self { kind: stat.type_.into(), size: stat.size }
    }
}

/// Describes what an absolute path leads to.
pub fn stat(path: &Path) -> io::Result<Facts> {
    let (granted, relative) = within_grant(path)?;
    Ok(granted.stat_at(PathFlags::SYMLINK_FOLLOW, relative).map_err(io_error)?.into())
}

/// Whether both paths exist, and are not two ways to one file.
pub fn is_other_file(one: &Path, other: &Path) -> bool {
    let identity = |path| {
        let (granted, relative) = within_grant(path).ok()?;
        let hash = granted.metadata_hash_at(PathFlags::SYMLINK_FOLLOW, relative).ok()?;
        Some((hash.lower, hash.upper))
    };
    match (identity(one), identity(other)) {
        (Some(one), Some(other)) => one != other,
        _ => false,
    }
}

pub struct OpenFolder(Descriptor);

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (granted, relative) = within_grant(path)?;
        open_to_read(granted, relative, OpenFlags::DIRECTORY).map(Self)
    }

    pub fn open_folder(&self, relative: &str) -> io::Result<Self> {
        open_to_read(&self.0, relative, OpenFlags::DIRECTORY).map(Self)
    }

    /// A symlink that leaves this folder is refused here, and needs [`OpenFile::open`].
    pub fn open_file(&self, relative: &str) -> io::Result<OpenFile> {
        open_to_read(&self.0, relative, OpenFlags::empty()).map(OpenFile::new)
    }

    /// Describes the entry itself, even if it is a symlink.
    pub fn stat(&self, name: &str) -> io::Result<Facts> {
        Ok(self.0.stat_at(PathFlags::empty(), name).map_err(io_error)?.into())
    }

    pub fn contents(&self) -> io::Result<Contents> {
        let stream = self.0.read_directory().map_err(io_error)?;
        let mut contents = Contents { entries: Vec::new(), is_incomplete: false };
        loop {
            match stream.read_directory_entry() {
                Ok(Some(entry)) => contents.entries.push(Entry { name: entry.name, kind: entry.type_.into() }),
                Ok(None) => return Ok(contents),
                Err(_) => contents.is_incomplete = true,
            }
        }
    }
}

/// A file that is read in chunks, so that its size does not matter.
pub struct OpenFile {
    descriptor: Descriptor,
    chunk: Vec<u8>,
    /// Where in the file the chunk begins.
    chunk_offset: u64,
    /// How much of the chunk has been read.
    used: usize,
    is_at_end: bool,
}

impl OpenFile {
    fn new(descriptor: Descriptor) -> Self {
        Self { descriptor, chunk: Vec::new(), chunk_offset: 0, used: 0, is_at_end: false }
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let (granted, relative) = within_grant(path)?;
        let mut file = Self::new(open_to_read(granted, relative, OpenFlags::empty())?);
        // WASI opens a folder as it does a file, and only reading tells them apart.
        if let Err(error) = file.fill_buf() {
            let is_folder = file.descriptor.get_type() == Ok(DescriptorType::Directory);
            return Err(if is_folder { ErrorKind::IsADirectory.into() } else { error });
        }
        Ok(file)
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.descriptor.stat().map_err(io_error)?.size)
    }

    pub fn go_to(&mut self, offset: u64) {
        let chunk_end = self.chunk_offset + self.chunk.len() as u64;
        if (self.chunk_offset..chunk_end).contains(&offset) {
            self.used = (offset - self.chunk_offset) as usize;
            return;
        }
        self.chunk.clear();
        self.chunk_offset = offset;
        self.used = 0;
        self.is_at_end = false;
    }

    /// Up to `length` bytes from here on.
    pub fn read_bytes(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length as usize);
        while (bytes.len() as u64) < length {
            let chunk = self.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            let amount = chunk.len().min(length as usize - bytes.len());
            bytes.extend_from_slice(&chunk[..amount]);
            self.consume(amount);
        }
        Ok(bytes)
    }
}

impl BufRead for OpenFile {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.used == self.chunk.len() && !self.is_at_end {
            let offset = self.chunk_offset + self.chunk.len() as u64;
            (self.chunk, self.is_at_end) = self.descriptor.read(READ_BYTES, offset).map_err(io_error)?;
            self.chunk_offset = offset;
            self.used = 0;
        }
        Ok(&self.chunk[self.used..])
    }

    fn consume(&mut self, amount: usize) {
        self.used += amount;
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}

/// A file that was made empty, and has yet to get its contents.
pub struct NewFile(Descriptor);

impl NewFile {
    /// It fails if the file exists.
    pub fn create(path: &Path) -> io::Result<Self> {
        let (granted, relative) = within_grant(path)?;
        let how = OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
        granted.open_at(PathFlags::empty(), relative, how, DescriptorFlags::WRITE).map(Self).map_err(io_error)
    }

    /// It returns once the contents are on the disk.
    pub fn fill(&self, contents: &[u8]) -> io::Result<()> {
        // A lack of space is reported here, before anything is written.
        self.0.set_size(contents.len() as u64).map_err(io_error)?;
        let mut written = 0;
        while written < contents.len() {
            let end = contents.len().min(written + WRITE_BYTES);
            match self.0.write(&contents[written..end], written as u64).map_err(io_error)? {
                0 => return Err(ErrorKind::WriteZero.into()),
                amount => written += amount as usize,
            }
        }
        self.0.sync().map_err(io_error)
    }
}

fn open_to_read(base: &Descriptor, relative: &str, how: OpenFlags) -> io::Result<Descriptor> {
    let relative = if relative.is_empty() { "." } else { relative };
    base.open_at(PathFlags::SYMLINK_FOLLOW, relative, how, DescriptorFlags::READ).map_err(io_error)
}

/// The innermost granted folder around an absolute path, and the rest of the path.
fn within_grant(path: &Path) -> io::Result<(&'static Descriptor, &str)> {
    static GRANTED: OnceLock<Vec<(Folder, Descriptor)>> = OnceLock::new();
    let granted = GRANTED.get_or_init(|| {
        let descriptors = preopens::get_directories().into_iter().map(|(descriptor, _)| descriptor);
        folders::granted().into_iter().zip(descriptors).collect()
    });
    let around = granted.iter().filter(|(folder, _)| path.starts_with(&folder.path));
    let (folder, descriptor) =
        around.max_by_key(|(folder, _)| (&folder.path, folder.writable)).ok_or(ErrorKind::PermissionDenied)?;
    let relative = path.strip_prefix(&folder.path).ok().and_then(Path::to_str).ok_or(ErrorKind::InvalidFilename)?;
    Ok((descriptor, if relative.is_empty() { "." } else { relative }))
}

fn io_error(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::NoEntry => ErrorKind::NotFound.into(),
        ErrorCode::IsDirectory => ErrorKind::IsADirectory.into(),
        ErrorCode::NotDirectory => ErrorKind::NotADirectory.into(),
        ErrorCode::Access | ErrorCode::NotPermitted => ErrorKind::PermissionDenied.into(),
        _ => {
            // Each message ends by naming its like in POSIX.
            let message = code.message();
            io::Error::other(message.split_once(", similar to").map_or(message, |(cause, _)| cause))
        }
    }
}
