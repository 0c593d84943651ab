//! Chooses entities, and gives one part of them and their relations.

use super::cursor::{Cursor, Section};
use super::matcher::Matcher;
use super::part::{Part, relations_listed_at};
use crate::graph::{Entity, Relation, Totals};
use crate::notes::{Note, quoted};
use crate::stored::{self, Snapshot, StoredNode, items, oldest_first};
use result_budget::Budget;
use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use toolbay_sdk::{Result, Value};

#[derive(Clone, Copy)]
pub enum Query<'a> {
    Everything,
    Text(&'a str),
    Names(&'a [String]),
}

#[toolbay_sdk::data]
#[derive(Debug)]
#[serde(rename_all = "camelCase")]
pub struct GraphPart {
    pub entities: Vec<Entity>,
    pub relations: Vec<Relation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Totals")]
    pub totals: Option<Totals>,
    /// Pass it as `cursor` to get the next part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The nodes that a query asks for.
struct Choice {
    /// It is `None` where all are chosen.
    names: Option<HashSet<String>>,
    /// The pages that have them, in order.
    pages: Vec<usize>,
}

impl Choice {
    fn of(query: Query, snapshot: &mut Snapshot) -> Result<Self> {
        let all_pages: Vec<_> = snapshot.all_pages().collect();
        match query {
            Query::Everything => Ok(Self { names: None, pages: all_pages }),
            Query::Text(text) => {
                let mut matcher = Matcher::new(text);
                Self::among(&all_pages, snapshot, |node| matcher.matches(node))
            }
            Query::Names(names) => {
                let wanted: HashSet<_> = names.iter().map(String::as_str).collect();
                let pages = pages_of(names, snapshot);
                Self::among(&pages, snapshot, |node| Ok(node.entity.is_some() && wanted.contains(node.name)))
            }
        }
    }

    fn among(
        pages: &[usize],
        snapshot: &mut Snapshot,
        mut is_wanted: impl FnMut(&StoredNode) -> Result<bool>,
    ) -> Result<Self> {
        let mut names = Vec::new();
        snapshot.visit(pages, usize::MAX, |node| {
            if is_wanted(node)? {
                names.push(node.name.to_owned());
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(Self { pages: pages_of(&names, snapshot), names: Some(names.into_iter().collect()) })
    }

    fn has(&self, name: &str) -> bool {
        self.names.as_ref().is_none_or(|names| names.contains(name))
    }

    /// Shows `visit` the chosen nodes from `first_name` on, until it breaks.
    fn visit(
        &self,
        snapshot: &mut Snapshot,
        first_name: &str,
        expected_bytes: usize,
        mut visit: impl FnMut(&StoredNode) -> Result<ControlFlow<()>>,
    ) -> Result {
        let first_page = snapshot.page_of(first_name);
        let pages = &self.pages[self.pages.partition_point(|page| *page < first_page)..];
        snapshot.visit(pages, expected_bytes, |node| {
            if node.name >= first_name && self.has(node.name) { visit(node) } else { Ok(ControlFlow::Continue(())) }
        })
    }

    fn totals(&self, snapshot: &mut Snapshot) -> Result<Totals> {
        if self.names.is_none() {
            return Ok(snapshot.totals());
        }
        let mut totals = Totals::default();
        self.visit(snapshot, "", usize::MAX, |node| {
            totals.entities += 1;
            totals.observations += items(node.observations).count() as u64;
            totals.relations += relations_listed_at(node, |name| self.has(name))?.len() as u64;
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(totals)
    }
}

fn pages_of(names: &[String], snapshot: &Snapshot) -> Vec<usize> {
    let pages: BTreeSet<_> = names.iter().map(|name| snapshot.page_of(name)).collect();
    pages.into_iter().collect()
}

/// `tool` is the one that gives the next part.
pub fn read_part(query: Query, cursor: Option<&str>, budget: Budget, tool: &str) -> Result<GraphPart> {
    // Some models fill an optional argument with an empty string.
    let start = match cursor {
        None | Some("") => Cursor::default(),
        Some(text) => Cursor::parse(text)?,
    };
    let is_first_part = start == Cursor::default();
    stored::read(|snapshot| {
        let mut budget = budget;
        let choice = Choice::of(query, snapshot)?;
        let mut notes = Vec::new();
        if is_first_part && let Query::Names(names) = query {
            let mut unknown = Note::new("The graph has no entity with these names");
            for name in names.iter().filter(|name| !choice.has(name)) {
                unknown.add(quoted(name));
            }
            notes.extend(unknown.to_text(&mut budget));
        }
        let part = fill(&start, budget, &choice, snapshot)?;
        let mut totals = None;
        if !is_first_part || part.next.is_some() {
            let all = choice.totals(snapshot)?;
            notes.push(describe(&part, &start, all, tool));
            totals = Some(all);
        }
        Ok(GraphPart {
            entities: oldest_first(part.entities),
            relations: oldest_first(part.relations),
            totals,
            next_cursor: part.next.as_ref().map(Cursor::to_string),
            notes,
        })
    })
}

fn fill(start: &Cursor, budget: Budget, choice: &Choice, snapshot: &mut Snapshot) -> Result<Part> {
    let mut part = Part::new(start.clone(), budget);
    let mut first_name_of_relations = start.name.as_str();
    if start.section == Section::Entities {
        choice.visit(snapshot, &start.name, budget.bytes_left(), |node| part.add_entity(node))?;
        first_name_of_relations = "";
    }
    if part.next.is_none() {
        choice.visit(snapshot, first_name_of_relations, budget.bytes_left(), |node| {
            Ok(part.add_relations(node, &relations_listed_at(node, |name| choice.has(name))?))
        })?;
    }
    Ok(part)
}

fn describe(part: &Part, start: &Cursor, totals: Totals, tool: &str) -> String {
    let mut text = format!(
        "This part has {} of {} entities and {} of {} relations.",
        part.entities.len(),
        totals.entities,
        part.relations.len(),
        totals.relations
    );
    if start.section == Section::Entities && start.id > 0 {
        text += &format!(" The earlier observations of {} were in earlier parts.", quoted(&start.name));
        if start.offset > 0 {
            text += " Its first one here is the continuation of one that was cut.";
        }
    }
    let Some(next) = &part.next else { return text + " It is the last part." };
    if next.section == Section::Entities && next.id > 0 {
        text += &format!(" The observations of {} go on in the next part.", quoted(&next.name));
        if next.offset > 0 {
            text += " The last one here is cut short.";
        }
    }
    if next.section == Section::Entities && totals.relations > 0 {
        text += " Relations come after all the entities, and open_nodes gives those of the entities that you name.";
    }
    let cursor = Value::from(next.to_string());
    text + &format!(" For the next part, call {tool} with cursor={cursor}, and any other arguments as before.")
}
