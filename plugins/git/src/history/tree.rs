//! The listing of one folder in a commit.

use crate::id::{Algorithm, Id};
use crate::libgit2::{Kind, Object};
use crate::repository::Repository;
use std::cmp::Ordering;
use toolbay_sdk::Result;

/// What an entry is, by the numbers that Git prints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Folder = 0o040000,
    File = 0o100644,
    Executable = 0o100755,
    Symlink = 0o120000,
    Submodule = 0o160000,
}

impl Mode {
    /// Old repositories have permissions, such as 664, that Git reads as one of these.
    pub fn from_number(number: u32) -> Self {
        match number & 0o170000 {
            0o040000 => Self::Folder,
            0o120000 => Self::Symlink,
            0o100000 if number & 0o100 != 0 => Self::Executable,
            0o100000 => Self::File,
            _ => Self::Submodule,
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    pub fn is_same_kind(self, other: Self) -> bool {
        self == other || (self.is_file() && other.is_file())
    }
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:06o}", *self as u32)
    }
}

pub struct Tree {
    object: Object,
    algorithm: Algorithm,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a [u8],
    pub mode: Mode,
    pub id: Id,
}

impl Entry<'_> {
    /// A tree is sorted as if each folder's name ended with a slash.
    pub fn order(&self, other: &Self) -> Ordering {
        let slash = |entry: &Self| if entry.mode == Mode::Folder { &b"/"[..] } else { &[] };
        self.name.iter().chain(slash(self)).cmp(other.name.iter().chain(slash(other)))
    }
}

/// The entries of a tree that have not been read yet.
#[derive(Clone)]
pub struct Entries<'a> {
    rest: &'a [u8],
    algorithm: Algorithm,
}

impl<'a> Entries<'a> {
    pub fn of(tree: Option<&'a Tree>) -> Self {
        tree.map_or(Self { rest: &[], algorithm: Algorithm::Sha1 }, Tree::entries)
    }

    /// Passes over the entries that both have next. Most entries of two versions of a tree are the same.
    pub fn skip_common(&mut self, other: &mut Self) {
        while let Some(length) = self.next_length()
            && other.rest.starts_with(&self.rest[..length])
        {
            self.rest = &self.rest[length..];
            other.rest = &other.rest[length..];
        }
    }

    pub fn peek(&self) -> Option<Entry<'a>> {
        self.clone().next()
    }

    /// An entry is its mode in octal, a space, its name, a NUL and its id.
    fn next_length(&self) -> Option<usize> {
        let length = memchr::memchr(0, self.rest)? + 1 + self.algorithm.bytes();
        (length <= self.rest.len()).then_some(length)
    }

    fn next_bytes(&mut self) -> Option<&'a [u8]> {
        self.rest.split_off(..self.next_length()?)
    }

    fn parse(&self, bytes: &'a [u8]) -> Option<Entry<'a>> {
        let (label, id) = bytes.split_at(bytes.len() - self.algorithm.bytes());
        let space = label.iter().position(|byte| *byte == b' ')?;
        let mode = label[..space].iter().fold(0, |mode, digit| (mode << 3) | u32::from(digit & 7));
        let name = &label[space + 1..label.len() - 1];
        Some(Entry { name, mode: Mode::from_number(mode), id: Id::from_bytes(self.algorithm, id)? })
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        let bytes = self.next_bytes()?;
        self.parse(bytes)
    }
}

impl Tree {
    pub fn parse(object: Object, algorithm: Algorithm) -> Option<Self> {
        // The last entry's name must end just before its id.
        let is_whole = object.is_empty() || object.iter().rev().nth(algorithm.bytes()) == Some(&0);
        (object.kind() == Kind::Tree && is_whole).then_some(Self { object, algorithm })
    }

    pub fn entries(&self) -> Entries<'_> {
        Entries { rest: &self.object, algorithm: self.algorithm }
    }

    fn find(&self, name: &[u8]) -> Option<Entry<'_>> {
        let mut entries = self.entries();
        while let Some(bytes) = entries.next_bytes() {
            let label = &bytes[..bytes.len() - self.algorithm.bytes() - 1];
            if label.ends_with(name)
                && let Some(entry) = entries.parse(bytes)
                && entry.name == name
            {
                return Some(entry);
            }
        }
        None
    }
}

/// What is at `path` below the tree `top`.
pub fn look_up(repository: &Repository, top: Id, path: &[u8]) -> Result<Option<(Mode, Id)>> {
    let mut found = (Mode::Folder, top);
    for name in path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()) {
        let (Mode::Folder, id) = found else { return Ok(None) };
        match repository.tree(id)?.find(name) {
            Some(entry) => found = (entry.mode, entry.id),
            None => return Ok(None),
        }
    }
    Ok(Some(found))
}
