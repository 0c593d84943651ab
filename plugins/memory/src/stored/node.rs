//! Everything that the graph holds about one name. A relation is in the nodes of both its ends, so a name that is no
//! entity can have a node too.

use super::items::{Id, ItemList};
use serde::{Deserialize, Serialize};

/// A node as it lies in a page.
#[derive(Serialize, Deserialize)]
pub struct StoredNode<'a> {
    pub name: &'a str,
    /// The entity's id and type.
    pub entity: Option<(Id, &'a str)>,
    #[serde(with = "serde_bytes")]
    pub observations: &'a [u8],
    #[serde(with = "serde_bytes")]
    pub outgoing: &'a [u8],
    #[serde(with = "serde_bytes")]
    pub incoming: &'a [u8],
}

impl StoredNode<'_> {
    pub fn is_empty(&self) -> bool {
        self.entity.is_none() && self.outgoing.is_empty() && self.incoming.is_empty()
    }

    /// About as many bytes as it takes in a page.
    pub fn size(&self) -> usize {
        let entity_type = self.entity.map_or("", |(_, entity_type)| entity_type);
        let lists = self.observations.len() + self.outgoing.len() + self.incoming.len();
        size_of::<Id>() + self.name.len() + entity_type.len() + lists
    }
}

/// A node that can be changed.
#[derive(Default)]
pub struct Node {
    entity: Option<(Id, String)>,
    is_entity_changed: bool,
    pub observations: ItemList,
    pub outgoing: ItemList,
    pub incoming: ItemList,
}

impl Node {
    pub fn of(stored: &StoredNode) -> Self {
        Self {
            entity: stored.entity.map(|(id, entity_type)| (id, entity_type.into())),
            is_entity_changed: false,
            observations: ItemList::of(stored.observations),
            outgoing: ItemList::of(stored.outgoing),
            incoming: ItemList::of(stored.incoming),
        }
    }

    pub fn stored<'a>(&'a self, name: &'a str) -> StoredNode<'a> {
        StoredNode {
            name,
            entity: self.entity.as_ref().map(|(id, entity_type)| (*id, entity_type.as_str())),
            observations: self.observations.bytes(),
            outgoing: self.outgoing.bytes(),
            incoming: self.incoming.bytes(),
        }
    }

    /// It is `None` if the name is no entity.
    pub fn entity_type(&self) -> Option<&str> {
        self.entity.as_ref().map(|(_, entity_type)| entity_type.as_str())
    }

    pub fn set_entity(&mut self, entity: Option<(Id, String)>) {
        self.entity = entity;
        self.is_entity_changed = true;
    }

    pub fn is_changed(&self) -> bool {
        let lists = [&self.observations, &self.outgoing, &self.incoming];
        self.is_entity_changed || lists.into_iter().any(ItemList::is_changed)
    }
}
