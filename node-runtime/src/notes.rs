//! What the sandbox has to tell the caller, beside what the server says.

use std::cell::RefCell;

const MAX_NOTES: usize = 8;

thread_local! {
    static NOTES: RefCell<Vec<(String, Shown)>> = const { RefCell::new(Vec::new()) };
}

#[derive(PartialEq)]
pub enum Shown {
    Always,
    OnFailure,
    /// Only if the call's arguments or its result have this text.
    IfNamed(String),
}

pub fn add(text: String, shown: Shown) {
    NOTES.with_borrow_mut(|notes| {
        if notes.len() < MAX_NOTES && !notes.iter().any(|(other, _)| *other == text) {
            notes.push((text, shown));
        }
    });
}

/// What a server tried as it started, and did without, does not bear on a call that succeeds.
pub fn show_only_on_failure() {
    NOTES.with_borrow_mut(|notes| notes.iter_mut().for_each(|(_, shown)| *shown = Shown::OnFailure));
}

/// Shows the notes that wait for something which `text` names.
pub fn show_if_named_in(text: &str) {
    NOTES.with_borrow_mut(|notes| {
        for (_, shown) in notes {
            if matches!(shown, Shown::IfNamed(name) if text.contains(name.as_str())) {
                *shown = Shown::Always;
            }
        }
    });
}

/// Ends a call's notes, and gives those that its result should have.
pub fn take(has_failed: bool) -> Vec<String> {
    let notes = NOTES.take().into_iter();
    notes.filter(|(_, shown)| has_failed || *shown == Shown::Always).map(|(text, _)| text).collect()
}
