//! Puts the body, the status and the notes of an answer together.

use super::binary;
use super::narrowing::{JQ_ARGUMENT, Narrowing};
use super::part::{Form, part_of};
use super::save::save;
use super::status;
use crate::json;
use response_body::{charset, compression};
use result_budget::Budget;
use toolbay_sdk::http::Response;
use toolbay_sdk::{Content, Output};

const NOT_MODIFIED: u16 = 304;
/// How much of an error's body is shown, unless it is JSON. The rest of an error page is seldom of use.
const ERROR_TEXT_BYTES: usize = 6000;

/// The response at the end of a request's redirects.
pub struct Answer {
    pub response: Response,
    /// What the caller should know beside it, in whole sentences.
    pub notes: Vec<String>,
}

pub struct Presented {
    pub blocks: Vec<Content>,
    pub is_error: bool,
}

/// What a result has of a body.
#[derive(Default)]
struct Shown {
    block: Option<Content>,
    /// Whether there is a body which the caller gets in no way at all.
    is_lost: bool,
}

impl Answer {
    pub fn new(response: Response) -> Self {
        Self { response, notes: Vec::new() }
    }

    /// This cannot fail, since the request has had its effect and the caller must learn of it.
    pub fn present(self, narrowing: &Narrowing) -> Output {
        let presented = self.present_as_blocks(narrowing);
        let output = Output::new(presented.blocks);
        if presented.is_error { output.error() } else { output }
    }

    /// A success begins with its body, and a failure with its status. The status and each note are in brackets.
    pub fn present_as_blocks(self, narrowing: &Narrowing) -> Presented {
        let Self { response, mut notes } = self;
        let has_failed = has_failed(&response);
        let mut budget = narrowing.budget;
        let status = status::describe(&response, narrowing.shows_all_headers, budget);
        budget.take_start(&status);
        let shown = show_body(response, narrowing, budget, &mut notes);

        let mut blocks = vec![in_brackets(&status)];
        if let Some(body) = shown.block {
            blocks.insert(usize::from(has_failed), body);
        }
        blocks.extend(notes.iter().map(|note| in_brackets(note)));
        // A change that succeeded is never called an error, or the caller would make it again.
        Presented { blocks, is_error: has_failed || (shown.is_lost && narrowing.is_repeatable) }
    }
}

/// A redirect that comes here was not followed. After a 303, though, the request itself has succeeded.
fn has_failed(response: &Response) -> bool {
    response.status >= 300 && !matches!(response.status, 303 | NOT_MODIFIED)
}

fn in_brackets(note: &str) -> Content {
    Content::text(format!("[{note}]"))
}

fn show_body(mut response: Response, narrowing: &Narrowing, budget: Budget, notes: &mut Vec<String>) -> Shown {
    if let Err(why) = compression::unpack(&mut response) {
        return unreadable(&why, notes);
    }
    if response.body.is_empty() {
        notes.push("The answer has no body.".into());
        return Shown::default();
    }
    if narrowing.saves && !has_failed(&response) {
        return save_whole(&response, notes);
    }
    let takes_json = narrowing.filter.is_some() || !is_file_of_text(&response);
    // Most answers are JSON in UTF-8, which needs no search for its kind and its encoding.
    if takes_json
        && let Ok(text) = str::from_utf8(&response.body)
        && json::is_json(text)
    {
        return show_text(&response, json::compact(text), Form::Json, narrowing, budget, notes);
    }
    if binary::is_binary(&response) {
        if narrowing.filter.is_some() || narrowing.offset > 0 {
            notes.push("The answer is not text, so it was not narrowed.".into());
        }
        let binary = binary::present(response, narrowing);
        notes.push(binary.note);
        return Shown { block: binary.block, is_lost: binary.is_lost };
    }
    let text = match charset::decode(&response, response_body::media_type(&response).contains("html")) {
        Ok(text) => text,
        Err(why) => return unreadable(&why, notes),
    };
    notes.extend(text.notes);
    if takes_json && json::is_json(&text.content) {
        return show_text(&response, json::compact(&text.content), Form::Json, narrowing, budget, notes);
    }
    show_text(&response, text.content, Form::Text, narrowing, budget, notes)
}

/// Such a body may be edited and written back, so its white space must stay even if it is JSON.
fn is_file_of_text(response: &Response) -> bool {
    let media_type = response_body::media_type(response);
    // GitHub sends a file as `application/vnd.github.raw+json`.
    matches!(media_type.as_str(), "text/plain" | "application/octet-stream") || media_type.contains(".raw")
}

fn save_whole(response: &Response, notes: &mut Vec<String>) -> Shown {
    match save(response).expect("saving is asked for only with a folder to write in") {
        Ok(path) => {
            notes.push(format!("The body is {} bytes. It is saved as {}", response.body.len(), path.display()));
            Shown::default()
        }
        Err(why) => {
            notes.push(why);
            Shown { block: None, is_lost: true }
        }
    }
}

fn unreadable(why: &str, notes: &mut Vec<String>) -> Shown {
    notes.push(format!("The body cannot be read: {why}."));
    Shown { block: None, is_lost: true }
}

fn show_text(
    response: &Response,
    mut text: String,
    mut form: Form,
    narrowing: &Narrowing,
    mut budget: Budget,
    notes: &mut Vec<String>,
) -> Shown {
    let mut offset = narrowing.offset;
    if has_failed(response) {
        if form == Form::Text {
            budget = Budget::of_bytes(budget.bytes_left().min(ERROR_TEXT_BYTES));
        }
        // The filter was written for a success. The offset may have been too, and must not hide the error.
        form = Form::Text;
        if text.len() <= budget.bytes_left().max(offset) {
            offset = 0;
        }
    } else if let Some(filter) = &narrowing.filter {
        match filter.run(&text) {
            Ok(results) if says_nothing(&results) && !narrowing.is_repeatable => {
                notes.push(format!("{JQ_ARGUMENT} found nothing, so this is the answer without it."));
            }
            Ok(results) if results.is_empty() => {
                notes.push(format!("{JQ_ARGUMENT} gave no results. Leave it out to see the answer."));
                return Shown::default();
            }
            Ok(results) => {
                form = if results.len() == 1 { Form::Json } else { Form::Results };
                text = results.join("\n");
            }
            Err(why) => {
                notes.push(format!("{JQ_ARGUMENT} failed, so this is the answer without it. The cause: {why}"));
                offset = 0;
            }
        }
    }
    for note in notes.iter() {
        budget.take_start(note);
    }

    let part = part_of(&text, form, offset, budget, narrowing);
    notes.extend(part.note);
    if part.is_cut && !narrowing.is_repeatable {
        match save(response) {
            Some(Ok(path)) => notes.push(format!("The whole answer is saved as {}", path.display())),
            Some(Err(why)) => notes.push(why),
            None => {}
        }
    }
    let block = if part.text.is_empty() { None } else { Some(Content::text(part.text)) };
    Shown { block, is_lost: false }
}

/// A filter that guessed the fields wrongly gives only `null`, alone or as the value of each key.
fn says_nothing(results: &[String]) -> bool {
    let has_only_nulls = |result: &str| match json::members_of(result) {
        Some(members) => members.iter().all(|(_, value)| *value == "null"),
        None => result == "null",
    };
    results.iter().all(|result| has_only_nulls(result))
}
