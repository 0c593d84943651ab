//! What each tool that writes does to the graph, and what it has to say about the rest of its arguments.

use crate::graph::{Entity, Relation};
use crate::name_limit;
use crate::notes::{Note, quoted};
use crate::stored::Draft;
use std::collections::{BTreeMap, HashSet};
use toolbay_sdk::Result;

#[toolbay_sdk::data]
#[serde(rename_all = "camelCase")]
pub struct Addition {
    pub entity_name: String,
    /// The observations to add.
    pub contents: Vec<String>,
}

#[toolbay_sdk::data]
#[serde(rename_all = "camelCase")]
pub struct Added {
    pub entity_name: String,
    pub added_observations: Vec<String>,
}

#[toolbay_sdk::data]
#[serde(rename_all = "camelCase")]
pub struct Deletion {
    pub entity_name: String,
    pub observations: Vec<String>,
}

/// What a change did, and what it did not.
pub struct Edit<T> {
    pub done: T,
    pub notes: Vec<Note>,
}

pub fn create_entities<'a>(draft: &mut Draft, entities: &'a [Entity]) -> Result<Edit<Vec<&'a Entity>>> {
    let mut created = Vec::new();
    let mut unobserved = Note::new(
        "These entities exist already, so their new observations were NOT stored; store them with add_observations",
    );
    let mut retyped = Note::new("These entities exist already, and keep the type that they had");
    draft.prefetch(entities.iter().map(|entity| &entity.name))?;
    for entity in entities {
        if let Some(problem) = name_limit::entity_problem(draft, entity)? {
            return Err(format!("Nothing was added, because {problem}.").into());
        }
        if draft.add_entity(entity)? {
            created.push(entity);
            continue;
        }
        for observation in &entity.observations {
            if !draft.has_observation(&entity.name, observation)? {
                unobserved.add(quoted(&entity.name));
                break;
            }
        }
        if let Some(old_type) = draft.entity_type(&entity.name)?
            && old_type != entity.entity_type
        {
            retyped.add(format!("{} is {}", quoted(&entity.name), quoted(old_type)));
        }
    }
    Ok(Edit { done: created, notes: vec![unobserved, retyped] })
}

pub fn create_relations<'a>(draft: &mut Draft, relations: &'a [Relation]) -> Result<Edit<Vec<&'a Relation>>> {
    let last_old_id = draft.last_id();
    let mut created = Vec::new();
    draft.prefetch(relations.iter().flat_map(|relation| [&relation.from, &relation.to]))?;
    for relation in relations {
        if let Some(problem) = name_limit::relation_problem(draft, relation)? {
            return Err(format!("Nothing was added, because {problem}.").into());
        }
        if draft.add_relation(relation)? {
            created.push(relation);
        }
    }
    Ok(Edit { done: created, notes: vec![unknown_ends(draft, last_old_id)?] })
}

/// The note on those ends of the relations newer than `last_old_id` that are no entity.
pub fn unknown_ends(draft: &Draft, last_old_id: u64) -> Result<Note> {
    let mut note = Note::new("Relations were stored with these names, which are no entities so far");
    for name in draft.unknown_ends(last_old_id)? {
        note.add(quoted(name));
    }
    Ok(note)
}

pub fn add_observations(draft: &mut Draft, additions: &[Addition]) -> Result<Edit<Vec<Added>>> {
    let mut results = Vec::new();
    draft.prefetch(additions.iter().map(|addition| &addition.entity_name))?;
    for Addition { entity_name, contents } in additions {
        if draft.entity_type(entity_name)?.is_none() {
            let name = result_budget::excerpt(entity_name);
            let advice = "Create it with create_entities, or find its exact name with search_nodes.";
            return Err(format!("Entity with name {name} not found, so nothing was added. {advice}").into());
        }
        let mut added_observations = Vec::new();
        for observation in contents {
            if draft.add_observation(entity_name, observation)? {
                added_observations.push(observation.clone());
            }
        }
        results.push(Added { entity_name: entity_name.clone(), added_observations });
    }
    Ok(Edit { done: results, notes: Vec::new() })
}

pub fn delete_entities(draft: &mut Draft, names: &[String]) -> Result<Vec<Note>> {
    let mut unknown = Note::new("The graph had no entity with these names");
    draft.prefetch(names)?;
    for name in names {
        if draft.entity_type(name)?.is_none() {
            unknown.add(quoted(name));
        }
    }
    draft.delete_entities(names)?;
    Ok(vec![unknown])
}

pub fn delete_observations(draft: &mut Draft, deletions: &[Deletion]) -> Result<Vec<Note>> {
    let mut unknown_entities = Note::new("The graph has no entity with these names");
    let mut unknown_observations = Note::new("These observations were not there, in exactly these words");
    let mut doomed = BTreeMap::<&str, HashSet<&str>>::new();
    draft.prefetch(deletions.iter().map(|deletion| &deletion.entity_name))?;
    for Deletion { entity_name, observations } in deletions {
        if draft.entity_type(entity_name)?.is_none() {
            unknown_entities.add(quoted(entity_name));
            continue;
        }
        for observation in observations {
            if draft.has_observation(entity_name, observation)? {
                doomed.entry(entity_name).or_default().insert(observation);
            } else {
                unknown_observations.add(format!("{} of {}", quoted(observation), quoted(entity_name)));
            }
        }
    }
    for (entity_name, observations) in &doomed {
        draft.delete_observations(entity_name, observations)?;
    }
    Ok(vec![unknown_entities, unknown_observations])
}

pub fn delete_relations(draft: &mut Draft, relations: &[Relation]) -> Result<Vec<Note>> {
    let mut unknown = Note::new("These relations were not there");
    draft.prefetch(relations.iter().flat_map(|relation| [&relation.from, &relation.to]))?;
    for relation in relations {
        if !draft.has_relation(relation)? {
            let Relation { from, to, relation_type } = relation;
            unknown.add(format!("{} from {} to {}", quoted(relation_type), quoted(from), quoted(to)));
        }
    }
    draft.delete_relations(relations)?;
    Ok(vec![unknown])
}
