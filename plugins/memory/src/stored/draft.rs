//! A graph that is being changed. It opens only the pages that the change touches.

use super::items::{Id, Item, items, unpack};
use super::node::{Node, StoredNode};
use super::page_cache::PageCache;
use super::root::Root;
use crate::graph::{Entity, Relation, Totals};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use toolbay_sdk::Result;

pub(super) type OpenPage = BTreeMap<String, Node>;

#[derive(Default)]
pub struct Draft {
    pub(super) root: Root,
    /// They go by their index in the root. A graph without pages has all its nodes at index 0.
    pub(super) open_pages: BTreeMap<usize, OpenPage>,
    cache: PageCache,
}

impl Draft {
    pub(super) fn of(root: Root) -> Self {
        Self { root, ..Self::default() }
    }

    pub fn totals(&self) -> Totals {
        self.root.totals
    }

    /// Whatever is added from now on has a higher id.
    pub fn last_id(&self) -> Id {
        self.root.last_id
    }

    /// Fetches together the pages that would otherwise be fetched one at a time.
    pub fn prefetch<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Result {
        let indices: BTreeSet<_> = names.into_iter().map(|name| self.root.page_of(name)).collect();
        let unopened = indices.into_iter().filter(|index| !self.open_pages.contains_key(index));
        self.cache.fetch(unopened.filter_map(|index| self.root.pages.get(index)))
    }

    /// A name that the graph does not have gets an empty node, which is not stored.
    fn node(&mut self, name: &str) -> Result<&mut Node> {
        let index = self.root.page_of(name);
        let is_open = self.open_pages.contains_key(&index);
        let nodes = self.open_pages.entry(index).or_default();
        if !is_open && let Some(page) = self.root.pages.get(index) {
            for stored in unpack::<StoredNode>(&self.cache.contents(page)?) {
                let stored = stored?;
                nodes.insert(stored.name.into(), Node::of(&stored));
            }
            self.cache.forget(page);
        }
        Ok(nodes.entry(name.into()).or_default())
    }

    /// The nodes of the open pages, in the order of their names.
    pub(super) fn open_nodes(&self) -> impl Iterator<Item = StoredNode<'_>> {
        self.open_pages.values().flat_map(stored_nodes)
    }

    /// It is `None` if there is no such entity.
    pub fn entity_type(&mut self, name: &str) -> Result<Option<&str>> {
        Ok(self.node(name)?.entity_type())
    }

    /// Adds the entity unless its name is taken, and says whether it did.
    pub fn add_entity(&mut self, entity: &Entity) -> Result<bool> {
        let mut id = self.root.last_id + 1;
        let node = self.node(&entity.name)?;
        if node.entity_type().is_some() {
            return Ok(false);
        }
        node.set_entity(Some((id, entity.entity_type.clone())));
        for text in &entity.observations {
            id += 1;
            node.observations.push(Item { id, text, relation_type: "" })?;
        }
        self.root.last_id = id;
        self.root.totals.entities += 1;
        self.root.totals.observations += entity.observations.len() as u64;
        Ok(true)
    }

    pub fn has_observation(&mut self, name: &str, text: &str) -> Result<bool> {
        self.node(name)?.observations.contains(text, "")
    }

    /// Adds the observation to an entity that exists, unless it is there, and says whether it did.
    pub fn add_observation(&mut self, name: &str, text: &str) -> Result<bool> {
        if self.has_observation(name, text)? {
            return Ok(false);
        }
        let id = self.root.next_id();
        self.node(name)?.observations.push(Item { id, text, relation_type: "" })?;
        self.root.totals.observations += 1;
        Ok(true)
    }

    pub fn has_relation(&mut self, relation: &Relation) -> Result<bool> {
        self.node(&relation.from)?.outgoing.contains(&relation.to, &relation.relation_type)
    }

    /// Adds the relation unless it is there, and says whether it did.
    pub fn add_relation(&mut self, relation: &Relation) -> Result<bool> {
        if self.has_relation(relation)? {
            return Ok(false);
        }
        let Relation { from, to, relation_type } = relation;
        let id = self.root.next_id();
        self.node(from)?.outgoing.push(Item { id, text: to, relation_type })?;
        self.node(to)?.incoming.push(Item { id, text: from, relation_type })?;
        self.root.totals.relations += 1;
        Ok(true)
    }

    /// The names that are no entity, and are an end of a relation whose id is above `last_old_id`.
    pub fn unknown_ends(&self, last_old_id: Id) -> Result<Vec<&str>> {
        let mut names = Vec::new();
        for node in self.open_nodes().filter(|node| node.entity.is_none()) {
            for item in items(node.outgoing).chain(items(node.incoming)) {
                if item?.id > last_old_id {
                    names.push(node.name);
                    break;
                }
            }
        }
        Ok(names)
    }

    pub fn delete_observations(&mut self, name: &str, texts: &HashSet<&str>) -> Result {
        let removed = self.node(name)?.observations.remove(|item| texts.contains(item.text))?;
        self.root.totals.observations -= removed;
        Ok(())
    }

    pub fn delete_relations(&mut self, relations: &[Relation]) -> Result {
        let doomed: HashSet<_> = relations
            .iter()
            .map(|relation| (relation.from.as_str(), relation.to.as_str(), relation.relation_type.as_str()))
            .collect();
        let ends = relations.iter().flat_map(|relation| [relation.from.clone(), relation.to.clone()]).collect();
        self.remove_relations(&ends, |from, to, relation_type| doomed.contains(&(from, to, relation_type)))
    }

    /// Deletes the entities with these names, and every relation that has one of the names at an end.
    pub fn delete_entities(&mut self, names: &[String]) -> Result {
        let doomed: BTreeSet<_> = names.iter().map(String::as_str).collect();
        let mut ends: BTreeSet<_> = names.iter().cloned().collect();
        for name in &doomed {
            let node = self.node(name)?;
            for item in items(node.outgoing.bytes()).chain(items(node.incoming.bytes())) {
                ends.insert(item?.text.into());
            }
            if node.entity_type().is_some() {
                node.set_entity(None);
                let observations = node.observations.remove(|_| true)?;
                self.root.totals.entities -= 1;
                self.root.totals.observations -= observations;
            }
        }
        self.remove_relations(&ends, |from, to, _| doomed.contains(from) || doomed.contains(to))
    }

    /// `ends` must have both ends of each relation whose source, target and type `is_doomed` accepts.
    fn remove_relations(&mut self, ends: &BTreeSet<String>, is_doomed: impl Fn(&str, &str, &str) -> bool) -> Result {
        self.prefetch(ends)?;
        for name in ends {
            let node = self.node(name)?;
            node.incoming.remove(|item| is_doomed(item.text, name, item.relation_type))?;
            let removed = node.outgoing.remove(|item| is_doomed(name, item.text, item.relation_type))?;
            self.root.totals.relations -= removed;
        }
        Ok(())
    }
}

pub(super) fn stored_nodes(page: &OpenPage) -> impl Iterator<Item = StoredNode<'_>> {
    page.iter().map(|(name, node)| node.stored(name)).filter(|node| !node.is_empty())
}
