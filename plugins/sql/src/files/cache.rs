//! Keeps loaded sheets from one call to the next.
//!
//! A file's time and size can stay the same when it changes. So each call reads the file, and an entry serves only if
//! the contents have the same digest. That is many times as fast as loading it.

use super::contents::Digest;
use super::loading::{Failure, load};
use super::sheets::Sheet;
use crate::interruption;
use crate::sqlite::vfs::{SharedStorage, Storage};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use table_files::{Table, TableFile};
use toolbay_sdk::Result;

const MAX_SHEETS: usize = 128;
/// What sheets that are not in use may take of the temporary folder, which holds 1 GiB by default.
const MAX_IDLE_BYTES: u64 = 256 << 20;
const ATTEMPTS: usize = 3;

#[derive(Default)]
pub struct Cache {
    /// The one that was used last comes last.
    entries: Vec<Entry>,
    /// The digests that have been taken in this call.
    digests: HashMap<PathBuf, Digest>,
    calls: u64,
}

struct Entry {
    sheet: Sheet,
    /// An entry without one serves only the call that made it.
    digest: Option<Digest>,
    layout: Rc<Table>,
    /// The encoding and the database. Listing and describing need only the layout.
    loaded: Option<(String, SharedStorage)>,
    last_call: u64,
}

impl Cache {
    pub fn begin_call(&mut self) {
        self.digests.clear();
        self.calls += 1;
    }

    pub fn layout(&mut self, sheet: &Sheet) -> Result<Rc<Table>> {
        Ok(self.fresh_entry(sheet, None)?.layout.clone())
    }

    pub fn loaded(&mut self, sheet: &Sheet, encoding: &str) -> Result<(Rc<Table>, SharedStorage)> {
        let entry = self.fresh_entry(sheet, Some(encoding))?;
        match &entry.loaded {
            Some((_, storage)) => Ok((entry.layout.clone(), storage.clone())),
            None => Err(sheet.cannot_read("it is empty, so it has no columns.")),
        }
    }

    /// Drops the least recently used sheets that no query has open, until the rest are within their bound.
    pub fn trim_idle(&mut self) {
        let mut idle_bytes: u64 = self.entries.iter().map(Entry::idle_bytes).sum();
        for entry in &mut self.entries {
            if idle_bytes > MAX_IDLE_BYTES && entry.idle_bytes() > 0 {
                idle_bytes -= entry.idle_bytes();
                entry.loaded = None;
            }
        }
    }

    /// Makes room for a call that has run out of it, and says whether there was anything to drop.
    pub fn drop_earlier_calls_sheets(&mut self) -> bool {
        let count = self.entries.len();
        self.entries.retain(|entry| entry.last_call == self.calls);
        self.entries.len() < count
    }

    fn fresh_entry(&mut self, sheet: &Sheet, encoding: Option<&str>) -> Result<&Entry> {
        let cannot_read = |error: io::Error| sheet.cannot_read(&error.to_string());
        let mut digest = match self.digests.get(&sheet.path) {
            Some(digest) => *digest,
            None => Digest::of(&sheet.path).map_err(cannot_read)?,
        };
        for _ in 0..ATTEMPTS {
            self.digests.insert(sheet.path.clone(), digest);
            self.entries.retain(|entry| entry.sheet.path != sheet.path || entry.digest == Some(digest));
            let position = self.entries.iter().position(|entry| entry.sheet == *sheet);
            let known = position.map(|position| self.entries.remove(position));
            let mut outcome = match known {
                Some(entry) if entry.serves(encoding) => return Ok(self.keep(entry)),
                known => self.read(sheet, &sheet.path, known.map(|entry| entry.layout), encoding),
            };
            interruption::check()?;

            let digest_before = digest;
            digest = Digest::of(&sheet.path).map_err(cannot_read)?;
            if digest == digest_before {
                outcome = outcome.map(|entry| Entry { digest: Some(digest), ..entry });
            } else if digest_before.is_start_of(&sheet.path).map_err(cannot_read)? {
                drop(outcome);
                let Some(copy) = digest.copy_whole_lines(&sheet.path).map_err(cannot_read)? else { continue };
                outcome = self.read(sheet, &copy.path, None, encoding).map(Entry::of_growing_file);
            } else {
                continue;
            }
            let entry = outcome.map_err(|Failure(reason)| sheet.cannot_read(&reason))?;
            return Ok(self.keep(entry));
        }
        Err(sheet.cannot_read("another program keeps changing it. Try again, or query a copy."))
    }

    fn read(
        &mut self,
        sheet: &Sheet,
        path: &Path,
        known_layout: Option<Rc<Table>>,
        encoding: Option<&str>,
    ) -> Result<Entry, Failure> {
        let mut file = TableFile::open(path, &sheet.options)?;
        if file.sheets().get(sheet.index) != Some(&sheet.place) {
            return Err(Failure("another program has just changed its sheets. Try again.".into()));
        }
        let layout = match known_layout {
            Some(layout) => layout,
            None => Rc::new(file.table(sheet.index)?),
        };
        let mut loaded = None;
        if let Some(encoding) = encoding
            && !layout.columns.is_empty()
        {
            self.trim_idle();
            loaded = Some((encoding.into(), load(&mut file, sheet, &layout, encoding)?));
        }
        Ok(Entry { sheet: sheet.clone(), digest: None, layout, loaded, last_call: self.calls })
    }

    fn keep(&mut self, entry: Entry) -> &Entry {
        if self.entries.len() >= MAX_SHEETS {
            self.entries.remove(0);
        }
        self.entries.push(Entry { last_call: self.calls, ..entry });
        &self.entries[self.entries.len() - 1]
    }
}

impl Entry {
    fn of_growing_file(mut self) -> Self {
        let note = "Another program is adding to the file. Lines that it ended during this call may be left out.";
        Rc::make_mut(&mut self.layout).notes.push(note.into());
        self
    }

    fn serves(&self, encoding: Option<&str>) -> bool {
        encoding.is_none() || self.loaded.as_ref().map(|(encoding, _)| encoding.as_str()) == encoding
    }

    fn idle_bytes(&self) -> u64 {
        let Some((_, storage)) = &self.loaded else { return 0 };
        match &*storage.borrow() {
            Storage::Scratch(scratch) if Rc::strong_count(storage) == 1 => scratch.length(),
            _ => 0,
        }
    }
}
