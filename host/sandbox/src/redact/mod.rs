//! Replaces each secret with its placeholder, in whole texts and in streams.

mod automaton;
mod cache;
mod known;
mod redactor;
mod spellings;

pub(crate) use cache::AutomatonCache;
pub(crate) use known::KnownValues;
pub(crate) use redactor::Redactor;
