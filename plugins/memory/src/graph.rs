//! The knowledge graph as clients see it, in the shapes of the reference server.

#[toolbay_sdk::data]
#[derive(Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Entity {
    /// Unique in the graph.
    pub name: String,
    /// Such as `person` or `project`.
    pub entity_type: String,
    /// Facts about it, one to a string.
    pub observations: Vec<String>,
}

#[toolbay_sdk::data]
#[derive(Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    /// An entity's name.
    pub from: String,
    /// An entity's name.
    pub to: String,
    /// In the active voice, such as `works_at`.
    pub relation_type: String,
}

impl Relation {
    pub fn new(from: &str, to: &str, relation_type: &str) -> Self {
        Self { from: from.into(), to: to.into(), relation_type: relation_type.into() }
    }
}

/// Over all the parts of the result.
#[toolbay_sdk::data]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub entities: u64,
    pub observations: u64,
    pub relations: u64,
}

impl Totals {
    /// How much was added or deleted between the two.
    pub fn difference(self, other: Self) -> Self {
        Self {
            entities: self.entities.abs_diff(other.entities),
            observations: self.observations.abs_diff(other.observations),
            relations: self.relations.abs_diff(other.relations),
        }
    }
}
