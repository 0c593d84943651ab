//! Lists one folder. Nothing in it is ignored.

use crate::disk::{self, At, Entry, Kind, OpenFolder, names};
use crate::page::Page;
use crate::reply::{Reply, size_in_words};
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
        }
        Ok(Self { folder, entries: contents.entries, note })
    }
}

fn label(entry: &Entry) -> &'static str {
    if entry.kind == Kind::Folder { "[DIR] " } else { "[FILE] " }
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
        let facts = match entry.kind {
            Kind::Symlink => disk::stat(&path.join(&entry.name)),
            _ => listing.folder.stat(&entry.name),
        };
        facts.ok().map(|facts| facts.size)
    };
    let mut sized: Vec<_> = listing.entries.iter().map(|entry| (entry, size_of(entry))).collect();
    match order {
        Order::Size => sized.sort_by_key(|(_, size)| Reverse(*size)),
        Order::Name => sized.sort_by_cached_key(|(entry, _)| entry.name.to_lowercase()),
    }

    let mut files = 0;
    let mut combined_size = 0;
    for (entry, size) in sized {
        if entry.kind != Kind::Folder {
            files += 1;
            combined_size += size.unwrap_or(0);
        }
        if page.is_full() || page.passes_over_next() {
            continue;
        }
        let size = match size {
            _ if entry.kind == Kind::Folder => String::new(),
            Some(size) => format!("{:>10}", size_in_words(size)),
            None => format!("{:>10}", "unknown"),
        };
        page.add(&format!("{}{:30} {size}\n", label(entry), names::for_listing(&entry.name)));
    }

    let mut reply = page.finish("entries", Some(listing.entries.len())).with_notes(listing.note);
    if !reply.text.is_empty() {
        reply.text += "\n";
    }
    let folders = listing.entries.len() - files;
    reply.text += &format!("\nTotal: {files} files, {folders} directories\n");
    reply.text += &format!("Combined size: {}", size_in_words(combined_size));
    Ok(reply)
}
