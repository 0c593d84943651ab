//! Words SQLite's errors so that they say what to do next.

use super::vfs;
use crate::interruption;
use result_budget::excerpt;
use rusqlite::{Error, ErrorCode};

const MAX_MESSAGE_BYTES: usize = 600;
const READ_ONLY: &str = "Files are only read, so this statement is refused. Use SELECT, with WITH for steps in between. \
    To join another file, add it to files.";

/// An error of the plugin's own, in a place that takes one of SQLite's.
pub fn refusal(message: impl Into<String>) -> Error {
    Error::UserFunctionError(message.into().into())
}

/// A name in a statement that nothing has.
#[derive(Debug, PartialEq)]
pub enum Missing {
    Table(String),
    Column(String),
}

impl Missing {
    pub fn of(error: &Error) -> Option<Self> {
        let message = message_of(error);
        if let Some(table) = message.strip_prefix("no such table: ") {
            return Some(Self::Table(table.into()));
        }
        let column = message.strip_prefix("no such column: ")?;
        let column = column.split_once(" - should this be").map_or(column, |(name, _)| name);
        Some(Self::Column(column.trim_matches('"').into()))
    }
}

pub fn explain(error: &Error) -> String {
    let code = match error {
        Error::InvalidQuery => return READ_ONLY.into(),
        Error::MultipleStatement => return "A call runs one statement. Send each in a call of its own.".into(),
        Error::Empty => return "There is no statement in sql.".into(),
        Error::InvalidParameterCount(given, needed) => {
            return format!("The statement takes {needed} parameters, and params has {given}.");
        }
        Error::SqliteFailure(error, _) | Error::SqlInputError { error, .. } => Some(error.code),
        _ => None,
    };
    let message = message_of(error);
    match code {
        Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly) => READ_ONLY.into(),
        Some(ErrorCode::OperationInterrupted) => interruption::check().err().unwrap_or(message),
        Some(ErrorCode::OutOfMemory) => {
            "SQLite ran out of memory. Build smaller values, or have the operator raise limits.memory.".into()
        }
        Some(ErrorCode::SystemIoFailure) => match vfs::take_last_failure() {
            Some(cause) => format!("SQLite had to stop, because {cause}."),
            None => message,
        },
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            format!("{message}. The file is damaged or cut off. The sqlite3 program's .recover may save its data.")
        }
        _ if message.starts_with("no such function") => {
            format!("{message}. Files are queried in SQLite's dialect, and PRAGMA function_list names its functions.")
        }
        _ => with_place(error, message),
    }
}

fn with_place(error: &Error, message: String) -> String {
    let Error::SqlInputError { sql, offset, .. } = error else { return message };
    let rest = usize::try_from(*offset).ok().and_then(|offset| sql.get(offset..));
    match rest {
        Some(rest) if message.contains("syntax error") => format!("{message}, at: {}", excerpt(rest)),
        _ => message,
    }
}

fn message_of(error: &Error) -> String {
    let mut message = match error {
        Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    if message.len() > MAX_MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        message.push('…');
    }
    message
}
