//! Turns a draft's changed nodes into pages.

use super::draft::{Draft, stored_nodes};
use super::node::{Node, StoredNode};
use super::root::{PageEntry, Root};
use crate::notes::quoted;
use toolbay_sdk::Result;

/// A page of more bytes than this, before compression, is split, unless it is a single node.
const MAX_PAGE: usize = 32 << 10;
/// The pages that a split makes have room to grow.
const SPLIT_PAGE: usize = 24 << 10;
/// This is the host's limit on a value.
const MAX_VALUE: usize = 8 << 20;

/// Gives `store` each key to set or delete, and returns the new root's value.
pub fn write_pages(draft: &Draft, mut store: impl FnMut(&str, Option<&[u8]>) -> Result) -> Result<Vec<u8>> {
    let old_pages = &draft.root.pages;
    let mut root = Root { pages: Vec::new(), ..draft.root };
    for index in 0..old_pages.len().max(1) {
        let old_page = old_pages.get(index);
        let changed = draft.open_pages.get(&index).filter(|page| page.values().any(Node::is_changed));
        let Some(changed) = changed else {
            root.pages.extend(old_page.cloned());
            continue;
        };
        if let Some(old_page) = old_page {
            store(&old_page.key(), None)?;
        }
        let nodes: Vec<_> = stored_nodes(changed).collect();
        let mut previous_name = None;
        for run in split(&nodes) {
            let start = match previous_name {
                Some(previous_name) => shortest_start(previous_name, run[0].name),
                None => old_page.map_or("", |page| &page.start),
            };
            previous_name = run.last().map(|node| node.name);
            let value = lz4_flex::block::compress_prepend_size(&pack(run)?);
            if value.len() > MAX_VALUE {
                return Err(too_large(run[0].name).into());
            }
            let page = PageEntry { start: start.into(), id: root.next_id(), stored_bytes: value.len() };
            store(&page.key(), Some(&value))?;
            root.pages.push(page);
        }
    }
    // The page that was first may have been emptied.
    if let Some(first) = root.pages.first_mut() {
        first.start.clear();
    }
    root.encode()
}

fn too_large(name: &str) -> String {
    format!(
        "The entity {} is full, so nothing was changed. One entity, with its observations and relations, holds \
         8 MiB after compression. Delete some of them, or put the new ones under another name.",
        quoted(name)
    )
}

/// The contents of a page that has these nodes.
pub fn pack(nodes: &[StoredNode]) -> Result<Vec<u8>> {
    let mut contents = Vec::with_capacity(nodes.iter().map(StoredNode::size).sum::<usize>() + 4 * nodes.len());
    for node in nodes {
        postcard::to_io(node, &mut contents)?;
    }
    Ok(contents)
}

/// Cuts the nodes into runs of about the same size, none of them empty.
fn split<'a, 'b>(nodes: &'a [StoredNode<'b>]) -> Vec<&'a [StoredNode<'b>]> {
    let total: usize = nodes.iter().map(StoredNode::size).sum();
    let run_count = if total <= MAX_PAGE { 1 } else { total.div_ceil(SPLIT_PAGE) };
    let wanted_size = total.div_ceil(run_count);
    let mut run_size = 0;
    let goes_on = |last: &StoredNode, next: &StoredNode| {
        run_size += last.size();
        if run_size < wanted_size && run_size + next.size() <= MAX_PAGE {
            return true;
        }
        run_size = 0;
        false
    };
    nodes.chunk_by(goes_on).collect()
}

/// The shortest beginning of `name` that sorts after `previous_name`, which keeps the root small.
fn shortest_start<'a>(previous_name: &str, name: &'a str) -> &'a str {
    let shared = previous_name.bytes().zip(name.bytes()).take_while(|(left, right)| left == right).count();
    &name[..name.ceil_char_boundary(shared + 1)]
}
