//! Adds a file's values to a draft.

use super::fields::{Fields, Reason, reason_for};
use super::file::{LineCounter, for_each_value};
use super::line_report::LineReport;
use crate::answers::describe;
use crate::edits::unknown_ends;
use crate::graph::Entity;
use crate::name_limit;
use crate::notes::quoted;
use crate::stored::Draft;
use result_budget::Budget;
use serde_json::value::RawValue;
use std::path::Path;
use toolbay_sdk::Result;

/// Returns the report, in which lines before `first_listed_line` are only counted.
pub fn import(draft: &mut Draft, path: &Path, first_listed_line: usize, mut budget: Budget) -> Result<String> {
    let totals_before = draft.totals();
    let last_old_id = draft.last_id();
    let bytes = budget.bytes_left();
    let mut merge = Merge {
        draft,
        has_taken_any: false,
        skipped: LineReport::new(Budget::of_bytes(bytes / 2), first_listed_line),
        changed: LineReport::new(Budget::of_bytes(bytes / 4), first_listed_line),
    };
    for_each_value(path, |line, json| merge.take_value(line, json))?;
    let Merge { draft, has_taken_any, skipped, changed } = merge;

    let skipped = skipped.to_text("Skipped");
    if !has_taken_any && let Some(skipped) = skipped {
        return Err(format!("The file has no entity or relation, so nothing was imported.\n{skipped}").into());
    }
    let totals = draft.totals();
    let mut report = vec![format!(
        "Imported {}, which added {}. The graph has {} entities and {} relations.",
        result_budget::excerpt(&path.to_string_lossy()),
        describe(totals.difference(totals_before)),
        totals.entities,
        totals.relations
    )];
    report.extend(skipped);
    report.extend(changed.to_text("Imported with a change,"));
    report.extend(unknown_ends(draft, last_old_id)?.to_text(&mut budget));
    Ok(report.join("\n"))
}

struct Merge<'a> {
    draft: &'a mut Draft,
    has_taken_any: bool,
    skipped: LineReport,
    changed: LineReport,
}

/// A value in a list, which may share its line with others.
struct Listed<'a> {
    json: &'a str,
    /// The `type` that its list implies.
    kind: Option<&'static str>,
    /// It counts from 1.
    position: usize,
}

fn listed<'a>(list: Vec<&'a RawValue>, kind: Option<&'static str>) -> impl Iterator<Item = Listed<'a>> {
    list.into_iter().zip(1..).map(move |(value, position)| Listed { json: value.get(), kind, position })
}

impl Merge<'_> {
    /// A value is an entity, a relation, a list of those, or a whole graph as older reference servers stored it.
    fn take_value(&mut self, line: usize, json: Option<&str>) -> Result {
        let Some(json) = json else {
            self.skipped.add(line, "it is not UTF-8; save the file as UTF-8 and import it again".into());
            return Ok(());
        };
        if json.starts_with('[') {
            match serde_json::from_str(json) {
                Ok(list) => return self.take_listed(line, json, listed(list, None).collect()),
                Err(error) => self.skipped.add(line, reason_for(json, &error)),
            }
            return Ok(());
        }
        let mut fields = match Fields::parse(json) {
            Ok(fields) => fields,
            Err(reason) => {
                self.skipped.add(line, reason);
                return Ok(());
            }
        };
        let kind = fields.take_text("type");
        if kind.is_none() {
            let entities = fields.take_list("entities");
            let relations = fields.take_list("relations");
            if entities.is_some() || relations.is_some() {
                self.report_changes(line, fields);
                let mut values: Vec<_> = listed(entities.unwrap_or_default(), Some("entity")).collect();
                values.extend(listed(relations.unwrap_or_default(), Some("relation")));
                values.sort_by_key(|value| value.json.as_ptr());
                return self.take_listed(line, json, values);
            }
        }
        if let Some(reason) = self.take_object(line, fields, kind.as_deref())? {
            self.skipped.add(line, reason);
        }
        Ok(())
    }

    /// `values` are slices of `json`, which begins on `first_line`.
    fn take_listed(&mut self, first_line: usize, json: &str, values: Vec<Listed>) -> Result {
        let mut lines = LineCounter::new(json, first_line);
        for Listed { json, kind, position } in values {
            let line = lines.line_of(json);
            let reason = match Fields::parse(json) {
                Ok(mut fields) => {
                    let own_kind = fields.take_text("type");
                    if kind.is_some() && own_kind.is_some() && own_kind.as_deref() != kind {
                        self.changed.add(line, "\"type\" was left out, since the list says what this is".into());
                    }
                    self.take_object(line, fields, kind.or(own_kind.as_deref()))?
                }
                Err(reason) => Some(reason),
            };
            if let Some(reason) = reason {
                self.skipped.add(line, format!("only {} {position} of the list: {reason}", kind.unwrap_or("item")));
            }
        }
        Ok(())
    }

    /// Returns the reason if it skips the object.
    fn take_object(&mut self, line: usize, mut fields: Fields, kind: Option<&str>) -> Result<Option<Reason>> {
        match kind {
            Some("entity") => match fields.entity() {
                Ok(entity) => match name_limit::entity_problem(self.draft, &entity)? {
                    None => self.merge_entity(line, &entity)?,
                    Some(reason) => return Ok(Some(reason)),
                },
                Err(reason) => return Ok(Some(reason)),
            },
            Some("relation") => match fields.relation() {
                Ok(relation) => match name_limit::relation_problem(self.draft, &relation)? {
                    None => drop(self.draft.add_relation(&relation)?),
                    Some(reason) => return Ok(Some(reason)),
                },
                Err(reason) => return Ok(Some(reason)),
            },
            Some(other) => {
                return Ok(Some(format!("its \"type\" is {}, and must be \"entity\" or \"relation\"", quoted(other))));
            }
            None => return Ok(Some("it has no \"type\", which must be \"entity\" or \"relation\"".into())),
        }
        self.has_taken_any = true;
        self.report_changes(line, fields);
        Ok(None)
    }

    /// Entities of one name become one, with the observations of both.
    fn merge_entity(&mut self, line: usize, entity: &Entity) -> Result {
        if self.draft.add_entity(entity)? {
            return Ok(());
        }
        if self.draft.entity_type(&entity.name)? != Some(&entity.entity_type) {
            self.changed.add(line, "an entity with this name has another \"entityType\", which it keeps".into());
        }
        for observation in &entity.observations {
            self.draft.add_observation(&entity.name, observation)?;
        }
        Ok(())
    }

    fn report_changes(&mut self, line: usize, fields: Fields) {
        for change in fields.into_changes() {
            self.changed.add(line, change);
        }
    }
}
