//! Gathers messages, so that a whole exchange takes one write and one round trip.

use crate::{Error, Result};
use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;
use std::io;

/// A statement, and the values of its `$1`, `$2` and so on.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub sql: &'a str,
    pub parameters: &'a [Parameter],
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    /// With 0, the server takes the type from where the placeholder stands.
    pub type_id: u32,
    /// `None` is NULL.
    pub text: Option<String>,
}

impl From<String> for Parameter {
    fn from(text: String) -> Self {
        Self { type_id: 0, text: Some(text) }
    }
}

/// The empty name stands for a statement or a portal that lasts only until the next one.
#[derive(Default)]
pub(crate) struct Request(pub BytesMut);

impl Request {
    /// Runs a statement of this crate's own.
    pub fn run(&mut self, sql: &str, parameters: &[Parameter]) -> Result {
        self.parse("", Statement { sql, parameters })?;
        self.run_parsed("", parameters)
    }

    pub fn run_parsed(&mut self, name: &str, parameters: &[Parameter]) -> Result {
        self.bind(name, parameters)?;
        frontend::execute("", 0, &mut self.0).map_err(unsendable)
    }

    /// Runs a statement, and asks for its columns and at most `max_rows` rows.
    pub fn fetch(&mut self, statement: Statement, max_rows: u64) -> Result {
        self.parse("", statement)?;
        self.bind("", statement.parameters)?;
        frontend::describe(b'P', "", &mut self.0).map_err(unsendable)?;
        // To the server, 0 means all rows.
        frontend::execute("", i32::try_from(max_rows).unwrap_or(0), &mut self.0).map_err(unsendable)
    }

    /// Asks for the types of a statement's parameters, and does not run it.
    pub fn describe(&mut self, statement: Statement) -> Result {
        self.parse("", statement)?;
        frontend::describe(b'S', "", &mut self.0).map_err(unsendable)
    }

    /// Ends the statements that belong together. After an error, the server skips all that comes before this.
    pub fn sync(&mut self) {
        frontend::sync(&mut self.0);
    }

    /// Runs any number of statements, with no parameters. This needs no [`Self::sync`].
    pub fn script(&mut self, sql: &str) -> Result {
        frontend::query(sql, &mut self.0).map_err(unsendable)
    }

    pub fn parse(&mut self, name: &str, statement: Statement) -> Result {
        let types = statement.parameters.iter().map(|parameter| parameter.type_id);
        frontend::parse(name, statement.sql, types, &mut self.0).map_err(unsendable)
    }

    fn bind(&mut self, name: &str, parameters: &[Parameter]) -> Result {
        let write = |parameter: &Parameter, buffer: &mut BytesMut| match &parameter.text {
            Some(text) => {
                buffer.extend_from_slice(text.as_bytes());
                Ok(IsNull::No)
            }
            None => Ok(IsNull::Yes),
        };
        frontend::bind("", name, [], parameters, write, [], &mut self.0)
            .map_err(|_| Error::explained("The statement has more parameters than PostgreSQL takes."))
    }
}

fn unsendable(cause: io::Error) -> Error {
    Error::explained(format!("The statement cannot be sent to PostgreSQL: {cause}."))
}
