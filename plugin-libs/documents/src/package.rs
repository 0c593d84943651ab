//! The ZIP archive of an Office file: its parts, and the relationships that lead from one to another.

use crate::error::Error;
use crate::limits::MAX_UNPACKED_BYTES;
use crate::xml::{Element, Reader};
use std::collections::HashMap;
use std::io::{Read, Seek};
use zip::ZipArchive;
use zip::result::ZipError;

/// A file, in memory or on a disk.
trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

pub struct Package<'a> {
    archive: ZipArchive<Box<dyn Source + 'a>>,
    /// Each part's place in the archive, by its name in lower case, since the format ignores case.
    places: HashMap<String, usize>,
    unpacked_bytes: u64,
}

/// A link from one part to another, or to an address outside the file.
pub struct Relationship {
    pub id: String,
    /// The last word of its type, such as `worksheet` or `hyperlink`.
    pub kind: String,
    /// The full name of a part, or the address.
    pub target: String,
}

#[derive(Default)]
pub struct Relationships {
    all: Vec<Relationship>,
    places_by_id: HashMap<String, usize>,
}

impl Relationships {
    pub fn with_id(&self, id: &str) -> Option<&Relationship> {
        Some(&self.all[*self.places_by_id.get(id)?])
    }

    /// The targets of the relationships of one kind.
    pub fn targets<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.all.iter().filter(move |link| link.kind == kind).map(|link| link.target.as_str())
    }
}

impl<'a> Package<'a> {
    pub fn open(file: impl Read + Seek + 'a) -> Result<Self, Error> {
        let file: Box<dyn Source> = Box::new(file);
        let archive = ZipArchive::new(file).map_err(|_| Error::damaged("its ZIP directory cannot be read"))?;
        let mut places = HashMap::new();
        for (place, name) in archive.file_names().enumerate() {
            if let Ok(name) = name {
                places.insert(name.replace('\\', "/").to_lowercase(), place);
            }
        }
        Ok(Self { archive, places, unpacked_bytes: 0 })
    }

    pub fn has(&self, part: &str) -> bool {
        self.places.contains_key(&part.to_lowercase())
    }

    /// Opens a part, to be read a piece at a time.
    pub fn read(&mut self, part: &str) -> Result<(Reader<'_>, Element), Error> {
        let place = self.places.get(&part.to_lowercase());
        let place = *place.ok_or_else(|| Error::damaged(format!("its part {part} is missing")))?;
        let entry = self.archive.by_index(place).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Error::Encrypted,
            other => Error::damaged(other),
        })?;
        let size = entry.size();
        self.unpacked_bytes = self.unpacked_bytes.saturating_add(size);
        if self.unpacked_bytes > MAX_UNPACKED_BYTES as u64 {
            return Err(Error::UnpacksTooLarge);
        }
        // An archive can understate a size. The one byte more lets a true one reach its end and its checksum.
        Reader::new(Box::new(entry.take(size + 1)))
    }

    /// Lets the parts that are read from now on have the whole limit to themselves.
    pub fn reset_unpacked_bytes(&mut self) {
        self.unpacked_bytes = 0;
    }

    /// A part's root element alone. Only the part's start is unpacked, so it does not count toward the limit.
    pub fn root_of(&mut self, part: &str) -> Result<Element, Error> {
        let unpacked_before = self.unpacked_bytes;
        let (_, root) = self.read(part)?;
        self.unpacked_bytes = unpacked_before;
        Ok(root)
    }

    /// All of a small part.
    pub fn read_whole(&mut self, part: &str) -> Result<Element, Error> {
        let (mut reader, root) = self.read(part)?;
        let root = reader.complete(root)?;
        reader.finish()?;
        Ok(root)
    }

    /// Gives each child of a part's root to `use_child`, so that only one is in memory at a time.
    pub fn for_each_child(
        &mut self,
        part: &str,
        mut use_child: impl FnMut(Element) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut reader, _) = self.read(part)?;
        while let Some(child) = reader.next_whole_child()? {
            use_child(child)?;
        }
        reader.finish()
    }

    /// Where a part leads. The empty name stands for the file as a whole.
    pub fn relationships(&mut self, part: &str) -> Result<Relationships, Error> {
        let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
        let list = resolve(folder, &format!("_rels/{name}.rels"));
        let mut all = Vec::new();
        if self.has(&list) {
            self.for_each_child(&list, |link| {
                let text = |name| link.attribute(name).unwrap_or_default().into_owned();
                let mut target = text("Target");
                if text("TargetMode") != "External" {
                    target = resolve(folder, &target);
                }
                let kind = text("Type").rsplit('/').next().unwrap_or_default().to_owned();
                all.push(Relationship { id: text("Id"), kind, target });
                Ok(())
            })?;
        }
        let places_by_id = all.iter().enumerate().map(|(place, link)| (link.id.clone(), place)).collect();
        Ok(Relationships { all, places_by_id })
    }
}

/// The full name of the part that `target` names from inside `folder`.
fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in start.split('/').chain(target.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." => {
                names.pop();
            }
            name => names.push(name),
        }
    }
    names.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_relative_to_its_folder_or_to_the_root() {
        assert_eq!(resolve("xl/worksheets", "../comments1.xml"), "xl/comments1.xml");
        assert_eq!(resolve("xl", "/xl/worksheets/sheet1.xml"), "xl/worksheets/sheet1.xml");
        assert_eq!(resolve("", "_rels/.rels"), "_rels/.rels");
    }
}
