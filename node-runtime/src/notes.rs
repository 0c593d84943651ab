//! What the sandbox has to tell the caller, beside what the server says.

use std::cell::RefCell;

/// A call keeps so many notes of each kind, so that those which are seldom shown cannot crowd out the others.
const MAX_OF_A_KIND: usize = 8;

thread_local! {
    static NOTES: RefCell<Notes> = RefCell::default();
}

/// The notes of one call.
#[derive(Default)]
pub struct Notes {
    entries: Vec<(String, Shown)>,
    has_obstacle: bool,
}

#[derive(PartialEq)]
pub enum Shown {
    Always,
    OnFailure,
    /// Only if the call fails, or if its arguments or its result have this text.
    IfNamed(String),
}

pub fn add(text: String, shown: Shown) {
    NOTES.with_borrow_mut(|notes| {
        if let Some((_, earlier)) = notes.entries.iter_mut().find(|(other, _)| *other == text) {
            if shown == Shown::Always || *earlier == Shown::OnFailure {
                *earlier = shown;
            }
            return;
        }
        let kind = std::mem::discriminant(&shown);
        let count = notes.entries.iter().filter(|(_, other)| std::mem::discriminant(other) == kind).count();
        if count < MAX_OF_A_KIND {
            notes.entries.push((text, shown));
        }
    });
}

/// Notes something that the server asked for and the sandbox cannot do. The server may then wait for it for ever.
pub fn add_obstacle(text: String) {
    add(text, Shown::Always);
    NOTES.with_borrow_mut(|notes| notes.has_obstacle = true);
}

pub fn is_empty() -> bool {
    NOTES.with_borrow(|notes| notes.entries.is_empty())
}

pub fn has_obstacle() -> bool {
    NOTES.with_borrow(|notes| notes.has_obstacle)
}

/// What the server met before it got a request does not hold that request up.
pub fn forget_obstacle() {
    NOTES.with_borrow_mut(|notes| notes.has_obstacle = false);
}

/// What a server tried as it started, and did without, does not bear on a call that succeeds.
pub fn show_only_on_failure() {
    NOTES.with_borrow_mut(|notes| {
        // Libraries list each folder up to the root as they load, and no caller asked for those.
        notes.entries.retain(|(_, shown)| !matches!(shown, Shown::IfNamed(_)));
        for (_, shown) in &mut notes.entries {
            if *shown == Shown::Always {
                *shown = Shown::OnFailure;
            }
        }
    });
}

/// Shows the notes that wait for something which `text` names.
pub fn show_if_named_in(text: &str) {
    NOTES.with_borrow_mut(|notes| {
        for (_, shown) in &mut notes.entries {
            if matches!(shown, Shown::IfNamed(name) if text.contains(name.as_str())) {
                *shown = Shown::Always;
            }
        }
    });
}

/// Takes the notes of a call that pauses, so that the calls which run meanwhile do not get them.
pub fn set_aside() -> Notes {
    NOTES.take()
}

pub fn restore(notes: Notes) {
    for (text, shown) in notes.entries {
        add(text, shown);
    }
}

/// Ends a call's notes, and gives those that its result should have.
pub fn take(has_failed: bool) -> Vec<String> {
    let entries = NOTES.take().entries.into_iter();
    entries.filter(|(_, shown)| has_failed || *shown == Shown::Always).map(|(text, _)| text).collect()
}

/// Ends the notes of a request whose result has no place for them. They go to the log.
pub fn write_to_log() {
    for note in take(false) {
        eprintln!("{note}");
    }
}
