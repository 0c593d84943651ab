//! A graph as one JSON value. Release 0.1.0 stored every graph like this.

use super::damage::damaged;
use super::draft::Draft;
use super::items::{items, oldest_first};
use crate::graph::{Entity, Relation};
use result_budget::Budget;
use serde::{Deserialize, Serialize};
use toolbay_sdk::Result;

/// A graph becomes pages once its nodes have more bytes than this.
const MAX_BYTES: usize = 8 << 10;

#[derive(Serialize, Deserialize)]
struct Graph {
    entities: Vec<Entity>,
    relations: Vec<Relation>,
}

pub fn decode(value: &[u8]) -> Result<Draft> {
    let graph: Graph = serde_json::from_slice(value).map_err(damaged)?;
    let mut draft = Draft::default();
    for entity in &graph.entities {
        draft.add_entity(entity)?;
    }
    for relation in &graph.relations {
        draft.add_relation(relation)?;
    }
    Ok(draft)
}

/// The draft must have no stored pages.
pub fn encode(draft: &Draft) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&graph_of(draft)?)?)
}

/// Whether the draft is to stay a single value. Such a value keeps no ids, so a change would move the place that a
/// cursor names. It must therefore be read in one part, with room for notes.
pub fn suits(draft: &Draft) -> Result<bool> {
    if draft.open_nodes().map(|node| node.size()).sum::<usize>() > MAX_BYTES {
        return Ok(false);
    }
    let mut room = Budget::of_bytes(Budget::for_result()?.bytes_left() / 4 * 3);
    Ok(room.take(&serde_json::to_string_pretty(&graph_of(draft)?)?))
}

fn graph_of(draft: &Draft) -> Result<Graph> {
    let mut entities = Vec::new();
    let mut relations = Vec::new();
    for node in draft.open_nodes() {
        if let Some((id, entity_type)) = node.entity {
            let observations = items(node.observations).map(|item| Ok(item?.text.into())).collect::<Result<_>>()?;
            entities.push((id, Entity { name: node.name.into(), entity_type: entity_type.into(), observations }));
        }
        for item in items(node.outgoing) {
            let item = item?;
            relations.push((item.id, Relation::new(node.name, item.text, item.relation_type)));
        }
    }
    Ok(Graph { entities: oldest_first(entities), relations: oldest_first(relations) })
}
