//! The knowledge graph, and what can be done to it.

use std::collections::{HashMap, HashSet};
use toolbay_sdk::{Result, Value};

#[toolbay_sdk::data]
#[derive(Clone, Debug)]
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
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
pub struct Relation {
    /// An entity's name.
    pub from: String,
    /// An entity's name.
    pub to: String,
    /// In the active voice, such as `works_at`.
    pub relation_type: String,
}

/// This is also the stored format.
#[toolbay_sdk::data]
#[derive(Debug, Default)]
pub struct Graph {
    pub entities: Vec<Entity>,
    pub relations: Vec<Relation>,
}

/// Appends the items whose key is new, and returns them.
fn add_new<T: Clone, K: Eq + std::hash::Hash>(all: &mut Vec<T>, items: &[T], key: impl Fn(&T) -> K) -> Vec<T> {
    let mut known: HashSet<_> = all.iter().map(&key).collect();
    let new: Vec<_> = items.iter().filter(|item| known.insert(key(item))).cloned().collect();
    all.extend(new.iter().cloned());
    new
}

impl Graph {
    pub fn add_entities(&mut self, entities: &[Entity]) -> Vec<Entity> {
        add_new(&mut self.entities, entities, |entity| entity.name.clone())
    }

    pub fn add_relations(&mut self, relations: &[Relation]) -> Vec<Relation> {
        add_new(&mut self.relations, relations, Relation::clone)
    }

    /// Adds facts to entities by name, and returns those of each addition that were new.
    pub fn observe<'a>(
        &mut self,
        additions: impl Iterator<Item = (&'a String, &'a [String])>,
    ) -> Result<Vec<Vec<String>>> {
        let (places, mut known) = (self.places(), HashMap::<usize, HashSet<String>>::new());
        let add = |(name, facts): (&String, &[String])| {
            let place = *places.get(name).ok_or_else(|| format!("Entity with name {name} not found"))?;
            let all = &mut self.entities[place].observations;
            let known = known.entry(place).or_insert_with(|| all.iter().cloned().collect());
            let new: Vec<_> = facts.iter().filter(|fact| known.insert(fact.to_string())).cloned().collect();
            all.extend(new.iter().cloned());
            Ok(new)
        };
        additions.map(add).collect()
    }

    /// Each entity's place in `entities`.
    fn places(&self) -> HashMap<String, usize> {
        self.entities.iter().enumerate().map(|(place, entity)| (entity.name.clone(), place)).collect()
    }

    /// The chosen entities, and every relation that touches one.
    pub fn around(mut self, chosen: impl Fn(&Entity) -> bool) -> Self {
        self.entities.retain(chosen);
        let names = self.places();
        self.relations.retain(|relation| names.contains_key(&relation.from) || names.contains_key(&relation.to));
        self
    }

    /// Adds all of `other`. Entities of one name become one, with the observations of both.
    pub fn merge(&mut self, other: &Self) -> Result {
        self.add_entities(&other.entities);
        self.observe(other.entities.iter().map(|entity| (&entity.name, &entity.observations[..])))?;
        self.add_relations(&other.relations);
        Ok(())
    }

    /// Reads the file of the reference server, which has one entity or relation to a line.
    pub fn from_lines(text: &str) -> Result<Self> {
        let mut graph = Self::default();
        for (line, number) in
            text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty())
        {
            let added = serde_json::from_str(line).and_then(|item: Value| match item["type"].as_str() {
                Some("entity") => serde_json::from_value(item).map(|entity| graph.entities.push(entity)),
                // The reference server passes over these too.
                Some(kind) if kind != "relation" => Ok(()),
                _ => serde_json::from_value(item).map(|relation| graph.relations.push(relation)),
            });
            added.map_err(|error| {
                format!("line {number} is no entity or relation ({error}), so nothing was imported")
            })?;
        }
        Ok(graph)
    }
}
