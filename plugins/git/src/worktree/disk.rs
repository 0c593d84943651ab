//! Looks at the files of a working tree, with as few calls to the host as it can.

use std::path::Path;
use toolbay_sdk::bindings::toolbay::plugin::file_status;
use toolbay_sdk::{Error, Result, folders};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, DescriptorType, OpenFlags, PathFlags};

pub use file_status::{Kind, Status};

/// The host takes no more paths at once.
pub const BATCH: usize = 1024;

pub struct Disk {
    granted: String,
    descriptor: Descriptor,
    /// The way from the granted folder to the working tree. It is empty, or ends with a slash.
    prefix: String,
}

pub struct Listing {
    pub entries: Vec<(String, Kind)>,
    /// WASI cannot give a name that is not UTF-8.
    pub is_incomplete: bool,
}

impl Disk {
    pub fn new(top: &Path) -> Result<Self> {
        let top = folders::readable(top)?;
        let around = preopens::get_directories().into_iter().filter(|(_, granted)| top.starts_with(granted));
        let innermost = around.max_by_key(|(_, granted)| granted.len());
        let (descriptor, granted) = innermost.ok_or_else(|| Error::new("The working tree is not granted"))?;
        let prefix = top.strip_prefix(&granted)?.join("").to_string_lossy().into_owned();
        Ok(Self { granted, descriptor, prefix })
    }

    /// WASI's own call would hide the executable bit, and the time of the last change.
    pub fn statuses(&self, paths: &[&[u8]]) -> Vec<Option<Status>> {
        let ask = |batch: &[&[u8]]| {
            let paths: Vec<String> = batch.iter().map(|path| self.relative(path)).collect();
            file_status::of(&self.granted, &paths)
        };
        paths.chunks(BATCH).flat_map(ask).collect()
    }

    /// `folder` is empty, or ends with a slash.
    pub fn list(&self, folder: &[u8]) -> Option<Listing> {
        let path = self.relative(folder) + ".";
        let opened =
            self.descriptor.open_at(PathFlags::empty(), &path, OpenFlags::DIRECTORY, DescriptorFlags::READ).ok()?;
        let stream = opened.read_directory().ok()?;
        let mut listing = Listing { entries: Vec::new(), is_incomplete: false };
        loop {
            match stream.read_directory_entry() {
                Ok(Some(entry)) => {
                    let kind = match entry.type_ {
                        DescriptorType::RegularFile => Kind::File,
                        DescriptorType::Directory => Kind::Folder,
                        DescriptorType::SymbolicLink => Kind::Symlink,
                        // Some file systems do not give kinds in a listing.
                        _ => self.kind_of(&[folder, entry.name.as_bytes()].concat()),
                    };
                    listing.entries.push((entry.name, kind));
                }
                Ok(None) => return Some(listing),
                Err(_) => listing.is_incomplete = true,
            }
        }
    }

    fn kind_of(&self, path: &[u8]) -> Kind {
        self.statuses(&[path]).pop().flatten().map_or(Kind::Other, |status| status.kind)
    }

    fn relative(&self, path: &[u8]) -> String {
        let bytes = [self.prefix.as_bytes(), path].concat();
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}
