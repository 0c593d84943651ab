//! Lists one folder. Nothing in it is ignored.

use crate::disk::{At, Entry, Kind, OpenFolder, names};
use crate::page::Page;
use crate::reply::{Reply, counted, size_in_words};
use std::cmp::Reverse;
use std::path::Path;
use toolbay_sdk::Result;

#[toolbay_sdk::data]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Name,
    Size,
}

struct Listing {
    folder: OpenFolder,
    /// By name.
    entries: Vec<Entry>,
    note: Option<String>,
}

impl Listing {
    fn of(path: &Path) -> Result<Self> {
        let folder = OpenFolder::open(path).at(path)?;
        let mut contents = folder.contents().at(path)?;
        contents.entries.sort_unstable_by(|one, other| names::order(&one.name, &other.name));
        let mut note = None;
        if contents.is_incomplete {
            note = Some("The system failed to give some of the entries, so the list is not whole.".to_owned());
        } else if contents.entries.is_empty() {
            note = Some("The folder is empty.".to_owned());
        }
        Ok(Self { folder, entries: contents.entries, note })
    }
}

fn label(entry: &Entry) -> &'static str {
    match entry.kind {
        Kind::Folder => "[DIR] ",
        Kind::Symlink => "[LINK] ",
        Kind::File | Kind::Special => "[FILE] ",
    }
}

pub fn list(path: &Path, mut page: Page) -> Result<Reply> {
    let listing = Listing::of(path)?;
    let mut line = String::new();
    for entry in &listing.entries {
        if !page.is_full() && !page.passes_over_next() {
            line.clear();
            line.extend([label(entry), &names::for_listing(&entry.name), "\n"]);
            page.add(&line);
        }
    }
    Ok(page.finish("entries", Some(listing.entries.len())).with_notes(listing.note))
}

pub fn list_with_sizes(path: &Path, order: Order, mut page: Page) -> Result<Reply> {
    let listing = Listing::of(path)?;
    let size_of = |entry: &Entry| {
        if entry.kind == Kind::Symlink {
            return None;
        }
        listing.folder.stat(&entry.name).ok().map(|facts| facts.size)
    };
    let mut sized: Vec<_> = listing.entries.iter().map(|entry| (entry, size_of(entry))).collect();
    match order {
        Order::Size => sized.sort_by_key(|(_, size)| Reverse(*size)),
        Order::Name => sized.sort_by_cached_key(|(entry, _)| entry.name.to_lowercase()),
    }

    let mut files = 0;
    let mut symlinks = 0;
    let mut combined_size = 0;
    for (entry, size) in sized {
        if entry.kind == Kind::Symlink {
            symlinks += 1;
        } else if entry.kind != Kind::Folder {
            files += 1;
            combined_size += size.unwrap_or(0);
        }
        if page.is_full() || page.passes_over_next() {
            continue;
        }
        let size = match size {
            _ if matches!(entry.kind, Kind::Folder | Kind::Symlink) => String::new(),
            Some(size) => format!("{:>10}", size_in_words(size)),
            None => format!("{:>10}", "unknown"),
        };
        page.add(&format!("{}{:30} {size}\n", label(entry), names::for_listing(&entry.name)));
    }

    let mut reply = page.finish("entries", Some(listing.entries.len())).with_notes(listing.note);
    if !reply.text.is_empty() {
        reply.text += "\n";
    }
    let folders = listing.entries.len() - files - symlinks;
    reply.text += &format!("\nTotal: {files} files, {folders} directories");
    if symlinks > 0 {
        reply.text += &format!(", {}", counted(symlinks, "symlink", "symlinks"));
    }
    reply.text += &format!("\nCombined size: {}", size_in_words(combined_size));
    Ok(reply)
}
