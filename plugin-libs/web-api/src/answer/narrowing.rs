//! The arguments with which a caller asks for less than a whole answer.

use super::filter::Filter;
use super::save::{can_save, how_to_grant_a_folder};
use crate::method::is_reading;
use result_budget::Budget;
use serde_json::{Map, Value, json};
use toolbay_sdk::{Error, Result};

pub const JQ_ARGUMENT: &str = "answer_jq";
pub const OFFSET_ARGUMENT: &str = "answer_offset";
pub const SAVE_ARGUMENT: &str = "answer_save";

/// What to show of an answer. Make it before the request is sent, so that a mistake in it costs nothing.
pub struct Narrowing {
    pub(super) filter: Option<Filter>,
    /// It counts the items of a list that is cut, and otherwise bytes.
    pub(super) offset: usize,
    /// Whether the request may be sent again for more of its answer.
    pub(super) is_repeatable: bool,
    pub(super) shows_all_headers: bool,
    /// Whether the caller has asked for the body as a file.
    pub(super) saves: bool,
    pub(super) budget: Budget,
}

impl Narrowing {
    /// The properties to add to a tool's schema. A change must not be repeated, so it is offered no offset.
    pub fn properties(method: &str) -> Map<String, Value> {
        let mut properties = Map::new();
        let jq = json!({"type": "string", "description": "A jq filter to narrow the JSON answer."});
        properties.insert(JQ_ARGUMENT.into(), jq);
        if is_reading(method) {
            let offset = json!({"type": "integer", "minimum": 0, "description": "Where a cut answer goes on."});
            properties.insert(OFFSET_ARGUMENT.into(), offset);
            if can_save() {
                let save = json!({"type": "boolean", "description": "Save the whole answer as a new file."});
                properties.insert(SAVE_ARGUMENT.into(), save);
            }
        }
        properties
    }

    pub fn new(method: &str, jq: Option<&str>, offset: Option<usize>) -> Result<Self> {
        let is_repeatable = is_reading(method);
        let mut filter = None;
        if let Some(code) = jq.filter(|code| !code.trim().is_empty()) {
            let compiled = if is_repeatable { Filter::compile(code) } else { Filter::compile_without_loops(code) };
            filter = Some(compiled.map_err(|why| refusal(JQ_ARGUMENT, &why))?);
        }
        let budget = Budget::for_result()?;
        Ok(Self { filter, offset: offset.unwrap_or(0), is_repeatable, shows_all_headers: false, saves: false, budget })
    }

    /// Removes its own arguments from a call's.
    pub fn take_from(method: &str, arguments: &mut Map<String, Value>) -> Result<Self> {
        let jq = arguments.shift_remove(JQ_ARGUMENT).unwrap_or_default();
        let jq: Option<String> = serde_json::from_value(jq).map_err(|_| refusal(JQ_ARGUMENT, "it must be a string"))?;
        let offset = arguments.shift_remove(OFFSET_ARGUMENT).unwrap_or_default();
        let offset = serde_json::from_value(offset)
            .map_err(|_| refusal(OFFSET_ARGUMENT, "it must be the number that a cut answer gave"))?;
        let saves = arguments.shift_remove(SAVE_ARGUMENT).unwrap_or_default();
        let saves: Option<bool> =
            serde_json::from_value(saves).map_err(|_| refusal(SAVE_ARGUMENT, "it must be true or false"))?;
        let narrowing = Self::new(method, jq.as_deref(), offset)?;
        if saves == Some(true) { narrowing.with_saving() } else { Ok(narrowing) }
    }

    /// Saves the body of a success as a file, in place of showing it.
    pub fn with_saving(self) -> Result<Self> {
        if self.filter.is_some() || self.offset > 0 {
            let why = format!("it saves the whole answer, so leave out {JQ_ARGUMENT} and {OFFSET_ARGUMENT}");
            return Err(refusal(SAVE_ARGUMENT, &why));
        }
        if !can_save() {
            let advice = how_to_grant_a_folder();
            return Err(Error::new(format!("This plugin has no folder to write in, so nothing was sent.\n{advice}")));
        }
        Ok(Self { saves: true, ..self })
    }

    /// Shows every header of the answer, `Set-Cookie` included.
    #[must_use]
    pub fn with_all_headers(self) -> Self {
        Self { shows_all_headers: true, ..self }
    }
}

fn refusal(argument: &str, why: &str) -> Error {
    Error::invalid_arguments(format!("{argument} is not valid: {why}. Nothing was sent."))
}
