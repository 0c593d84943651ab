//! What a result says after its text, about what it left out or could not tell.
//!
//! An instance serves one call, so the notes are the instance's, and any part of the work can add one.

use crate::paths::quote;
use result_budget::excerpt;
use std::cell::RefCell;
use std::collections::BTreeSet;

const MAX_NAMED_PATHS: usize = 5;

struct Note {
    text: String,
    paths: BTreeSet<Vec<u8>>,
}

thread_local! {
    static NOTES: RefCell<Vec<Note>> = const { RefCell::new(Vec::new()) };
}

/// A note that is added twice is given once.
pub fn add(text: &str) {
    insert(text, None);
}

/// The paths that get the same text are listed after it.
pub fn add_about(text: &str, path: &[u8]) {
    insert(text, Some(path));
}

fn insert(text: &str, path: Option<&[u8]>) {
    NOTES.with_borrow_mut(|notes| {
        let paths = path.map(<[u8]>::to_vec);
        match notes.iter_mut().find(|note| note.text == text) {
            Some(note) => note.paths.extend(paths),
            None => notes.push(Note { text: text.to_owned(), paths: paths.into_iter().collect() }),
        }
    });
}

/// Each note on a line of its own, in brackets.
pub fn take() -> String {
    let lines: Vec<String> = NOTES.take().iter().map(describe).collect();
    lines.join("\n")
}

fn describe(note: &Note) -> String {
    if note.paths.is_empty() {
        return format!("[{}]", note.text);
    }
    let named: Vec<_> =
        note.paths.iter().take(MAX_NAMED_PATHS).map(|path| excerpt(&quote(path)).into_owned()).collect();
    match note.paths.len() - named.len() {
        0 => format!("[{}: {}]", note.text, named.join(", ")),
        others => format!("[{}: {} and {others} more]", note.text, named.join(", ")),
    }
}
