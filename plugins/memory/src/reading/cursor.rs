//! A place in a result. It counts nothing, so it stays right when the graph changes between two parts.

use crate::notes::quoted;
use crate::stored::Id;
use std::fmt;
use toolbay_sdk::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Section {
    #[default]
    Entities,
    Relations,
}

/// The default is the start of a result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cursor {
    pub section: Section,
    /// The node at which the next part begins.
    pub name: String,
    /// The first of that node's observations or relations that is left, or 0 if all are.
    pub id: Id,
    /// How many bytes of that observation have been given.
    pub offset: usize,
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_fields(text).ok_or_else(|| Self::invalid(text))
    }

    fn from_fields(text: &str) -> Option<Self> {
        let mut fields = text.splitn(4, ':');
        let section = match fields.next()? {
            "e" => Section::Entities,
            "r" => Section::Relations,
            _ => return None,
        };
        let id = fields.next()?.parse().ok()?;
        let offset = fields.next()?.parse().ok()?;
        Some(Self { section, id, offset, name: fields.next()?.into() })
    }

    pub fn invalid(text: &str) -> Error {
        Error::invalid_arguments(format!(
            "{} is not a cursor. Pass the `nextCursor` of the last result exactly, or none for the first part.",
            quoted(text)
        ))
    }

    /// The id from which the node with this name is left to be read.
    pub fn first_id_in(&self, name: &str) -> Id {
        if name == self.name { self.id } else { 0 }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let section = if self.section == Section::Entities { 'e' } else { 'r' };
        write!(formatter, "{section}:{}:{}:{}", self.id, self.offset, self.name)
    }
}
