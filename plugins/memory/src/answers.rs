//! The results of the tools, as text and as structured content. Some clients show a model only one of the two, so each
//! has the notes.

use crate::edits::Edit;
use crate::graph::Totals;
use crate::notes::{Note, counted};
use crate::reading::GraphPart;
use result_budget::Budget;
use serde::Serialize;
use serde_json::to_string_pretty;
use toolbay_sdk::{Content, Output, Result};

/// A write has landed by the time that it answers, so its result must stay well within the host's limit on output.
const MAX_WRITE_RESULT: usize = 2 << 20;
/// A write whose result does not fit lists this many items as a sample.
const SAMPLE_ITEMS: usize = 5;
/// Only a raised budget has room for more entities and relations than this. Their text is then not indented.
const MAX_INDENTED_ITEMS: usize = 2000;

/// A write gets its budget first, so that a bad setting stops it before it changes anything.
pub fn budget_for_write() -> Result<Budget> {
    let budget = Budget::for_result()?;
    Ok(if budget.bytes_left() > MAX_WRITE_RESULT { Budget::of_bytes(MAX_WRITE_RESULT) } else { budget })
}

// This is what a write says beside the reference server's fields. A doc comment would describe the whole result.
#[toolbay_sdk::data]
pub struct Remarks {
    /// The length of the whole list, where only its start is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "usize")]
    total: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[toolbay_sdk::data]
pub struct Done {
    success: bool,
    message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

fn with_notes(text: String, notes: &[String]) -> Output {
    if notes.is_empty() {
        return Output::text(text);
    }
    Output::new([Content::text(text), Content::text(notes.join("\n"))])
}

fn to_texts(notes: &[Note], budget: &mut Budget) -> Vec<String> {
    notes.iter().filter_map(|note| note.to_text(budget)).collect()
}

pub fn graph_part(part: &GraphPart) -> Result<Output> {
    if part.entities.len() + part.relations.len() > MAX_INDENTED_ITEMS {
        // The host makes the text from the structured content, much faster than a plugin can.
        return Output::new([]).structured(part);
    }
    Output::text(to_string_pretty(part)?).structured(part)
}

/// The result of a write that lists what it stored. `shape` makes the structured content from the list.
pub fn listing<T: Serialize, S: Serialize>(
    edit: Edit<Vec<T>>,
    added: Totals,
    mut budget: Budget,
    shape: impl FnOnce(Vec<T>, Remarks) -> S,
) -> Result<Output> {
    let mut list = edit.done;
    let mut remarks = Remarks { total: None, notes: to_texts(&edit.notes, &mut budget) };
    let mut text = to_string_pretty(&list)?;
    if !budget.take(&text) {
        let total = list.len();
        list.truncate(SAMPLE_ITEMS);
        text = to_string_pretty(&list)?;
        while !budget.take(&text) && list.pop().is_some() {
            text = to_string_pretty(&list)?;
        }
        let summary = format!(
            "The write succeeded, and added {}. Its list is too long to repeat, so this has the first {} of {total}. \
             open_nodes reads what is stored.",
            describe(added),
            list.len()
        );
        remarks.total = Some(total);
        remarks.notes.insert(0, summary);
    }
    with_notes(text, &remarks.notes).structured(&shape(list, remarks))
}

/// `message` is the reference server's, which is only true where everything was there to delete.
pub fn deletion(message: &str, notes: &[Note], deleted: Totals, mut budget: Budget) -> Result<Output> {
    let notes = to_texts(notes, &mut budget);
    let message = if notes.is_empty() { message.into() } else { format!("Deleted {}.", describe(deleted)) };
    with_notes(message.clone(), &notes).structured(&Done { success: true, message, notes })
}

/// Such as "2 entities and 1 relation", or "nothing".
pub fn describe(totals: Totals) -> String {
    let kinds = [
        (totals.entities, "entity", "entities"),
        (totals.observations, "observation", "observations"),
        (totals.relations, "relation", "relations"),
    ];
    let present = kinds.into_iter().filter(|(count, ..)| *count > 0);
    let phrases: Vec<_> = present.map(|(count, one, several)| counted(count, one, several)).collect();
    match phrases.split_last() {
        None => "nothing".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}
