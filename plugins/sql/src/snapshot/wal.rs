//! Reads a write-ahead log, as "Database File Format" and "WAL-mode File Format" in SQLite's documents describe it.
//!
//! A writer appends frames, and from time to time copies them into the database. Then it starts the log anew, with
//! other salts in its header. A `Wal` is one such generation.

use super::log::Entry;
use super::watched_file::{WatchedFile, is_page_size, number_at, word_at};
use crate::read_ahead::ReadAhead;
use std::io;
use std::ops::Range;
use std::path::Path;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
const LITTLE_ENDIAN_MAGIC: u32 = 0x377f_0682;
const BIG_ENDIAN_MAGIC: u32 = 0x377f_0683;
const FORMAT_VERSION: u32 = 3_007_000;
const SALTS_IN_HEADER: Range<usize> = 16..24;
const SALTS_IN_FRAME: Range<usize> = 8..16;
const SALTS_IN_INDEX: Range<usize> = 32..40;
const INDEX_HEADER_BYTES: usize = 48;

pub struct Wal {
    pub file: WatchedFile,
    pub page_size: usize,
    pub database_pages: Option<u32>,
    header: [u8; HEADER_BYTES],
    /// The frames up to the last commit that has been read, and the checksum over them.
    frames: u32,
    checksum: Checksum,
    /// For each commit, the number of frames up to it.
    commits: Vec<u32>,
    last_commit: Option<Entry>,
    /// The `-shm` file, in which the programs that have the database open count their commits.
    index: Option<WatchedFile>,
    /// That count when this generation began.
    commits_before: Option<u32>,
}

impl Wal {
    /// A log without a valid header holds nothing.
    pub fn open(database: &Path) -> io::Result<Option<Self>> {
        let Some(file) = WatchedFile::open_beside(database, "-wal")? else { return Ok(None) };
        let Some(header) = file.start::<HEADER_BYTES>()? else { return Ok(None) };
        let magic = number_at(&header, 0);
        let page_size = number_at(&header, 8);
        let checksum = Checksum { is_big_endian: magic == BIG_ENDIAN_MAGIC, sums: [0, 0] }.with(&header[..24]);
        let has_magic = magic == LITTLE_ENDIAN_MAGIC || magic == BIG_ENDIAN_MAGIC;
        if !has_magic || !is_page_size(page_size) || !checksum.is_stored_in(&header[24..]) {
            return Ok(None);
        }
        if number_at(&header, 4) != FORMAT_VERSION {
            return Err(io::Error::other("its -wal file has a format that this SQLite does not know"));
        }
        Ok(Some(Self {
            file,
            page_size: page_size as usize,
            database_pages: None,
            header,
            frames: 0,
            checksum,
            commits: Vec::new(),
            last_commit: None,
            // The index only helps to keep up with a fast writer, so one that cannot be read is no error.
            index: WatchedFile::open_beside(database, "-shm").unwrap_or(None),
            commits_before: None,
        }))
    }

    pub fn is_current(&self) -> io::Result<bool> {
        Ok(self.file.start()? == Some(self.header) && self.file.is_still_at_its_path())
    }

    /// The frames of the transactions that have been committed since the last call.
    pub fn advance(&mut self) -> io::Result<Vec<Entry>> {
        let index = if self.commits_before.is_none() { self.read_index()? } else { None };
        let entries = self.read_commits()?;
        if let Some(index) = index
            && index.frames <= self.frames
        {
            let commits_since = self.commits.partition_point(|frames| *frames <= index.frames);
            self.commits_before = Some(index.commits.wrapping_sub(commits_since as u32));
        }
        Ok(entries)
    }

    /// Whether every commit between the start of `earlier` and the start of this generation has been read. That is not
    /// known until a program has noted this generation in the index.
    pub fn continues(&self, earlier: &Self) -> Option<bool> {
        // The count starts again at zero once every program has closed the database, which also deletes the index.
        let has_same_index = earlier.index.as_ref().is_some_and(WatchedFile::is_still_at_its_path);
        let Some(before_earlier) = earlier.commits_before else { return Some(false) };
        let read = before_earlier.wrapping_add(earlier.commits.len() as u32);
        if !has_same_index || read == 0 || self.page_size != earlier.page_size {
            return Some(false);
        }
        Some(self.commits_before? == read)
    }

    fn read_commits(&mut self) -> io::Result<Vec<Entry>> {
        let frame_bytes = FRAME_HEADER_BYTES + self.page_size;
        let mut reader = ReadAhead::default();
        let mut entries = Vec::new();
        let mut committed_entries = 0;
        let mut frames = self.frames;
        let mut checksum = self.checksum;
        loop {
            let offset = HEADER_BYTES as u64 + u64::from(frames) * frame_bytes as u64;
            let frame = reader.read(&self.file.file, offset, frame_bytes)?;
            if frame.len() < frame_bytes || frame[SALTS_IN_FRAME] != self.header[SALTS_IN_HEADER] {
                break;
            }
            let content = &frame[FRAME_HEADER_BYTES..];
            let page = number_at(frame, 0);
            checksum = checksum.with(&frame[..8]).with(content);
            if page == 0 || !checksum.is_stored_in(&frame[16..]) {
                break;
            }
            let entry = Entry::new(page, offset + FRAME_HEADER_BYTES as u64, content);
            entries.push(entry);
            frames += 1;

            let pages_after_commit = number_at(frame, 4);
            if pages_after_commit != 0 {
                // A writer may repeat the last frame of a commit to fill a sector, which is no further commit.
                let is_padding = frames == self.frames + 1 && self.last_commit.is_some_and(|last| entry.repeats(&last));
                if !is_padding {
                    self.commits.push(frames);
                }
                self.last_commit = Some(entry);
                self.database_pages = Some(pages_after_commit);
                self.frames = frames;
                self.checksum = checksum;
                committed_entries = entries.len();
            }
        }
        entries.truncate(committed_entries);
        Ok(entries)
    }

    fn read_index(&self) -> io::Result<Option<IndexHeader>> {
        let Some(index) = &self.index else { return Ok(None) };
        let Some(copies) = index.start::<{ 2 * INDEX_HEADER_BYTES }>()? else { return Ok(None) };
        // The two copies differ while a writer is changing them.
        let (header, copy) = copies.split_at(INDEX_HEADER_BYTES);
        if header != copy || header[SALTS_IN_INDEX] != self.header[SALTS_IN_HEADER] {
            return Ok(None);
        }
        // The index has the machine's byte order, and its version shows which that is.
        let decode = if number_at(header, 0) == FORMAT_VERSION { u32::from_be_bytes } else { u32::from_le_bytes };
        Ok(Some(IndexHeader { commits: decode(word_at(header, 8)), frames: decode(word_at(header, 16)) }))
    }
}

struct IndexHeader {
    commits: u32,
    frames: u32,
}

/// Each frame's checksum covers the header and every frame before it.
#[derive(Clone, Copy)]
struct Checksum {
    is_big_endian: bool,
    sums: [u32; 2],
}

impl Checksum {
    fn with(self, bytes: &[u8]) -> Self {
        let [mut first, mut second] = self.sums;
        for pair in bytes.as_chunks::<8>().0 {
            let mut words = u64::from_le_bytes(*pair);
            if self.is_big_endian {
                words = words.swap_bytes().rotate_left(32);
            }
            first = first.wrapping_add(words as u32).wrapping_add(second);
            second = second.wrapping_add((words >> 32) as u32).wrapping_add(first);
        }
        Self { sums: [first, second], ..self }
    }

    fn is_stored_in(self, bytes: &[u8]) -> bool {
        self.sums == [number_at(bytes, 0), number_at(bytes, 4)]
    }
}
