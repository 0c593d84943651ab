//! The values that go into a statement and come out of it, the same for SQLite and PostgreSQL.

use anyhow::{Context, bail};

/// It begins the stored subject of a row from version 1, until a config says whether that was a key or a token.
pub const UNKNOWN_KIND: &str = "unknown:";

#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    Bytes(Vec<u8>),
    Integer(i64),
}

/// A list of cells, from anything that can be one.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { vec![$($crate::store::sql::Cell::from($value)),*] };
}
pub(super) use cells;

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Vec<u8>> for Cell {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

/// Adds to a statement's values, and gives the parameters that stand for the new ones, such as `$3, $4`.
pub fn add_parameters(values: &mut Vec<Cell>, more: impl IntoIterator<Item = impl Into<Cell>>) -> String {
    let mut parameters = Vec::new();
    for value in more {
        values.push(value.into());
        parameters.push(format!("${}", values.len()));
    }
    parameters.join(", ")
}

/// One row of an answer. Each call takes its next cell.
pub struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub fn new(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }

    pub fn bytes(&mut self) -> anyhow::Result<Vec<u8>> {
        match self.0.next() {
            Some(Cell::Bytes(bytes)) => Ok(bytes),
            Some(Cell::Text(text)) => Ok(text.into_bytes()),
            _ => bail!("the database gave no text or bytes where it should have"),
        }
    }

    pub fn text(&mut self) -> anyhow::Result<String> {
        String::from_utf8(self.bytes()?).context("the database holds a name that is not UTF-8")
    }

    pub fn integer(&mut self) -> anyhow::Result<i64> {
        match self.0.next() {
            Some(Cell::Integer(number)) => Ok(number),
            _ => bail!("the database gave no number where it should have"),
        }
    }
}

/// What a transaction is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It sees the data as it was at one moment, and holds up no writer.
    Read,
    Change,
}
