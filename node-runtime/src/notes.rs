//! What the sandbox has to tell the caller, beside what the server says.

use std::cell::RefCell;

const MAX_NOTES: usize = 8;

thread_local! {
    static NOTES: RefCell<Vec<(String, Shown)>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Always,
    OnFailure,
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

/// Ends a call's notes, and gives those that its result should have.
pub fn take(has_failed: bool) -> Vec<String> {
    let notes = NOTES.take().into_iter();
    notes.filter(|(_, shown)| has_failed || *shown == Shown::Always).map(|(text, _)| text).collect()
}
