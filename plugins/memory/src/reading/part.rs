//! Fills one part of a result until its budget is spent.

use super::cursor::{Cursor, Section};
use super::json_size::{ENTITY_FRAME, Frame, OBSERVATION_FRAME, RELATION_FRAME, escaped_length};
use crate::graph::{Entity, Relation};
use crate::stored::{Id, Item, StoredNode, items};
use result_budget::Budget;
use std::ops::ControlFlow;
use toolbay_sdk::Result;

/// A part that has nothing else gets this much of an observation whatever is left of its budget.
const MIN_PIECE: usize = 64;

pub struct Part {
    budget: Budget,
    start: Cursor,
    pub entities: Vec<(Id, Entity)>,
    pub relations: Vec<(Id, Relation)>,
    /// Where the next part begins, once this one is full.
    pub next: Option<Cursor>,
}

impl Part {
    pub fn new(start: Cursor, budget: Budget) -> Self {
        Self { budget, start, entities: Vec::new(), relations: Vec::new(), next: None }
    }

    fn is_empty(&self) -> bool {
        self.entities.is_empty() && self.relations.is_empty()
    }

    /// Spends what the texts take as JSON within their frame, or else nothing, and says which.
    fn spend(&mut self, frame: Frame, texts: &[&str]) -> bool {
        let text_bytes: usize = texts.iter().map(|text| escaped_length(text)).sum();
        self.budget.take_measured(frame.bytes + text_bytes, frame.lines)
    }

    fn end_at(&mut self, section: Section, name: &str, id: Id, offset: usize) -> ControlFlow<()> {
        self.next = Some(Cursor { section, name: name.into(), id, offset });
        ControlFlow::Break(())
    }

    /// An entity that does not fit is left whole for the next part. Only the first one of a part is ever split.
    pub fn add_entity(&mut self, node: &StoredNode) -> Result<ControlFlow<()>> {
        let Some((entity_id, entity_type)) = node.entity else { return Ok(ControlFlow::Continue(())) };
        let is_first = self.is_empty();
        if !self.spend(ENTITY_FRAME, &[node.name, entity_type]) && !is_first {
            return Ok(self.end_at(Section::Entities, node.name, 0, 0));
        }
        let mut entity = Entity { name: node.name.into(), entity_type: entity_type.into(), observations: Vec::new() };
        let first_id = self.start.first_id_in(node.name);
        let mut flow = ControlFlow::Continue(());
        for item in items(node.observations) {
            let Item { id, text, .. } = item?;
            if id < first_id {
                continue;
            }
            let mut offset = if id == first_id { self.start.offset } else { 0 };
            let text = text.get(offset..).ok_or_else(|| Cursor::invalid(&self.start.to_string()))?;
            if self.spend(OBSERVATION_FRAME, &[text]) {
                entity.observations.push(text.into());
                continue;
            }
            if !is_first {
                return Ok(self.end_at(Section::Entities, node.name, 0, 0));
            }
            if entity.observations.is_empty() {
                let piece = self.spend_on_start_of(text);
                entity.observations.push(piece.into());
                if piece.len() == text.len() {
                    continue;
                }
                offset += piece.len();
            }
            flow = self.end_at(Section::Entities, node.name, id, offset);
            break;
        }
        self.entities.push((entity_id, entity));
        Ok(flow)
    }

    fn spend_on_start_of<'a>(&mut self, observation: &'a str) -> &'a str {
        let mut length = self.budget.bytes_left().min(observation.len());
        loop {
            length -= length / 16;
            let piece = &observation[..observation.floor_char_boundary(length.max(MIN_PIECE))];
            if self.spend(OBSERVATION_FRAME, &[piece]) || length <= MIN_PIECE {
                return piece;
            }
        }
    }

    /// Adds the relations that [`relations_listed_at`] gives for the node.
    pub fn add_relations(&mut self, node: &StoredNode, relations: &[ListedRelation]) -> ControlFlow<()> {
        let first_id = if self.start.section == Section::Relations { self.start.first_id_in(node.name) } else { 0 };
        for (index, ListedRelation { id, from, to, relation_type }) in relations.iter().enumerate() {
            if *id < first_id {
                continue;
            }
            if !self.spend(RELATION_FRAME, &[from, to, relation_type]) && !self.is_empty() {
                return self.end_at(Section::Relations, node.name, if index == 0 { 0 } else { *id }, 0);
            }
            self.relations.push((*id, Relation::new(from, to, relation_type)));
        }
        ControlFlow::Continue(())
    }
}

pub struct ListedRelation<'a> {
    id: Id,
    from: &'a str,
    to: &'a str,
    relation_type: &'a str,
}

/// A result lists each relation once: with its source if that was chosen, and otherwise with its target.
pub fn relations_listed_at<'a>(
    node: &StoredNode<'a>,
    is_chosen: impl Fn(&str) -> bool,
) -> Result<Vec<ListedRelation<'a>>> {
    let mut relations = Vec::new();
    for item in items(node.outgoing) {
        let Item { id, text: to, relation_type } = item?;
        relations.push(ListedRelation { id, from: node.name, to, relation_type });
    }
    for item in items(node.incoming) {
        let Item { id, text: from, relation_type } = item?;
        if !is_chosen(from) {
            relations.push(ListedRelation { id, from, to: node.name, relation_type });
        }
    }
    relations.sort_unstable_by_key(|relation| relation.id);
    Ok(relations)
}
