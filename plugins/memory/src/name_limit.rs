//! A result never cuts a name or a type, so a new one must be short. What is stored already may have any length.

use crate::graph::{Entity, Relation};
use crate::notes::quoted;
use crate::stored::Draft;
use toolbay_sdk::Result;

const MAX_CHARACTERS: usize = 1000;

/// Why the entity cannot be added, if it cannot.
pub fn entity_problem(draft: &mut Draft, entity: &Entity) -> Result<Option<String>> {
    let problem = problem_with("name", &entity.name).or_else(|| problem_with("entityType", &entity.entity_type));
    if problem.is_some() && draft.entity_type(&entity.name)?.is_some() {
        return Ok(None);
    }
    Ok(problem)
}

/// Why the relation cannot be added, if it cannot.
pub fn relation_problem(draft: &mut Draft, relation: &Relation) -> Result<Option<String>> {
    let mut problem = problem_with("relationType", &relation.relation_type);
    for name in [&relation.from, &relation.to] {
        if let Some(problem_with_end) = problem_with("name", name)
            && draft.entity_type(name)?.is_none()
        {
            problem = Some(problem_with_end);
        }
    }
    if problem.is_some() && draft.has_relation(relation)? {
        return Ok(None);
    }
    Ok(problem)
}

fn problem_with(field: &str, text: &str) -> Option<String> {
    if text.len() <= MAX_CHARACTERS || text.chars().count() <= MAX_CHARACTERS {
        return None;
    }
    Some(format!(
        "the {field} {} is longer than {MAX_CHARACTERS} characters; shorten it, and put the rest in an observation",
        quoted(text)
    ))
}
