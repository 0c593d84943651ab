//! Why a connection or a statement failed.

use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::ErrorFields;
use std::{fmt, io};

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// The host did not let the connection be made, or nothing answered. This has the address.
    Unreachable(String, io::Error),
    /// The server refused the connection or the statement.
    Server(Box<ServerError>),
    /// The server asks for a password, and the settings have none.
    NoPassword,
    /// The statement could change something, and was not run. This says why, in whole sentences.
    NotReadOnly(String),
    /// The connection broke.
    Lost(io::Error),
    /// The server did not answer before the deadline, or before the caller went away.
    NoAnswer,
    /// Anything else, in whole sentences that say what to do.
    Explained(String),
}

impl Error {
    pub(crate) fn explained(text: impl Into<String>) -> Self {
        Self::Explained(text.into())
    }

    /// The SQLSTATE, if the error is the server's.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Server(error) => Some(&error.code),
            _ => None,
        }
    }

    pub(crate) fn with_advice(mut self, advice: &str) -> Self {
        if let Self::Server(error) = &mut self {
            error.advice = Some(advice.into());
        }
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Lost(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreachable(address, cause) => write!(f, "Cannot connect to PostgreSQL at {address}: {cause}."),
            Self::Server(error) => error.fmt(f),
            Self::NoPassword => f.write_str("PostgreSQL asks for a password, and DATABASE_URL has none."),
            Self::Lost(cause) => write!(f, "The connection to PostgreSQL was lost: {cause}."),
            Self::NoAnswer => f.write_str("PostgreSQL did not answer within the call's time limit."),
            Self::NotReadOnly(text) | Self::Explained(text) => f.write_str(text),
        }
    }
}

/// An error or a notice, in the server's words. These may repeat any amount of data.
#[derive(Debug, Default)]
pub struct ServerError {
    pub code: String,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// Where in the statement the error is, counted in characters from 1.
    pub position: Option<usize>,
    /// What this crate adds on what to do next.
    pub advice: Option<String>,
    /// Whether the server closes the connection after it.
    pub(crate) is_fatal: bool,
}

impl ServerError {
    pub(crate) fn parse(mut fields: ErrorFields) -> io::Result<Box<Self>> {
        let mut error = Box::<Self>::default();
        while let Some(field) = fields.next()? {
            let value = String::from_utf8_lossy(field.value_bytes()).into_owned();
            match field.type_() {
                b'C' => error.code = value,
                b'M' => error.message = value,
                b'D' => error.detail = Some(value),
                b'H' => error.hint = Some(value),
                b'P' => error.position = value.parse().ok(),
                // The severity comes in the server's language and in English, and a pooler sends only the first.
                b'S' | b'V' => error.is_fatal |= value == "FATAL" || value == "PANIC",
                _ => {}
            }
        }
        Ok(error)
    }
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "PostgreSQL error {}", self.code)?;
        if let Some(position) = self.position {
            write!(f, " at character {position}")?;
        }
        write!(f, ": {}", self.message)?;
        for (label, text) in [("Detail: ", &self.detail), ("Hint: ", &self.hint), ("", &self.advice)] {
            if let Some(text) = text {
                write!(f, "\n{label}{text}")?;
            }
        }
        Ok(())
    }
}
