//! A tree as JSON. It is filled level by level, so that what does not fit is its deepest part.

use super::walker::{Entry, Place, Scope, Walker};
use crate::disk::{self, At, Kind};
use crate::page::Page;
use crate::reply::{Reply, counted};
use result_budget::Budget;
use serde_json::Value;
use std::collections::VecDeque;
use toolbay_sdk::Result;

/// After this many folders that did not fit, the room that is left is not worth more reading.
const MAX_MISFITS: usize = 20;
/// Many parsers refuse JSON that is nested much deeper.
const MAX_DEPTH: usize = 50;

struct Node {
    /// In JSON.
    name: String,
    content: Content,
}

enum Content {
    File,
    Symlink,
    Omitted,
    /// The cause, in JSON.
    Unreadable(String),
    /// The indices of the folder's entries.
    Children(std::ops::Range<usize>),
}

/// A folder that has a node, and has not been read.
struct Waiting {
    node: usize,
    depth: usize,
    place: Box<Place>,
}

#[derive(Default)]
struct Tree {
    nodes: Vec<Node>,
    waiting: VecDeque<Waiting>,
}

pub fn tree(scope: &Scope, max_depth: Option<usize>, offset: usize, mut budget: Budget) -> Result<Reply> {
    let mut walker = Walker::new(scope)?;
    let (_, top_entries) = walker.read(&walker.first_place()).at(&scope.start)?;
    let total = top_entries.len();

    // The top level alone may be too long, and is then given in pages.
    let mut tree = Tree::default();
    let mut page = Page::new(offset, budget);
    for entry in top_entries {
        if page.passes_over_next() {
            continue;
        }
        let node = Node::of(&entry);
        let line = node.line(1);
        page.add(&line);
        if page.is_full() {
            break;
        }
        budget.take_start(&line);
        tree.add(node, entry, 1);
    }
    let top_level = 0..tree.nodes.len();
    tree.fill(&mut walker, max_depth.unwrap_or(MAX_DEPTH).min(MAX_DEPTH), budget);

    let mut reply = page.finish("top-level entries", Some(total));
    reply.text = "[".to_owned();
    tree.write(top_level, 1, &mut reply.text);
    reply.text += "]";
    let omitted = tree.nodes.iter().filter(|node| matches!(node.content, Content::Omitted)).count();
    if omitted > 0 {
        reply.notes.push(format!(
            "The tree leaves out what is in {}, marked \"omitted\". To see into such a folder, call directory_tree with it as path.",
            counted(omitted, "folder", "folders")
        ));
    }
    Ok(reply.with_notes(walker.skipped.notes()))
}

impl Node {
    fn of(entry: &Entry) -> Self {
        let content = match entry.kind {
            Kind::Folder => Content::Omitted,
            Kind::Symlink => Content::Symlink,
            Kind::File | Kind::Special => Content::File,
        };
        Self { name: Value::from(entry.name.as_str()).to_string(), content }
    }

    /// Writes all of it but its children and what closes them.
    fn write(&self, depth: usize, json: &mut String) {
        json.push('\n');
        json.extend(std::iter::repeat_n(' ', depth));
        json.push_str("{\"name\":");
        json.push_str(&self.name);
        match &self.content {
            Content::File => json.push_str(r#","type":"file"}"#),
            Content::Symlink => json.push_str(r#","type":"symlink"}"#),
            Content::Omitted => json.push_str(r#","type":"directory","omitted":true}"#),
            Content::Unreadable(cause) => json.push_str(&format!(r#","type":"directory","error":{cause}}}"#)),
            Content::Children(_) => json.push_str(r#","type":"directory","children":["#),
        }
    }

    /// What it adds to the result. A folder takes no more than this once its children are written.
    fn line(&self, depth: usize) -> String {
        let mut line = String::with_capacity(depth + self.name.len() + 48);
        self.write(depth, &mut line);
        line.push(',');
        line
    }
}

impl Tree {
    fn add(&mut self, node: Node, entry: Entry, depth: usize) {
        if let Some(place) = entry.inside {
            self.waiting.push_back(Waiting { node: self.nodes.len(), depth, place });
        }
        self.nodes.push(node);
    }

    /// Gives each waiting folder all of its entries, or none.
    fn fill(&mut self, walker: &mut Walker, max_depth: usize, mut budget: Budget) {
        let mut misfits = 0;
        while let Some(Waiting { node, depth, place }) = self.waiting.pop_front() {
            if depth >= max_depth || misfits == MAX_MISFITS {
                break;
            }
            let entries = match walker.read(&place) {
                Ok((_, entries)) => entries,
                Err(error) => {
                    let cause = Value::from(disk::cause_of(&error)).to_string();
                    if budget.take(&cause) {
                        self.nodes[node].content = Content::Unreadable(cause);
                    }
                    continue;
                }
            };
            let children: Vec<_> = entries.iter().map(Node::of).collect();
            let mut lines = String::new();
            for child in &children {
                child.write(depth + 1, &mut lines);
                lines.push(',');
            }
            if !budget.take(&lines) {
                misfits += 1;
                continue;
            }
            self.nodes[node].content = Content::Children(self.nodes.len()..self.nodes.len() + children.len());
            for (child, entry) in children.into_iter().zip(entries) {
                self.add(child, entry, depth + 1);
            }
        }
    }

    fn write(&self, siblings: std::ops::Range<usize>, depth: usize, json: &mut String) {
        for (index, node) in self.nodes[siblings].iter().enumerate() {
            if index > 0 {
                json.push(',');
            }
            node.write(depth, json);
            if let Content::Children(children) = &node.content {
                self.write(children.clone(), depth + 1, json);
                json.push_str("]}");
            }
        }
    }
}
